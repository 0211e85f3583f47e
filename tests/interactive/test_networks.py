"""Each fitted network does a job that no constant can do in its place."""

from unittest.mock import patch

import numpy as np
import pytest
from examples import disc, iou, sample

import segtool
from segtool.learn.network import Network
from segtool.pretrained import sam
from training import volumes
from training.protocols import box_around, coarsened


def outline():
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
    stack = volumes.phantom(np.random.default_rng(1001))
    return stack.iou(stack.segmented())


class PartsAndWhole:
    """A stand-in for SAM, which offers the object between a part of it and far too much."""

    shape = (sam.GRID, sam.GRID)
    whole = disc(shape, 128, 128, 60)

    def masks(self, points, box=None, previous=None):
        offers = [(disc(self.shape, 128, 128, 12), 0.5), (self.whole, 0.97)]
        offers.append((np.ones(self.shape, bool), 0.3))
        masks = [sam.SamMask(np.float32(20 * cells - 10), score) for cells, score in offers]
        return masks if previous is None else masks[:1] if box is not None else masks[2:]


def choice():
    """On a blank image, only the choice among SAM's masks can find the object."""
    model = PartsAndWhole()
    strokes = disc(model.shape, 128, 128, 30) + 2 * disc(model.shape, 20, 20, 8)
    with patch.object(sam, "encode", return_value=model):
        mask = segtool.segment(np.zeros(model.shape), strokes, pretrained="sam2").mask
    return iou(mask, model.whole)


@pytest.mark.parametrize(
    ("task", "bar"), [(outline, 0.85), (correction, 0.8), (voxels, 0.8), (choice, 0.95)]
)
def test_the_network_passes_a_bar_that_no_constant_output_does(task, bar):
    assert task() > bar
    for constant in (-4, 0, 4):

        def outputs(network, cues, constant=constant):
            return np.full((*cues.shape[:-1], network.layers[-1].shape[1]), constant, np.float32)

        with patch.object(Network, "outputs", outputs):
            assert task() < bar
