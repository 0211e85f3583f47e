"""Each pixel's class, and probabilities that are made a few rows at a time, on request."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, TypeAlias

import numpy as np

from segtool.core.arrays import TINY, Array, Bools, Floats
from segtool.core.classes import ClassMap
from segtool.core.orientation import Orientation
from segtool.core.prompts import Box, slices_of, with_scribbles
from segtool.core.resample import resize_plane
from segtool.core.scores import first_largest, softmax
from segtool.core.threads import in_parallel, serial_blas, strips

ProbabilityRows: TypeAlias = Callable[[slice], Floats]  # Rows of the image to (classes, rows, W).
# So many scores fit in the processor's cache.
_VALUES_AT_ONCE = 1 << 16
# Where a later step overruled the scores, its class gets this many times the highest probability.
_SLIGHT_LEAD = 1.001


@dataclass(frozen=True, eq=False)
class Prediction:
    """`labels` is (H, W) uint8 class indices, and `scribbles` has the same size."""

    labels: Array
    classes: ClassMap
    scribbles: Array
    rows_of: ProbabilityRows
    confidence: float | None = None  # A trained model's, or in a subject; from 0 to 1.
    instances: Array | None = None  # Each pixel's object, where the prompts tell them apart.
    # Where the labels come from a threshold or a least area, the probabilities do not follow them.
    is_decided: bool = False
    clicks: tuple[tuple[tuple[int, ...], int], ...] = ()  # Each one's place and class, to show it.
    window: Box | None = None  # Where a back end looked, so that a correction can look there too.

    @classmethod
    def given(
        cls, labels: Array, classes: ClassMap, instances: Array | None = None
    ) -> "Prediction":
        """Return one that is sure of some labels, and has no scribbles."""

        def rows_of(rows: slice) -> Floats:
            return np.equal.outer(np.arange(len(classes)), labels[rows]).astype(np.float32)

        no_scribbles = np.broadcast_to(np.uint8(0), labels.shape)
        return cls(labels, classes, no_scribbles, rows_of, instances=instances)

    def with_labels(self, labels: Array) -> "Prediction":
        """Return it with other labels. Where they differ, they are taken as sure."""

        def rows_of(rows: slice) -> Floats:
            sure = np.equal.outer(np.arange(len(self.classes)), labels[rows])
            return np.where(labels[rows] == self.labels[rows], self.rows_of(rows), sure)

        return replace(self, labels=labels, rows_of=rows_of)

    def where_valid(self, valid: Bools | None) -> "Prediction":
        """Return it with the pixels that hold no data given to the background, if there is one."""
        backgrounds = np.flatnonzero(~self.classes.objects()).astype(np.uint8)
        if valid is None or not len(backgrounds):
            return self
        return replace(self, labels=np.where(valid, self.labels, backgrounds[0]))

    def inside_box(self, box: Box | None) -> "Prediction":
        """Return it with the background everywhere outside a box, but on scribbles."""
        if box is None:
            return self
        is_kept = (self.scribbles > 0) | ~self.classes.objects()[self.labels]
        is_kept[slices_of(box)] = True
        return self.where_valid(is_kept)

    def turned(self, orientation: Orientation) -> "Prediction":
        """Return it for the image in another orientation."""
        if orientation.is_unchanged():
            return self
        all_rows = slice(0, len(self.labels))
        rows_of = computed_once(lambda: orientation.turn(self.rows_of(all_rows), leading=1))
        labels = np.ascontiguousarray(orientation.turn(self.labels))
        return Prediction(labels, self.classes, orientation.turn(self.scribbles), rows_of)

    def regions(self, index: Any) -> Array:
        """Return, for a part of the image, values that differ wherever classes or objects do."""
        labels: Array = self.labels[index]
        if self.instances is None:
            return labels
        return np.asarray(self.instances[index].astype(np.int64) * len(self.classes) + labels)

    def labels_among(self, classes: ClassMap) -> Array:
        """Return the labels as indices of the same classes in another order."""
        indices = np.array([classes.ids.index(class_id) for class_id in self.classes.ids], np.uint8)
        return np.asarray(indices[self.labels])

    def mask(self) -> Array:
        """Return the values of the mask file."""
        return self.classes.mask_of(self.labels)

    def probabilities(self) -> Floats:
        """Return (H, W, classes) float32 in the order of the ids.

        They sum to 1, are sure on scribbles, and agree with labels that are not `is_decided`.
        """
        count = len(self.classes)
        by_id = self.classes.by_id()
        result = np.empty((*self.labels.shape, count), np.float32)

        def fill(rows: slice) -> None:
            block = self.rows_of(rows).astype(np.float32)
            labels = self.labels[rows]
            if not self.is_decided:
                np.put_along_axis(block, labels[None], block.max(axis=0) * _SLIGHT_LEAD + TINY, 0)
            scribbled = self.scribbles[rows] > 0
            block[:, scribbled] = np.arange(count)[:, None] == labels[scribbled]
            block = block[by_id]
            result[rows] = np.moveaxis(block / block.sum(axis=0), 0, -1)

        with serial_blas():
            in_parallel(fill, strips(self.labels.shape, 4 * _VALUES_AT_ONCE // count))
        return result


@dataclass(frozen=True)
class Enlarged:
    """Probabilities interpolated from small planes."""

    planes: Floats
    shape: tuple[int, ...]

    def __call__(self, rows: slice) -> Floats:
        return np.stack([resize_plane(plane, self.shape, rows) for plane in self.planes])


@dataclass(frozen=True)
class UpsampledSoftmax:
    """Probabilities from small planes of log-odds."""

    planes: Floats
    shape: tuple[int, ...]

    def __call__(self, rows: slice) -> Floats:
        return softmax(Enlarged(self.planes, self.shape)(rows))


def computed_once(make: Callable[[], Floats]) -> ProbabilityRows:
    """Return rows of probabilities that are all made when the first are asked for."""
    lock = threading.Lock()
    whole = cache(make)

    def rows_of(rows: slice) -> Floats:
        with lock:
            return whole()[:, rows]

    return rows_of


def likeliest(rows_of: ProbabilityRows, classes: int, scribbles: Array) -> Array:
    """Return each pixel's class: its scribble's, or else the likeliest."""
    labels = np.empty(scribbles.shape, np.uint8)

    def decide(rows: slice) -> None:
        labels[rows] = with_scribbles(first_largest(rows_of(rows)), scribbles[rows])

    in_parallel(decide, strips(labels.shape, _VALUES_AT_ONCE // classes))
    return labels
