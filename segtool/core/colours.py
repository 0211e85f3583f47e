"""Colours as users name them, and as ids are shown."""

import colorsys
from typing import TypeAlias

import numpy as np
from PIL import ImageColor

from segtool.core.arrays import Array

Colour: TypeAlias = tuple[int, int, int]

_FIRST_COLOURS = [
    (0, 0, 0),
    (0, 200, 80),
    (235, 45, 45),
    (40, 110, 255),
    (255, 205, 0),
    (200, 60, 230),
    (0, 210, 220),
    (255, 130, 20),
]
# Past the first few, hues a golden angle apart keep neighbouring ids distinct.
_LATER_COLOURS = [
    colorsys.hsv_to_rgb(k * 0.618 % 1, 0.45 + 0.25 * (k % 3), 255 - 50 * (k // 3 % 3))
    for k in range(len(_FIRST_COLOURS), 256)
]
PALETTE = np.array(_FIRST_COLOURS + _LATER_COLOURS).astype(np.uint8)  # The colour of each id.

# Upper ends, in degrees. The green and red of any paint program fall well inside theirs.
_HUES = (
    (15, "red"),
    (45, "orange"),
    (72, "yellow"),
    (165, "green"),
    (195, "cyan"),
    (260, "blue"),
    (340, "magenta"),
    (361, "red"),
)
# Of 255: black has every channel below the first, white every one above the second, and a bright
# colour one from the third.
_BLACK_LEVEL = 48
_WHITE_LEVEL = 207
_BRIGHT_LEVEL = 100


def family(colour: Colour) -> str | None:
    """Return the everyday name of a bright colour, black or white."""
    hue, saturation, value = colorsys.rgb_to_hsv(*colour)
    if value < _BLACK_LEVEL:
        return "black"
    if min(colour) > _WHITE_LEVEL:
        return "white"
    if saturation < 0.5 or value < _BRIGHT_LEVEL:
        return None
    return next(name for end, name in _HUES if hue * 360 < end)


def describe(colour: Colour) -> str:
    """Return #rrggbb."""
    return "#{:02x}{:02x}{:02x}".format(*colour)


def parse_colour(text: str) -> Colour | None:
    """Read a CSS colour, "r,g,b" or a grey level."""
    text = ",".join([text] * 3) if text.isdecimal() else text
    try:
        red, green, blue = ImageColor.getrgb(f"rgb({text})" if text[:1].isdigit() else text)[:3]
    except ValueError:
        return None
    return red, green, blue


def difference(first: Colour, second: Colour) -> int:
    """Return the largest difference in any channel."""
    return max(abs(a - b) for a, b in zip(first, second, strict=True))


def named_by(text: str, colours: list[Colour], tolerance: int) -> Colour | None:
    """Return the one among `colours` that a user means by `text`."""
    wanted = parse_colour(text)
    if wanted is None or not colours:
        return None
    closest = min(colours, key=lambda colour: difference(colour, wanted))
    if difference(closest, wanted) <= tolerance:
        return closest
    alike = [colour for colour in colours if family(colour) == text.lower()]
    return alike[0] if len(alike) == 1 else None


def default_colour(class_id: int) -> Colour:
    """Return the colour of an id that no class list gives one."""
    red, green, blue = PALETTE[class_id % len(PALETTE)].tolist()
    return red, green, blue


def packed(colours: Array) -> Array:
    """Return one number for each colour along the last axis."""
    red, green, blue = (colours[..., k].astype(np.int32) for k in range(3))
    return red << 16 | green << 8 | blue


def unpacked(code: int) -> Colour:
    """Undo `packed`."""
    return int(code >> 16), int(code >> 8 & 255), int(code & 255)
