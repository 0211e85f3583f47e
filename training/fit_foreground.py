"""Fit the network that finds an object, and write segtool/refine/networks/foreground.json.

python -m training.fit_foreground DATA [--seed 0]
"""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from numpy.random import Generator

from segtool.core.arrays import Array
from segtool.core.scores import sigmoid
from segtool.interactive.backends.foreground import foreground_window, foregrounds
from segtool.interactive.backends.strokes_cut import strokes_estimate
from segtool.learn.network import Network
from segtool.refine.fitted import NETWORKS_FOLDER
from segtool.refine.foreground import Foreground
from training import users, variations, volume_variations
from training.parallel import parallel_map
from training.sets import Case
from training.soft_iou import Mask, fit_for_iou, sampled_mask
from training.storing import origin, write_network
from training.volumes import Stack

HIDDEN = (32, 16)
MEMBERS = 4
# How often each kind of prompt is given.
KINDS = {
    "box": 0.19,
    "rough mask": 0.13,
    "box and strokes": 0.24,
    "rough mask and strokes": 0.05,
    "box and object strokes": 0.04,
    "clicks": 0.21,
    "object strokes": 0.14,
}
# New examples and steps for each fit. The first sees one round, and each further one a round more.
_STAGES = ((700, 1000), (700, 1000), (4600, 4000))
_VOLUME_SHARE = 0.06
# The share of photos that are cropped so that the object runs off the frame,
_CROPPED_SHARE = 0.1
# and of those with strokes that get simulated ones instead.
_REDRAWN_SHARE = 0.3
# Superpixels outside both the outline and the object are drawn at this rate, beside 1 for others.
_OUTSIDE_INTEREST = 0.2


def varied(case: Case, rng: Generator) -> Case:
    """Return the case with strokes: as it is, with new ones, or cropped."""
    if rng.random() < _CROPPED_SHARE and users.shows_object(crop := variations.cropped(case, rng)):
        return crop
    if not case.scribbles.any() or rng.random() < _REDRAWN_SHARE:
        return variations.redrawn(case, rng)
    return case


def rows_of(
    case: Case | None,
    rng: Generator,
    make_volume: Callable[[Generator], Stack],
    network: Network | None,
    rounds: int,
) -> list[Mask]:
    """Give a photo, or else a volume, some kind of prompt, and return the first rounds' rows."""
    example = make_volume(rng) if case is None else varied(case, rng)
    kind = rng.choice(list(KINDS), p=list(KINDS.values()))
    context, truth = users.context_of(example, users.prompts_of(example, kind, rng))
    if context.keeps_rough:
        return []
    cut = strokes_estimate(context)
    box = foreground_window(cut, context).box
    shares = users.true_shares(context, truth, box)
    context = context.crop(box)
    rows = []
    for members, foreground in foregrounds(
        cut.in_box(box, context.features.working_shape), context
    ):
        object_shares = shares[members].sum(axis=0)
        if object_shares.any():
            scored = shares.sum(axis=0)
            rows += _rows_of_rounds(foreground, object_shares, scored, network, rounds, rng)
    return rows


def _rows_of_rounds(
    foreground: Foreground,
    object_shares: Array,
    scored_shares: Array,
    network: Network | None,
    rounds: int,
    rng: Generator,
) -> list[Mask]:
    """The network runs all rounds but the last."""
    areas = foreground.distances.superpixels.areas
    inside = areas * object_shares
    outside = (areas * scored_shares - inside).clip(0)
    probabilities = foreground.start
    rounds = min(rounds, foreground.rounds)
    rows = []
    for number in range(rounds):
        cues = foreground.cues(probabilities, number)
        is_in_play = np.max([foreground.coverage, object_shares, probabilities], axis=0)
        rows.append(sampled_mask(cues.T, inside, outside, _OUTSIDE_INTEREST + is_in_play, rng))
        if number + 1 < rounds:
            probabilities = sigmoid(foreground.cut(network(cues), smoothness=1))
    return rows


def fit_foreground(data: Path, rng: Generator) -> Network:
    """Fit on the first round, and then again with each further round that the network leads to."""
    cases = [case for case in users.fitting_cases(data, rng) if case.truth.max() == 2]
    make_volume = volume_variations.fitting_volumes(data)
    network = None
    rows: list[Mask] = []
    for rounds, (count, steps) in enumerate(_STAGES, 1):
        order = np.resize(rng.permutation(len(cases)), count)
        items = [None if rng.random() < _VOLUME_SHARE else cases[k] for k in order]
        work = partial(rows_of, make_volume=make_volume, network=network, rounds=rounds)
        rows += [part for parts in parallel_map(work, items, rng) for part in parts]
        network = fit_for_iou(rows, HIDDEN, MEMBERS, steps, rng)
        print(f"Fitted on {rounds} rounds", flush=True)
    return network


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    command = f"python -m training.fit_foreground DATA --seed {given.seed}"
    made_by = origin(command, f"{users.SOURCES}; {volume_variations.SOURCES}", given.seed)
    network = fit_foreground(given.data, np.random.default_rng(given.seed))
    write_network(NETWORKS_FOLDER / "foreground.json", network, made_by)
