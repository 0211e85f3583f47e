"""The objects of one image."""

from collections.abc import Iterator
from dataclasses import dataclass

from segtool.core.arrays import Array, Bools


@dataclass(frozen=True, eq=False)
class Objects:
    """`numbers` counts them from 1 in reading order, amid 0. `ids` are their classes."""

    numbers: Array
    ids: tuple[int, ...]

    def __iter__(self) -> Iterator[tuple[int, Bools, tuple[slice, ...]]]:
        """Yield each one's class, its pixels within its box, and that box."""
        from scipy import ndimage  # Slow to import.

        for number, box in enumerate(ndimage.find_objects(self.numbers), 1):
            yield self.ids[number - 1], self.numbers[box] == number, box
