"""Turn one class's strokes into the points and boxes that the model takes."""

import warnings
from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from scipy.cluster.vq import kmeans2

from segtool.core.arrays import Bools, Floats
from segtool.pretrained.sam import Answer, Encoding, Point

_CORRECTIONS = 5
_SLIP = 0.01  # So much of the strokes may be contradicted before the model is corrected.
_TOUCHING = np.ones((3, 3))


@dataclass(frozen=True)
class Target:
    """On the model's grid: a class's strokes, all other strokes, and the graph learner's mask."""

    own: Bools
    other: Bools
    guess: Bools

    def missed(self, logits: Floats) -> float:
        """Return the share of the class's strokes that a mask leaves out."""
        return float((logits[self.own] <= 0).mean())

    def trespassed(self, logits: Floats) -> float:
        """Return the share of the other strokes that a mask takes in."""
        return float((logits[self.other] > 0).sum() / max(self.other.sum(), 1))

    def disagreement(self, mask: Answer) -> float:
        """Return both together."""
        return self.missed(mask.logits) + self.trespassed(mask.logits)


def candidates(encoding: Encoding, target: Target) -> list[Answer]:
    """Return three first guesses, corrections of the best, and a last look inside its box."""
    points = spread(target.own, 3, True)  # Given many points at once, the model does far worse.
    found = encoding.masks(points)
    found += _corrected(encoding, target, points, min(found, key=target.disagreement))
    best = min(found, key=lambda mask: target.disagreement(mask) - 0.1 * mask.confidence)
    cells = np.argwhere(ndimage.binary_opening(best.logits > 0) | target.own)
    box = np.array([cells.min(axis=0), cells.max(axis=0) + 1], float)
    return found + encoding.masks(points, box, best.logits)


def _corrected(
    encoding: Encoding, target: Target, points: list[Point], mask: Answer
) -> list[Answer]:
    """Add a point on the largest contradicted piece of stroke, again and again."""
    found: list[Answer] = []
    while len(found) < _CORRECTIONS and target.disagreement(mask) > _SLIP:
        inside = mask.logits > 0
        pieces = _largest(target.own & ~inside), _largest(target.other & inside)
        wanted = bool(pieces[0].sum() >= pieces[1].sum())
        points = points + spread(pieces[not wanted], 1, wanted)
        (mask,) = encoding.masks(points, last=mask.logits)
        found.append(mask)
    return found


def _largest(cells: Bools) -> Bools:
    pieces = ndimage.label(cells, _TOUCHING)[0]
    largest: Bools = cells & (pieces == np.bincount(pieces[cells], minlength=1).argmax())
    return largest


def spread(cells: Bools, count: int, inside: bool) -> list[Point]:
    """Return cells that stand for even shares of all: k-means from far-apart starts."""
    places = np.argwhere(cells) + 0.5
    places = places[:: len(places) // 2000 + 1]

    def squares(centres: Floats) -> Floats:
        return np.asarray(((places[:, None] - centres) ** 2).sum(axis=2))

    centres = places.mean(axis=0, keepdims=True)
    for _ in range(count - 1):
        centres = np.vstack([centres, places[squares(centres).min(axis=1).argmax()]])
    with warnings.catch_warnings(action="ignore"):  # Between two dabs, the first start stays empty.
        centres, owners = kmeans2(places, centres, iter=5, minit="matrix")
    centres = centres[np.unique(owners)]
    return [(y, x, inside) for y, x in places[squares(centres).argmin(axis=0)].tolist()]
