"""Read the values that the page sent with the current request."""

import math
import re
from contextlib import suppress
from typing import Any

import bottle

from segtool.core.errors import InputError
from segtool.editor import views


def body() -> dict[str, Any]:
    """Return the JSON object."""
    sent = bottle.request.json
    if not isinstance(sent, dict):
        raise InputError("The request needs a JSON object.")
    return sent


def number(key: str) -> int:
    """Return a whole number of the query, or 0 if it is left out."""
    text = bottle.request.query.get(key, "0")
    if not re.fullmatch(r"-?\d{1,9}", text):
        raise InputError(f"The {key} must be a whole number.")
    return int(text)


def numbers_in_body(key: str) -> list[float] | None:
    """Return a short list of numbers in the JSON object, if it has one."""
    values = body().get(key)
    is_short = isinstance(values, list) and len(values) <= 3
    if values is not None and not (is_short and all(type(v) in (int, float) for v in values)):
        raise InputError(f"The {key} must be a list of numbers.")
    return values


def region(shape: tuple[int, ...]) -> views.Region:
    """Return the part of an image that the query's `box`, `step`, `axis` and `slice` name."""
    text = bottle.request.query.box
    if not re.fullmatch(r"(-?\d{1,9}(,-?\d{1,9}){3})?", text):
        raise InputError("A view's box is four numbers.")
    box = [int(side) for side in text.split(",")] if text else None
    return views.region_of(shape, box, max(number("step"), 0), number("axis"), number("slice"))


def place(shape: tuple[int, ...]) -> tuple[int, ...]:
    """Return the pixel that the query's `place` names."""
    with suppress(ValueError):
        index = tuple(map(int, bottle.request.query.place.split(",")))
        if all(0 <= at < side for at, side in zip(index, shape, strict=True)):
            return index
    raise InputError("That place is not in the image.")


def value_range() -> tuple[float, float] | None:
    """Return the values to show as black and as white, if the query has a `range`."""
    text = bottle.request.query.range
    if not text:
        return None
    with suppress(ValueError):
        low, high = map(float, text.split(","))
        if -math.inf < low < high < math.inf:
            return low, high
    raise InputError("A range needs two rising numbers.")
