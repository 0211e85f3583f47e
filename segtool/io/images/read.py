"""Photos: what the segmenter sees of a file, and what a person sees."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from segtool.core.arrays import Array
from segtool.core.levels import as_photo, displayed
from segtool.core.threads import strips
from segtool.io.images.decoded import Raster, read_raster


@dataclass(frozen=True)
class Photo:
    """An upright photo. `pixels` shows any transparent parts over mid grey."""

    path: Path
    raster: Raster
    pixels: Array

    @cached_property
    def rgb(self) -> Array:
        """Return the photo's own colours as (H, W, 3) uint8."""
        return displayed(self.raster.colours())


def read_photo(path: Path, page: str | None = None) -> Photo:
    """Read a photo, or one page of a stack."""
    raster = read_raster(path, page, photo=True)
    pixels = as_photo(raster.colours(), path)
    if raster.alpha is not None:
        # What lies under clear pixels is arbitrary. Grey shows both black and white artwork.
        grey = np.iinfo(pixels.dtype).max / 2 if pixels.dtype.kind in "ui" else 0.5
        pixels = pixels.copy()
        for rows in strips(pixels.shape):
            opacity = raster.alpha[rows, :, None] / np.float32(255)
            pixels[rows] = pixels[rows] * opacity + grey * (1 - opacity)
    return Photo(path, raster, pixels)
