"""Read the values that the page sent with the current request."""

import math
import re
from contextlib import suppress
from typing import Any

import bottle

from segtool.core.errors import InputError
from segtool.editor import views
from segtool.editor.document import Document


def body() -> dict[str, Any]:
    """Return the JSON object."""
    sent = bottle.request.json
    if not isinstance(sent, dict):
        raise InputError("The request needs a JSON object.")
    return sent


def number(key: str) -> int:
    """Return a whole number of the query, or 0 if it is left out."""
    text = bottle.request.query.get(key, "0")
    if not re.fullmatch(r"-?\d{1,5}", text):
        raise InputError(f"The {key} must be a whole number.")
    return int(text)


def window(document: Document) -> views.Window:
    """Return the part of an image that the query's `box`, `step` and `slice` name."""
    query = bottle.request.query
    if not re.fullmatch(r"(-?\d{1,9}(,-?\d{1,9}){3})? \d{0,9}", f"{query.box} {query.step}"):
        raise InputError("A view needs a box of four numbers, and a step.")
    box = [int(side) for side in query.box.split(",")] if query.box else None
    step = int(query.step or 1 << document.predictor.preview_level)
    return views.window_of(document.image.shape, box, step, max(number("slice"), 0))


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
