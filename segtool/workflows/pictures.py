"""Cut-outs, and their style."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import PIL.Image

from segtool.core.arrays import Array
from segtool.core.colours import Colour, parse_colour
from segtool.core.errors import CallError
from segtool.core.image import Image
from segtool.core.notes import note
from segtool.core.prediction import Prediction
from segtool.core.threads import serial_blas, strips
from segtool.io.masks import CUTOUT_SUFFIXES, JPEG_SUFFIXES, check_suffix
from segtool.matting.plain import plain_cutout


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
