"""Images of class ids, handled strip by strip so that a large one is never widened whole."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from segtool.core.arrays import Array, Ints
from segtool.core.errors import InputError
from segtool.core.limits import MAX_CLASSES
from segtool.core.threads import strips

_MAX_VALUES = MAX_CLASSES + 1  # One of them may mean unmarked or unscored.


def ids_for(values: ArrayLike, shape: tuple[int, ...], name: str) -> Array:
    """Return whole numbers in an image's shape, or say why these are none."""
    ids = as_ids(values, name)
    if ids.shape != shape:
        raise InputError(
            f"{name} has shape {ids.shape} but the image has {shape}; give both the same size."
        )
    return ids


def as_ids(values: ArrayLike, name: object) -> Array:
    """Return an (H, W) or (Z, H, W) array of whole numbers, or say why it is none."""
    array = np.asarray(values)
    is_volume = array.ndim == 3 and array.shape[2] > 4  # Any narrower, and they are colours.
    if not (array.ndim == 2 or is_volume) or not array.size or array.dtype.kind not in "buif":
        raise InputError(
            f"{name} must be a (height, width) or (slices, height, width) array of ids, "
            f"not {array.dtype} {array.shape}."
        )
    if array.dtype == bool:
        return array.astype(np.uint8)
    if array.dtype.kind == "f":
        if not (np.isfinite(array) & (array == np.rint(array))).all():
            raise InputError(f"{name} holds fractions or NaN; class ids must be whole numbers.")
        return array.astype(np.int64)
    return array


def tally(ids: Array, name: object) -> dict[int, int]:
    """Count the pixels of each value, in ascending order of value."""
    counts = tally_by_appearance(ids, most=_MAX_VALUES)
    if len(counts) > _MAX_VALUES:
        raise too_many_classes(name)
    return dict(sorted(counts.items()))


def tally_by_appearance(ids: Array, most: float = math.inf) -> dict[int, int]:
    """Count the pixels of each value, in the order in which the rows first show them.

    It stops counting as soon as it has found more than `most` values.
    """
    counts: dict[int, int] = {}
    for rows in strips(ids.shape):
        flat = ids[rows].ravel()
        starts = run_starts(flat)  # Ids come in long runs, and runs are quick to count.
        values, firsts, which = np.unique(flat[starts], return_index=True, return_inverse=True)
        lengths = np.bincount(which, np.diff(starts, append=len(flat)))
        order = np.argsort(firsts)
        for value, length in zip(values[order].tolist(), lengths[order], strict=True):
            counts[value] = counts.get(value, 0) + int(length)
            if len(counts) > most:
                return counts
    return counts


def too_many_classes(name: object) -> InputError:
    """Return the refusal of more values than there may be classes."""
    return InputError(
        f"{name} has more values than the limit of {MAX_CLASSES} classes; "
        "check that it holds labels, not an image."
    )


def run_starts(flat: Array) -> Ints:
    """Return where each run of equal values begins."""
    return np.concatenate([[0], np.flatnonzero(flat[1:] != flat[:-1]) + 1])


def distinct(ids: Array, name: object) -> list[int]:
    """Return the values that occur, ascending."""
    return list(tally(ids, name))


def positions(ids: Array, ascending: Sequence[int]) -> Ints:
    """Return each pixel's place in a list that holds all of their values."""
    return np.searchsorted(np.array(ascending), ids)


def recode(ids: Array, table: dict[int, int], dtype: np.typing.DTypeLike = np.uint8) -> Array:
    """Replace each value by its entry in a table that covers them all."""
    keys = sorted(table)
    values = np.array([table[key] for key in keys], dtype)
    recoded = np.empty(ids.shape, dtype)
    for rows in strips(ids.shape):
        flat = ids[rows].ravel()
        starts = run_starts(flat)
        runs = np.repeat(values[positions(flat[starts], keys)], np.diff(starts, append=len(flat)))
        recoded[rows] = runs.reshape(-1, *ids.shape[1:])
    return recoded


def conventional_object(ids: Sequence[int]) -> int | None:
    """Return the object among two ids: 1 beside 2, or anything beside 0."""
    if sorted(ids) == [1, 2]:
        return 1
    return sum(ids) if len(ids) == 2 and 0 in ids else None
