"""Fit the networks that decide a volume's voxels, and write them to segtool/refine/networks/.

python -m training.fit_voxels DATA [--seed 0]
"""

import argparse
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
from numpy.random import Generator

from segtool.core.arrays import Array
from segtool.core.prompts import slices_of
from segtool.core.resample import resize_ids
from segtool.core.scores import softmax
from segtool.interactive.backends.graph_cut import superpixel_estimate
from segtool.interactive.backends.volume import VoxelGrid
from segtool.learn.network import Network
from segtool.refine.fitted import NETWORKS_FOLDER
from segtool.refine.voxels import ROUNDS, Voxels
from training import users, volume_variations
from training.parallel import parallel_map
from training.perceptron import Rows, fit_network
from training.storing import origin, write_network
from training.volumes import Stack

HIDDEN = (48, 24)
MEMBERS = 2  # Each more would slow every volume down.
_EXAMPLES = 760
# How often each kind of prompt is given.
_KINDS = {
    "strokes": 0.74,
    "object strokes": 0.05,
    "clicks": 0.02,
    "box": 0.06,
    "rough mask": 0.06,
    "box and strokes": 0.05,
    "rough mask and strokes": 0.02,
}
# Hearts have several classes and thick slices, and so the most to learn.
_WEIGHTS = {"heart": 1.8, "organ": 1.0, "phantom": 0.7}
_ROWS_PER_ROUND = 3000
# In working voxels. A smaller class counts as if it had this size.
_MIN_CLASS_SIZE = 300.0
# The background counts as if the objects together were this many times its size.
_OBJECTS_TO_BACKGROUND = 1.5
# Voxels that are right and sure are drawn at this rate, beside about 1 for the others.
_SETTLED_INTEREST = 0.02


@dataclass(frozen=True)
class Example:
    """The cues of a volume's window, and (classes, Z, H, W) where each class truly is."""

    voxels: Voxels
    targets: Array
    is_object: Array
    weight: float

    def iou(self, probabilities: Array) -> float:
        """Return the mean over the classes other than the background."""
        predicted = probabilities == probabilities.max(axis=0)
        intersections = (predicted & self.targets).sum(axis=(1, 2, 3))
        unions = (predicted | self.targets).sum(axis=(1, 2, 3)).clip(1)
        return float((intersections / unions)[self.is_object].mean())


def example_of(kind: str, rng: Generator, make: Callable[[Generator], Stack]) -> Example | None:
    """Run the stages before the network on a new volume, unless its rough mask needs none."""
    stack = make(rng)
    if kind == "box":  # It cannot tell classes apart.
        stack = replace(stack, truth=np.minimum(stack.truth, 2))
    context, truth = users.context_of(stack, users.prompts_of(stack, kind, rng))
    if context.keeps_rough:
        return None
    grid = VoxelGrid.of(superpixel_estimate(context), context)
    class_count, *shape = grid.swapped(grid.cues.start).shape
    truth = resize_ids(truth[slices_of(grid.window.box)], tuple(shape))
    targets = grid.swapped(np.equal.outer(np.arange(class_count) + 1, truth))
    return Example(grid.cues, targets, context.prompts.classes.objects(), _WEIGHTS[stack.name])


def rows_of_round(example: Example, previous: Array, rng: Generator) -> Rows:
    """Draw rows from the voxels that are in doubt, most of all from those that are wrong."""
    targets = example.targets
    cues_at, in_doubt = example.voxels.cues(previous)
    # As in IoU, a voxel counts for more in a small class.
    sizes = np.maximum(targets.sum(axis=(1, 2, 3)), _MIN_CLASS_SIZE)
    background_size = sizes[example.is_object].sum() / _OBJECTS_TO_BACKGROUND
    sizes[~example.is_object] = background_size
    smaller = np.minimum(sizes[targets.argmax(axis=0)], sizes[:, None, None, None])
    weights = example.weight * (smaller.take(in_doubt) * background_size) ** -0.5
    doubt = np.abs(previous - targets) + 2 * previous * (1 - previous)
    interest = weights * (_SETTLED_INTEREST + doubt.take(in_doubt))
    chance = np.minimum(_ROWS_PER_ROUND * interest / interest.sum(), 1)
    kept = rng.random(len(chance)) < chance
    drawn = in_doubt[kept]
    return Rows(cues_at(drawn).T, targets.take(drawn), (weights / chance)[kept])


def play_round(
    state: tuple[Example, Array], rng: Generator, network: Network | None
) -> tuple[Array, Rows]:
    """Run a round, if there is a network yet. Return its probabilities, and rows for the next."""
    example, probabilities = state
    if network is not None:
        probabilities = softmax(example.voxels.round(network, probabilities))
    return probabilities, rows_of_round(example, probabilities, rng)


def fit_voxels(examples: list[Example], rng: Generator) -> list[Network]:
    """Fit each round on what the rounds before it give."""
    networks: list[Network] = []
    probabilities = [example.voxels.start for example in examples]
    for number in range(1, ROUNDS + 1):
        play = partial(play_round, network=networks[-1] if networks else None)
        results = parallel_map(play, list(zip(examples, probabilities, strict=True)), rng)
        probabilities, rows = zip(*results, strict=True)
        iou = np.mean([*map(Example.iou, examples, probabilities)])
        print(f"Before round {number}: IoU {iou:.3f}", flush=True)
        networks.append(fit_network(rows, HIDDEN, MEMBERS, rng))
    return networks


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    command = f"python -m training.fit_voxels DATA --seed {given.seed}"
    made_by = origin(command, volume_variations.SOURCES, given.seed)
    rng = np.random.default_rng(given.seed)
    kinds = rng.choice(list(_KINDS), _EXAMPLES, p=list(_KINDS.values()))
    make = volume_variations.fitting_volumes(given.data)
    examples = parallel_map(partial(example_of, make=make), kinds, rng)
    networks = fit_voxels([example for example in examples if example], rng)
    for number, network in enumerate(networks, 1):
        write_network(NETWORKS_FOLDER / f"voxels-{number}.json", network, made_by)
