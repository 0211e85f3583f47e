"""Decode TIFF files: any depth, any number of bands, and stacks of pages."""

import math
import re
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import tifffile
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC

from segtool.core.arrays import Array, as_rows
from segtool.core.errors import InputError
from segtool.core.limits import MAX_BANDS, MAX_VOXELS, check_size
from segtool.io.images import profiles
from segtool.io.images.decoded import (
    ALL_PAGES,
    Decoded,
    chosen_pages,
    full_scale,
    time_series,
    with_alpha,
)
from segtool.io.images.tiff_tags import calibration_of, read_tags
from segtool.io.maps.gdal import PLACE_TAGS
from segtool.io.stamps import stamp_in
from segtool.io.tiff_damage import first_cut_page

_PROFILE = 34675
# What a slide scanner stores beside the slide, as tifffile and Bio-Formats name it.
_ASSOCIATED = re.compile("thumbnail|label|macro|overview|map|probability", re.I)
_MIN_COLOUR = 32
_JPEG = (COMPRESSION.JPEG, COMPRESSION.OJPEG)


def read_tiff(path: Path, page: str | None, pageable: bool, depth: int) -> Decoded:
    """Read the file's main image or stack, leaving its overviews aside."""
    with tifffile.TiffFile(path) as file:
        if number := first_cut_page(file):
            raise InputError(
                f"{path} is damaged or cut short at page {number}; save or download it again."
            )
        stacks = _stacks_in(file, page, pageable, depth)
        owners = [(stack, n) for stack in stacks for n in range(stack.shape[0])]
        is_volume = page is None and len(owners) > 1
        if is_volume and _has_scenes(file, stacks):
            raise InputError(
                f"{path} holds {len(stacks)} separate images; pick one of their {len(owners)} "
                "pages with --page N."
            )
        chosen = (
            owners
            if is_volume
            else [owners[k] for k in chosen_pages(path, len(owners), page, pageable)]
        )
        if len({stack.shape[1 : 3 + is_volume] for stack, _ in chosen}) > 1:
            raise InputError(f"{path} has pages of different sizes; pick one with --page N.")
        first = chosen[0][0].series.keyframe
        (_, height, width, bands) = chosen[0][0].shape
        if is_volume:
            _check_one_volume(path, stacks)
            check_size(path, (len(owners), height, width), bands)
            parts = [as_rows(stack.whole()) for stack in stacks]
        else:
            check_size(path, (height, width), sum(stack.shape[3] for stack, _ in chosen))
            parts = [stack.page(path, n) for stack, n in chosen]
        stored = np.concatenate(parts, 0 if is_volume else 2) if parts[1:] else parts[0]
        if stored.dtype.kind not in "buif":
            raise InputError(f"{path} holds {stored.dtype} values; save real numbers.")
        # The file's word on colour and alpha holds only for the bands that it meant.
        is_regrouped = bands < first.samplesperpixel if is_volume else bool(chosen[1:])
        decoded = replace(
            Decoded(stored) if is_regrouped else _interpret(stored, first),
            is_map=_is_map(file),
            lossy=first.compression in _JPEG,
            stamp=stamp_in(first.description),
            tags=read_tags(file, chosen[0][0].series, is_volume, stored.shape[2]),
            calibration=calibration_of(path, file, first),
        )
        if is_volume:
            return decoded.reshaped(-1, height, width)
        return decoded.turned(int(first.tags.valueof("Orientation", 1)))


def pages_of(path: Path, pageable: bool, depth: int) -> int:
    """Count the slices that `read_tiff` would find."""
    with tifffile.TiffFile(path) as file:
        stacks = _stacks_in(file, None, pageable, depth)
        return 1 if _has_scenes(file, stacks) else sum(stack.shape[0] for stack in stacks)


@dataclass(frozen=True)
class _Stack:
    """A series, and the order of its axes that makes it `shape`: (pages, H, W, bands)."""

    series: tifffile.TiffPageSeries
    order: list[int]
    shape: tuple[int, ...]

    @classmethod
    def of(cls, series: tifffile.TiffPageSeries, band_axes: str, most_bands: int) -> "_Stack":
        axes = series.axes
        shape = series.shape
        # An (H, W, bands) array saved with no hint is stored as H narrow pages.
        if axes == "QYX" and shape[2] <= most_bands and 2 * shape[2] <= min(shape[:2]):
            axes = "YXS"
        groups = [
            [i for i, axis in enumerate(axes) if axis not in f"YX{band_axes}"],
            [i for i, axis in enumerate(axes) if axis == "Y"],
            [i for i, axis in enumerate(axes) if axis == "X"],
            [i for i, axis in enumerate(axes) if axis in band_axes],
        ]
        sizes = tuple(math.prod(shape[i] for i in group) for group in groups)
        return cls(series, [i for group in groups for i in group], sizes)

    def whole(self) -> Array:
        return np.asarray(self.series.asarray().transpose(self.order).reshape(self.shape))

    def page(self, path: Path, number: int) -> Array:
        if 1 < self.shape[0] == len(self.series.pages):  # Leave the rest of the stack on disk.
            single = self.series.pages[number]
            pixels = single.asarray()
            return np.moveaxis(pixels, 0, -1) if single.axes == "SYX" else np.atleast_3d(pixels)
        if (
            self.series.axes[1:] == "CYX"
            and len(self.series.pages) == self.shape[0] * self.shape[3]
        ):
            channels = range(number * self.shape[3], (number + 1) * self.shape[3])
            return np.dstack([self.series.pages[k].asarray() for k in channels])
        check_size(path, self.shape[self.shape[0] == 1 : 3], self.shape[3])
        return np.asarray(self.whole()[number])


def _stacks_in(
    file: tifffile.TiffFile, page: str | None, pageable: bool, depth: int
) -> list[_Stack]:
    every = [s for s in file.series if not (s.keyframe.is_reduced or s.keyframe.is_mask)]
    largest = max((series.size for series in every), default=0)
    every = [s for s in every if s.size == largest or not _ASSOCIATED.match(s.name or "")]
    every = every or file.series
    most_bands = MAX_BANDS if pageable and depth < 2 else 4
    stacks = [_Stack.of(series, "SC", most_bands) for series in every]
    if stacks[1:] or stacks[0].shape[0] > 1:
        return stacks
    # ImageJ calls a plain stack's pages channels, and tifffile takes three or four for colours.
    axes = every[0].axes
    count = stacks[0].shape[3]
    if axes in ("CYX", "SYX") and (count == depth or (not pageable and _holds_ids(every[0]))):
        return [_Stack.of(every[0], "", most_bands)]
    as_pages = page not in (None, ALL_PAGES) or (count > MAX_BANDS if pageable else count != 3)
    return [_Stack.of(every[0], "S", most_bands)] if as_pages else stacks


def _has_scenes(file: tifffile.TiffFile, stacks: list[_Stack]) -> bool:
    return len(stacks) > 1 and file.is_ome


def _holds_ids(series: tifffile.TiffPageSeries) -> bool:
    """Tell slices of ids from the planes of a colour, which would be all but black."""
    if series.shape[0] > 4 or series.size > MAX_VOXELS:
        return False
    planes = series.asarray()
    ids = np.where(planes == 255, 0, planes)
    return bool(0 < ids.max() < _MIN_COLOUR and (planes != planes[0]).any())


def _check_one_volume(path: Path, stacks: list[_Stack]) -> None:
    series = stacks[0].series
    through = [series.shape[i] for i in stacks[0].order if series.axes[i] not in "YXSC"]
    if series.kind == "ome" and any(page is None for page in series.pages):  # They would be 0.
        raise InputError(f"{path} lacks slices that its OME header lists; add its other files.")
    if "T" in series.axes and through[1:]:
        raise time_series(path, series.shape[series.axes.index("T")])
    if through[1:] or (stacks[1:] and any(stack.shape[0] > 1 for stack in stacks)):
        raise InputError(
            f"{path} holds several stacks, as of a time series or of unnamed channels; save one, "
            "or name its axes as ImageJ and OME do."
        )


def _is_map(file: tifffile.TiffFile) -> bool:
    tags = file.pages.first.tags
    is_scaled = re.search('role="(scale|offset)"', str(tags.valueof("GDAL_METADATA")))
    has_gaps = "GDAL_NODATA" in tags or any(series.keyframe.is_mask for series in file.series[1:])
    return bool(is_scaled or has_gaps or any(code in tags for code in PLACE_TAGS))


def _interpret(stored: Array, page: tifffile.TiffPage) -> Decoded:
    """Split off alpha, and say how the values look. Only other colour spaces are converted."""
    stored = stored.astype(np.uint8) * 255 if stored.dtype == bool else stored
    decoded = Decoded(stored)
    full = full_scale(stored.dtype)
    has_alpha = page.extrasamples in ((EXTRASAMPLE.ASSOCALPHA,), (EXTRASAMPLE.UNASSALPHA,))
    # Writers call any fourth band alpha. Real alpha is mostly clear or mostly solid.
    if has_alpha and ((stored[..., -1] == 0) | (stored[..., -1] == full)).mean() > 0.5:
        decoded = with_alpha(stored)
    pixels = decoded.pixels
    bands = decoded.pixels.shape[2]
    profile = page.tags.valueof(_PROFILE)
    match page.photometric, bands:
        case PHOTOMETRIC.PALETTE, 1 if pixels.dtype == np.uint8 and page.colormap is not None:
            palette = page.colormap.T >> (8 if page.colormap.max() > 255 else 0)
            return replace(decoded, palette=palette.astype(np.uint8))
        case PHOTOMETRIC.MINISWHITE, _:
            return replace(decoded, shades=(full, 0))
        case PHOTOMETRIC.SEPARATED, 4:
            return replace(decoded, pixels=profiles.from_cmyk(pixels, profile))
        case PHOTOMETRIC.CIELAB | PHOTOMETRIC.ICCLAB, 3:
            signed = page.photometric == PHOTOMETRIC.CIELAB
            return replace(decoded, pixels=profiles.from_lab(pixels, signed))
        # The JPEG decoder has converted these itself, unless each band was stored alone.
        case PHOTOMETRIC.YCBCR, 3 if page.compression not in _JPEG or page.planarconfig == 2:
            half = (full + 1) // 2
            luma = _rationals(page, "YCbCrCoefficients") or (0.299, 0.587, 0.114)
            reference = _rationals(page, "ReferenceBlackWhite") or (0, full, half, full, half, full)
            return replace(decoded, pixels=profiles.from_ycbcr(pixels, luma, reference))
    return replace(decoded, profile=profile if bands == 3 else None)


def _rationals(page: tifffile.TiffPage, tag: str) -> list[float]:
    parts = page.tags.valueof(tag, ())
    return [above / below for above, below in zip(parts[::2], parts[1::2], strict=True)]
