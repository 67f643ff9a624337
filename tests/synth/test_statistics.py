import json
import runpy
from pathlib import Path

import numpy as np
import pytest

from wholeroom.errors import InputError
from wholeroom.synth.kinds import KINDS
from wholeroom.synth.room_types import TYPES
from wholeroom.synth.statistics import FIGURES, VIEW_AREA, sample_counts, sample_size

fit = runpy.run_path(str(Path(__file__).parents[2] / "scripts" / "fit_statistics.py"))["fit"]


def counts(room_type, area, *kinds):
    rng = np.random.default_rng(0)
    rooms = [sample_counts(room_type, area, rng) for _ in range(1500)]
    return np.array([[room.get(kind, 0) for room in rooms] for kind in kinds])


def test_sizes_vary_and_stay_plausible():
    rng = np.random.default_rng(0)
    sizes = {kind: np.array([sample_size(kind, rng) for _ in range(100)]) for kind in KINDS}
    for kind, drawn in sizes.items():
        assert (np.abs(np.log(drawn / KINDS[kind].size)) < np.log(2.5)).all(), kind
        assert (drawn.std(0) > 0).all(), kind
    assert np.abs(sizes["table"][:, 2] - 0.75).max() < 0.05
    assert np.abs(sizes["bed"][:, 1] - 2.05).max() < 0.25


def test_one_view_keeps_the_fitted_frequency_and_company():
    beds, night_stands = counts("bedroom", VIEW_AREA, "bed", "night_stand") > 0
    fitted = json.loads(FIGURES.read_text())["rooms"]["bedroom"]["more_than"]
    assert beds.mean() == pytest.approx(fitted["bed"][0], abs=0.04)
    assert night_stands[beds].mean() > 1.5 * night_stands[~beds].mean()


def test_counts_grow_with_area_but_fixtures_do_not_multiply():
    assert counts("classroom", 48, "chair").mean() > 2.5 * counts("classroom", 16, "chair").mean()
    assert counts("kitchen", 20, "stove").max() == 1


def test_every_room_type_gives_known_kinds():
    for name, room_type in TYPES.items():
        for counted in room_type.counts_from or [name]:
            assert set() < sample_counts(counted, 80, np.random.default_rng(1)).keys() <= KINDS.keys()


@pytest.mark.parametrize(("room_type", "area"), [("attic", 10), ("office", 0), ("office", float("nan"))])
def test_bad_rooms_are_refused(room_type, area):
    with pytest.raises(InputError):
        sample_counts(room_type, area, np.random.default_rng(0))


def test_fit_recovers_sizes_despite_swaps_and_outliers():
    sizes = np.exp(np.random.default_rng(0).normal(0, 0.1, (900, 3))) * (1.6, 0.7, 0.8)
    sizes[::3] = sizes[::3, [1, 0, 2]]
    sizes[::10] *= 9
    figures = fit("\n".join(f"office,desk,({w:f}, {d:f}, {h:f})," for w, d, h in sizes))["sizes"]["desk"]
    assert figures["median"] == pytest.approx((1.6, 0.7, 0.8), rel=0.02)
    assert figures["log_spread"] == pytest.approx([0.1] * 3, abs=0.015)


def test_shipped_figures_are_the_fit(real_data):
    text = (real_data / "scenes" / "sun_rgbd_objects.txt").read_text(errors="replace")
    assert fit(text) == json.loads(FIGURES.read_text())
