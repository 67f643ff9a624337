"""Learning-rate schedules: the multiple of the base rate at a step of so many."""

import numpy as np


def plateau(step: int, steps: int) -> float:
    """Ours: a short warm-up, a plateau, and a straight fall to nearly nothing."""
    return min((step + 1) / min(60, 0.1 * steps), 1, (steps - step) / (0.7 * steps))


def one_cycle(step: int, steps: int) -> float:
    """The thesis's (4.4.2): at a base of 0.01, up to 0.1, back, then down to 0.0005, a third each."""
    return float(np.interp(step / steps, (0, 1 / 3, 2 / 3, 1), (1, 10, 1, 0.05)))


def constant(step: int, steps: int) -> float:
    """The thesis's for fine-tuning."""
    return 1.0
