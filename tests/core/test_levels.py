"""The range in use becomes the range of levels."""

import numpy as np
import pytest
from examples import disc

from segtool.core.levels import TOP_LEVEL, levels_of
from segtool.features.colour import colour_planes

DISC = disc((120, 160), 50, 60, 30)


@pytest.mark.parametrize("kind", ["column", "noisy column", "bar", "black footer", "both"])
@pytest.mark.parametrize("bands", [1, 3])
def test_a_few_far_values_do_not_flatten_a_faint_scan(rng, kind, bands):
    scan = np.uint16(9000 + 25 * DISC[..., None] + rng.normal(0, 2, (120, 160, bands)))
    if "column" in kind:
        scan[:, 150] = rng.normal(50000, 900 * ("noisy" in kind), (120, 1))
    if kind in ("bar", "both"):
        scan[100:108, 10:90], scan[99, 10:30] = 65535, rng.integers(9000, 65535, (20, 1))
    if kind in ("black footer", "both"):
        scan[108:] = 0
    levels = levels_of(scan)[0].astype(float)
    assert np.median(levels[DISC]) - np.median(levels[~DISC]) > TOP_LEVEL / 6


def test_what_lies_past_a_gap_stays_apart(rng):
    scan = rng.normal(300, 3, (120, 160, 1))
    scan[:10], scan[10:20] = 30000, 60000
    assert np.diff(levels_of(scan)[0, [50, 5, 15], 0].astype(int)).min() > TOP_LEVEL / 6


def test_three_of_five_bands_that_vary_are_not_colours(rng):
    bands = np.dstack([rng.random((9, 9, 3)), np.ones((9, 9, 2))])
    planes = colour_planes(levels_of(bands))
    assert np.corrcoef(planes[1].ravel(), bands[..., 1].ravel())[0, 1] > 0.999


def test_a_bright_shaded_object_on_black_keeps_its_range(rng):
    moon = np.where(DISC, rng.integers(100, 256, DISC.shape), rng.integers(8, size=DISC.shape))
    assert np.abs(levels_of(moon[..., None])[0] - moon / 255 * TOP_LEVEL).max() < 1
