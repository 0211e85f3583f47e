"""Weigh the model's candidates, and say how far to trust them. training/fit_choice.py fits this."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from segtool.core.arrays import Bools, Floats
from segtool.core.scores import softmax
from segtool.learn.network import Network
from segtool.pretrained.questions import WAYS, Target, box_of
from segtool.pretrained.sam import Answer

FILE = Path(__file__).with_name("choice.json")
SURE = 12.0  # Logits past this say no more.
_DOUBTFUL = 0.5


@dataclass(frozen=True)
class Opinion:
    """The candidates' logits averaged by merit, and the trust in them, from 0 to 1."""

    logits: Floats
    trust: float


@cache
def fitted() -> Network:
    """Return the network that gives a candidate its merit, its trust and a shift of its logits."""
    layers = json.loads(FILE.read_bytes())["layers"]
    return Network([np.array(layer, np.float32) for layer in layers])


def chosen(found: Sequence[tuple[str, Answer]], target: Target) -> Opinion:
    """Return what the candidates say together."""
    merits, odds, shifts = fitted().outputs(cues_of(found, target)).T
    merits, logits = softmax(merits), np.clip([mask.logits for _, mask in found], -SURE, SURE)
    mean = np.tensordot(merits, logits, 1) + merits @ shifts
    # The fit saw hardly any image on which the model doubts every answer.
    surest = min(max(mask.confidence for _, mask in found) / _DOUBTFUL, 1)
    return Opinion(mean.astype(np.float32), surest**2 * float(1 + np.tanh(merits @ odds / 2)) / 2)


def cues_of(found: Sequence[tuple[str, Answer]], target: Target) -> Floats:
    """Return (candidates, cues): what tells whether each is the whole thing that was meant."""
    ways, masks = zip(*found, strict=True)
    logits = np.array([mask.logits for mask in masks])
    flat = np.float32(logits > 0).reshape(len(masks), -1)
    shared, areas = flat @ flat.T, flat.sum(axis=1) + 1
    confidence = np.array([mask.confidence for mask in masks])
    missed, trespassed = (
        np.array([*map(own, masks)]) for own in (target.missed, target.trespassed)
    )
    crisp = (logits > 1).sum(axis=(1, 2)) / ((logits > -1).sum(axis=(1, 2)) + 1)
    fair = softmax(5 * confidence - 10 * (missed + trespassed))  # Each as a witness to the others.
    guessed = flat @ target.guess.ravel()
    rough = target.guess if target.rough is None else target.rough
    outlined = flat @ rough.ravel()
    strokes = np.argwhere(target.own | (target.box is not None) * target.guess)
    extent = np.sqrt(strokes.var(axis=0).sum()) if len(strokes) else 0
    chain = np.flatnonzero(np.array(ways) == "corrected")
    plain = chain[-1] if len(chain) else (missed + trespassed)[:3].argmin()  # SAM's usual answer.
    everywhere = np.ones(len(masks))
    cues = [
        confidence,
        np.log(1.02 - confidence),
        crisp,
        np.log(1.01 - crisp),
        np.sqrt(missed),  # Under the root, a first contradiction counts for much.
        np.sqrt(trespassed),
        guessed / areas,
        guessed / (target.guess.sum() + 1),
        (target.rough is not None) * outlined / (areas + rough.sum() - outlined),
        shared / areas @ fair,
        shared @ fair / areas,
        np.clip(np.log(areas) - fair @ np.log(areas), -2, 2),
        np.log(areas / flat.shape[1] + 1e-3),
        np.log((extent + 2) / np.sqrt(areas + 20)),
        np.sqrt((np.hstack([logits[:, [0, -1]], logits.mT[:, [0, -1]]]) > 0).mean(axis=(1, 2))),
        [_box_fit(plane > 0, target.box) for plane in logits],
        fair @ confidence * everywhere,
        (target.box is not None) * everywhere,
        (target.rough is not None) * everywhere,
        target.among_many * everywhere,
        np.arange(len(masks)) == plain,
        shared[plain] / (areas + areas[plain] - shared[plain]),
        *(np.array(ways) == way for way in WAYS),
    ]
    return np.array(cues, np.float32).T


def _box_fit(cells: Bools, box: Floats | None) -> float:
    """Return the IoU of a mask's own box with the given one."""
    if box is None or not cells.any():
        return 0
    own = box_of(cells)
    shared = (np.minimum(own[1], box[1]) - np.maximum(own[0], box[0])).clip(0).prod()
    return float(shared / (np.diff(own, axis=0).prod() + np.diff(box, axis=0).prod() - shared))
