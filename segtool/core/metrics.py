"""Match the encodings of a predicted mask and its truth, and score one against the other."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import ArrayLike

from segtool.core.arrays import Array, Bools
from segtool.core.classes import ClassMap
from segtool.core.errors import InputError
from segtool.core.ids import as_ids, conventional_object, distinct, positions
from segtool.core.limits import size_of
from segtool.core.resample import resize_ids, resize_plane
from segtool.core.threads import strips

_VOID = 255
_UNSURE = 128
_SMALL_IDS = 100  # Beside ids below this, 255 is no class but VOC's "not scored".
# A truth of another size may differ in aspect by this share, from rounding its sides.
_ASPECT_TOLERANCE = 0.01


@dataclass(frozen=True)
class Scores:
    """Agreement with the truth, as fractions.

    Attributes:
        pcr: Correct pixels over all scored pixels.
        apcr: Mean recall over the truth's classes.
        iou: The object's intersection over union, or the mean over classes if there are more.
        dice: The Dice coefficient, likewise.
        notes: What was resized or left unscored, as sentences.
    """

    pcr: float
    apcr: float
    iou: float
    dice: float
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class NamedScores(Scores):
    """Scores under a class list, with the IoU of each class that either mask shows."""

    class_iou: Mapping[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Mask:
    """(H, W) ids. Where `valid` is false there is no data, and the id is a stand-in.

    Attributes:
        instances: Each pixel's object, if the file tells them apart.
        is_label_image: Whether those are the file's own values. Then `ids` are 0 and 255.
        background: Its id, if the mask records that.
    """

    ids: Array
    valid: Bools | None = None
    instances: Array | None = None
    is_label_image: bool = False
    background: int | None = None

    def as_objects(self) -> "Mask":
        """Return a mask of segtool's with all its classes as one, to compare with a label image."""
        if self.background is None:
            return self
        return replace(self, ids=np.uint8(255) * (self.ids != self.background))

    def within(self, valid: Bools | None) -> "Mask":
        """Return it with data only where an image of any size has it too."""
        if valid is None:
            return self
        valid = resize_ids(valid, self.ids.shape)
        return replace(self, valid=valid if self.valid is None else valid & self.valid)


@dataclass(frozen=True)
class Matched:
    """Two masks in one encoding: booleans for object and background, or else class ids.

    `names` holds a class list's name for each value.
    """

    predicted: Array
    truth: Array
    scored: Bools
    notes: tuple[str, ...]
    names: Mapping[int, str] = field(default_factory=dict)


def score(predicted: ArrayLike, truth: ArrayLike, *, ignore: int | None = None) -> Scores:
    """Score a mask against its truth.

    Args:
        predicted: (H, W) or (Z, H, W) booleans or class ids.
        truth: The same. If it has another size with the same aspect, it is resized.
        ignore: A value of the truth that is not scored.

    Masks of two classes (booleans, 0 and one other value, or 1 object and 2 background) reduce
    to object and background. Others compare by id.

    Raises:
        ValueError: The shapes or the encodings cannot be matched.
    """
    return score_matched(
        match(Mask(as_ids(predicted, "The mask")), Mask(as_ids(truth, "The truth")), ignore)
    )


def match(
    mask: Mask,
    known: Mask,
    ignore: int | None,
    listed: ClassMap | None = None,
    shared_ids: tuple[int, ...] = (),
) -> Matched:
    """Bring the truth to the prediction's encoding and size.

    `shared_ids` mean the same in every file of a run, however few of them these two show.
    """
    if mask.is_label_image or known.is_label_image:
        mask = mask.as_objects()
        known = known.as_objects()
        listed = None
    predicted = mask.ids
    truth = known.ids
    guessed = distinct(predicted, "The mask")
    actual, void = truth_classes(truth, None if known.is_label_image else ignore, guessed)
    notes = [f"Truth pixels of value {value} are not scored." for value in void]
    if len(guessed) > 2:  # Files are read alike, so a truth scores 1 against itself.
        guessed = [value for value in guessed if value not in void]
    scored = ~np.isin(truth, void)
    objects = object_id(guessed), object_id(actual)
    names: dict[int, str] = {}
    if listed is not None and {*guessed, *actual} <= set(listed.ids):
        shown = {*guessed, *actual} - {listed.background}
        names = dict(enumerate(listed.names))
        objects = (
            (min(shown),) * 2 if len(shown) == 1 and listed.background in actual else (None, None)
        )
        if objects[0] is not None:
            names = {0: names[listed.background], 1: names[objects[0]]}
    is_by_id = not names and {*guessed, *actual} <= set(shared_ids)
    if objects[0] is not None and objects[1] is not None and not is_by_id:
        predicted = predicted == objects[0]
        truth = truth == objects[1]
    elif not (names or is_by_id):
        _check_comparable(guessed, actual, objects != (None, None))
    if truth.shape != predicted.shape:
        truth = fit_truth(truth, predicted.shape)
        scored = resize_ids(scored, predicted.shape)
        notes.append("Truth of another size was resized to its mask.")
    for valid in (each.valid for each in (mask, known) if each.valid is not None):
        scored = scored & resize_ids(valid, predicted.shape)
        notes.append("Pixels that hold no data are not scored.")
    if not scored.any():
        raise InputError("The truth has no pixel to score; check --ignore.")
    return Matched(predicted, truth, scored, tuple(notes), names)


def truth_classes(
    truth: Array, ignore: int | None, guessed: list[int]
) -> tuple[list[int], list[int]]:
    """Split the truth's values into classes and those not scored, given the predicted ones."""
    present = distinct(truth, "The truth")
    values = [value for value in present if value != ignore]
    if values == [0, _UNSURE, _VOID] and len(guessed) <= 2:
        values.remove(_UNSURE)
    elif values[1:] and values[-1] == _VOID and 0 < values[-2] < _SMALL_IDS:
        values.remove(_VOID)
    return values, [value for value in present if value not in values]


def object_id(values: list[int]) -> int | None:
    """Return the object's value in a mask of at most two classes, or None for any other mask."""
    if len(values) == 1:
        return 1 if values[0] in (0, 2) else values[0]
    return conventional_object(values)


def fit_truth(truth: Array, shape: tuple[int, ...]) -> Array:
    """Resize booleans smoothly and ids exactly, unless the aspect differs."""
    if 3 in (truth.ndim, len(shape)):
        raise InputError(
            f"The truth is {size_of(truth.shape)}, another grid than {size_of(shape)}; "
            "check that they belong together."
        )
    (height, width) = shape[:2]
    (rows, columns) = truth.shape
    if abs(columns * height / (rows * width) - 1) > _ASPECT_TOLERANCE:
        raise InputError(
            f"The truth is {columns} x {rows} pixels, another aspect than {width} x {height}; "
            "check that they belong together."
        )
    if truth.dtype == bool:
        return resize_plane(truth.astype(np.uint8) * 255, (height, width)) > 127
    return resize_ids(truth, (height, width))


def score_matched(matched: Matched) -> Scores:
    """Score two masks that share an encoding."""
    two_classes = matched.truth.dtype == bool
    predicted = as_ids(matched.predicted, "The mask")
    truth = as_ids(matched.truth, "The truth")
    ids = sorted({0, 1, *distinct(predicted, "The mask"), *distinct(truth, "The truth")})
    counts = np.zeros(len(ids) ** 2, np.int64)
    for rows in strips(truth.shape):
        pairs = positions(truth[rows], ids) * len(ids) + positions(predicted[rows], ids)
        counts += np.bincount(pairs[matched.scored[rows]], minlength=len(counts))
    confusion = counts.reshape(len(ids), -1)
    hits = confusion.diagonal()
    actual = confusion.sum(axis=1)
    both = actual + confusion.sum(axis=0)
    judged = (both > 0) & ((np.array(ids) == 1) | (not two_classes))
    if judged.any():
        iou = (hits[judged] / (both - hits)[judged]).mean()
        dice = (2 * hits[judged] / both[judged]).mean()
    else:  # No object, and none was predicted.
        iou = dice = 1.0
    recall = (hits[actual > 0] / actual[actual > 0]).mean()
    pcr = hits.sum() / actual.sum()
    figures = float(pcr), float(recall), float(iou), float(dice), matched.notes
    if not matched.names:
        return Scores(*figures)
    each = {ids[k]: float(hits[k] / (both - hits)[k]) for k in np.flatnonzero(both)}
    return NamedScores(*figures, {matched.names[k]: each[k] for k in each if k in matched.names})


def _check_comparable(guessed: list[int], actual: list[int], one_is_binary: bool) -> None:
    ours = set(guessed)
    theirs = set(actual)
    nested = ours <= theirs or theirs <= ours
    # Counting classes from 0 on one side and from 1 on the other would score as nonsense.
    shifted = any(ours == {value + step for value in theirs} for step in (-1, 1))
    black_and_white = [0, 255] in (guessed, actual)
    if black_and_white or (not nested and (one_is_binary or shifted or not ours & theirs)):
        raise InputError(
            f"The mask's values ({_listed(guessed)}) cannot be matched with the truth's "
            f"({_listed(actual)}); give both the same ids, name a value to skip with --ignore, or "
            "add --labels instances if each number is one object."
        )


def _listed(values: list[int]) -> str:
    return ", ".join(map(str, values[:8])) + (f", ... {len(values)} in all" if values[8:] else "")
