"""Superpixels and colour, against scikit-image and SciPy."""

import numpy as np
from numpy.testing import assert_allclose
from scipy import ndimage
from skimage.color import rgb2lab
from skimage.measure import label

from segtool.core.resample import box_blur
from segtool.features.colour import colour_planes
from segtool.features.superpixels import superpixels_of


def test_superpixels_are_connected_and_keep_to_one_side_of_an_edge(rng):
    inside = ndimage.gaussian_filter(rng.normal(size=(90, 120)), 8) > 0
    planes = (0.5 * inside + rng.normal(0, 0.01, (3, 90, 120))).astype(np.float32)
    superpixels = superpixels_of(planes, 400)
    assert 300 < superpixels.count < 450
    assert label(superpixels.ids + 1, connectivity=1).max() == superpixels.count
    assert ((superpixels.means(inside[None])[0] > 0.5)[superpixels.ids] == inside).mean() > 0.999


def test_colours_match_scikit_image(rng):
    levels = rng.integers(4096, size=(3, 20, 20)).astype(np.uint16)
    assert_allclose(100 * colour_planes(levels), rgb2lab(levels / 4095, channel_axis=0), atol=0.02)


def test_blur_matches_scipy(rng):
    plane = rng.random((7, 30))
    assert_allclose(box_blur(plane, 4), ndimage.uniform_filter(plane, 9, mode="nearest"))
