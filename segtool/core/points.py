"""Points: clicks that are given as numbers, each on a class."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from segtool.core.classes import BACKGROUND, OBJECT, ClassMap
from segtool.core.errors import InputError
from segtool.core.limits import MAX_NUMBER


@dataclass(frozen=True)
class Point:
    """A pixel's index in an array, and its class id. Without one, it lies on the object."""

    place: tuple[int, ...]
    class_id: int | None

    def id_among(self, classes: ClassMap) -> int:
        """Return its id. Beside an object of any id, 1 still means it, and 2 or 0 the rest."""
        if self.class_id is not None and self.class_id in classes.ids:
            return self.class_id
        is_object = classes.objects()
        if classes.foreground is not None and len(classes) == 2:
            if self.class_id in (None, OBJECT):
                return classes.ids[is_object.argmax()]
            if self.class_id in (0, BACKGROUND):
                return classes.ids[is_object.argmin()]
        return OBJECT if self.class_id is None else self.class_id


def checked_points(points: Iterable[Sequence[float]], shape: tuple[int, ...]) -> list[Point]:
    """Read (x, y) or (x, y, id) in an image, and (x, y, z) or (x, y, z, id) in a volume."""
    return [_checked_point(point, shape) for point in points]


def checked_place(position: Sequence[float], shape: tuple[int, ...]) -> tuple[int, ...]:
    """Return the index in an array of an (x, y), or of an (x, y, z)."""
    try:
        place = tuple(math.floor(float(number)) for number in position)[::-1]
    except (TypeError, ValueError, OverflowError):
        place = ()
    if len(place) != len(shape) or isinstance(position, str):
        form = "in an image is X,Y" if len(shape) == 2 else "in a volume is X,Y,Z"
        raise InputError(f"A point {form}; not {position!r}.")
    if not all(0 <= at < side for at, side in zip(place, shape, strict=True)):
        named = ",".join(map(str, place[::-1]))
        raise InputError(f"The point {named} lies outside {size_in_words(shape)}.")
    return place


def _checked_point(point: Sequence[float], shape: tuple[int, ...]) -> Point:
    try:
        numbers = [float(number) for number in point]
    except (TypeError, ValueError, OverflowError):
        numbers = []
    is_finite = all(map(math.isfinite, numbers[: len(shape)]))
    if len(numbers) - len(shape) not in (0, 1) or isinstance(point, str) or not is_finite:
        form = "X,Y" if len(shape) == 2 else "X,Y,Z"
        where = "an image" if len(shape) == 2 else "a volume"
        raise InputError(f"Each point in {where} is {form} or {form},ID; not {point!r}.")
    place = checked_place(numbers[: len(shape)], shape)
    if len(numbers) == len(shape):
        return Point(place, None)
    if not (numbers[-1].is_integer() and 0 <= numbers[-1] <= MAX_NUMBER):
        named = f"The point {','.join(map(str, place[::-1]))} has the id {numbers[-1]:g}"
        raise InputError(f"{named}; use whole ids from 0 to {MAX_NUMBER}.")
    return Point(place, int(numbers[-1]))


def size_in_words(shape: tuple[int, ...]) -> str:
    """Return a phrase such as "the image, which is 4 x 3 pixels"."""
    size = " x ".join(map(str, shape[::-1]))
    if len(shape) == 2:
        return f"the image, which is {size} pixels"
    return f"the volume, which is {size} voxels"
