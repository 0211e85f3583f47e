"""Each fitted network does a job that no constant can do in its place."""

from unittest.mock import patch

import numpy as np
import pytest
from examples import disc, iou, sample

import segtool
from segtool.learn.network import Network
from segtool.learn.unet import UNet
from segtool.pretrained import sam
from segtool.pretrained.candidates import Candidate, ClassPrompts
from segtool.pretrained.choice import combined_logits
from training import volume_variations
from training.protocols import box_around, coarsened


def foreground():
    """A box on a horse, and a rough mask of it."""
    image, _, truth = sample("horse")
    prompts = {"box": box_around(truth)}, {"rough": coarsened(truth)}
    return min(iou(segtool.segment(image, **each).mask, truth) for each in prompts)


def correction():
    """A mask that lacks the horse's hind half, with one click on that."""
    image, _, truth = sample("horse")
    columns = np.indices(truth.shape)[1]
    middle = np.median(columns[truth])
    y, x = np.argwhere(truth & (columns > middle)).mean(axis=0)
    click = np.uint8(disc(truth.shape, y, x, 5) & truth)
    return iou(segtool.segment(image, click, rough=truth & (columns < middle)).mask, truth)


def voxels():
    """A made-up scan that the network was not fitted on."""
    stack = volume_variations.phantom(np.random.default_rng(1003))
    return stack.iou(stack.segmented())


def choice():
    """Most of SAM's masks show a part, but the strokes and the graph cut reach over the whole."""
    shape = (sam.GRID, sam.GRID)
    part, whole = disc(shape, 128, 128, 20), disc(shape, 128, 128, 60)
    masks = [sam.SamMask(np.float32(16 * cells - 8), 0.9) for cells in (part, part, whole)]
    masks += masks[:2]
    candidates = [*map(Candidate, ("small", "middle", "large", "negatives", "negatives"), masks)]
    prompts = ClassPrompts(disc(shape, 128, 128, 40), disc(shape, 20, 20, 8), whole)
    return iou(combined_logits(candidates, prompts) > 0, whole)


@pytest.mark.parametrize(
    ("task", "bar"), [(foreground, 0.85), (correction, 0.8), (voxels, 0.8), (choice, 0.95)]
)
def test_the_network_passes_a_bar_that_no_constant_output_does(task, bar):
    assert task() > bar
    for constant in (-4, 0, 4):

        def outputs(network, cues, constant=constant):
            return np.full((*cues.shape[:-1], network.layers[-1].shape[1]), constant, np.float32)

        def odds(_, cues, constant=constant):
            return np.full(cues.shape[1:], constant, np.float32)

        with patch.object(Network, "outputs", outputs), patch.object(UNet, "__call__", odds):
            assert task() < bar
