"""Pictures of a result: overlays and cut-outs."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import PIL.Image
from PIL import ImageDraw

from segtool.core.arrays import Array
from segtool.core.classes import ClassMap
from segtool.core.colours import Colour, parse_colour
from segtool.core.errors import CallError
from segtool.core.image import Image
from segtool.core.notes import note
from segtool.core.prediction import Prediction
from segtool.core.resample import pooled, resize_ids
from segtool.core.threads import in_parallel, serial_blas, strips
from segtool.io.masks import CUTOUT_SUFFIXES, JPEG_SUFFIXES, check_suffix
from segtool.matting.plain import plain_cutout

# Of a contact sheet. The second is in pixels.
_MAX_SLICES = 24
_TILE = 384
_SHEET_ASPECT = 1.5  # Its width over its height, about.
# An overlay is this share of the class's colour, and the rest of the image's own, in 256ths.
_TINT = 0.4
_IMAGE_WEIGHT = np.uint16(154)
# Its borders are a pixel wider for each so many pixels of the image's side.
_PIXELS_PER_BORDER_WIDTH = 1000


@dataclass(frozen=True)
class Style:
    """How cut-outs are made: the options of the same names."""

    matte: bool = False
    background: Colour | None = None
    crop: bool = False

    @classmethod
    def of(cls, matte: bool, background: str | None, crop: bool) -> "Style":
        """Read the background's colour from text."""
        colour = None if background is None else parse_colour(background)
        if colour is None and background is not None:
            raise CallError(
                f"--background takes a colour such as white or #336699, not {background!r}."
            )
        return cls(matte, colour, crop)

    def check(self, cutout: Path | None) -> None:
        """Refuse a cut-out that the style does not suit, or the lack of one."""
        check_suffix(cutout, CUTOUT_SUFFIXES, "a cut-out")
        if cutout is None and self != Style():
            raise CallError("--matte, --background and --crop shape a cut-out; name one to write.")
        if cutout and cutout.suffix.lower() in JPEG_SUFFIXES and self.background is None:
            raise CallError("A JPEG cannot be transparent; add --background, or write PNG or WebP.")


def overlay_of(image: Image, prediction: Prediction) -> Array:
    """Return the image with the object or each class tinted, borders drawn and scribbles on top."""
    if image.is_volume:
        return _contact_sheet(image, prediction)
    return _tinted(image.rgb, prediction.labels, prediction.scribbles, prediction.classes)


def _contact_sheet(image: Image, prediction: Prediction) -> Array:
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
    sides = image.shape[1:] * image.spacing[1:]
    height, width = np.maximum(sides * _TILE / sides.max(), 1).astype(int).tolist()
    columns = math.ceil((_SHEET_ASPECT * len(shown)) ** 0.5)
    sheet = PIL.Image.new("RGB", (columns * (width + 2), -(-len(shown) // columns) * (height + 2)))
    for place, z in enumerate(shown.tolist()):
        rgb = np.asarray(PIL.Image.fromarray(image.rgb[z]).resize((width, height)))
        scribbles = pooled(prediction.scribbles[z], max(image.shape[1:]) // _TILE + 1)
        labels, scribbles = (
            resize_ids(plane, (height, width)) for plane in (prediction.labels[z], scribbles)
        )
        tile = PIL.Image.fromarray(_tinted(rgb, labels, scribbles, prediction.classes))
        ImageDraw.Draw(tile).text(
            (4, 2), str(z + 1), "white", font_size=16, stroke_width=2, stroke_fill="black"
        )
        sheet.paste(tile, (place % columns * (width + 2), place // columns * (height + 2)))
    return np.asarray(sheet)


def _tinted(rgb: Array, labels: Array, scribbles: Array, classes: ClassMap) -> Array:
    colours = classes.colours()
    tinted = classes.objects() | (classes.foreground is None and not classes.palette)
    tints = np.where(tinted[:, None], colours * _TINT, 0).astype(np.uint8)
    picture = np.empty((*labels.shape, 3), np.uint8)
    reach = max(labels.shape) // _PIXELS_PER_BORDER_WIDTH + 1

    def paint(rows: slice) -> None:
        block = labels[rows]
        marked = scribbles[rows]
        shown = (rgb[rows] * _IMAGE_WEIGHT >> 8).astype(np.uint8) + tints.take(block, axis=0)
        below = labels[np.minimum(np.arange(rows.start, rows.stop) + reach, len(labels) - 1)]
        border = block != below
        border[:, :-reach] |= block[:, reach:] != block[:, :-reach]
        shown[border] = 255
        shown[marked > 0] = colours[marked[marked > 0] - 1]
        picture[rows] = shown

    in_parallel(paint, strips(labels.shape))
    return picture


def cutout_of(image: Image, prediction: Prediction, style: Style = Style()) -> Array:
    """Return the objects alone: RGBA, or RGB over the style's background."""
    mask = prediction.classes.objects()[prediction.labels]
    mask = mask if image.valid is None else mask & image.valid
    if style.matte:
        from segtool.matting.alpha import alpha_of  # The default imports none of it.
        from segtool.matting.colours import foreground_of

        known = (
            prediction.scribbles > 0
            if image.valid is None
            else (prediction.scribbles > 0) | ~image.valid
        )
        with serial_blas():
            picture = foreground_of(image.rgb, alpha_of(image.rgb, mask, known))
    else:
        picture = plain_cutout(image.rgb, mask)
    for rows in strips(mask.shape) if image.alpha is not None else ():
        assert image.alpha is not None
        picture[rows, :, 3] = picture[rows, :, 3] * image.alpha[rows].astype(np.uint16) // 255
    shown = PIL.Image.fromarray(picture)
    if style.crop and not shown.getbbox():
        note(f"{image.name} shows no object, so its cut-out was not cropped.")
    shown = shown.crop(shown.getbbox()) if style.crop else shown
    if style.background is None:
        return np.asarray(shown) if style.crop else picture
    flat = PIL.Image.new("RGB", shown.size, style.background)
    flat.paste(shown, mask=shown)
    return np.asarray(flat)
