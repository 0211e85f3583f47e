"""An image, as every stage receives it."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from segtool.core.arrays import Array, Bools
from segtool.core.errors import InputError
from segtool.core.levels import displayed
from segtool.core.limits import check_size
from segtool.core.threads import strips

_MOST_CELLS = 1_000_000


@dataclass(frozen=True)
class Tags:
    """What a mask inherits from its image.

    Attributes:
        spacing: A pixel's height and width, in `unit`, if the file states them.
        georeference: Its place on a map, as the file's format gives it.
    """

    spacing: tuple[float, float] | None = None
    unit: str = ""
    georeference: tuple[Any, ...] = ()


@dataclass(frozen=True, eq=False)
class Image:
    """Upright pixels at their stored precision, and what their file said about them.

    Attributes:
        pixels: (H, W, bands), without alpha.
        name: What messages call it.
        alpha: (H, W) uint8, or None if the image is opaque.
        orientation: The EXIF orientation that was applied.
        profile: The ICC profile of its colours.
        valid: (H, W), false where the file has no data, or None if it has data everywhere. Those
            pixels hold the value of a valid one nearby, so that no filter sees an edge there.
    """

    pixels: Array
    name: object = "The image"
    alpha: Array | None = None
    orientation: int = 1
    profile: bytes | None = None
    valid: Bools | None = None
    tags: Tags = field(default_factory=Tags)

    @property
    def shape(self) -> tuple[int, int]:
        """Return (H, W)."""
        return self.pixels.shape[0], self.pixels.shape[1]

    @cached_property
    def rgb(self) -> Array:
        """Return the image's own colours as (H, W, 3) uint8."""
        deep_colour = self.pixels.dtype == np.uint16 and self.pixels.shape[2] == 3
        if deep_colour and self.pixels.max() >= 1 << 14:  # Any less is a faint scan, to stretch.
            return (self.pixels >> 8).astype(np.uint8)
        return displayed(self.pixels, self.valid)

    def turned(self, turns: int) -> "Image":
        """Return a view, turned anticlockwise by so many quarters."""
        alpha, valid = (
            None if own is None else np.rot90(own, turns) for own in (self.alpha, self.valid)
        )
        return Image(np.rot90(self.pixels, turns), self.name, alpha, valid=valid)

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
        raise InputError(
            f"{name} holds NaN or infinite values; replace them with numbers, "
            "or declare them as no data."
        )
    return array.astype(np.uint8) * 255 if array.dtype == bool else array


def filled(pixels: Array, valid: Bools) -> Array:
    """Return the pixels with each invalid one taking the value of a valid one nearby."""
    from scipy import ndimage  # Slow to import, and few images have gaps.

    step = int((valid.size / _MOST_CELLS) ** 0.5) + 1
    places = np.zeros(-(-np.array(valid.shape) // step), np.int64)  # Of a valid pixel in each cell.
    for rows in strips(valid.shape):
        y, x = np.nonzero(valid[rows])
        places[(y + rows.start) // step, x // step] = (y + rows.start) * valid.shape[1] + x + 1
    nearest = ndimage.distance_transform_edt(
        places == 0, return_distances=False, return_indices=True
    )
    values, pixels = pixels[np.divmod(places[tuple(nearest)] - 1, valid.shape[1])], pixels.copy()
    for rows in strips(valid.shape):
        y, x = np.nonzero(~valid[rows])
        pixels[y + rows.start, x] = values[(y + rows.start) // step, x // step]
    return pixels
