"""What the user says about an image.

Scribbles are handled strip by strip, however much of the image they cover.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeAlias

import numpy as np

from segtool.core.arrays import Array, Bools, Floats, Ints
from segtool.core.classes import ClassMap
from segtool.core.ids import recode, tally_by_appearance
from segtool.core.orientation import Orientation
from segtool.core.resample import under
from segtool.core.threads import strips

# Left, top, right and bottom; the last two excluded. In a volume, each corner has a slice too.
Box: TypeAlias = tuple[int, ...]


def slices_of(box: Box, level: int = 0) -> tuple[slice, ...]:
    """Return the index of a box in a level of the pyramid, which keeps all slices."""
    corners = zip(box, box[len(box) // 2 :], (level, level, 0), strict=False)
    return tuple(slice(start >> k, -(-stop >> k)) for start, stop, k in corners)[::-1]


def is_on_one_slice(box: Box | None) -> bool:
    """Tell whether a box lies in a volume, and is one voxel thick."""
    sides = [side.stop - side.start for side in slices_of(box or ())]
    return len(sides) == 3 and 1 in sides


@dataclass(frozen=True, eq=False)
class Prompts:
    """Scribbles, a box and a rough mask, in any mix.

    Attributes:
        scribbles: (H, W) uint8: 0 where nothing is drawn, and k + 1 for the class of index k.
        box: What all but the background lies in.
        rough: (H, W) uint8 class indices, about right.
        instances: (H, W), the object of each scribbled or rough pixel if its file says, or else 0.
    """

    scribbles: Array
    classes: ClassMap
    box: Box | None = None
    rough: Array | None = None
    instances: Array | None = None

    @classmethod
    def of(
        cls,
        values: Array,
        classes: ClassMap,
        ids: Mapping[int, int] | None = None,
        box: Box | None = None,
        rough: Array | None = None,
        keeps_classes: bool = False,
    ) -> "Prompts":
        """Read an array of the classes' ids, or of values that stand for `ids`. Others are blank.

        Classes are indexed in their order of appearance, so that their ids cannot sway a result.
        Those that do not appear are left out, unless it `keeps_classes` or there is a box or a
        `rough` mask of ids.
        """
        ids = dict(zip(classes.ids, classes.ids, strict=True)) if ids is None else ids
        seen = tally_by_appearance(values)
        order = [ids[value] for value in seen if value in ids]
        if rough is not None:
            order = [*tally_by_appearance(rough), *order]
        if keeps_classes or box or rough is not None:
            order += classes.ids
        order = list(dict.fromkeys(order))
        table = {value: order.index(ids[value]) + 1 if value in ids else 0 for value in seen}
        rough = None if rough is None else recode(rough, {id_: k for k, id_ in enumerate(order)})
        return cls(
            recode(values, table), classes.reordered([*map(classes.ids.index, order)]), box, rough
        )

    def is_outlined(self) -> bool:
        """Tell whether there is a box or a rough mask."""
        return self.box is not None or self.rough is not None

    def shows_object(self) -> bool:
        """Tell whether there is an outline or a stroke on anything but the background."""
        counts = self.counts()
        has_object_stroke = counts[self.classes.objects()].any() or np.count_nonzero(counts) > 1
        return self.is_outlined() or bool(has_object_stroke)

    def lacks_background(self) -> bool:
        """Tell whether there is a background, and nothing is drawn on it."""
        is_background = ~self.classes.objects()
        return bool(is_background.any() and not self.counts()[is_background].any())

    def turned(self, orientation: Orientation) -> "Prompts":
        """Return the prompts that would be given on the image in another orientation."""
        if orientation.is_unchanged():
            return self
        shape = self.scribbles.shape
        scribbles = np.zeros(np.take(shape, orientation.axes), np.uint8)
        turned_back = orientation.inverse().turn(scribbles)
        for pixels, classes in self.scribbled():  # Far quicker than turning all the pixels.
            turned_back[np.unravel_index(pixels, shape)] = classes + 1
        box = self.box and orientation.turn_box(self.box, shape)
        rough = None if self.rough is None else np.ascontiguousarray(orientation.turn(self.rough))
        return Prompts(scribbles, self.classes, box, rough)

    def classes_by_appearance(self) -> ClassMap:
        """Return the classes as the rough mask and then the scribbles show them, and the rest."""
        order = [] if self.rough is None else list(tally_by_appearance(self.rough))
        order += self._drawn
        return self.classes.reordered(list(dict.fromkeys([*order, *range(len(self.classes))])))

    def among(self, classes: ClassMap) -> "Prompts":
        """Return the prompts with the indices of the same classes in another order."""
        if classes.ids == self.classes.ids:
            return self
        indices = {k: classes.ids.index(class_id) for k, class_id in enumerate(self.classes.ids)}
        scribbles = recode(self.scribbles, {0: 0} | {k + 1: new + 1 for k, new in indices.items()})
        rough = None if self.rough is None else recode(self.rough, indices)
        return Prompts(scribbles, classes, self.box, rough)

    def crop(self, window: Box) -> "Prompts":
        """Return the prompts in a window."""
        span = slices_of(window)
        corner = window[: self.scribbles.ndim]
        box = self.box and tuple(np.subtract(self.box, corner * 2).tolist())
        rough = None if self.rough is None else self.rough[span]
        return Prompts(self.scribbles[span], self.classes, box, rough)

    def on_slice(self, z: int) -> "Prompts":
        """Return those on one slice. A box lies on its middle one, unless they show the object."""
        is_object = self.classes.objects()
        box = None
        if self.box and self.rough is None and not self.counts()[is_object].any():
            left, top, first, right, bottom, stop = self.box
            box = (left, top, right, bottom) if z == (first + stop - 1) // 2 else None
        rough = None if self.rough is None or not is_object[self.rough[z]].any() else self.rough[z]
        instances = None if self.instances is None else self.instances[z]
        return Prompts(self.scribbles[z], self.classes, box, rough, instances)

    def with_shown_classes(self) -> "Prompts":
        """Return them without the objects' classes that have no prompt."""
        if self.is_outlined():
            return self
        shown = np.flatnonzero((self.counts() > 0) | ~self.classes.objects()).tolist()
        scribbles = recode(self.scribbles, {0: 0} | {k + 1: new for new, k in enumerate(shown, 1)})
        return replace(self, scribbles=scribbles, classes=self.classes.reordered(shown))

    def only(self, kept: Bools, cells: Ints) -> "Prompts":
        """Return the prompts with only the scribbles that (classes, cells) booleans keep."""
        scribbles = np.zeros_like(self.scribbles)
        for pixels, classes in self.scribbled():
            scribbles.flat[pixels] = (classes + 1) * kept[classes, self.cells_of(pixels, cells)]
        return replace(self, scribbles=scribbles)

    def scribbles_alone(self) -> "Prompts":
        """Return only the scribbles, with only the classes that they show."""
        drawn = list(self._drawn)
        scribbles = self.scribbles
        if drawn != list(range(len(drawn))):
            scribbles = recode(scribbles, {0: 0} | {k + 1: new for new, k in enumerate(drawn, 1)})
        return Prompts(scribbles, replace(self.classes, foreground=None).reordered(drawn))

    def cells_of(self, pixels: Ints, cells: Ints) -> Ints:
        """Return the cell of a smaller map that each flat position lies in."""
        return under(cells, pixels, self.scribbles.shape)

    def counts(self) -> Ints:
        """Count each class's scribbled pixels."""
        return np.array([self._drawn.get(k, 0) for k in range(len(self.classes))])

    def counts_in(self, cells: Ints, count: int) -> Floats:
        """Count them in each numbered cell of a smaller map, as (classes, count)."""
        counts = np.zeros(len(self.classes) * count)
        for pixels, classes in self.scribbled():
            counts += np.bincount(classes * count + self.cells_of(pixels, cells), None, len(counts))
        return counts.reshape(-1, count)

    def areas_in(self, cells: Ints, count: int, whole_area: float) -> Floats:
        """Return those counts as areas, in an image that has a `whole_area`."""
        return np.asarray(self.counts_in(cells, count) * whole_area / self.scribbles.size)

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

    @cached_property
    def _drawn(self) -> dict[int, int]:
        """Count each drawn class's pixels, in order of appearance. Many steps ask for it."""
        counts = tally_by_appearance(self.scribbles)
        return {value - 1: count for value, count in counts.items() if value}


def with_scribbles(labels: Array, scribbles: Array) -> Array:
    """Return class indices in which the scribbled pixels have their own class."""
    return np.where(scribbles > 0, scribbles - 1, labels)
