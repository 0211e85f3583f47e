"""Overlays: a result on its image, to check it by eye."""

import math
from dataclasses import dataclass, replace
from types import EllipsisType

import numpy as np
import PIL.Image
from PIL import ImageDraw

from segtool.core.anatomy import View, ct_window_for, is_ct
from segtool.core.arrays import Array
from segtool.core.classes import ClassMap
from segtool.core.ids import distinct
from segtool.core.image import Image
from segtool.core.levels import windowed
from segtool.core.prediction import Prediction
from segtool.core.resample import pooled, resize_ids
from segtool.core.threads import in_parallel, strips

# Of a contact sheet. The second is in pixels.
_MAX_SLICES = 24
_TILE = 384
_SHEET_ASPECT = 1.5  # Its width over its height, about.
# An overlay is this share of the class's colour, and the rest of the image's own, in 256ths.
_TINT = 0.4
_IMAGE_WEIGHT = np.uint16(154)
# Its borders are a pixel wider for each so many pixels of the image's side.
_PIXELS_PER_BORDER_WIDTH = 1000
# A click's radius and the names' height, as shares of the picture's longer side.
_CLICK_SHARE = 0.008
_NAME_SHARE = 0.02
_MIN_CLICK_RADIUS = 3
_FONT_PIXELS = 16
_TEXT_MARGIN = 4


@dataclass(frozen=True)
class _Plane:
    """All that is drawn of a flat image or of one slice. Borders run where `regions` change."""

    rgb: Array
    labels: Array
    regions: Array
    scribbles: Array

    def turned(self, view: View) -> "_Plane":
        return _Plane(*map(view.orientation.turn, vars(self).values()))

    def resized(self, height: int, width: int) -> "_Plane":
        rgb = np.asarray(PIL.Image.fromarray(self.rgb).resize((width, height)))
        scribbles = pooled(self.scribbles, max(self.labels.shape) // _TILE + 1)
        planes = self.labels, self.regions, scribbles
        return _Plane(rgb, *(resize_ids(plane, (height, width)) for plane in planes))


def overlay_of(image: Image, prediction: Prediction) -> Array:
    """Return the image with each class tinted, each object outlined and the scribbles on top.

    A scan is shown in its window, as radiologists view it, with its sides marked.
    """
    view = View.of(image.tags.directions)
    image = replace(image, tags=replace(image.tags, window=_window_for(image, prediction)))
    if image.is_volume:
        return _contact_sheet(image, prediction, view)
    tinted = _tinted(_plane_of(image, prediction, ...).turned(view), prediction.classes)
    if not (view.sides or prediction.clicks or _names_of(prediction)):
        return tinted
    picture = _marked(tinted, view)
    _draw_clicks(picture, prediction, (), view)
    _draw_names(picture, prediction)
    return np.asarray(picture)


def _draw_clicks(
    picture: PIL.Image.Image, prediction: Prediction, z: tuple[int, ...], view: View
) -> None:
    """Show each click of an image or a slice as a dot, since its one pixel would not be seen."""
    shape = prediction.labels.shape[-2:]
    scale = np.divide(picture.size[::-1], np.take(shape, view.orientation.axes))
    radius = max(_CLICK_SHARE * max(picture.size), _MIN_CLICK_RADIUS)
    colours = prediction.classes.colours().tolist()
    for place, k in prediction.clicks:
        if place[:-2] == z:
            y, x = (view.orientation.turn_pixels(np.array([place[-2:]]), shape)[0] + 0.5) * scale
            ImageDraw.Draw(picture).circle(
                (x, y), radius, tuple(colours[k]), "white", round(radius / 4)
            )


def _names_of(prediction: Prediction) -> dict[int, str]:
    """Return the name of each class that the mask shows. A lone object has one only from a list."""
    classes = prediction.classes
    if not classes.keep_ids or classes.foreground is not None:
        return {}
    shown = distinct(prediction.labels, "The mask")
    return {k: classes.names[k] for k in classes.by_id() if k in shown and classes.objects()[k]}


def _draw_names(picture: PIL.Image.Image, prediction: Prediction, top: int = 0) -> None:
    """List the classes in a corner, each in its colour, as far as there is room."""
    size = max(round(_NAME_SHARE * max(picture.size)), _FONT_PIXELS)
    colours = prediction.classes.colours().tolist()
    tops = range(top + _TEXT_MARGIN, picture.height // 2 - size, size + _TEXT_MARGIN)
    for y, (k, name) in zip(tops, _names_of(prediction).items(), strict=False):
        pen = ImageDraw.Draw(picture)
        pen.rectangle((_TEXT_MARGIN, y, _TEXT_MARGIN + size, y + size), tuple(colours[k]), "white")
        _write(
            picture, (2 * _TEXT_MARGIN + size, y + size // 2), " ".join(name.split()), "lm", size
        )


def _window_for(image: Image, prediction: Prediction) -> tuple[float, float] | None:
    """Return the file's own. A CT that has none gets the usual one for its objects."""
    if image.bands > 1:
        return None
    if image.tags.window is not None or not (image.is_volume and is_ct(image.pixels)):
        return image.tags.window
    return ct_window_for(image.pixels[prediction.classes.objects()[prediction.labels]])


def _plane_of(image: Image, prediction: Prediction, z: int | EllipsisType) -> _Plane:
    window = image.tags.window
    rgb = image.rgb[z] if window is None else windowed(image.pixels[z], window).repeat(3, axis=-1)
    return _Plane(rgb, prediction.labels[z], prediction.regions(z), prediction.scribbles[z])


def _contact_sheet(image: Image, prediction: Prediction, view: View) -> Array:
    """Return numbered slices: all, or some from just before the objects to just after them."""
    depth = len(prediction.labels)
    objects = prediction.classes.objects()
    held = [
        z
        for z, plane in enumerate(prediction.labels)
        if depth <= _MAX_SLICES or objects[plane].any()
    ]
    ends = np.clip([min(held, default=0) - 1, max(held, default=depth) + 1], 0, depth - 1)
    shown = np.unique(np.linspace(ends[0], ends[1], _MAX_SLICES).round().astype(int))
    sides = (image.shape[1:] * image.spacing[1:]).take(view.orientation.axes)
    height, width = np.maximum(sides * _TILE / sides.max(), 1).astype(int).tolist()
    columns = math.ceil((_SHEET_ASPECT * len(shown)) ** 0.5)
    sheet = PIL.Image.new("RGB", (columns * (width + 2), -(-len(shown) // columns) * (height + 2)))
    for place, z in enumerate(shown.tolist()):
        plane = _plane_of(image, prediction, z).turned(view).resized(height, width)
        tile = _marked(_tinted(plane, prediction.classes), view)
        _write(tile, (_TEXT_MARGIN, _TEXT_MARGIN), str(z + 1), "lt")
        _draw_clicks(tile, prediction, (z,), view)
        sheet.paste(tile, (place % columns * (width + 2), place // columns * (height + 2)))
    _draw_names(sheet, prediction, _FONT_PIXELS + _TEXT_MARGIN)
    return np.asarray(sheet)


def _marked(rgb: Array, view: View) -> PIL.Image.Image:
    """Write the letter of each side of the patient in the middle of that edge."""
    picture = PIL.Image.fromarray(rgb)
    width, height = picture.size
    places = {
        "lm": (_TEXT_MARGIN, height // 2),
        "mt": (width // 2, _TEXT_MARGIN),
        "rm": (width - _TEXT_MARGIN, height // 2),
        "mb": (width // 2, height - _TEXT_MARGIN),
    }
    for letter, (anchor, place) in zip(view.sides, places.items(), strict=False):
        _write(picture, place, letter, anchor)
    return picture


def _write(
    picture: PIL.Image.Image,
    place: tuple[int, int],
    text: str,
    anchor: str,
    size: int = _FONT_PIXELS,
) -> None:
    ImageDraw.Draw(picture).text(
        place,
        text,
        "white",
        anchor=anchor,
        font_size=size,
        stroke_width=2,
        stroke_fill="black",
    )


def _tinted(plane: _Plane, classes: ClassMap) -> Array:
    colours = classes.colours()
    tinted = np.array([class_id != classes.known_background() for class_id in classes.ids])
    tinted = tinted if classes.foreground is None else classes.objects()
    tints = np.where(tinted[:, None], colours * _TINT, 0).astype(np.uint8)
    # What is not tinted stays as bright as it was, so that a missed part can be seen.
    weights = np.where(tinted, _IMAGE_WEIGHT, np.uint16(256))
    picture = np.empty((*plane.labels.shape, 3), np.uint8)
    reach = max(plane.labels.shape) // _PIXELS_PER_BORDER_WIDTH + 1

    def paint(rows: slice) -> None:
        shown = (plane.rgb[rows] * weights.take(plane.labels[rows])[..., None] >> 8).astype(
            np.uint8
        )
        shown += tints.take(plane.labels[rows], axis=0)
        regions = plane.regions[rows]
        rows_below = np.minimum(np.arange(rows.start, rows.stop) + reach, len(picture) - 1)
        border = regions != plane.regions[rows_below]
        border[:, :-reach] |= regions[:, reach:] != regions[:, :-reach]
        shown[border] = 255
        marked = plane.scribbles[rows]
        shown[marked > 0] = colours[marked[marked > 0] - 1]
        picture[rows] = shown

    in_parallel(paint, strips(plane.labels.shape))
    return picture
