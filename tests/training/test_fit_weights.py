"""The fitter differentiates the very refinement that the product runs."""

import json
from dataclasses import asdict, replace

import numpy as np
import pytest
from examples import sample
from numpy.testing import assert_allclose

from segtool.refine.cues import Cues
from segtool.refine.fitted import WEIGHTS, WEIGHTS_FILE, read_weights
from segtool.refine.graph_cut import cut_rounds
from segtool.refine.solvers import Solvers
from training.storing import write

autograd = pytest.importorskip("autograd")

from training import fit_weights, sets  # noqa: E402
from training.examples import reduced  # noqa: E402


def example_of(name):
    image, strokes, _ = sample(name)
    case = sets.Case(name, np.atleast_3d(image), strokes, strokes)
    return reduced(replace(case, truth=np.roll(case.segmented(), 6, axis=1)))


@pytest.mark.parametrize("name", ["coffee", "camera"])
def test_the_traced_forward_pass_is_the_products(name):
    example, point = example_of(name), fit_weights.as_vector(WEIGHTS).astype(np.float32)
    solvers = Solvers(example.superpixels.graph)
    cues = Cues(example.superpixels, example.counts, example.learner_scores, WEIGHTS, solvers)
    _, traced = autograd.make_vjp(
        lambda point: np.stack(fit_weights.forward(fit_weights.weights_at(point), example))
    )(point)
    assert_allclose(traced, [scores for scores, _ in cut_rounds(cues, 1)], atol=0.05, rtol=1e-3)


def test_the_gradient_matches_finite_differences():
    example, point = example_of("coffee"), fit_weights.as_vector(WEIGHTS).astype(np.float32)
    gradient = fit_weights.loss_and_gradient(point, example)[1]
    step = 0.001 * gradient / np.linalg.norm(gradient)
    above, below = (
        fit_weights.loss_of(fit_weights.weights_at(point + way * step), example) for way in (1, -1)
    )
    assert (above - below) / 2 == pytest.approx(gradient @ step, rel=0.05)


def test_a_fit_lowers_the_loss_and_is_read_back(tmp_path):
    example = example_of("coffee")
    found = fit_weights.descend(WEIGHTS, {"voc": [example]}, 4, np.random.default_rng(0))
    write(tmp_path / "w.json", {"weights": asdict(found)})
    assert read_weights(tmp_path / "w.json") == found
    assert fit_weights.loss_of(found, example) < fit_weights.loss_of(WEIGHTS, example)


def test_the_shipped_file_is_as_the_fitter_writes_it(tmp_path):
    made_by = json.loads(WEIGHTS_FILE.read_bytes())["made_by"]
    write(tmp_path / "w.json", {"made_by": made_by, "weights": asdict(WEIGHTS)})
    assert (tmp_path / "w.json").read_text() == WEIGHTS_FILE.read_text()
