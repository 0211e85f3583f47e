"""The layers that the page puts over each other, for a whole image or for a part of it."""

import base64
import io
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import PIL.Image
from scipy import ndimage

from segtool.core.arrays import EIGHT_NEIGHBOURS, Array
from segtool.core.errors import InputError
from segtool.core.image import Image
from segtool.core.prediction import Prediction
from segtool.core.resample import pooled
from segtool.editor.canvas import Canvas
from segtool.objects.finding import objects_of
from segtool.workflows.pictures import Style, cutout_of

_MAX_PIXELS = 16_000_000  # What a tablet's browser still draws.
_LONGEST_SIDE = 16_000


@dataclass(frozen=True)
class Window:
    """A box in the image, of which one pixel in `step` each way is shown. It is on a slice."""

    left: int
    top: int
    right: int
    bottom: int
    step: int
    z: int | None

    def of(self, pixels: Array) -> Array:
        """Return the box at full size."""
        plane = pixels if self.z is None else pixels[self.z]
        return np.asarray(plane[self.top : self.bottom, self.left : self.right])


def window_of(shape: tuple[int, ...], box: Sequence[int] | None, step: int, z: int) -> Window:
    """Return a box, or the whole image, within the image and with a step that a browser bears."""
    sides = shape[:-3:-1]
    place = min(z, shape[0] - 1) if shape[2:] else None
    left, top, right, bottom = np.clip(box or (0, 0, *sides), 0, sides * 2).tolist()
    width, height = right - left, bottom - top
    if min(width, height, step) < 1:
        raise InputError("The view shows none of the image.")
    least = max((width * height / _MAX_PIXELS) ** 0.5, max(width, height) / _LONGEST_SIDE)
    return Window(left, top, right, bottom, min(max(step, math.ceil(least)), max(sides)), place)


def image_layer(shades: Array, alpha: Array | None, window: Window) -> dict[str, Any]:
    """Return the window's bytes as JPEG or, if the image has transparency, as PNG."""
    bands = np.dstack([shades] if alpha is None else [shades, window.of(alpha)])
    shown = PIL.Image.fromarray(bands[..., 0] if bands.shape[2] == 1 else bands).reduce(window.step)
    if alpha is None:
        return _layer(shown, window, "jpeg", quality=93, subsampling=0)
    return _layer(shown, window, "png", compress_level=1)


def scribbles_layer(canvas: Canvas, colours: Array, window: Window) -> dict[str, Any]:
    """Return the stored scribbles in (256, 3) colours. However small, none is left out."""
    ids = window.of(canvas.ids)
    step = window.step
    # In this order, unmarked is least.
    shown = pooled(ids if canvas.unmarked == 0 else ~ids, step)
    opacity = np.where(np.arange(256) == canvas.unmarked, 0, 255)
    return _indexed(
        shown if canvas.unmarked == 0 else ~shown, np.column_stack([colours, opacity]), window
    )


def result_layer(view: str, prediction: Prediction, level: int, window: Window) -> dict[str, Any]:
    """Return an overlay, a cut-out's opacity or the uncertainty, of a plane at a level."""
    step = max(window.step >> level, 1)
    window = replace(window, step=step << level)
    part = np.s_[
        window.top >> level : -(-window.bottom >> level) : step,
        window.left >> level : -(-window.right >> level) : step,
    ]
    labels = prediction.labels[part]
    classes = prediction.classes
    if view == "cutout":
        return _indexed(labels, np.outer(classes.objects(), [0, 0, 0, 255]), window)
    if view == "uncertainty":  # It glows where the two likeliest classes are close.
        likeliest = np.partition(prediction.probabilities()[part], -2, axis=2)
        ramp = np.linspace(0, 1, 32)[:, None]
        glow = np.clip(ramp * [700, 330, 0] - [0, 100, 0], 0, 255) + (1 - ramp) * [0, 0, 40]
        return _indexed(
            (31 * likeliest[..., -2] / likeliest[..., -1]).astype(np.uint8), glow, window
        )
    regions = prediction.regions(part)
    shown = labels.copy()
    shown[:-1][regions[1:] != regions[:-1]] = len(classes)
    shown[:, :-1][regions[:, 1:] != regions[:, :-1]] = len(classes)
    return _indexed(
        shown, np.vstack([classes.colours() * classes.objects()[:, None], [255] * 3]), window
    )


def matte_layer(image: Image, preview: Prediction, level: int, window: Window) -> dict[str, Any]:
    """Return the whole cut-out with --matte, at a preview's size."""
    step = 1 << level
    small = Image(image.rgb[::step, ::step])
    picture = PIL.Image.fromarray(cutout_of(small, preview, Style(matte=True)))
    return _layer(picture, replace(window, step=step), "png", compress_level=1)


def with_objects(plane: Prediction, split: bool) -> tuple[Prediction, int]:
    """Count a plane's objects as `measure` does. If they are `split`, return it with them too."""
    is_object = plane.classes.objects()
    if plane.instances is None and not split:  # The same, and quick enough for every stroke.
        parts = (
            ndimage.label(plane.labels == k, EIGHT_NEIGHBOURS)
            for k in np.flatnonzero(is_object).tolist()
        )
        return plane, sum(count for _, count in parts)
    ids = (plane.labels + np.uint8(1)) * is_object[plane.labels]
    objects = objects_of(ids, plane.instances, split, 0)
    return replace(plane, instances=objects.numbers), len(objects.ids)


def _indexed(indices: Array, palette: Array, window: Window) -> dict[str, Any]:
    image = PIL.Image.fromarray(np.ascontiguousarray(indices))
    image.putpalette(palette.astype(np.uint8).tobytes(), "RGBA"[: palette.shape[1]])
    return _layer(image, window, "png", compress_level=1)


def _layer(image: PIL.Image.Image, window: Window, kind: str, **options: object) -> dict[str, Any]:
    file = io.BytesIO()
    image.save(file, kind, **options)
    return vars(window) | {"file": base64.b64encode(file.getvalue()).decode()}
