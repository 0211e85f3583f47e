"""Cut-outs, and their style."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from segtool.core.arrays import Array
from segtool.core.colours import Colour, parse_colour
from segtool.core.errors import CallError
from segtool.core.image import Image
from segtool.core.notes import note
from segtool.core.prediction import Prediction
from segtool.core.resample import span_of
from segtool.core.threads import serial_blas, strips
from segtool.io.masks import CUTOUT_SUFFIXES, JPEG_SUFFIXES, check_suffix
from segtool.matting.plain import plain_cutout
from segtool.matting.spill import remove_spill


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


def cutout_of(
    image: Image, prediction: Prediction, style: Style = Style(), is_deep: bool = False
) -> Array:
    """Return the objects alone: RGBA, or RGB over the style's background.

    It has 8 bits or, if it `is_deep` and the image has them, 16.
    """
    mask = prediction.classes.objects()[prediction.labels]
    mask = mask if image.valid is None else mask & image.valid
    # A photo of 16 bits keeps its own shades. Only other values are spread to be seen.
    has_16_bits = image.pixels.dtype == np.uint16 and image.bands in (1, 3)
    stored = np.broadcast_to(image.pixels, (*image.shape, 3)) if has_16_bits else None
    rgb = image.rgb if stored is None else (stored >> 8).astype(np.uint8)
    if style.matte:
        from segtool.matting.alpha import alpha_of  # The default imports none of it.
        from segtool.matting.colours import foreground_of

        known = prediction.scribbles > 0
        known = known if image.valid is None else known | ~image.valid
        with serial_blas():
            picture = foreground_of(rgb, alpha_of(image.rgb, mask, known))
    else:
        picture = plain_cutout(rgb, mask)
    remove_spill(picture, rgb, mask)
    for rows in strips(mask.shape) if image.alpha is not None else ():
        assert image.alpha is not None
        picture[rows, :, 3] = picture[rows, :, 3] * image.alpha[rows].astype(np.uint16) // 255
    if is_deep and stored is not None:
        is_unchanged = (picture[..., :3] == rgb) & (picture[..., 3:] > 0)
        picture = picture * np.uint16(257)
        np.copyto(picture[..., :3], stored, where=is_unchanged)
    if style.crop and (span := span_of(picture[..., 3] > 0)):
        picture = picture[span]
    elif style.crop:
        note(f"{image.name} shows no object, so its cut-out was not cropped.")
    return picture if style.background is None else _over(picture, style.background)


def _over(picture: Array, background: Colour) -> Array:
    full = np.iinfo(picture.dtype).max
    behind = np.array(background, np.float32) * (full / 255)
    flat = np.empty((*picture.shape[:2], 3), picture.dtype)
    for rows in strips(picture.shape[:2]):
        opacity = picture[rows, :, 3:] / np.float32(full)
        flat[rows] = np.rint(picture[rows, :, :3] * opacity + behind * (1 - opacity))
    return flat
