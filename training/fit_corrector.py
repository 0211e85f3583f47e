"""Fit the corrector, and write segtool/refine/networks/corrector-2d.npz or corrector-3d.npz.

    python -m training.fit_corrector DATA [--volumes] [--seed 0]

A simulated user corrects masks under the newest network, and the next one learns from all the
states that this has led to (DAgger; Ross, Gordon and Bagnell 2011). The fit starts from nothing.
"""

import argparse
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import PIL.Image
import torch
from numpy.random import Generator

from segtool.core.resample import resize_ids
from segtool.learn.unet import UNet
from segtool.refine.fitted import NETWORKS_FOLDER
from training import protocols, users, variations, volume_variations
from training.corrector_user import User
from training.parallel import parallel_map
from training.sets import Case
from training.storing import origin, write_layers
from training.unet import Sample, Twin, fit
from training.volumes import Stack

# By the number of axes: the channels at each level, and each pass's cases and steps.
WIDTHS = {2: (24, 32, 48, 64), 3: (16, 24, 32, 48)}
_PASSES = {2: ((400, 2500), (1500, 7000), (1200, 18000)), 3: ((40, 500), (110, 3000))}
_CORRECTIONS = {2: 7, 3: 12}
# How often each kind of prompt gives the mask that is corrected.
_KINDS = {"clicks": 0.38, "strokes": 0.25, "object strokes": 0.3, "rough mask": 0.03, "box": 0.04}
# The share of object strokes that are only the longest. All other strokes then come one at a time.
_IN_TURN_SHARE = 0.7
# A photo is shrunk until its object has about this many pixels, which saves time.
_OBJECT_PIXELS = (8000, 40000)
_GREY_SHARE = 0.08
_CROPPED_SHARE = 0.1
_REDRAWN_SHARE = 0.3


def varied(case: Case, rng: Generator) -> Case:
    """Return a photo at another size and, at times, mirrored, cropped, grey or in other hues."""
    scale = (rng.uniform(*_OBJECT_PIXELS) / np.count_nonzero(case.truth == 1)) ** 0.5
    if scale < 1 and case.image.shape[-1] == 3:
        shape = tuple(int(side * scale) for side in case.truth.shape)
        image = np.asarray(PIL.Image.fromarray(case.image).resize(shape[::-1]))
        case = Case(
            case.name, image, resize_ids(case.scribbles, shape), resize_ids(case.truth, shape)
        )
    if case.image.shape[-1] == 3:
        case = (
            replace(case, image=case.image[..., rng.permutation(3)]) if rng.random() < 0.5 else case
        )
        case = variations.grey(case) if rng.random() < _GREY_SHARE else case
    if rng.random() < _CROPPED_SHARE and case.truth.max() == 2:
        cropped = variations.cropped(case, rng)
        case = cropped if users.shows_object(cropped) else case
    return case


def samples_of(
    case: Case | None,
    rng: Generator,
    make_volume: Callable[[Generator], Stack],
    network: UNet | None,
) -> list[Sample]:
    """Correct a photo or else a volume. A photo also gets a box, for the second look."""
    user = User(network, rng)
    example = make_volume(rng) if case is None else varied(case, rng)
    kind = rng.choice(list(_KINDS), p=list(_KINDS.values()))
    kinds = ["box", kind] if case else [kind if rng.random() < 0.3 else "strokes"]
    if example.truth.max() > 2:
        kinds = ["strokes"]
    if case and "strokes" in kinds[-1]:
        is_drawn = set(np.unique(example.scribbles)) >= {1, 2} and rng.random() > _REDRAWN_SHARE
        example = example if is_drawn else variations.redrawn(example, rng)
        if kinds[0] == "box" and rng.random() < 0.4:
            kinds[0] = f"box and {kind}"
    later = []
    is_in_turn = kinds[-1] == "object strokes" and rng.random() < _IN_TURN_SHARE
    for each in kinds:
        if case and is_in_turn and each == "object strokes":
            first, *later = protocols.strokes_in_order(example.scribbles)
            example = replace(example, scribbles=first)
        context, truth = users.context_of(example, users.prompts_of(example, each, rng))
        objects = np.flatnonzero(context.initial.classes.objects())
        k = int(rng.choice([k for k in objects if (truth == k + 1).any()]))
        mask = user.first_mask(context, truth, k)
    user.correct(context, truth, k, mask, _CORRECTIONS[truth.ndim], later)
    return user.samples


def fit_corrector(data: Path, axes: int, rng: Generator) -> Iterator[UNet]:
    """Each pass draws new prompts, plays with the newest network, and fits on all samples."""
    cases = users.fitting_cases(data, rng) if axes == 2 else [None]
    make_volume = volume_variations.fitting_volumes(data)
    torch.manual_seed(int(rng.integers(1 << 31)))
    twin = None
    samples = []
    for number, (count, steps) in enumerate(_PASSES[axes], 1):
        items = [cases[k] for k in np.resize(rng.permutation(len(cases)), count)]
        play = partial(samples_of, make_volume=make_volume, network=twin and twin.exported())
        samples += [sample for some in parallel_map(play, items, rng) for sample in some]
        twin = twin or Twin(axes, samples[0].cues.shape[-1], WIDTHS[axes])
        fit(twin, samples, steps, rng)
        print(f"Fitted on {len(samples):,} samples after pass {number}", flush=True)
        yield twin.exported()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--volumes", action="store_true")
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    axes = 3 if given.volumes else 2
    option = " --volumes" if given.volumes else ""
    command = f"python -m training.fit_corrector DATA{option} --seed {given.seed}"
    made_by = origin(command, (volume_variations if given.volumes else users).SOURCES, given.seed)
    for network in fit_corrector(given.data, axes, np.random.default_rng(given.seed)):
        write_layers(NETWORKS_FOLDER / f"corrector-{axes}d.npz", network, made_by)
