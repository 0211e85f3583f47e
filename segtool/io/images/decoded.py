"""What every decoder returns."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from segtool.core.arrays import Array, Bools
from segtool.core.classes import NamedClass
from segtool.core.errors import InputError
from segtool.core.image import Tags
from segtool.core.notes import note
from segtool.core.placement import Grid, placed_on
from segtool.io.stamps import Stamp

ALL_PAGES = "all"


@dataclass(frozen=True)
class Decoded:
    """A decoded file.

    Attributes:
        pixels: (H, W, bands), as stored and without alpha. In a mask these are the ids.
            In a volume, this and the next planes have Z in front.
        alpha: (H, W) uint8, or None if the image is opaque.
        palette: (entries, 3) uint8, for an indexed file.
        shades: The stored values that show as black and as white, unless they are the usual.
        valid: (H, W), false where the file says that it has no data.
        lossy: Whether compression has changed the values.
        orientation: The EXIF orientation that was applied.
        profile: The ICC profile of an RGB file.
        clear: The palette's transparent entries, whether in use or not.
        stamp: What segtool recorded, if it wrote the file.
        calibration: Turns the pixels into what they measure, if the file says how.
        segments: The name and the colour of each id, in a file of 3D Slicer.
        is_map: Whether it holds anything that GDAL is to be asked about.
    """

    pixels: Array
    alpha: Array | None = None
    palette: Array | None = None
    shades: tuple[float, float] | None = None
    valid: Bools | None = None
    lossy: bool = False
    orientation: int = 1
    profile: bytes | None = None
    clear: tuple[int, ...] = ()
    stamp: Stamp = field(default_factory=dict)
    tags: Tags = field(default_factory=Tags)
    calibration: Callable[[Array], Array] | None = None
    segments: Mapping[int, NamedClass] = field(default_factory=dict)
    is_map: bool = False

    def measurements(self) -> Array:
        """Return the pixels as what they measure, however they are shown."""
        if self.calibration is not None:
            return self.calibration(self.pixels)
        return self.pixels if self.palette is None else self.colours()

    def grid(self, name: object) -> Grid:
        """Return where its voxels lie."""
        return Grid(name, self.pixels.shape[:-1], self.tags.placement, self.tags.georeference)

    def placed_on(self, grid: Grid, name: object, blank: int) -> "Decoded":
        """Return labels on a scan's grid, as their affine says, with `blank` around them."""
        pixels = placed_on(grid, self.pixels, self.grid(name), blank)
        return replace(self, pixels=pixels)

    def colours(self) -> Array:
        """Return the pixels as they look."""
        if self.palette is not None:
            shown: Array = self.palette[self.pixels[..., 0]]
            return shown
        if self.shades is None:
            return self.pixels
        (black, white) = self.shades
        full = full_scale(self.pixels.dtype)
        shown = (self.pixels - np.float32(black)) * np.float32(full / (white - black))
        return shown if full == 1 else np.rint(shown).clip(0, full).astype(self.pixels.dtype)

    def reshaped(self, *shape: int) -> "Decoded":
        """Return the same pixels in another shape: a volume's slices below each other, or back."""
        alpha, valid = (None if a is None else a.reshape(shape) for a in (self.alpha, self.valid))
        pixels = self.pixels.reshape(*shape, self.pixels.shape[-1])
        return replace(self, pixels=pixels, alpha=alpha, valid=valid)

    def as_rows(self) -> "Decoded":
        """Return a plane, for what reads each pixel by itself."""
        return self.reshaped(-1, self.pixels.shape[-2]) if self.pixels.ndim == 4 else self

    def is_white_first(self) -> bool:
        """Tell whether the palette shows 0 as white, as an inverting lookup table does."""
        return self.palette is not None and bool(self.palette[0].min() == 255)

    def turned(self, orientation: int) -> "Decoded":
        """Return it as an EXIF orientation says to show it."""
        alpha, valid = (
            None if a is None else upright(a, orientation) for a in (self.alpha, self.valid)
        )
        pixels = upright(self.pixels, orientation)
        tags = self.tags
        if orientation > 4 and tags.spacing:
            tags = replace(tags, spacing=tags.spacing[::-1])
        return replace(
            self, pixels=pixels, alpha=alpha, valid=valid, orientation=orientation, tags=tags
        )


def full_scale(dtype: np.dtype[Any]) -> float:
    """Return the value that shows as white."""
    return np.iinfo(dtype).max if dtype.kind in "ui" else 1


def with_alpha(pixels: Array, opaque: float | None = None) -> Decoded:
    """Return pixels whose last band is their opacity."""
    alpha = pixels[..., -1] * np.float32(255 / (opaque or full_scale(pixels.dtype)))
    return Decoded(pixels[..., :-1], np.rint(alpha).clip(0, 255).astype(np.uint8))


def upright(stored: Array, orientation: int) -> Array:
    """Return a view of the pixels, turned and mirrored by an EXIF orientation."""
    if orientation in (5, 6, 7, 8):
        stored = stored.swapaxes(0, 1)
    if orientation in (2, 3, 6, 7):
        stored = stored[:, ::-1]
    return stored[::-1] if orientation in (3, 4, 7, 8) else stored


def chosen_pages(path: Path, count: int, page: str | None, pageable: bool) -> range:
    """Return the pages to read, counted from 0."""
    if count == 1 and page not in (None, ALL_PAGES, "1"):
        note("Images of a single page were read whole, whatever --page says.")
    if count == 1 or page == ALL_PAGES:
        return range(count)
    if page is None:
        advice = "pick one with --page N, or read them as bands with --page all"
        advice = advice if pageable else "save the one you mean"
        raise InputError(f"{path} is a stack of {count} pages; {advice}.")
    if int(page) > count:
        raise InputError(f"{path} has only {count} pages; give a lower --page.")
    return range(int(page) - 1, int(page))


def paged(path: Path, scan: Decoded, page: str | None) -> Decoded:
    """Return a scan as a volume, or else its only slice or what --page picks."""
    count = len(scan.pixels)
    tags = scan.tags
    if page is None and count > 1:
        return scan
    pixels = np.dstack([scan.pixels[k] for k in chosen_pages(path, count, page, True)])
    flat = replace(tags.of_frame(), placement=tags.placement if count == 1 else None)
    return replace(scan, pixels=pixels, tags=flat)


def time_series(path: Path, times: int) -> InputError:
    """Return the refusal of several volumes in one file."""
    return InputError(f"{path} is a time series of {times} volumes; save the time point you mean.")


def unnamed_fourth_axis(path: Path, count: int) -> InputError:
    """Return the same for a format that keeps both times and MRI sequences on one axis."""
    return InputError(
        f"{path} is a time series of {count} volumes, or has {count} sequences; pick one with "
        f"--bands 1, or read several as bands, as with --bands 1,2."
    )


def rounded_ids(values: Array, tolerance: float) -> Array:
    """Return whole numbers if all values are that near to one, and else the values as they are."""
    if values.dtype.kind != "f":
        return values
    rounded = np.rint(values)
    return rounded if np.abs(values - rounded).max() <= tolerance else values
