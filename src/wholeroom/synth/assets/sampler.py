"""Random assets and random choices for one room."""

from dataclasses import dataclass

import numpy as np

from wholeroom.synth.assets.catalogue import Catalogue
from wholeroom.synth.assets.finishes import Finishes
from wholeroom.synth.assets.mesh import Asset
from wholeroom.synth.statistics import sample_size


@dataclass(frozen=True)
class AssetSampler:
    catalogue: Catalogue
    finishes: Finishes
    rng: np.random.Generator

    def draw(
        self, kind: str, width: float | None = None, depth: float | None = None, height: float | None = None
    ) -> Asset:
        """An asset of a kind. Sizes left out come from the statistics."""
        if width is None and depth is None and height is None:
            return self.catalogue.draw(kind, self.rng, self.finishes)
        usual = sample_size(kind, self.rng)
        size = (width or usual[0], depth or usual[1], height or usual[2])
        return self.catalogue.draw(kind, self.rng, self.finishes, size)

    def chance(self, probability: float) -> bool:
        return bool(self.rng.random() < probability)

    def pick(self, weights: dict[str, float]) -> str:
        p = np.array(list(weights.values()), float)
        return str(self.rng.choice(list(weights), p=p / p.sum()))
