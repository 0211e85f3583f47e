"""Fit the networks that decide a volume's voxels, and write them to segtool/refine/networks/.

python -m training.fit_voxels DATA [--seed 0]
"""

import argparse
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from numpy.random import Generator

from segtool.core.arrays import Array
from segtool.core.classes import ClassMap
from segtool.core.image import Image, Tags
from segtool.core.prompts import Prompts, slices_of
from segtool.core.resample import resize_ids
from segtool.core.scores import softmax
from segtool.interactive.context import Context, features_for
from segtool.interactive.corrections import apply_corrections
from segtool.interactive.evidence import initial_estimate
from segtool.interactive.volumes import VoxelGrid
from segtool.learn.network import Network
from segtool.methods.defaults import image_settings
from segtool.refine.fitted import NETWORKS_FOLDER
from segtool.refine.voxels import ROUNDS, Voxels, cues_at
from training import volumes
from training.parallel import parallel_map
from training.perceptron import Rows, fit_network
from training.storing import origin, write_network

HIDDEN = (32, 16)
MEMBERS = 2  # Each more would slow every volume down.
_VARIATIONS_PER_HEART = 24
_PHANTOMS = 220
_PHANTOM_WEIGHT = 0.5
_ROWS_PER_ROUND = 2000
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
    weight: float

    def iou(self, probabilities: Array) -> float:
        """Return the mean over the classes other than the background."""
        predicted = probabilities == probabilities.max(axis=0)
        intersections = (predicted & self.targets).sum(axis=(1, 2, 3))
        unions = (predicted | self.targets).sum(axis=(1, 2, 3)).clip(1)
        return float((intersections / unions)[1:].mean())


def example_of(stack: volumes.Stack) -> Example | None:
    """Run the stages before the network, unless some class has no stroke."""
    ids = list(range(1, int(stack.truth.max()) + 1))
    prompts = Prompts(stack.scribbles, ClassMap.of_ids(ids))
    if len(ids) < 2 or not prompts.counts().all():
        return None
    settings = image_settings()
    image = Image(np.float32(stack.image[..., None]), tags=Tags(stack.spacing))
    context = Context.of(features_for(image, settings), prompts, settings)
    assert not context.turns  # The thickest slices are those of the first axis.
    grid = VoxelGrid.of(apply_corrections(initial_estimate(context), context), context)
    shape = grid.swapped(grid.cues.start).shape[1:]
    truth = resize_ids(stack.truth[slices_of(grid.window.box)], shape)
    targets = grid.swapped(np.equal.outer(ids, truth))
    return Example(grid.cues, targets, _PHANTOM_WEIGHT if stack.name == "phantom" else 1)


def made_up(heart: volumes.Stack | None, rng: Generator, data: Path) -> Example | None:
    """Return a variation of a heart, or else a phantom."""
    return example_of(volumes.varied(heart, data, rng) if heart else volumes.phantom(rng))


def rows_of_round(example: Example, previous: Array, rng: Generator) -> Rows:
    """Draw rows from the voxels that are in doubt, most of all from those that are wrong."""
    targets = example.targets
    cues, in_doubt = example.voxels.cues(previous)
    # As in IoU, a voxel counts for more in a small class.
    sizes = np.maximum(targets.sum(axis=(1, 2, 3)), _MIN_CLASS_SIZE)
    sizes[0] = sizes[1:].sum() / _OBJECTS_TO_BACKGROUND
    smaller = np.minimum(sizes[targets.argmax(axis=0)], sizes[:, None, None, None])
    weights = example.weight * (smaller.take(in_doubt) * sizes[0]) ** -0.5
    doubt = np.abs(previous - targets) + 2 * previous * (1 - previous)
    interest = weights * (_SETTLED_INTEREST + doubt.take(in_doubt))
    chance = np.minimum(_ROWS_PER_ROUND * interest / interest.sum(), 1)
    kept = rng.random(len(chance)) < chance
    drawn = in_doubt[kept]
    return Rows(cues_at(cues, drawn).T, targets.take(drawn), (weights / chance)[kept])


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
    sources = f"volumes and heart without {', '.join(volumes.HELD_OUT)}; made-up volumes"
    made_by = origin(command, sources, given.seed)
    rng = np.random.default_rng(given.seed)
    hearts = volumes.hearts(given.data, held_out=False)
    bases = hearts * _VARIATIONS_PER_HEART + [None] * _PHANTOMS
    examples = parallel_map(partial(made_up, data=given.data), bases, rng)
    networks = fit_voxels([*filter(None, [*examples, *map(example_of, hearts)])], rng)
    for number, network in enumerate(networks, 1):
        write_network(NETWORKS_FOLDER / f"voxels-{number}.json", network, made_by)
