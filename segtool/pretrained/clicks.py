"""Give SAM each correction as a further point, and keep only the change that is joined to it."""

from collections.abc import Mapping

import numpy as np
from scipy import ndimage

from segtool.core.arrays import EIGHT_NEIGHBOURS, Bools, Floats, Ints
from segtool.core.scores import first_largest
from segtool.pretrained.candidates import ClassPrompts, points_on
from segtool.pretrained.choice import MAX_LOGIT
from segtool.pretrained.sam import Encoding

# These bound the time: the clicks of a class that are looked at, and all that SAM is given.
_MAX_CLICKS = 200
_MAX_DECODER_CALLS = 24
# A click needs this share of its pixels on another class. With less, it lies along an edge.
_MIN_CONTRADICTED = 0.25


def add_clicks(
    scores: Floats, encoding: Encoding, prompts: Mapping[int, ClassPrompts], counts: Floats
) -> None:
    """Change (classes, GRID, GRID) log-odds in place, given the clicked pixels in each cell."""
    points = {k: class_prompts.points for k, class_prompts in prompts.items()}
    waiting = _clicks_in(counts)
    for _ in range(min(len(waiting), _MAX_DECODER_CALLS)):
        labels = first_largest(scores)
        contradicted = [
            np.average(labels.flat[cells] != k, weights=counts[k].flat[cells])
            for k, cells in waiting
        ]
        if max(contradicted) < _MIN_CONTRADICTED:
            return
        k, cells = waiting.pop(int(np.argmax(contradicted)))
        is_wrong = np.zeros(labels.shape, bool)
        is_wrong.flat[cells] = labels.flat[cells] != k
        # A click on a class that SAM was not prompted for is a negative point for the one under it.
        prompted = k if k in prompts else int(np.bincount(labels[is_wrong]).argmax())
        if prompted in prompts:
            points[prompted] = points[prompted] + points_on(is_wrong, 1, inside=prompted == k)
            previous = (_margin(scores, prompted) / 2).clip(-MAX_LOGIT, MAX_LOGIT)
            (mask,) = encoding.masks(points[prompted], prompts[prompted].box, previous)
            margin = 2 * mask.logits * (1 if prompted == k else -1)
            gained = _joined_to(is_wrong, (margin > 0) & (labels != k))
            scores[k] += gained * np.maximum(margin - _margin(scores, k), 0)


def _clicks_in(counts: Floats) -> list[tuple[int, Ints]]:
    """Return each click's class and its cells."""
    clicks: list[tuple[int, Ints]] = []
    for k, class_counts in enumerate(counts):
        parts, count = ndimage.label(class_counts, EIGHT_NEIGHBOURS)
        clicks += [(k, np.flatnonzero(parts == n + 1)) for n in range(min(count, _MAX_CLICKS))]
    return clicks


def _margin(scores: Floats, k: int) -> Floats:
    return np.asarray(scores[k] - np.delete(scores, k, axis=0).max(axis=0))


def _joined_to(click: Bools, changed: Bools) -> Bools:
    """Return the changes at a click, with a cell around them so that the new edge is smooth."""
    parts, _ = ndimage.label(changed | click)
    return np.asarray(ndimage.binary_dilation(np.isin(parts, parts[click]), EIGHT_NEIGHBOURS))
