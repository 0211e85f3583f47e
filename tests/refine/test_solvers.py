"""The spatial stage's solvers, against slow and obvious ones."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage
from skimage.color import rgb2lab
from skimage.measure import label

from segtool.core.resample import box_blur
from segtool.features.colour import colour_planes
from segtool.features.merging import pixel_pairs
from segtool.features.region_graph import Mesh, attached, diffused, distances, smoothed
from segtool.features.superpixels import divide

GRID = Mesh(12, *pixel_pairs((3, 4)))


@pytest.fixture(params=range(4))
def rng(request):
    return np.random.default_rng(request.param)


def dense(values, elsewhere):
    matrix = np.full((12, 12), elsewhere)
    matrix[GRID.first, GRID.second] = matrix[GRID.second, GRID.first] = values
    return matrix


def test_distances_match_relaxation(rng):
    costs = rng.uniform(0.1, 1, 17)
    starts = np.where(rng.random((3, 12)) < 0.3, rng.random((3, 12)), np.inf)
    expected = starts
    for _ in range(12):
        expected = np.minimum(expected, (expected[:, :, None] + dense(costs, np.inf)).min(axis=1))
    assert_allclose(distances(GRID, costs, starts), expected, rtol=1e-6)


def test_diffusion_matches_a_random_walk(rng):
    conductances, sources = rng.uniform(0.1, 1, 17), rng.random((3, 12))
    links, expected = dense(conductances, 0.0), np.zeros((3, 12))
    for _ in range(500):
        expected = (expected @ links + sources) / (links.sum(axis=0) + sources.sum(axis=0))
    assert_allclose(diffused(GRID, conductances, sources), expected, atol=1e-6)


def test_smoothing_finds_the_minimum_cut(rng):
    areas, prices, margin = rng.uniform(0.5, 2, 12), rng.uniform(0, 0.6, 17), rng.normal(size=12)
    cuts = np.array(list(itertools.product([False, True], repeat=12)))
    energies = (cuts[:, GRID.first] != cuts[:, GRID.second]) @ prices - cuts @ (areas * margin)
    found = smoothed(GRID, areas, prices, np.array([margin, -margin]), steps=500)
    assert_array_equal(found[0] > 0, cuts[energies.argmin()])
    assert_allclose(found[1], -found[0])


def test_attached_matches_labelled_components(rng):
    labels = rng.integers(2, size=(3, 4))
    parts = label(labels + 1, connectivity=1).ravel()
    assert_array_equal(attached(GRID, labels.ravel(), np.arange(12) == 5), parts == parts[5])


def test_regions_are_connected_and_keep_to_one_side_of_an_edge(rng):
    inside = ndimage.gaussian_filter(rng.normal(size=(90, 120)), 8) > 0
    planes = (0.5 * inside + rng.normal(0, 0.01, (3, 90, 120))).astype(np.float32)
    regions = divide(planes, 400)
    assert 300 < regions.count < 450
    assert label(regions.ids + 1, connectivity=1).max() == regions.count
    assert ((regions.means(inside[None])[0] > 0.5)[regions.ids] == inside).mean() > 0.999


def test_colours_match_scikit_image(rng):
    levels = rng.integers(4096, size=(3, 20, 20)).astype(np.uint16)
    assert_allclose(100 * colour_planes(levels), rgb2lab(levels / 4095, channel_axis=0), atol=0.02)


def test_blur_matches_scipy(rng):
    plane = rng.random((7, 30))
    assert_allclose(box_blur(plane, 4), ndimage.uniform_filter(plane, 9, mode="nearest"))
