"""The objects of one image."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from segtool.core.arrays import Array, Bools, Ints

# Fewer pixels than this are a speck, which the editor does not take for an object by itself.
MIN_OBJECT_AREA = 10


@dataclass(frozen=True, eq=False)
class Objects:
    """`numbers` counts them from 1 in reading order, amid 0.

    Attributes:
        ids: Each one's class.
        first_pixels: The flat position of each one's first pixel.
    """

    numbers: Array
    ids: tuple[int, ...]
    first_pixels: Ints

    def areas(self) -> Ints:
        """Count each one's pixels."""
        return np.bincount(self.numbers[self.numbers > 0], minlength=1)[1:]

    def __iter__(self) -> Iterator[tuple[int, Bools, tuple[slice, ...]]]:
        """Yield each one's class, its pixels within its box, and that box."""
        from scipy import ndimage  # Slow to import.

        for number, box in enumerate(ndimage.find_objects(self.numbers), 1):
            yield self.ids[number - 1], self.numbers[box] == number, box
