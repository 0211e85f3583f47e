"""The networks' fitters, on a few made-up shapes."""

import importlib.util
import json
import re
from dataclasses import replace

import numpy as np
import pytest
from examples import ROOT

from segtool.refine.fitted import network_for
from training import fit_correction, fit_outline, fit_voxels, perceptron, variations, volumes

FITTED_FILES = sorted((ROOT / "segtool").rglob("*.json"))


@pytest.fixture(autouse=True)
def few_rows(monkeypatch):
    monkeypatch.setattr(perceptron, "ROWS_PER_PASS", 12_000)


@pytest.mark.parametrize("path", FITTED_FILES, ids=lambda path: path.name)
def test_each_fitted_file_names_a_clean_commit_and_a_fitter_that_exists(path):
    made_by = json.loads(path.read_bytes())["made_by"]
    assert re.fullmatch("[0-9a-f]{7,}", made_by["commit"])
    assert importlib.util.find_spec(made_by["command"].split()[2])


def test_a_fitted_network_gives_the_odds_of_its_rows():
    rng = np.random.default_rng(0)
    cues = rng.normal(3, [0.5, 4], (5000, 2)).astype(np.float32)
    odds = 2 * (cues[:, 0] - 3) - np.abs(cues[:, 1] - 3) / 4
    rows = perceptron.Rows(cues, 1 / (1 + np.exp(-odds)), np.ones(5000))
    assert np.abs(perceptron.fit_network([rows], (16, 8), 2, rng)(cues.T) - odds).mean() < 0.25


@pytest.mark.parametrize("is_box", [True, False])
def test_the_shipped_outline_network_predicts_the_fitters_rows(is_box):
    rng = np.random.default_rng(1)  # Its object leaves some of the frame free.
    network = network_for("outline")
    example = fit_outline.example_of((variations.plain(rng), is_box), rng)
    cues, targets, weights = fit_outline.rows_of(example, rng, network, rounds=3)[-1]
    assert np.average((network(cues.T) > 0) == (targets > 0.5), weights=weights) > 0.9


def test_the_simulated_user_gives_rows_for_the_shipped_correction_network():
    rng = np.random.default_rng(0)
    case = variations.plain(rng)
    network = network_for("correction")
    rows = fit_correction.rows_of(replace(case, truth=np.roll(case.truth, 30, 1)), rng, network)
    assert {part.cues.shape[1] for part in rows} == {len(network.layers[0]) - 1}


def test_a_fitted_voxel_network_improves_on_the_graph_cut():
    rng = np.random.default_rng(1)
    examples = [*filter(None, (fit_voxels.example_of(volumes.phantom(rng)) for _ in range(3)))]
    starts = [example.voxels.start for example in examples]
    states = list(zip(examples, starts, strict=True))
    rows = [fit_voxels.rows_of_round(*state, rng) for state in states]
    network = perceptron.fit_network(rows, fit_voxels.HIDDEN, 1, rng)
    after = [fit_voxels.play_round(state, rng, network)[0] for state in states]
    before_iou = np.mean([*map(fit_voxels.Example.iou, examples, starts)])
    assert np.mean([*map(fit_voxels.Example.iou, examples, after)]) > before_iou + 0.02
