"""Label images in which each object has its own number, as Cellpose and StarDist write them."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Literal

import numpy as np

from segtool.core.arrays import Array
from segtool.core.errors import InputError
from segtool.core.ids import as_ids, run_starts
from segtool.core.limits import MAX_CLASSES
from segtool.core.notes import note
from segtool.io.annotations.annotation import ReadOptions
from segtool.io.images.decoded import Decoded
from segtool.io.images.read import decode
from segtool.io.stamps import LABEL_IMAGE

# From so many numbers that each have one patch, classes look like instances.
_SUSPECT_COUNT = 6
# A number has one patch if its pixels fill this share of their box. The greys of a photo or of a
# soft edge are scattered far more thinly, and so are most classes.
_PATCH_FILL = 0.25
_PATCH_SHARE = 0.8  # Of all numbers.
_MIN_PHOTO_PIXELS = 1000  # A smaller array may well be labels that change at every pixel.


def numbers_in(path: Path, decoded: Decoded, options: ReadOptions) -> Array | None:
    """Return each pixel's object if the file is such a label image, and otherwise None."""
    if options.labels == "classes" or (decoded.stamp and LABEL_IMAGE not in decoded.stamp):
        return None
    pixels = decoded.pixels
    is_grey = not (decoded.lossy or (pixels[..., 1:] != pixels[..., :1]).any())
    values = pixels[..., 0] if decoded.valid is None else pixels[..., 0] * decoded.valid
    if LABEL_IMAGE in decoded.stamp:
        return _checked(path, values, decoded)
    if options.labels == "instances":
        if not is_grey:
            raise InputError(
                f"{path} is in colours or lossy, so it holds no numbers of instances; "
                "save the label image as a grey PNG or TIFF."
            )
        changes = np.count_nonzero(values[..., 1:] != values[..., :-1])
        if values.size > _MIN_PHOTO_PIXELS and 2 * changes > values.size:
            raise InputError(
                f"{path} changes at most pixels, so it is an image and not its labels."
            )
        return _checked(path, values, decoded)
    if not is_grey or decoded.segments or np.nanmax(values) < _SUSPECT_COUNT:
        return None
    if values.dtype.kind == "f" and (np.nan_to_num(values) % 1).any():
        return None
    count = _count_of_patches(np.nan_to_num(values))
    if count > MAX_CLASSES:
        return _checked(path, values, decoded)
    if count and options.classes is None:
        note(
            "Each number in the masks was read as a class. If each is one object, add "
            "--labels instances; --labels classes silences this."
        )
    return None


def labels_among(paths: Iterable[Path], options: ReadOptions) -> Literal["instances"] | None:
    """Return "instances" if any of a run's files has too many numbers for classes."""
    for path in paths:
        with suppress(InputError):  # It may be labelme's shapes. Reading it will say what is wrong.
            if numbers_in(path, decode(path), options) is not None:
                return "instances"
    return None


def _checked(path: Path, values: Array, decoded: Decoded) -> Array:
    numbers = as_ids(values if decoded.valid is None else np.nan_to_num(values), path)
    if numbers.min() < 0:
        raise InputError(f"{path} has negative numbers; number its objects from 1, amid 0.")
    return numbers


def _count_of_patches(values: Array) -> int:
    """Count the numbers other than 0, if they are many and mostly one patch each; else 0."""
    flat = values.ravel()
    starts = run_starts(flat)
    lengths = np.diff(starts, append=len(flat))
    is_object = flat[starts] > 0
    starts = starts[is_object]
    lengths = lengths[is_object]
    if 2 * np.count_nonzero(lengths > 1) <= len(lengths):  # A photo changes at every pixel.
        return 0
    numbers, owners = np.unique(flat[starts], return_inverse=True)
    if len(numbers) < _SUSPECT_COUNT:
        return 0
    box_sizes = np.ones(len(numbers))
    ends = np.unravel_index([starts, starts + lengths - 1], values.shape)
    for places in ends:
        low = np.full(len(numbers), places.max())
        high = np.zeros_like(low)
        np.minimum.at(low, owners, places.min(axis=0))
        np.maximum.at(high, owners, places.max(axis=0))
        box_sizes *= high - low + 1
    is_patch = np.bincount(owners, lengths) >= _PATCH_FILL * box_sizes
    return len(numbers) if is_patch.mean() >= _PATCH_SHARE else 0
