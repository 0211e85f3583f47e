"""Names for the array types that recur in signatures, and small tools for any array."""

import zlib
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Bools: TypeAlias = NDArray[np.bool_]


# It keeps a division or a logarithm finite, and is lost beside any value that matters.
TINY = 1e-6
# For scipy.ndimage: pixels that meet only at a corner are joined too.
EIGHT_NEIGHBOURS = np.ones((3, 3), bool)


def crc_of(array: Array) -> int:
    """Return the checksum of an array's values. The editor stores it in masks."""
    return zlib.crc32(np.ascontiguousarray(array).data)


def evenly_spaced(indices: Ints, most: int) -> Ints:
    """Return at most so many of the indices, from all through them."""
    return indices[np.linspace(0, len(indices) - 1, min(most, len(indices))).astype(np.intp)]


def as_rows(volume: Array) -> Array:
    """Return a volume's slices below each other, for what treats each pixel by itself."""
    return volume.reshape(-1, *volume.shape[2:])
