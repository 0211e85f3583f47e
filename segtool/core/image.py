"""An image, as every stage receives it."""

from dataclasses import dataclass, field, replace
from enum import Enum, auto
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from segtool.core.arrays import Array, Bools, Floats, as_rows
from segtool.core.errors import InputError
from segtool.core.georeference import Georeference
from segtool.core.levels import displayed
from segtool.core.limits import check_size
from segtool.core.notes import note
from segtool.core.orientation import Orientation
from segtool.core.placement import Grid, Placement
from segtool.core.threads import strips

_MAX_CELLS = 1_000_000  # Gaps are filled from a grid of at most this size, which bounds the memory.
_LAST_UNSWAPPED = 4  # EXIF orientations past this one swap the width and the height.
_MIN_DOTS = 100  # An inch. Cameras and editors write 72, 96 or less when they know of no size.


class Depth(Enum):
    """What a file says of the step from one slice to the next."""

    STATED = auto()
    UNSTATED = auto()
    TIME = auto()


@dataclass(frozen=True)
class Tags:
    """What a mask inherits from its image.

    Attributes:
        spacing: The step along each axis, in `unit`, if the file states them.
        georeference: Its place on a map.
        placement: A scan's place in the scanner.
        depth: Unless it is stated, a volume's first step is a guess, which nothing may report.
        directions: The sides of the patient that a slice's rows and columns run towards, if known.
        window: The values that the file says to show as black and as white.
        band_names: Those of its channels, if the file names them all.
    """

    spacing: tuple[float, ...] | None = None
    unit: str = ""
    georeference: Georeference | None = None
    placement: Placement | None = None
    depth: Depth = Depth.STATED
    directions: str = ""
    window: tuple[float, float] | None = None
    band_names: tuple[str, ...] = ()

    def has_pixel_size(self) -> bool:
        """Tell whether the file states a real size within a slice."""
        if self.spacing is None or self.unit in ("", "pixel"):
            return False
        return self.unit != "inch" or self.spacing[-2] * _MIN_DOTS < 1.01

    def of_frame(self) -> "Tags":
        """Return those of one frame of a stack."""
        spacing = self.spacing and self.spacing[1:]
        return replace(self, spacing=spacing, placement=None, depth=Depth.STATED)

    def has_size(self) -> bool:
        """Tell whether it states one along every axis."""
        return self.has_pixel_size() and self.depth is Depth.STATED


@dataclass(frozen=True, eq=False)
class Image:
    """Upright pixels at their stored precision, and what their file said about them.

    A volume is an image with one more axis in front: for (H, W), read (Z, H, W) throughout.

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
    def shape(self) -> tuple[int, ...]:
        """Return (H, W)."""
        return self.pixels.shape[:-1]

    @property
    def bands(self) -> int:
        """Return how many bands it has."""
        return int(self.pixels.shape[-1])

    @property
    def is_volume(self) -> bool:
        """Tell whether it has slices."""
        return len(self.shape) == 3

    @property
    def depth(self) -> int:
        """Return how many slices it has. A flat image has one."""
        return self.shape[0] if self.is_volume else 1

    @property
    def spacing(self) -> Floats:
        """Return the step along each axis, over the least. Only in a volume does it count."""
        steps = np.array((self.is_volume and self.tags.spacing) or [1.0] * len(self.shape))
        return np.asarray((steps / steps.min()).round(3))  # Formats differ in their precision.

    @property
    def grid(self) -> Grid:
        """Return where its voxels lie."""
        return Grid(self.name, self.shape, self.tags.placement, self.tags.georeference)

    @cached_property
    def rgb(self) -> Array:
        """Return the image's own colours as (H, W, 3) uint8."""
        deep_colour = self.pixels.dtype == np.uint16 and self.bands == 3
        if deep_colour and self.pixels.max() >= 1 << 14:  # Any less is a faint scan, to stretch.
            return (self.pixels >> 8).astype(np.uint8)
        return displayed(self.pixels, self.valid)

    def turned(self, orientation: Orientation) -> "Image":
        """Return a view in another orientation."""
        alpha, valid = (
            None if plane is None else orientation.turn(plane) for plane in (self.alpha, self.valid)
        )
        tags = Tags(tuple(self.spacing.take(orientation.axes)))
        return Image(orientation.turn(self.pixels), self.name, alpha, valid=valid, tags=tags)

    def crop(self, index: Any) -> "Image":
        """Return a view of a window, or of one slice."""
        alpha, valid = (
            None if plane is None else plane[index] for plane in (self.alpha, self.valid)
        )
        pixels = self.pixels[index]
        tags = Tags(tuple(self.spacing[1 - pixels.ndim :]))
        return Image(pixels, self.name, alpha, valid=valid, tags=tags)

    def planes(self, most: int | None = None) -> "list[Image]":
        """Return a volume's slices, or a few from all through it. A flat image is its own."""
        if not self.is_volume:
            return [self]
        count = min(most or self.depth, self.depth)
        return [self.crop((2 * k + 1) * self.depth // (2 * count)) for k in range(count)]

    def flattened(self) -> Array:
        """Return the pixels over mid grey, since what lies under clear ones is arbitrary."""
        if self.alpha is None:
            return self.pixels
        # Grey shows both black and white artwork.
        grey = np.iinfo(self.pixels.dtype).max / 2 if self.pixels.dtype.kind in "ui" else 0.5
        pixels = self.pixels.copy()
        for rows in strips(self.shape):
            opacity = self.alpha[rows, ..., None] / np.float32(255)
            pixels[rows] = pixels[rows] * opacity + grey * (1 - opacity)
        return pixels


def checked_pixels(values: ArrayLike, name: object, axes: int = 2) -> Array:
    """Return (H, W, bands) real numbers, or say why these are no image."""
    array = np.asarray(values)
    sides = "slices, " * (axes == 3) + "height, width"
    if array.ndim - axes not in (0, 1) or array.dtype.kind not in "buif":
        raise InputError(
            f"{name} must be a ({sides}) or ({sides}, bands) array of numbers, "
            f"not {array.dtype} {array.shape}."
        )
    array = array[..., None] if array.ndim == axes else array
    check_size(name, array.shape[:-1], array.shape[-1])
    if array.dtype.kind == "f" and not np.isfinite([array.min(), array.max()]).all():
        raise InputError(
            f"{name} holds NaN or infinite values; replace them with numbers, "
            "or declare them as no data."
        )
    return array.astype(np.uint8) * 255 if array.dtype == bool else array


def filled(pixels: Array, valid: Bools) -> Array:
    """Return the pixels with each invalid one taking the value of a valid one nearby."""
    from scipy import ndimage  # Slow to import, and few images have gaps.

    if valid.ndim == 3:
        return filled(as_rows(pixels), as_rows(valid)).reshape(pixels.shape)
    step = int((valid.size / _MAX_CELLS) ** 0.5) + 1
    places = np.zeros(-(-np.array(valid.shape) // step), np.int64)  # Of a valid pixel in each cell.
    for rows in strips(valid.shape):
        y, x = np.nonzero(valid[rows])
        places[(y + rows.start) // step, x // step] = (y + rows.start) * valid.shape[1] + x + 1
    nearest = ndimage.distance_transform_edt(
        places == 0, return_distances=False, return_indices=True
    )
    values = pixels[np.divmod(places[tuple(nearest)] - 1, valid.shape[1])]
    pixels = pixels.copy()
    for rows in strips(valid.shape):
        y, x = np.nonzero(~valid[rows])
        pixels[y + rows.start, x] = values[(y + rows.start) // step, x // step]
    return pixels


def may_hide_a_turn(image: Image) -> bool:
    """Tell whether the image was turned or mirrored by its tag in a way that keeps its size."""
    swaps_sides = image.orientation > _LAST_UNSWAPPED
    return image.orientation != 1 and not (swaps_sides and image.shape[-1] != image.shape[-2])


def note_read_upright(labels: object, image: Image) -> None:
    """Say which way a mask or boxes were read."""
    note(
        f"{image.name} is turned or mirrored by its EXIF tag, and {labels} was read as lying on "
        "the upright image."
    )


def check_flat(image: Image, user: str) -> None:
    """Refuse a volume."""
    if image.is_volume:
        raise InputError(
            f"{user} needs one image, but {image.name} is a stack of {image.shape[0]} pages; "
            "pick one with --page N."
        )
