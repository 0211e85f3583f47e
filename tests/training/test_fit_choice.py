"""The choice's fitter optimises what the product computes."""

import numpy as np
import pytest
from examples import disc, iou

pytest.importorskip("autograd")

from segtool.learn.network import Network
from segtool.pretrained import choice, sam
from segtool.pretrained.candidates import Candidate, ClassPrompts
from training import fit_choice

SHAPE = (sam.GRID, sam.GRID)


def example(rng):
    """A part and a whole, of which the part is the surer and agrees with the graph cut."""
    y, x = rng.uniform(90, 160, 2)
    part = disc(SHAPE, y, x, rng.uniform(15, 25))
    whole = disc(SHAPE, y, x, rng.uniform(50, 70))
    candidates = [
        Candidate("small", sam.SamMask(16 * part - 8.0, 0.95)),
        Candidate("large", sam.SamMask(16 * whole - 8.0, 0.8)),
    ]
    prompts = ClassPrompts(disc(SHAPE, y, x, 4), disc(SHAPE, 5, 5, 4), part)
    logits = np.array([mask.logits.ravel() for _, mask in candidates])
    truth = np.array([whole, whole | True], float)
    rows = fit_choice.sampled(logits, part.ravel() - 0.5, truth, rng)
    rows |= {"cues": choice.candidate_cues(candidates, prompts), "offered": np.ones(2)}
    return rows, candidates, prompts, whole


def test_a_fit_teaches_the_product_to_take_the_whole(monkeypatch):
    rng = np.random.default_rng(0)
    monkeypatch.setattr(fit_choice, "STEPS", 60)
    layers = fit_choice.fitted([example(rng)[0] for _ in range(12)], rng)
    monkeypatch.setattr(choice, "choice_network", lambda: Network(layers))
    rows, candidates, prompts, whole = example(rng)
    real = iou(choice.combined_logits(candidates, prompts) + prompts.graph_mask - 0.5 > 0, whole)
    smooth = fit_choice.soft_iou(layers, {key: values[None] for key, values in rows.items()}, 1e3)
    assert real > 0.99 and smooth == pytest.approx([real], abs=0.01)
