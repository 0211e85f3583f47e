"""Corrections with the model: it is told of each dab, and only the change at that dab is kept."""

from collections.abc import Mapping

import numpy as np
from scipy import ndimage

from segtool.core.arrays import Bools, Floats
from segtool.core.scores import first_largest
from segtool.pretrained.choice import SURE
from segtool.pretrained.questions import TOUCHING, Target, spread
from segtool.pretrained.sam import Encoding

_MOST_QUESTIONS = 24
_CONTRADICTED = 0.25  # Of a dab's pixels. Less is a dab that lies along an edge.


def revise(planes: Floats, encoding: Encoding, targets: Mapping[int, Target], dabs: Floats) -> None:
    """Mend (classes, GRID, GRID) log-odds in place, given the dabs' pixels in each cell."""
    points = {k: target.points for k, target in targets.items()}
    waiting = []
    for k, own in enumerate(dabs):
        parts, count = ndimage.label(own, TOUCHING)
        waiting += [(k, np.flatnonzero(parts == n + 1)) for n in range(min(count, 200))]
    for _ in range(min(len(waiting), _MOST_QUESTIONS)):
        labels = first_largest(planes)
        shares = [np.average(labels.flat[at] != k, weights=dabs[k].flat[at]) for k, at in waiting]
        if max(shares) < _CONTRADICTED:
            return
        k, at = waiting.pop(int(np.argmax(shares)))
        wrong = np.zeros(labels.shape, bool)
        wrong.flat[at] = labels.flat[at] != k
        asked = k if k in targets else int(np.bincount(labels[wrong]).argmax())
        if asked in targets:
            points[asked] = points[asked] + spread(wrong, 1, asked == k)
            last = (_lead(planes, asked) / 2).clip(-SURE, SURE)
            (answer,) = encoding.masks(points[asked], targets[asked].box, last)
            wanted = 2 * answer.logits * (1 if asked == k else -1)
            gained = _attached((wanted > 0) & (labels != k), wrong)
            planes[k] += gained * np.maximum(wanted - _lead(planes, k), 0)


def _lead(planes: Floats, k: int) -> Floats:
    return np.asarray(planes[k] - np.delete(planes, k, axis=0).max(axis=0))


def _attached(changed: Bools, dab: Bools) -> Bools:
    """Return the changes at a dab, with a cell around them so that the new edge is smooth."""
    parts = ndimage.label(changed | dab)[0]
    return np.asarray(ndimage.binary_dilation(np.isin(parts, parts[dab]), TOUCHING))
