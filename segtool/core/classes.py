"""The one place where a user's ids, names and colours meet the class indices 0 to C-1."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from segtool.core.arrays import Array
from segtool.core.colours import PALETTE
from segtool.core.ids import recode

_Value = TypeVar("_Value")
OBJECT, BACKGROUND = 1, 2  # Their ids in a label image of two classes.


@dataclass(frozen=True)
class ClassMap:
    """Each class's id and name, by index.

    Attributes:
        foreground: The object's index, if there is an object.
        keep_ids: Whether the mask holds ids, and not 255 for the object and 0 for the rest.
    """

    ids: tuple[int, ...]
    names: tuple[str, ...]
    foreground: int | None = None
    keep_ids: bool = True

    @classmethod
    def of_ids(
        cls, ids: Sequence[int], object_id: int | None = None, keep_ids: bool = True
    ) -> "ClassMap":
        """Return classes that have no names but their ids."""
        foreground = None if object_id is None else ids.index(object_id)
        return cls(tuple(ids), tuple(map(str, ids)), foreground, keep_ids or foreground is None)

    def __len__(self) -> int:
        return len(self.ids)

    def reordered(self, indices: Sequence[int]) -> "ClassMap":
        """Return the same classes, with these indices becoming 0, 1 and so on."""
        return replace(
            self,
            ids=tuple(self.ids[k] for k in indices),
            names=tuple(self.names[k] for k in indices),
            foreground=None if self.foreground is None else indices.index(self.foreground),
        )

    def by_id(self) -> list[int]:
        """Return the indices in the order of their ids, which is the order that users see."""
        return sorted(range(len(self)), key=self.ids.__getitem__)

    def by_index(self, values: Sequence[_Value]) -> tuple[_Value, ...]:
        """Return a value for each index, from values in the order of the ids."""
        return tuple(values[sorted(self.ids).index(own)] for own in self.ids)

    def mask_values(self) -> Array:
        """Return the value that a mask file gives each class."""
        if not self.keep_ids:
            return np.where(np.arange(len(self)) == self.foreground, 255, 0).astype(np.uint8)
        return np.array(self.ids, np.result_type(*map(np.min_scalar_type, self.ids)))

    def mask_of(self, labels: Array, dtype: np.typing.DTypeLike | None = None) -> Array:
        """Turn (H, W) indices into the values of a mask."""
        values = self.mask_values()
        return recode(labels, dict(enumerate(values.tolist())), dtype or values.dtype)

    def object_value(self) -> int | None:
        """Return the object's value in a mask of two classes."""
        if self.foreground is None or len(self) > 2:
            return None
        return int(self.mask_values()[self.foreground])

    def colours(self) -> Array:
        """Return (classes, 3) uint8: green and red for an object and the rest, or else by id."""
        if self.foreground is None:
            colours: Array = PALETTE[np.array(self.ids) % len(PALETTE)]
            return colours
        return PALETTE[np.where(np.arange(len(self)) == self.foreground, OBJECT, BACKGROUND)]
