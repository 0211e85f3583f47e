"""An image, as every stage receives it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from segtool.core.arrays import Array
from segtool.core.errors import InputError
from segtool.core.levels import displayed
from segtool.core.limits import check_size
from segtool.core.threads import strips


@dataclass(frozen=True, eq=False)
class Image:
    """Upright pixels at their stored precision, and what their file said about them.

    Attributes:
        pixels: (H, W, bands), without alpha.
        name: What messages call it.
        alpha: (H, W) uint8, or None if the image is opaque.
        orientation: The EXIF orientation that was applied.
        profile: The ICC profile of its colours.
    """

    pixels: Array
    name: object = "The image"
    alpha: Array | None = None
    orientation: int = 1
    profile: bytes | None = None

    @property
    def shape(self) -> tuple[int, int]:
        """Return (H, W)."""
        return self.pixels.shape[0], self.pixels.shape[1]

    @cached_property
    def rgb(self) -> Array:
        """Return the image's own colours as (H, W, 3) uint8."""
        return displayed(self.pixels)

    def flattened(self) -> Array:
        """Return the pixels over mid grey, since what lies under clear ones is arbitrary."""
        if self.alpha is None:
            return self.pixels
        # Grey shows both black and white artwork.
        grey = np.iinfo(self.pixels.dtype).max / 2 if self.pixels.dtype.kind in "ui" else 0.5
        pixels = self.pixels.copy()
        for rows in strips(pixels.shape):
            opacity = self.alpha[rows, :, None] / np.float32(255)
            pixels[rows] = pixels[rows] * opacity + grey * (1 - opacity)
        return pixels


def checked_pixels(values: ArrayLike, name: object) -> Array:
    """Return (H, W, bands) real numbers, or say why these are no image."""
    array = np.asarray(values)
    if array.ndim not in (2, 3) or array.dtype.kind not in "buif":
        raise InputError(
            f"{name} must be a (height, width) or (height, width, bands) array of numbers, "
            f"not {array.dtype} {array.shape}."
        )
    array = np.atleast_3d(array)
    check_size(name, *array.shape)
    if array.dtype.kind == "f" and not np.isfinite([array.min(), array.max()]).all():
        raise InputError(f"{name} holds NaN or infinite values; replace them with numbers.")
    return array.astype(np.uint8) * 255 if array.dtype == bool else array
