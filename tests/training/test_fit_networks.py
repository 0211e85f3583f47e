"""The networks' fitters, on a few made-up shapes."""

import importlib.util
import json
import re

import numpy as np
import pytest
from examples import ROOT, disc_example

pytest.importorskip("autograd")

from segtool.refine.fitted import network_for
from training import (
    fit_foreground,
    fit_voxels,
    perceptron,
    soft_iou,
    volume_variations,
)
from training.sets import Case

FITTED_FILES = sorted((ROOT / "segtool").rglob("*.json")) + sorted(
    (ROOT / "segtool").rglob("*.npz")
)


@pytest.fixture(autouse=True)
def few_rows(monkeypatch):
    monkeypatch.setattr(perceptron, "ROWS_PER_PASS", 12_000)


@pytest.mark.parametrize("path", FITTED_FILES, ids=lambda path: path.name)
def test_each_fitted_file_names_a_clean_commit_and_a_fitter_that_exists(path):
    if path.suffix == ".npz":
        made_by = json.loads(str(np.load(path)["made_by"]))
    else:
        made_by = json.loads(path.read_bytes())["made_by"]
    assert re.fullmatch("[0-9a-f]{7,}", made_by["commit"])
    assert importlib.util.find_spec(made_by["command"].split()[2])


def test_a_fitted_network_gives_the_odds_of_its_rows():
    rng = np.random.default_rng(0)
    cues = rng.normal(3, [0.5, 4], (5000, 2)).astype(np.float32)
    odds = 2 * (cues[:, 0] - 3) - np.abs(cues[:, 1] - 3) / 4
    rows = perceptron.Rows(cues, 1 / (1 + np.exp(-odds)), np.ones(5000))
    assert np.abs(perceptron.fit_network([rows], (16, 8), 2, rng)(cues.T) - odds).mean() < 0.25


def test_a_network_that_is_fitted_for_iou_keeps_what_is_likely_enough_to_raise_it():
    # A second region is as large as the sure one. If it is object in a share p of the masks,
    # keeping it gives a mean IoU of (1 + p) / 2, and leaving it out 1 - p / 2.
    rng = np.random.default_rng(0)
    cues = np.float32([[1, 0], [0, 1], [0, 0]])
    for share, is_kept in ((0.15, False), (0.7, True)):
        insides = [np.array([1.0, number < 100 * share, 0]) for number in range(100)]
        masks = [soft_iou.sampled_mask(cues, each, 1 - each, np.ones(3), rng) for each in insides]
        network = soft_iou.fit_for_iou(masks, (8,), 1, 120, rng)
        assert (network(cues.T) > 0).tolist() == [True, is_kept, False]


@pytest.mark.parametrize("kind", fit_foreground.KINDS)
def test_the_shipped_foreground_network_predicts_the_fitters_rows(kind, monkeypatch):
    monkeypatch.setattr(fit_foreground, "KINDS", {kind: 1})
    monkeypatch.setattr("segtool.interactive.context.EDGE_CONTRAST_TO_KEEP", np.inf)
    network = network_for("foreground")
    image, strokes, truth = disc_example()
    case = Case("disc", image, strokes, np.uint8(2) - truth)
    masks = fit_foreground.rows_of(case, np.random.default_rng(1), None, network, rounds=3)
    cues, inside, outside = masks[-1]
    is_object = network(cues.T) > 0
    assert inside @ is_object / (inside.sum() + outside @ is_object) > 0.9


def test_a_fitted_voxel_network_improves_on_the_graph_cut():
    rng = np.random.default_rng(1)
    examples = [fit_voxels.example_of("strokes", rng, volume_variations.phantom) for _ in range(3)]
    starts = [example.voxels.start for example in examples]
    states = list(zip(examples, starts, strict=True))
    rows = [fit_voxels.rows_of_round(*state, rng) for state in states]
    network = perceptron.fit_network(rows, fit_voxels.HIDDEN, 1, rng)
    after = [fit_voxels.play_round(state, rng, network)[0] for state in states]
    before_iou = np.mean([*map(fit_voxels.Example.iou, examples, starts)])
    assert np.mean([*map(fit_voxels.Example.iou, examples, after)]) > before_iou + 0.02
