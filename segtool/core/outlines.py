"""Join a box and a rough mask to whatever is scribbled, which may be one class or none."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from segtool.core.arrays import Array
from segtool.core.classes import BACKGROUND, OBJECT, ClassMap
from segtool.core.errors import InputError
from segtool.core.ids import conventional_object, distinct, recode, too_many_classes
from segtool.core.image import Image
from segtool.core.limits import MAX_CLASSES
from segtool.core.notes import note
from segtool.core.prompts import Box, Prompts


@dataclass(frozen=True)
class Boxes:
    """An image's boxes from a detection set.

    Attributes:
        rows: Each one's class id, left, top, right and bottom.
        size: The width and height that they are for, (0, 0) if unstated, or None for shares.
        file: Where they are, if the image has a file of its own.
    """

    rows: tuple[tuple[int, float, float, float, float], ...]
    size: tuple[int, int] | None
    file: Path | None = None

    def on(self, image: Image) -> Iterator[tuple[int, Box]]:
        """Yield each class id and box in pixels. One without area is left out, with a note."""
        size = image.shape[::-1]
        if self.size not in (None, (0, 0), size):
            raise InputError(
                f"{image.name} is {size[0]} x {size[1]} pixels when upright, but its boxes are for "
                f"{' x '.join(map(str, self.size or ()))}; give the images that they were drawn on."
            )
        for class_id, *corners in self.rows:
            try:
                pixels = np.multiply(corners, size * 2 if self.size is None else 1).round(2)
                yield class_id, checked_box(pixels.tolist(), image.shape)
            except InputError as error:
                note(f"{image.name}: {error}")


def outlined(
    values: Array,
    classes: ClassMap,
    ids: Mapping[int, int],
    box: Sequence[float] | None,
    rough: Array | None,
) -> Prompts:
    """Return the prompts. `classes` are the scribbled ones, whose `values` stand for `ids`."""
    shown = [] if rough is None else distinct(rough, "The rough mask")
    if len(shown) == 1:
        raise InputError("The rough mask is empty or all one value; it must show an object.")
    rough_object = conventional_object(shown)
    if len(classes) < 2 and (rough_object is not None or not shown):
        pair = shown if shown and not len(classes) else _pair_with(classes.ids)
        classes = replace(
            ClassMap.of_ids(pair, conventional_object(pair)), keep_ids=classes.keep_ids
        )
    if (
        rough is not None
        and rough_object is not None
        and classes.objects().tolist() in ([True, False], [False, True])
    ):
        rest, object_id = (classes.ids[k] for k in np.argsort(classes.objects()))
        rough = recode(
            rough,
            {value: object_id if value == rough_object else rest for value in shown},
            np.int32,
        )
    elif rough is not None:
        classes = _with_ids(classes, shown)
    if box is not None and classes.objects().all():  # What lies outside needs a class.
        classes = _with_ids(classes, [classes.background])
    return Prompts.of(
        values, classes, ids, None if box is None else checked_box(box, values.shape), rough
    )


def checked_box(box: Sequence[float], shape: tuple[int, ...]) -> Box:
    """Return a box in whole pixels, cut to the image, as a detector's may overhang it."""
    try:
        x0, y0, x1, y1 = map(float, box)
        left, top, right, bottom = math.floor(x0), math.floor(y0), math.ceil(x1), math.ceil(y1)
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"A box is four numbers, X0,Y0,X1,Y1; not {box!r}.") from None
    named = f"The box {left},{top},{right},{bottom}"
    if x1 <= x0 or y1 <= y0:
        raise InputError(
            f"{named} has no area; give its left, top, right and bottom, not its size."
        )
    cut = max(left, 0), max(top, 0), min(right, shape[1]), min(bottom, shape[0])
    if cut[2] <= cut[0] or cut[3] <= cut[1]:
        raise InputError(
            f"{named} lies outside the image, which is {shape[1]} x {shape[0]} pixels."
        )
    return cut


def _pair_with(drawn: Sequence[int]) -> list[int]:
    """Return an object's id and a background's, among them the one that is drawn."""
    if set(drawn) <= {OBJECT, BACKGROUND}:
        return [OBJECT, BACKGROUND]
    return [drawn[0] or OBJECT, 0]


def _with_ids(classes: ClassMap, ids: Sequence[int]) -> ClassMap:
    new = [class_id for class_id in ids if class_id not in classes.ids]
    if new and len(ids) == 2 and 255 in new:
        raise InputError(
            "A black and white rough mask cannot say which of several classes it shows."
        )
    if len(classes) + len(new) > MAX_CLASSES:
        raise too_many_classes("The rough mask")
    if not new:
        return classes
    names = (*classes.names, *map(str, new))
    background = 0 if 0 in new else classes.background
    return replace(
        classes,
        ids=(*classes.ids, *new),
        names=names,
        foreground=None,
        keep_ids=True,
        background=background,
    )
