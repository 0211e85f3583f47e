"""Points: clicks that are given as numbers. Each becomes one scribbled pixel."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from segtool.core.classes import BACKGROUND, OBJECT, ClassMap
from segtool.core.errors import InputError

# A mask file holds ids of at most 16 bits.
_MAX_ID = 65535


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
    checked = [_checked_point(point, shape) for point in points]
    ids: dict[tuple[int, ...], int] = {}
    for point in checked:
        class_id = OBJECT if point.class_id is None else point.class_id
        if ids.setdefault(point.place, class_id) != class_id:
            named = ",".join(map(str, point.place[::-1]))
            raise InputError(f"The point {named} is given with two ids; keep one of them.")
    return checked


def _checked_point(point: Sequence[float], shape: tuple[int, ...]) -> Point:
    form = "X,Y" if len(shape) == 2 else "X,Y,Z"
    where = "an image" if len(shape) == 2 else "a volume"
    unreadable = InputError(f"Each point in {where} is {form} or {form},ID; not {point!r}.")
    try:
        numbers = [float(number) for number in point]
        place = tuple(math.floor(number) for number in numbers[: len(shape)])[::-1]
    except (TypeError, ValueError, OverflowError):
        raise unreadable from None
    if len(numbers) not in (len(shape), len(shape) + 1) or isinstance(point, str):
        raise unreadable
    named = f"The point {','.join(map(str, place[::-1]))}"
    if not all(0 <= at < side for at, side in zip(place, shape, strict=True)):
        raise InputError(f"{named} lies outside {size_in_words(shape)}.")
    if len(numbers) == len(shape):
        return Point(place, None)
    if not (numbers[-1].is_integer() and 0 <= numbers[-1] <= _MAX_ID):
        raise InputError(f"{named} has the id {numbers[-1]:g}; use whole ids from 0 to {_MAX_ID}.")
    return Point(place, int(numbers[-1]))


def size_in_words(shape: tuple[int, ...]) -> str:
    """Return a phrase such as "the image, which is 4 x 3 pixels"."""
    size = " x ".join(map(str, shape[::-1]))
    if len(shape) == 2:
        return f"the image, which is {size} pixels"
    return f"the volume, which is {size} voxels"
