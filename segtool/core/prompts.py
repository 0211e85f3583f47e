"""What the user says about an image.

Scribbles are handled strip by strip, however much of the image they cover.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np

from segtool.core.arrays import Array, Bools, Floats, Ints, turned
from segtool.core.classes import ClassMap
from segtool.core.ids import recode, run_starts, tally
from segtool.core.resample import under
from segtool.core.threads import strips

# Left, top, right and bottom; the last two excluded. In a volume, each corner has a slice too.
Box: TypeAlias = tuple[int, ...]


def slices_of(box: Box, level: int = 0) -> tuple[slice, ...]:
    """Return the index of a box in a level of the pyramid, which keeps all slices."""
    corners = zip(box, box[len(box) // 2 :], (level, level, 0), strict=False)
    return tuple(slice(start >> k, -(-stop >> k)) for start, stop, k in corners)[::-1]


@dataclass(frozen=True, eq=False)
class Prompts:
    """Scribbles, a box and a rough mask, in any mix.

    Attributes:
        scribbles: (H, W) uint8: 0 where nothing is drawn, and k + 1 for the class of index k.
        box: What all but the background lies in.
        rough: (H, W) uint8 class indices, about right.
        is_exact: Whether the rough mask is to be corrected but not snapped, as a classifier's is.
        groups: (H, W), a number for the scribbles of each object that is to stay apart, or else 0.
    """

    scribbles: Array
    classes: ClassMap
    box: Box | None = None
    rough: Array | None = None
    is_exact: bool = False
    groups: Array | None = None

    @classmethod
    def of(
        cls,
        values: Array,
        classes: ClassMap,
        ids: Mapping[int, int] | None = None,
        box: Box | None = None,
        rough: Array | None = None,
    ) -> "Prompts":
        """Read an array of the classes' ids, or of values that stand for `ids`. Others are blank.

        Classes are indexed in their order of appearance, so that their ids cannot sway a result.
        Without a box or a `rough` mask of ids, those that do not appear are left out.
        """
        ids = dict(zip(classes.ids, classes.ids, strict=True)) if ids is None else ids
        seen = _in_order_of_appearance(values)
        order = [ids[value] for value in seen if value in ids]
        if rough is not None:
            order = _in_order_of_appearance(rough) + order
        order = list(dict.fromkeys([*order, *(classes.ids if box or rough is not None else ())]))
        table = {value: order.index(ids[value]) + 1 if value in ids else 0 for value in seen}
        rough = None if rough is None else recode(rough, {id_: k for k, id_ in enumerate(order)})
        return cls(
            recode(values, table), classes.reordered([*map(classes.ids.index, order)]), box, rough
        )

    def is_outlined(self) -> bool:
        """Tell whether there is a box or a rough mask."""
        return self.box is not None or self.rough is not None

    def turned(self, turns: int) -> "Prompts":
        """Return the prompts that would be given on the turned image."""
        if not turns:
            return self
        height, width = self.scribbles.shape[-2:]
        shape = self.scribbles.shape
        scribbles = np.zeros(turned(self.scribbles, turns).shape, np.uint8)
        for pixels, classes in self.scribbled():  # Far quicker than turning all the pixels.
            turned(scribbles, -turns)[np.unravel_index(pixels, shape)] = classes + 1
        box = self.box
        for side in (width, height, width)[:turns]:
            box = box and (box[1], side - box[2], box[3], side - box[0])
        rough = None
        if self.rough is not None:
            rough = turned(recode(self.rough, dict(enumerate(self.classes.ids)), np.int32), turns)
        ids = dict(enumerate(self.classes.ids, 1))
        return replace(Prompts.of(scribbles, self.classes, ids, box, rough), is_exact=self.is_exact)

    def crop(self, window: Box) -> "Prompts":
        """Return the prompts in a window."""
        span = slices_of(window)
        box = self.box and tuple(np.subtract(self.box, window[:2] * 2).tolist())
        rough = None if self.rough is None else self.rough[span]
        return Prompts(self.scribbles[span], self.classes, box, rough, self.is_exact)

    def only(self, kept: Bools, cells: Ints) -> "Prompts":
        """Return the prompts with only the scribbles that (classes, cells) booleans keep."""
        scribbles = np.zeros_like(self.scribbles)
        for pixels, classes in self.scribbled():
            scribbles.flat[pixels] = (classes + 1) * kept[classes, self.cells_of(pixels, cells)]
        return replace(self, scribbles=scribbles)

    def scribbles_alone(self) -> "Prompts":
        """Return the prompts that these scribbles would be by themselves."""
        plain = replace(self.classes, foreground=None)
        return Prompts.of(self.scribbles, plain, dict(enumerate(plain.ids, 1)))

    def cells_of(self, pixels: Ints, cells: Ints) -> Ints:
        """Return the cell of a smaller map that each flat position lies in."""
        return under(cells, pixels, self.scribbles.shape)

    def at_level(self, level: int) -> Array:
        """Return the scribbles at the size of a level of the image's pyramid."""
        return self.scribbles[..., :: 1 << level, :: 1 << level]

    def counts(self) -> Ints:
        """Count each class's scribbled pixels."""
        counts = tally(self.scribbles, "The scribbles")
        return np.array([counts.get(k + 1, 0) for k in range(len(self.classes))])

    def counts_in(self, cells: Ints, count: int) -> Floats:
        """Count them in each numbered cell of a smaller map, as (classes, count)."""
        counts = np.zeros(len(self.classes) * count)
        for pixels, classes in self.scribbled():
            counts += np.bincount(classes * count + self.cells_of(pixels, cells), None, len(counts))
        return counts.reshape(-1, count)

    def some_scribbled(self, most: int) -> tuple[Ints, Ints]:
        """Return about so many scribbled pixels of each strip and class, and their classes."""
        parts: list[Ints] = [np.empty((2, 0), np.intp)]
        for pixels, classes in self.scribbled():
            steps = np.bincount(classes) // most + 1
            parts.append(
                np.array([pixels, classes])[:, np.arange(len(pixels)) % steps[classes] == 0]
            )
        pixels, classes = np.hstack(parts)
        return pixels, classes

    def scribbled(self) -> Iterator[tuple[Ints, Ints]]:
        """Yield flat positions of scribbled pixels, and their classes."""
        for rows in strips(self.scribbles.shape):
            flat = self.scribbles[rows].ravel()
            pixels = np.flatnonzero(flat > 0)
            yield pixels + rows.start * self.scribbles[0].size, flat[pixels].astype(np.intp) - 1


def _in_order_of_appearance(values: Array) -> list[int]:
    seen: dict[int, None] = {}
    for rows in strips(values.shape):
        flat = values[rows].ravel()
        distinct, firsts = np.unique(flat[run_starts(flat)], return_index=True)
        seen |= dict.fromkeys(distinct[np.argsort(firsts)].tolist())
    return list(seen)


def with_scribbles(labels: Array, scribbles: Array) -> Array:
    """Return class indices in which the scribbled pixels have their own class."""
    return np.where(scribbles > 0, scribbles - 1, labels)
