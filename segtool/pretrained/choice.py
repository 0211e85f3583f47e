"""Weigh SAM's candidate masks, and say how far to trust them. training/fit_choice.py fits this."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np

from segtool.core.arrays import Bools, Floats
from segtool.core.scores import sigmoid, softmax
from segtool.learn.network import Network
from segtool.pretrained.candidates import SOURCES, Candidate, ClassPrompts, box_of
from segtool.pretrained.sam import MAX_LOGIT

FILE = Path(__file__).with_name("choice.json")
# Where SAM expects less IoU than this of every candidate, trust falls to 0. The fit saw few such.
_LOW_CONFIDENCE = 0.5

# The values from here on shape the cues. The network is fitted to them, so a change needs a refit.
# A candidate's vote on the others grows with SAM's confidence, and falls with its disagreement.
_VOTE_CONFIDENCE = 5
_VOTE_DISAGREEMENT = 10
# Added before a logarithm: to 1 less a confidence or a stability, and to a share of the grid.
_MIN_DOUBT = 0.02
_MIN_INSTABILITY = 0.01
_MIN_SHARE = 1e-3
# Likewise, in cells: to the extent of the strokes, and to a mask's area.
_MIN_EXTENT = 2
_MIN_AREA = 20


@cache
def choice_network() -> Network:
    """Return the network that gives a candidate its weight, its trust and a shift of its logits."""
    return Network.read(FILE)


def combined_logits(candidates: Sequence[Candidate], prompts: ClassPrompts) -> Floats:
    """Return the weighted mean of the candidates' logits, scaled by the trust in them."""
    merits, trust_odds, shifts = choice_network().outputs(candidate_cues(candidates, prompts)).T
    weights = softmax(merits)
    logits = np.clip([mask.logits for _, mask in candidates], -MAX_LOGIT, MAX_LOGIT)
    mean = np.tensordot(weights, logits, 1) + weights @ shifts
    confidence = max(mask.confidence for _, mask in candidates)
    trust = sigmoid(weights @ trust_odds) * min(confidence / _LOW_CONFIDENCE, 1) ** 2
    return np.asarray(trust * mean, np.float32)


def candidate_cues(candidates: Sequence[Candidate], prompts: ClassPrompts) -> Floats:
    """Return (candidates, cues): what tells whether each is the whole thing that was meant."""
    sources = np.array([source for source, _ in candidates])
    masks = [mask for _, mask in candidates]
    logits = np.array([mask.logits for mask in masks])
    confidence = np.array([mask.confidence for mask in masks])
    missed = np.array([*map(prompts.share_missed, masks)])
    taken = np.array([*map(prompts.share_of_others, masks)])
    # SAM's own measure: how little a mask changes with its threshold.
    stability = (logits > 1).sum(axis=(1, 2)) / ((logits > -1).sum(axis=(1, 2)) + 1)
    on_frame = (np.hstack([logits[:, [0, -1]], logits.mT[:, [0, -1]]]) > 0).mean(axis=(1, 2))

    cells = np.float32(logits > 0).reshape(len(masks), -1)
    areas = cells.sum(axis=1) + 1
    overlaps = cells @ cells.T
    votes = softmax(_VOTE_CONFIDENCE * confidence - _VOTE_DISAGREEMENT * (missed + taken))
    with_graph = cells @ prompts.graph_mask.ravel()
    marked = np.argwhere(prompts.strokes | (prompts.box is not None) * prompts.graph_mask)
    extent = np.sqrt(marked.var(axis=0).sum()) if len(marked) else 0
    # The mask that SAM's usual prompting would end with.
    corrected = np.flatnonzero(sources == "corrected")
    usual = corrected[-1] if len(corrected) else (missed + taken)[:3].argmin()

    cues = [
        confidence,
        np.log(1 - confidence + _MIN_DOUBT),
        stability,
        np.log(1 - stability + _MIN_INSTABILITY),
        np.sqrt(missed),  # Under the root, a first contradiction counts for much.
        np.sqrt(taken),
        with_graph / areas,
        with_graph / (prompts.graph_mask.sum() + 1),
        overlaps / areas @ votes,
        overlaps @ votes / areas,
        np.clip(np.log(areas) - votes @ np.log(areas), -2, 2),
        np.log(areas / cells.shape[1] + _MIN_SHARE),
        np.log((extent + _MIN_EXTENT) / np.sqrt(areas + _MIN_AREA)),
        np.sqrt(on_frame),
        [_box_iou(plane > 0, prompts.box) for plane in logits],
        votes @ confidence,
        prompts.box is not None,
        prompts.is_multiclass,
        np.arange(len(masks)) == usual,
        overlaps[usual] / (areas + areas[usual] - overlaps[usual]),
        *(sources == source for source in SOURCES),
    ]
    return np.array(np.broadcast_arrays(*cues), np.float32).T


def _box_iou(cells: Bools, box: Floats | None) -> float:
    """Return the IoU of the box around some cells with the given one."""
    if box is None or not cells.any():
        return 0
    around = box_of(cells)
    shared = (np.minimum(around[1], box[1]) - np.maximum(around[0], box[0])).clip(0).prod()
    return float(shared / (np.diff(around, axis=0).prod() + np.diff(box, axis=0).prod() - shared))
