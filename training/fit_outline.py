"""Fit the network for boxes and rough masks, and write segtool/refine/networks/outline.json.

python -m training.fit_outline DATA [--seed 0]
"""

import argparse
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from numpy.random import Generator

from segtool.core.arrays import TINY, Array
from segtool.core.scores import sigmoid
from segtool.features.superpixels import Superpixels
from segtool.interactive.evidence import filled_outline
from segtool.learn.network import Network
from segtool.refine.distances import Distances
from segtool.refine.fitted import NETWORKS_FOLDER
from segtool.refine.outlines import BOX_ROUNDS, Outline
from training import users
from training.parallel import parallel_map
from training.perceptron import Rows, fit_network, some_rows
from training.sets import Case
from training.storing import origin, write_network

HIDDEN = (16, 8)
MEMBERS = 4
# The outlines that are drawn on each photo. A box leaves more to learn than a rough mask.
_IS_BOX = (True, True, True, False, False)
_ROWS_PER_EXAMPLE = 300
# Superpixels outside both the outline and the object are drawn at this rate, beside 1 for others.
_OUTSIDE_INTEREST = 0.2


@dataclass(frozen=True)
class Example:
    """An outline in its window. `targets` is the object's share of each superpixel."""

    superpixels: Superpixels
    inside: Array
    is_box: bool
    targets: Array
    weights: Array


def example_of(item: tuple[Case, bool], rng: Generator) -> Example:
    """Draw a box or a rough mask on a case."""
    case, is_box = item
    draw = users.loose_box if is_box else users.rough_mask
    context, truth = users.window_of(case, draw(case, rng))
    superpixels = context.features.superpixels()
    k = context.prompts.classes.ids.index(1)
    shares = users.class_shares(superpixels, truth, context.prompts.classes)
    scored = shares.sum(axis=0)
    inside = filled_outline(context.features, context.prompts, None if is_box else k)
    targets = shares[k] / np.maximum(scored, TINY**2)
    return Example(superpixels, inside, is_box, targets, scored / max(shares[k].sum(), TINY))


def rows_of(example: Example, rng: Generator, network: Network | None, rounds: int) -> list[Rows]:
    """Return rows of the first few rounds. The network runs all of them but the last."""
    outline = Outline(Distances(example.superpixels), example.inside, example.is_box)
    # A thin thing in a wide box must not outweigh the other examples.
    weights = example.weights / max(example.weights @ outline.coverage / 2, 1)
    interest = _OUTSIDE_INTEREST + np.maximum(outline.coverage, example.targets)
    probabilities = outline.coverage
    rounds = min(rounds, outline.rounds)
    rows = []
    for number in range(rounds):
        cues = outline.cues(probabilities, number)
        all_rows = Rows(cues.T, example.targets, weights)
        rows.append(some_rows(all_rows, interest, _ROWS_PER_EXAMPLE, rng))
        if number + 1 < rounds:
            probabilities = sigmoid(outline.cut(network(cues), smoothness=1))
    return rows


def fit_outline(cases: list[Case], rng: Generator) -> Network:
    """Fit on the first round, and then again with each further round that the network leads to."""
    items = [(case, is_box) for case in cases if case.truth.max() == 2 for is_box in _IS_BOX]
    examples = parallel_map(example_of, items, rng)
    network = None
    for rounds in range(1, BOX_ROUNDS + 1):
        rows = parallel_map(partial(rows_of, network=network, rounds=rounds), examples, rng)
        network = fit_network([part for parts in rows for part in parts], HIDDEN, MEMBERS, rng)
    return network


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    command = f"python -m training.fit_outline DATA --seed {given.seed}"
    made_by = origin(command, users.SOURCES, given.seed)
    rng = np.random.default_rng(given.seed)
    network = fit_outline(users.fitting_cases(given.data, rng), rng)
    write_network(NETWORKS_FOLDER / "outline.json", network, made_by)
