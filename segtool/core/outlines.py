"""Join points, a box and a rough mask to whatever is scribbled, which may be one class or none."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from segtool.core.arrays import Array
from segtool.core.classes import BACKGROUND, OBJECT, ClassMap
from segtool.core.errors import InputError
from segtool.core.ids import conventional_object, distinct, recode, too_many_classes
from segtool.core.image import Image
from segtool.core.limits import MAX_CLASSES
from segtool.core.notes import note
from segtool.core.points import Point, size_in_words
from segtool.core.prompts import Box, Prompts


@dataclass(frozen=True)
class Boxes:
    """An image's boxes from a detection set.

    Attributes:
        rows: Each one's class id, left, top, right and bottom.
        size: The width and height that they are for, (0, 0) if unstated, or None for shares.
        file: Where they are, if the image has a file of its own.
        coco: The ids that a COCO file gave the image and the classes, for `export` to give back.
    """

    rows: tuple[tuple[int, float, float, float, float], ...]
    size: tuple[int, int] | None
    file: Path | None = None
    coco: Mapping[str, Any] | None = None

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


def joined_prompts(
    values: Array,
    classes: ClassMap,
    ids: Mapping[int, int],
    box: Sequence[float] | None,
    rough: Array | None,
    points: Sequence[Point] = (),
) -> Prompts:
    """Return the prompts. `classes` are the scribbled ones, whose `values` stand for `ids`."""
    shown = [] if rough is None else distinct(rough, "The rough mask")
    if len(shown) == 1:
        raise InputError("The rough mask is empty or all one value; it must show an object.")
    rough_object = conventional_object(shown)
    if len(classes) < 2 and (rough_object is not None or not shown):
        named = [point.class_id for point in points if point.class_id is not None]
        if any(point.class_id is None for point in points) and set(classes.ids) <= {0, BACKGROUND}:
            named.append(OBJECT)
        drawn = list(dict.fromkeys([*classes.ids, *named]))
        completed = shown if shown and not len(classes) else _with_background(drawn)
        classes = _unnamed_classes(completed, classes.keep_ids)
    was_of_two = len(classes) == 2 and classes.foreground is not None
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
        if len(shown) == 2 and 255 in shown and 255 not in classes.ids:
            raise InputError(
                "A black and white rough mask cannot say which of several classes it shows."
            )
        classes = with_ids(classes, shown, "The rough mask")
    point_ids = [point.id_among(classes) for point in points]
    classes = with_ids(classes, point_ids, "The points")
    if box is not None and classes.objects().all():  # What lies outside needs a class.
        classes = with_ids(classes, [classes.background], "The box")
    if box is not None or BACKGROUND in point_ids or was_of_two:
        classes = classes.with_background_named()
    if points:
        numbers = {class_id: number for number, class_id in enumerate(classes.ids, 1)}
        present = distinct(values, "The scribbles")
        values = recode(values, {v: numbers[ids[v]] if v in ids else 0 for v in present})
        for point, class_id in zip(points, point_ids, strict=True):
            values[point.place] = numbers[class_id]
        ids = dict(enumerate(classes.ids, 1))
    corners = None if box is None else checked_box(box, values.shape)
    return Prompts.of(values, classes, ids, corners, rough, keeps_classes=True)


def checked_box(box: Sequence[float], shape: tuple[int, ...]) -> Box:
    """Return a box in whole pixels, cut to the image, as a detector's may overhang it."""
    axes = len(shape)
    try:
        low, high = np.array([float(number) for number in box]).reshape(2, axes)
        corners = [*map(math.floor, low), *map(math.ceil, high)]
    except (TypeError, ValueError, OverflowError):
        form = "is four numbers, X0,Y0,X1,Y1"
        if axes == 3:
            form = "in a volume is six numbers, X0,Y0,Z0,X1,Y1,Z1"
        raise InputError(f"A box {form}; not {box!r}.") from None
    named = f"The box {','.join(map(str, corners))}"
    if (high <= low).any():
        sides = "left, top, right and bottom" if axes == 2 else "first corner and its opposite one"
        raise InputError(f"{named} has no area; give its {sides}, not its size.")
    cut = tuple(min(max(at, 0), side) for at, side in zip(corners, shape[::-1] * 2, strict=True))
    if any(start >= stop for start, stop in zip(cut[:axes], cut[axes:], strict=True)):
        raise InputError(f"{named} lies outside {size_in_words(shape)}.")
    return cut


def _with_background(drawn: Sequence[int]) -> list[int]:
    """Return the ids that are drawn, with what they lack of an object and a background."""
    if set(drawn) <= {OBJECT, BACKGROUND}:
        return [OBJECT, BACKGROUND]
    if len(drawn) == 1:
        return [drawn[0] or OBJECT, 0]
    return [*drawn] if {0, BACKGROUND} & set(drawn) else [*drawn, 0]


def _unnamed_classes(ids: Sequence[int], keep_ids: bool) -> ClassMap:
    classes = ClassMap.of_ids(ids, conventional_object(list(ids)))
    background = BACKGROUND if BACKGROUND in ids and 0 not in ids else 0
    if classes.foreground is None:
        return replace(classes, background=background)
    return replace(classes, keep_ids=keep_ids)


def with_ids(classes: ClassMap, ids: Sequence[int], source: str) -> ClassMap:
    """Add the classes that are new. `source` names where their ids come from."""
    new = [class_id for class_id in dict.fromkeys(ids) if class_id not in classes.ids]
    if len(classes) + len(new) > MAX_CLASSES:
        raise too_many_classes(source)
    if not new:
        return classes
    background = classes.background
    if classes.foreground is not None and len(classes) == 2:
        background = classes.ids[1 - classes.foreground]
    return replace(
        classes,
        ids=(*classes.ids, *new),
        names=(*classes.names, *map(str, new)),
        foreground=None,
        keep_ids=True,
        background=0 if 0 in new else background,
    )
