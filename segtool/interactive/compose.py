"""From the objects to a result: each pixel's class and instance, with the prompts on top."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np

from segtool.core import steps
from segtool.core.arrays import Array, Floats
from segtool.core.classes import ClassMap
from segtool.core.ids import recode
from segtool.core.prediction import Prediction
from segtool.interactive.history import Entry


def composed(
    owners: Array,
    labels: Mapping[int, steps.Label],
    unnumbered: Collection[int],
    classes: ClassMap,
    history: Sequence[Entry],
    last: tuple[Prediction, Sequence[int]] | None,
) -> Prediction:
    """Return the result. `last` is the newest estimate, with the object of each of its classes."""
    index_of = {label: steps.index_of_label(label, classes) for label in set(labels.values())}
    indices = {number: index_of[label] for number, label in labels.items()}
    indices[0] = classes.background_index() or 0
    is_object = classes.objects()
    numbered = {
        n: n if n in labels and n not in unnumbered and is_object[k] else 0
        for n, k in indices.items()
    }
    instances = None
    if any(numbered.values()) or not unnumbered:
        instances = recode(owners, numbered, np.min_scalar_type(max(numbered)))
    result = Prediction.given(recode(owners, indices), classes, instances)
    if last is not None:
        result = _with_probabilities(result, last[0], [indices[number] for number in last[1]])
    return _with_prompts(result, history, indices)


def _with_probabilities(result: Prediction, estimate: Prediction, indices: list[int]) -> Prediction:
    """Take an estimate's probabilities wherever its labels still stand."""

    def rows_of(rows: slice) -> Floats:
        block = np.zeros((len(result.classes), *result.labels[rows].shape), np.float32)
        for k, probabilities in zip(indices, estimate.rows_of(rows), strict=True):
            block[k] += probabilities
        is_standing = np.take(indices, estimate.labels[rows]) == result.labels[rows]
        return block if is_standing.all() else np.where(is_standing, block, result.rows_of(rows))

    return replace(result, rows_of=rows_of, confidence=estimate.confidence)


def _with_prompts(
    result: Prediction, history: Sequence[Entry], indices: Mapping[int, int]
) -> Prediction:
    """Add the strokes and the clicks. A pixel that a later step has overruled is left out."""
    scribbles = None
    clicks = []
    for entry in history:
        if entry.picture is not None:
            codes = {k: indices[number] + 1 for k, number in enumerate(entry.numbers, 1)}
            drawn = recode(entry.picture.prompts.scribbles, codes | {0: 0})
            scribbles = drawn if scribbles is None else np.where(drawn > 0, drawn, scribbles)
        elif entry.pixels is not None:
            scribbles = np.zeros_like(result.labels) if scribbles is None else scribbles
            k = indices[next(iter(entry.labels)) if entry.is_positive else 0]
            scribbles[*entry.pixels.T] = k + 1
            if isinstance(entry.step, steps.Click):
                clicks.append((tuple(entry.pixels[0].tolist()), k))
    if scribbles is None:
        return result
    if len(history) > 1:
        scribbles *= scribbles == result.labels + 1
    return replace(result, scribbles=scribbles, clicks=tuple(clicks))
