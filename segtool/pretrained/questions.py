"""Turn one class's prompts into the points and boxes that the model takes."""

import warnings
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage
from scipy.cluster.vq import kmeans2

from segtool.core.arrays import Bools, Floats
from segtool.pretrained.sam import Answer, Encoding, Point

WAYS = ("part", "middle", "whole", "corrected", "beside others", "boxed", "largest", "from rough")
TOUCHING = np.ones((3, 3))
_CORRECTIONS = 6
_SLIP = 0.005  # So much of the strokes may be contradicted before the model is corrected.
_TOLERATED = 0.05  # A mask may contradict so much more than the best, and still be allowed.
_LARGER = 1.1  # Below this ratio of areas, two masks are not worth two questions.
_ROUGH_LOGIT = 4


@dataclass(frozen=True)
class Target:
    """What is known of one class, on the model's grid.

    Attributes:
        own: Its leading strokes.
        other: Those of all other classes.
        guess: Its mask without the model.
        box: Two (y, x) corners that it lies between, if it has an outline and no strokes.
        rough: Its rough mask, likewise.
        among_many: Whether the image has more than two classes.
    """

    own: Bools
    other: Bools
    guess: Bools
    box: Floats | None = None
    rough: Bools | None = None
    among_many: bool = False

    @cached_property
    def points(self) -> list[Point]:
        """Return a few points on its strokes. Given many at once, the model does far worse."""
        return spread(self.own, 3, True) if self.own.any() else []

    def missed(self, mask: Answer) -> float:
        """Return the share of the class's strokes that a mask leaves out."""
        return float((mask.logits[self.own] <= 0).sum() / max(self.own.sum(), 1))

    def trespassed(self, mask: Answer) -> float:
        """Return the share of the other strokes that a mask takes in."""
        return float((mask.logits[self.other] > 0).sum() / max(self.other.sum(), 1))

    def disagreement(self, mask: Answer) -> float:
        """Return both together."""
        return self.missed(mask) + self.trespassed(mask)


def candidates(encoding: Encoding, target: Target) -> list[tuple[str, Answer]]:
    """Ask in several of the WAYS, so that a part and the whole thing are both on offer."""
    points, guesses = target.points, encoding.masks(target.points, target.box)
    found = list(zip(WAYS, sorted(guesses, key=_area), strict=False))

    def best() -> Answer:
        masks = (mask for _, mask in found)
        return min(masks, key=lambda mask: target.disagreement(mask) - 0.1 * mask.confidence)

    if target.rough is not None:
        last = _ROUGH_LOGIT * (2 * ndimage.gaussian_filter(np.float32(target.rough), 3) - 1)
        depth = ndimage.distance_transform_edt(np.pad(target.rough, 1))[1:-1, 1:-1]
        points = spread(depth >= depth.max() / 2, 3, True)
        found += [("from rough", encoding.masks(own, target.box, last)[0]) for own in ([], points)]
    if target.box is not None:
        return [*found, ("boxed", encoding.masks(points, target.box, best().logits)[0])]
    start = min(guesses, key=target.disagreement)
    found += [("corrected", mask) for mask in _corrected(encoding, target, start)]
    if target.other.any():
        beside = encoding.masks(points + spread(target.other, 3, False))
        found += [("beside others", mask) for mask in beside]

    def boxed(mask: Answer) -> Answer:
        cells = ndimage.binary_opening(mask.logits > 0) | target.own
        return encoding.masks(points, box_of(cells), mask.logits)[0]

    # The model is often unsure of the whole thing, until it is asked about just that.
    surest, most = best(), target.disagreement(best()) + _TOLERATED
    largest = max((mask for _, mask in found if target.disagreement(mask) < most), key=_area)
    again = boxed(surest)
    whole = again if _area(largest) < _LARGER * _area(surest) else boxed(largest)
    return [*found, ("boxed", again), ("largest", whole)]


def box_of(cells: Bools) -> Floats:
    """Return the two (y, x) corners around some cells."""
    places = np.argwhere(cells)
    return np.array([places.min(axis=0), places.max(axis=0) + 1], float)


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


def _corrected(encoding: Encoding, target: Target, mask: Answer) -> list[Answer]:
    """Add a point on the largest contradicted piece of stroke, again and again."""
    found, points = list[Answer](), target.points
    while len(found) < _CORRECTIONS and target.disagreement(mask) > _SLIP:
        inside = mask.logits > 0
        pieces = _largest(target.own & ~inside), _largest(target.other & inside)
        wanted = bool(pieces[0].sum() >= pieces[1].sum())
        points = points + spread(pieces[not wanted], 1, wanted)
        (mask,) = encoding.masks(points, last=mask.logits)
        found.append(mask)
    return found


def _area(mask: Answer) -> int:
    return int(np.count_nonzero(mask.logits > 0))


def _largest(cells: Bools) -> Bools:
    pieces = ndimage.label(cells, TOUCHING)[0]
    largest: Bools = cells & (pieces == np.bincount(pieces[cells], minlength=1).argmax())
    return largest
