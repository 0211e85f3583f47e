"""The choice's fitter optimises what the product computes."""

import numpy as np
import pytest
from examples import disc, iou

pytest.importorskip("autograd")

from segtool.pretrained.questions import Target

from segtool.learn.network import Network
from segtool.pretrained import choice, sam
from training import fit_choice

SHAPE = (sam.GRID, sam.GRID)


def example(rng):
    """A part and a whole, of which the part is the surer and agrees with the first answer."""
    y, x = rng.uniform(90, 160, 2)
    part, whole = disc(SHAPE, y, x, rng.uniform(15, 25)), disc(SHAPE, y, x, rng.uniform(50, 70))
    found = [
        ("part", sam.Answer(16 * part - 8.0, 0.95)),
        ("whole", sam.Answer(16 * whole - 8.0, 0.8)),
    ]
    target = Target(disc(SHAPE, y, x, 4), disc(SHAPE, 5, 5, 4), part)
    logits = np.array([mask.logits.ravel() for _, mask in found])
    own = fit_choice.sampled(
        logits, part.ravel() - 0.5, np.array([whole, whole | True], float), rng
    )
    return (
        own | {"cues": choice.cues_of(found, target), "offered": np.ones(2)},
        found,
        target,
        whole,
    )


def test_a_fit_teaches_the_product_to_take_the_whole(monkeypatch):
    rng = np.random.default_rng(0)
    monkeypatch.setattr(fit_choice, "STEPS", 60)
    layers = fit_choice.fitted([example(rng)[0] for _ in range(12)], rng)
    monkeypatch.setattr(choice, "fitted", lambda: Network(layers))
    own, found, target, whole = example(rng)
    opinion = choice.chosen(found, target)
    real = iou(opinion.trust * opinion.logits + target.guess - 0.5 > 0, whole)
    smooth = fit_choice.soft_iou(layers, {key: values[None] for key, values in own.items()}, 1e3)
    assert real > 0.99 and smooth == pytest.approx([real], abs=0.01)
