"""The layers that the page puts over each other, for a whole plane or for a part of it."""

import base64
import io
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import PIL.Image

from segtool.core import steps
from segtool.core.arrays import Array, Ints
from segtool.core.classes import BACKGROUND, OBJECT
from segtool.core.colours import PALETTE, Colour
from segtool.core.errors import InputError
from segtool.core.prediction import Prediction
from segtool.interactive.history import Entry, pixel_entries

_MAX_PIXELS = 16_000_000  # What a tablet's browser still draws.
_LONGEST_SIDE = 16_000
# A whole plane is first sent with at most so many pixels, so that a step is answered at once.
_OVERVIEW_PIXELS = 1_000_000
# The palette's green and red are for prompts. Objects take turns at these.
_OBJECT_COLOURS = PALETTE[BACKGROUND + 1 :][:60]
_FILL_OPACITY = 128  # Outlines are opaque, and the page fades both.
_GLOW_LEVELS = 32


@dataclass(frozen=True)
class Region:
    """A box in a plane, of which one pixel in `step` each way is shown.

    In a volume, the plane is the slice at a `place` along an `axis`.
    """

    left: int
    top: int
    right: int
    bottom: int
    step: int
    axis: int | None
    place: int

    def of(self, pixels: Array) -> Array:
        """Return the box at full size."""
        plane = pixels if self.axis is None else pixels[(slice(None),) * self.axis + (self.place,)]
        return np.asarray(plane[self.top : self.bottom, self.left : self.right])

    def sampled(self, pixels: Array) -> Array:
        """Return the pixels that are shown."""
        return np.ascontiguousarray(self.of(pixels)[:: self.step, :: self.step])

    def in_plane(self, pixels: Ints) -> Ints:
        """Return the (n, 2) rows and columns of those (n, axes) pixels that lie in the plane."""
        if self.axis is None:
            return pixels
        return np.asarray(np.delete(pixels[pixels[:, self.axis] == self.place], self.axis, axis=1))


def region_of(
    shape: tuple[int, ...], box: Sequence[int] | None, step: int, axis: int, place: int
) -> Region:
    """Return a box, or the whole plane, within the image and with a step that a browser bears."""
    is_volume = len(shape) == 3
    if not 0 <= axis < 3:
        raise InputError("A volume has the axes 0, 1 and 2.")
    sides = (shape[:axis] + shape[axis + 1 :] if is_volume else shape)[::-1]
    left, top, right, bottom = np.clip(box or (0, 0, *sides), 0, sides * 2).tolist()
    width, height = right - left, bottom - top
    if min(width, height) < 1:
        raise InputError("The view shows none of the image.")
    least = max((width * height / _MAX_PIXELS) ** 0.5, max(width, height) / _LONGEST_SIDE)
    step = min(max(step or overview_step(shape), math.ceil(least)), max(sides))
    place = min(max(place, 0), shape[axis] - 1) if is_volume else 0
    return Region(left, top, right, bottom, step, axis if is_volume else None, place)


def overview_step(shape: tuple[int, ...]) -> int:
    """Return the step at which whole planes are shown."""
    largest = math.prod(sorted(shape)[-2:])
    return 1 << max(math.ceil(math.log(largest / _OVERVIEW_PIXELS, 4)), 0)


def colour_of(number: int) -> Colour:
    """Return an object's."""
    red, green, blue = _OBJECT_COLOURS[(number - 1) % len(_OBJECT_COLOURS)].tolist()
    return red, green, blue


def image_layer(shades: Array, alpha: Array | None, region: Region) -> dict[str, Any]:
    """Return the region's bytes as JPEG or, if the image has transparency, as PNG."""
    bands = np.dstack([shades] if alpha is None else [shades, region.of(alpha)])
    shown = PIL.Image.fromarray(bands[..., 0] if bands.shape[2] == 1 else bands).reduce(region.step)
    if alpha is None:
        return _layer(shown, region, "jpeg", quality=93, subsampling=0)
    return _layer(shown, region, "png", compress_level=1)


def objects_layer(owners: Array, chosen: int, region: Region) -> dict[str, Any]:
    """Return each object in its own colour. The chosen one has a white outline."""
    numbers = region.sampled(owners)
    count = len(_OBJECT_COLOURS)
    is_outline = np.zeros(numbers.shape, bool)
    for lines, marks in ((numbers, is_outline), (numbers.T, is_outline.T)):
        differs = lines[1:] != lines[:-1]
        marks[1:] |= differs
        marks[:-1] |= differs
    is_inside = numbers > 0
    is_outline &= is_inside
    indices = (((numbers - 1) % count + 1) * is_inside).astype(np.uint8)
    indices[is_outline] = np.where(
        numbers[is_outline] == chosen, 2 * count + 1, indices[is_outline] + count
    )
    fills, outlines = (np.insert(_OBJECT_COLOURS, 3, a, axis=1) for a in (_FILL_OPACITY, 255))
    return _indexed(indices, np.vstack([[0] * 4, fills, outlines, [255] * 4]), region)


def cutout_layer(owners: Array, region: Region) -> dict[str, Any]:
    """Return what is opaque wherever there is an object."""
    is_inside = region.sampled(owners) > 0
    return _indexed(is_inside.view(np.uint8), np.array([[0] * 4, [0, 0, 0, 255]]), region)


def uncertainty_layer(estimate: Prediction, region: Region) -> dict[str, Any]:
    """Return what glows where an estimate's two likeliest classes are close."""
    likeliest = np.partition(region.sampled(estimate.probabilities()), -2, axis=2)
    closeness = likeliest[..., -2] / likeliest[..., -1]
    ramp = np.linspace(0, 1, _GLOW_LEVELS)[:, None]
    glow = np.clip(ramp * [700, 330, 0] - [0, 100, 0], 0, 255) + (1 - ramp) * [0, 0, 40]
    return _indexed(((_GLOW_LEVELS - 1) * closeness).astype(np.uint8), glow, region)


def prompts_of(prompts: Sequence[Entry], chosen: int, region: Region) -> dict[str, Any]:
    """Return the clicks, the chosen object's box, and a layer in which every stroke shows."""
    corner = np.array([region.top, region.left])
    shape = -((corner - (region.bottom, region.right)) // region.step)
    sides = np.zeros(shape, np.uint8)
    clicks = []
    for part in (part for prompt in prompts for part in pixel_entries(prompt)):
        assert part.pixels is not None
        pixels = region.in_plane(part.pixels)
        if isinstance(part.step, steps.Click):
            clicks += [{"point": [x, y], "positive": part.is_positive} for y, x in pixels.tolist()]
        elif not isinstance(part.step, steps.Paint):
            cells = (pixels - corner) // region.step
            cells = cells[((cells >= 0) & (cells < shape)).all(axis=1)]
            sides[*cells.T] = OBJECT if part.is_positive else BACKGROUND
    colours = np.insert(PALETTE[: BACKGROUND + 1], 3, [0, 255, 255], axis=1)
    boxes = [prompt.box for prompt in prompts if prompt.box and chosen in prompt.labels]
    return {
        "strokes": _indexed(sides, colours, region) if sides.any() else None,
        "clicks": clicks,
        "boxes": boxes[-1:] if region.axis is None else [],
    }


def encoded(picture: PIL.Image.Image, kind: str, **options: object) -> str:
    """Return a picture's file as text."""
    file = io.BytesIO()
    picture.save(file, kind, **options)
    return base64.b64encode(file.getvalue()).decode()


def _indexed(indices: Array, palette: Array, region: Region) -> dict[str, Any]:
    picture = PIL.Image.fromarray(indices)
    picture.putpalette(palette.astype(np.uint8).tobytes(), "RGBA"[: palette.shape[1]])
    return _layer(picture, region, "png", compress_level=1)


def _layer(
    picture: PIL.Image.Image, region: Region, kind: str, **options: object
) -> dict[str, Any]:
    return vars(region) | {"file": encoded(picture, kind, **options)}
