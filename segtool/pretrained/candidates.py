"""Prompt SAM for one class in several ways, so that a part and the whole are both on offer."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from segtool.core.arrays import EIGHT_NEIGHBOURS, Bools, Floats
from segtool.pretrained.sam import Encoding, Point, SamMask

# How a candidate was prompted. The first three are SAM's masks from the points alone, by size.
SOURCES = ("small", "middle", "large", "corrected", "negatives", "boxed", "largest")

# Points on a class's strokes. Given many at once, SAM does far worse.
_POINTS = 3
# So many points are added where a mask contradicts more than this share of the strokes.
_MAX_ADDED_POINTS = 6
_TOLERATED_DISAGREEMENT = 0.005
# In picking the best mask so far, SAM's confidence counts this much beside disagreement.
_CONFIDENCE_WEIGHT = 0.1
# The largest mask is sought among those that disagree at most this much more than the best,
_ALLOWED_DISAGREEMENT = 0.05
# and is prompted for again if it has this many times the best one's area.
_MIN_AREA_RATIO = 1.1
# The box of a scattered mask is the whole image, and SAM then gives the background. That is no
# whole thing, and is known by covering more than this share.
_MAX_SHARE = 0.9
# k-means finds the points from about so many cells, in so many iterations.
_KMEANS_CELLS = 2000
_KMEANS_ITERATIONS = 5


class Candidate(NamedTuple):
    """A mask, and which of the SOURCES it is from."""

    source: str
    mask: SamMask


@dataclass(frozen=True)
class ClassPrompts:
    """What is known of one class, on SAM's grid.

    Attributes:
        strokes: Its initial strokes.
        other_strokes: Those of all other classes.
        graph_mask: Its mask without SAM.
        box: Two (y, x) corners that it lies between, if it has a box and no strokes.
        is_multiclass: Whether the image has more than two classes.
    """

    strokes: Bools
    other_strokes: Bools
    graph_mask: Bools
    box: Floats | None = None
    is_multiclass: bool = False

    @cached_property
    def points(self) -> list[Point]:
        """Return a few points on its strokes."""
        return points_on(self.strokes, _POINTS, inside=True) if self.strokes.any() else []

    def share_missed(self, mask: SamMask) -> float:
        """Return the share of the class's strokes that a mask leaves out."""
        return float((mask.logits[self.strokes] <= 0).sum() / max(self.strokes.sum(), 1))

    def share_of_others(self, mask: SamMask) -> float:
        """Return the share of the other strokes that a mask takes in."""
        return float((mask.logits[self.other_strokes] > 0).sum() / max(self.other_strokes.sum(), 1))

    def disagreement(self, mask: SamMask) -> float:
        """Return both together."""
        return self.share_missed(mask) + self.share_of_others(mask)


def candidates_for(encoding: Encoding, prompts: ClassPrompts) -> list[Candidate]:
    """Return candidate masks of one class."""
    plain = encoding.masks(prompts.points, prompts.box)
    candidates = [*map(Candidate, SOURCES, sorted(plain, key=_area))]
    if prompts.box is not None:
        best = _best_of(candidates, prompts)
        (boxed,) = encoding.masks(prompts.points, prompts.box, best.logits)
        return [*candidates, Candidate("boxed", boxed)]
    start = min(plain, key=prompts.disagreement)
    candidates += [Candidate("corrected", mask) for mask in _corrected(encoding, prompts, start)]
    if prompts.other_strokes.any():
        negatives = points_on(prompts.other_strokes, _POINTS, inside=False)
        masks = encoding.masks(prompts.points + negatives)
        candidates += [Candidate("negatives", mask) for mask in masks]

    def prompted_with_its_box(mask: SamMask) -> SamMask:
        cells = ndimage.binary_opening(mask.logits > 0) | prompts.strokes
        return encoding.masks(prompts.points, box_of(cells), mask.logits)[0]

    # SAM is often unsure of the whole thing, until it is prompted for just that.
    best = _best_of(candidates, prompts)
    limit = prompts.disagreement(best) + _ALLOWED_DISAGREEMENT
    largest = max((mask for _, mask in candidates if prompts.disagreement(mask) < limit), key=_area)
    boxed = prompted_with_its_box(best)
    is_larger = _area(largest) >= _MIN_AREA_RATIO * _area(best)
    largest = prompted_with_its_box(largest) if is_larger else boxed
    if _area(largest) > _MAX_SHARE * largest.logits.size:
        largest = boxed
    return [*candidates, Candidate("boxed", boxed), Candidate("largest", largest)]


def box_of(cells: Bools) -> Floats:
    """Return the two (y, x) corners around some cells."""
    coordinates = np.argwhere(cells)
    return np.array([coordinates.min(axis=0), coordinates.max(axis=0) + 1], float)


def points_on(cells: Bools, count: int, inside: bool) -> list[Point]:
    """Return cells that stand for even shares of all: k-means from far-apart starts."""
    coordinates = np.argwhere(cells) + 0.5
    coordinates = coordinates[:: len(coordinates) // _KMEANS_CELLS + 1]

    def squared_distances(centres: Floats) -> Floats:
        return np.asarray(((coordinates[:, None] - centres) ** 2).sum(axis=2))

    centres = coordinates.mean(axis=0, keepdims=True)
    for _ in range(count - 1):
        farthest = squared_distances(centres).min(axis=1).argmax()
        centres = np.vstack([centres, coordinates[farthest]])
    # SciPy's k-means would take as long to import as a prompt takes to answer.
    for _ in range(_KMEANS_ITERATIONS):
        clusters = squared_distances(centres).argmin(axis=1)
        for cluster in np.unique(clusters):  # Between two clicks, the first start is empty.
            centres[cluster] = coordinates[clusters == cluster].mean(axis=0)
    nearest = squared_distances(centres[np.unique(clusters)]).argmin(axis=0)
    return [(y, x, inside) for y, x in coordinates[nearest].tolist()]


def _corrected(encoding: Encoding, prompts: ClassPrompts, mask: SamMask) -> list[SamMask]:
    """Add a point on the largest contradicted piece of stroke, again and again."""
    masks: list[SamMask] = []
    points = prompts.points
    while len(masks) < _MAX_ADDED_POINTS and prompts.disagreement(mask) > _TOLERATED_DISAGREEMENT:
        missed = _largest_part(prompts.strokes & (mask.logits <= 0))
        taken = _largest_part(prompts.other_strokes & (mask.logits > 0))
        inside = bool(missed.sum() >= taken.sum())
        points = points + points_on(missed if inside else taken, 1, inside)
        (mask,) = encoding.masks(points, previous=mask.logits)
        masks.append(mask)
    return masks


def _best_of(candidates: list[Candidate], prompts: ClassPrompts) -> SamMask:
    def cost(mask: SamMask) -> float:
        return prompts.disagreement(mask) - _CONFIDENCE_WEIGHT * mask.confidence

    return min((mask for _, mask in candidates), key=cost)


def _area(mask: SamMask) -> int:
    return int(np.count_nonzero(mask.logits > 0))


def _largest_part(cells: Bools) -> Bools:
    parts, _ = ndimage.label(cells, EIGHT_NEIGHBOURS)
    largest: Bools = cells & (parts == np.bincount(parts[cells], minlength=1).argmax())
    return largest
