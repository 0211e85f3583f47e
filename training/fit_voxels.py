"""Fit the networks that decide a volume's voxels, and write them to weights.json.

python -m training.fit_voxels DATA [--seed 0] [--without PATIENT ...]

With --without, it scores those patients after each round, and writes nothing.
"""

import argparse
from dataclasses import dataclass, replace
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
from segtool.learn.network import Network
from segtool.refine.weights import FITTED
from segtool.segmenter.close_up import CloseUp
from segtool.segmenter.refining import features_for
from training import volumes
from training.fit_networks import SETTINGS, Rows, fitted, store
from training.parallel import parallel_map
from training.storing import origin

HIDDEN, ROUNDS = (32, 16), 4
VARIATIONS, PHANTOMS = 24, 220
ROWS_A_CASE, PHANTOM_WEIGHT = 2000, 0.5


@dataclass(frozen=True)
class Example:
    """A close-up, its truth as class indices, and the last round's probabilities."""

    near: CloseUp
    truth: Array
    weight: float
    guess: Array | None = None


def example_of(stack: volumes.Stack) -> Example | None:
    """Run the stages before the networks, unless some class has no stroke."""
    ids = list(range(1, int(stack.truth.max()) + 1))
    prompts = Prompts(stack.scribbles, ClassMap.of_ids(ids))
    if len(ids) < 2 or not prompts.counts().all():
        return None
    features = features_for(
        Image(np.float32(stack.image[..., None]), tags=Tags(stack.spacing)), SETTINGS
    )
    near = CloseUp.of(features, prompts, SETTINGS, FITTED)
    truth = resize_ids(stack.truth[slices_of(near.window)], near.scores.shape[1:]) - 1
    return Example(near, truth, PHANTOM_WEIGHT if stack.name == "phantom" else 1)


def made_up(heart: volumes.Stack | None, rng: Generator, data: Path) -> Example | None:
    """Return a variation of a heart, or else a phantom."""
    return example_of(volumes.varied(heart, data, rng) if heart else volumes.phantom(rng))


def played(example: Example, rng: Generator, network: Network | None) -> tuple[Array, Rows, float]:
    """Run a round. Return its probabilities, rows for the next network, and the IoU."""
    voxels, axis = example.near.voxels()
    guess = voxels.first if network is None else softmax(voxels.odds([network], example.guess))
    truth, (cues, doubted) = example.truth.swapaxes(0, axis), voxels.cues(guess)
    target = np.arange(len(guess))[:, None, None, None] == truth
    # As in IoU, a voxel counts for more in a small class.
    sizes = np.maximum(target.sum(axis=(1, 2, 3)), 300.0)
    sizes[0] = sizes[1:].sum() / 1.5
    weight = (np.minimum(sizes[truth], sizes[:, None, None, None]) * sizes[0]) ** -0.5
    weight = example.weight * weight.take(doubted)
    interest = weight * (0.02 + np.abs(guess - target) + 2 * guess * (1 - guess)).take(doubted)
    chance = np.minimum(ROWS_A_CASE * interest / interest.sum(), 1)
    kept = rng.random(len(chance)) < chance
    some = np.array([cue.take(doubted[kept]) for cue in cues], np.float32).T
    found = guess == guess.max(axis=0)
    iou = ((found & target).sum(axis=(1, 2, 3)) / (found | target).sum(axis=(1, 2, 3)).clip(1))[1:]
    return guess, (some, target.take(doubted[kept]), (weight / chance)[kept]), iou.mean()


def fit_voxels(examples: list[Example], checks: list[Example], rng: Generator) -> list[Network]:
    """Fit each round on what the rounds before it give."""
    networks, every = list[Network](), [*examples, *checks]
    while True:
        results = parallel_map(
            partial(played, network=networks[-1] if networks else None), every, rng
        )
        guesses, rows, ious = zip(*results, strict=True)
        print(
            f"Round {len(networks)}: IoU {np.mean(ious[: len(examples)]):.3f}",
            *np.round(ious[len(examples) :], 3),
            flush=True,
        )
        if len(networks) == ROUNDS:
            return networks
        every = [replace(own, guess=guess) for own, guess in zip(every, guesses, strict=True)]
        networks.append(fitted(rows[: len(examples)], HIDDEN, rng))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--without", nargs="*", default=[])
    given = parser.parse_args()
    rng, hearts = np.random.default_rng(given.seed), volumes.hearts(given.data, held_out=False)
    used = [own for own in hearts if own.name not in given.without]
    made = parallel_map(
        partial(made_up, data=given.data), used * VARIATIONS + [None] * PHANTOMS, rng
    )
    checks = [example_of(own) for own in hearts if own.name in given.without]
    networks = fit_voxels([*filter(None, [*made, *map(example_of, used)])], checks, rng)
    if not given.without:
        command = f"python -m training.fit_voxels DATA --seed {given.seed}"
        sources = f"volumes and heart without {', '.join(volumes.HELD_OUT)}; made-up volumes"
        store("voxels", networks, origin(command, sources, given.seed))
