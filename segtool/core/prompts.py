"""What the user says about an image.

Scribbles are handled strip by strip, however much of the image they cover.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from segtool.core.arrays import Array, Floats, Ints
from segtool.core.classes import ClassMap
from segtool.core.ids import recode, run_starts, tally
from segtool.core.resample import covering
from segtool.core.threads import strips


@dataclass(frozen=True, eq=False)
class Prompts:
    """`scribbles` is (H, W) uint8: 0 where nothing is drawn, and k + 1 for the class of index k."""

    scribbles: Array
    classes: ClassMap

    @classmethod
    def of(
        cls, values: Array, classes: ClassMap, ids: Mapping[int, int] | None = None
    ) -> "Prompts":
        """Read an array of the classes' ids, or of values that stand for `ids`. Others are blank.

        Classes are indexed in their order of appearance, so that their ids cannot sway a result.
        """
        ids = ids or {own: own for own in classes.ids}
        met = _in_order_of_appearance(values)
        order = list(dict.fromkeys(ids[value] for value in met if value in ids))
        table = {value: order.index(ids[value]) + 1 if value in ids else 0 for value in met}
        return cls(recode(values, table), classes.reordered([*map(classes.ids.index, order)]))

    def at_level(self, level: int) -> Array:
        """Return the scribbles at the size of a level of the image's pyramid."""
        return self.scribbles[:: 1 << level, :: 1 << level]

    def counts(self) -> Ints:
        """Count each class's scribbled pixels."""
        found = tally(self.scribbles, "The scribbles")
        return np.array([found.get(k + 1, 0) for k in range(len(self.classes))])

    def counts_in(self, cells: Ints, count: int) -> Floats:
        """Count them in each numbered cell of a smaller map, as (classes, count)."""
        (height, width), counts = self.scribbles.shape, np.zeros(len(self.classes) * count)
        row_of = covering(np.arange(height), height, cells.shape[0])
        column_of = covering(np.arange(width), width, cells.shape[1])
        for pixels, owners in self.scribbled():
            y, x = np.divmod(pixels, width)
            counts += np.bincount(
                owners * count + cells[row_of[y], column_of[x]], None, len(counts)
            )
        return counts.reshape(-1, count)

    def scribbled(self) -> Iterator[tuple[Ints, Ints]]:
        """Yield flat positions of scribbled pixels, and their classes."""
        for rows in strips(self.scribbles.shape):
            flat = self.scribbles[rows].ravel()
            pixels = np.flatnonzero(flat > 0)
            yield pixels + rows.start * self.scribbles.shape[1], flat[pixels].astype(np.intp) - 1


def _in_order_of_appearance(values: Array) -> list[int]:
    met: dict[int, None] = {}
    for rows in strips(values.shape):
        flat = values[rows].ravel()
        found, firsts = np.unique(flat[run_starts(flat)], return_index=True)
        met |= dict.fromkeys(found[np.argsort(firsts)].tolist())
    return list(met)
