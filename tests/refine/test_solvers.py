"""The refinement's solvers, against slow and obvious ones."""

import itertools

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal
from skimage.measure import label

from segtool.features.merging import pixel_pairs
from segtool.features.region_graph import RegionGraph
from segtool.refine.solvers import Solvers

GRID = RegionGraph(12, *pixel_pairs((3, 4)))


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
    assert_allclose(Solvers(GRID).geodesic_distances(costs, starts), expected, rtol=1e-6)


def test_diffusion_matches_a_random_walk(rng):
    conductances, sources = rng.uniform(0.1, 1, 17), rng.random((3, 12))
    links, expected = dense(conductances, 0.0), np.zeros((3, 12))
    for _ in range(500):
        expected = (expected @ links + sources) / (links.sum(axis=0) + sources.sum(axis=0))
    assert_allclose(Solvers(GRID).random_walk(conductances, sources), expected, atol=1e-6)


def test_the_relaxation_finds_the_minimum_cut(rng):
    areas, pairwise, margin = rng.uniform(0.5, 2, 12), rng.uniform(0, 0.6, 17), rng.normal(size=12)
    cuts = np.array(list(itertools.product([False, True], repeat=12)))
    energies = (cuts[:, GRID.first] != cuts[:, GRID.second]) @ pairwise - cuts @ (areas * margin)
    found = Solvers(GRID).relaxed_cut(areas, pairwise, np.array([margin, -margin]), steps=500)
    assert_array_equal(found[0] > 0, cuts[energies.argmin()])
    assert_allclose(found[1], -found[0])


def test_attached_matches_labelled_components(rng):
    labels = rng.integers(2, size=(3, 4))
    parts = label(labels + 1, connectivity=1).ravel()
    assert_array_equal(GRID.attached(labels.ravel(), np.arange(12) == 5), parts == parts[5])
