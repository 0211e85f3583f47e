"""Join points, a box and a rough mask to whatever is scribbled, which may be one class or none."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from segtool.core import steps
from segtool.core.arrays import Array
from segtool.core.classes import BACKGROUND, OBJECT, ClassMap
from segtool.core.errors import InputError
from segtool.core.ids import conventional_object, distinct, recode, too_many_classes
from segtool.core.image import Image
from segtool.core.limits import MAX_CLASSES
from segtool.core.notes import note
from segtool.core.points import Point, size_in_words
from segtool.core.prompts import Box, Prompts, slices_of

_MAX_SHARE = 1.5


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
        if self.size is not None and self.rows and all(_are_shares(row[1:]) for row in self.rows):
            raise InputError(
                f"{image.name}: its boxes are shares of the image; give them in pixels."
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
    """Return the prompts. `classes` are the scribbled ones, whose `values` stand for `ids`.

    The points only add their classes, since they come later and in order.
    """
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
    corners = None if box is None else checked_box(box, values.shape)
    return Prompts.of(values, classes, ids, corners, rough, keeps_classes=True)


def steps_of(
    prompts: Prompts,
    boxes: Sequence[Sequence[float]] = (),
    points: Sequence[Point] = (),
    keeps_rough: bool = False,
    subject: bool = False,
) -> list[steps.Step]:
    """Return the command line's steps: the subject, strokes and outlines, and then each point."""
    classes = prompts.classes
    shape = prompts.scribbles.shape
    corners = [checked_box(box, shape) for box in boxes or filter(None, [prompts.box])]
    has_picture = prompts.rough is not None or prompts.counts().any()
    found: list[steps.Step] = []
    if subject:
        if prompts.is_outlined():
            raise InputError("A box or a rough mask says what to segment; leave out --subject.")
        found.append(steps.Subject(None, classes.ids[steps.index_of_label(None, classes)]))
        if has_picture:
            found.append(steps.Picture(prompts, instance=1))
    elif not has_picture:
        found += [steps.Box(box, number) for number, box in enumerate(corners, 1)]
    elif len(corners) > 1:
        parts = _shared_among(prompts, corners)
        found += [steps.Picture(part, keeps_rough, number) for number, part in enumerate(parts, 1)]
    else:
        found.append(steps.Picture(prompts, keeps_rough))
    for point in points:
        class_id = point.id_among(classes)
        is_positive = classes.ids.index(class_id) != classes.background_index()
        found.append(
            steps.Click(point.place[::-1], is_positive, None, class_id if is_positive else None)
        )
    return found


def shows_object(prompts: Prompts, points: Sequence[Point]) -> bool:
    """Tell whether there is an outline, or a stroke or a point on anything but the background."""
    classes = prompts.classes
    clicked = [classes.ids.index(point.id_among(classes)) for point in points]
    return prompts.shows_object() or bool(classes.objects()[clicked].any())


def _shared_among(prompts: Prompts, boxes: Sequence[Box]) -> Iterator[Prompts]:
    """Yield the prompts of each box: the background's strokes, and the objects' nearest to it."""
    is_object = np.append(False, prompts.classes.objects())
    places = np.argwhere(is_object[prompts.scribbles])
    starts, stops = np.array(boxes).reshape(len(boxes), 2, -1)[..., ::-1].swapaxes(0, 1)
    # In several boxes, a pixel goes to the one whose middle it is nearest.
    distances = [
        np.abs((places - (start + stop - 1) / 2) / (stop - start)).max(axis=1, initial=0)
        for start, stop in zip(starts, stops, strict=True)
    ]
    nearest = np.argmin(distances, axis=0)
    for number, box in enumerate(boxes):
        scribbles = prompts.scribbles.copy()
        scribbles[*places[nearest != number].T] = 0
        rough = None
        if prompts.rough is not None:
            rough = np.full_like(prompts.rough, prompts.classes.background_index())
            rough[slices_of(box)] = prompts.rough[slices_of(box)]
        yield Prompts(scribbles, prompts.classes, box, rough)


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
    if _are_shares([*low, *high]):
        raise InputError(f"The box {list(box)} is in shares of the image; give it in pixels.")
    named = f"The box {','.join(map(str, corners))}"
    if (high <= low).any():
        sides = "left, top, right and bottom" if axes == 2 else "first corner and its opposite one"
        raise InputError(f"{named} has no area; give its {sides}, not its size.")
    cut = tuple(min(max(at, 0), side) for at, side in zip(corners, shape[::-1] * 2, strict=True))
    if any(start >= stop for start, stop in zip(cut[:axes], cut[axes:], strict=True)):
        raise InputError(f"{named} lies outside {size_in_words(shape)}.")
    return cut


def _are_shares(corners: Sequence[float]) -> bool:
    """A detector's box may overhang a little. No object lies within the image's first pixel."""
    return max(corners) < _MAX_SHARE and any(corner % 1 for corner in corners)


def prompts_of_arrays(
    shape: tuple[int, ...],
    scribbles: Array | None,
    unmarked: Collection[int],
    rough: Array | None = None,
    box: Sequence[float] | None = None,
    points: Sequence[Point] = (),
    foreground: int | None = None,
) -> Prompts:
    """Return the prompts of arrays of ids, as Python gives them."""
    drawn = np.zeros(shape, np.uint8) if scribbles is None else scribbles
    shown = [] if scribbles is None else distinct(scribbles, "The scribbles array")
    ids = [value for value in shown if value not in unmarked]
    if len(ids) > MAX_CLASSES:
        raise too_many_classes("The scribbles array")
    classes = ClassMap.of_ids(ids, foreground if foreground in ids else conventional_object(ids))
    return joined_prompts(drawn, classes, {value: value for value in ids}, box, rough, points)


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
