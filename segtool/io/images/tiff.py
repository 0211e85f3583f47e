"""Decode TIFF files: any depth, any number of bands, and stacks of pages."""

import math
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC

from segtool.core.arrays import Array, Bools
from segtool.core.errors import InputError
from segtool.core.limits import MAX_BANDS, check_size
from segtool.io.images import profiles
from segtool.io.images.decoded import ALL_PAGES, Decoded, chosen_pages, full_scale, with_alpha
from segtool.io.images.tiff_tags import read_tags
from segtool.io.stamps import stamp_in

_PROFILE = 34675
_JPEG = (COMPRESSION.JPEG, COMPRESSION.OJPEG)


def read_tiff(path: Path, page: str | None, pageable: bool) -> Decoded:
    """Read the file's main image, leaving its overviews aside."""
    with tifffile.TiffFile(path) as file:
        stacks = [s for s in file.series if not (s.keyframe.is_reduced or s.keyframe.is_mask)]
        stacks = stacks or file.series
        # ImageJ calls the pages of a plain stack channels. They are pages if one is asked for.
        single = len(stacks) == 1 and _layout(stacks[0], "SC")[1][0] == 1
        band_axes = "S" if single and page not in (None, ALL_PAGES) else "SC"
        shapes = [_layout(series, band_axes)[1] for series in stacks]
        owners = [(k, n) for k, shape in enumerate(shapes) for n in range(shape[0])]
        chosen = [owners[number] for number in chosen_pages(path, len(owners), page, pageable)]
        if len({shapes[k][1:3] for k, _ in chosen}) > 1:
            raise InputError(f"{path} has pages of different sizes; pick one with --page N.")
        check_size(path, *shapes[chosen[0][0]][1:3], sum(shapes[k][3] for k, _ in chosen))
        pages = [_page(path, stacks[k], n, band_axes) for k, n in chosen]
        first, stored = stacks[chosen[0][0]].keyframe, np.dstack(pages) if pages[1:] else pages[0]
        if stored.dtype.kind not in "buif":
            raise InputError(f"{path} holds {stored.dtype} values; save real numbers.")
        return replace(
            Decoded(stored) if pages[1:] else _interpret(stored, first),
            valid=_valid(file, first, stored),
            lossy=first.compression in _JPEG,
            stamp=stamp_in(first.description),
            tags=read_tags(file, first),
        ).turned(int(first.tags.valueof("Orientation", 1)))


def _layout(
    series: tifffile.TiffPageSeries, band_axes: str
) -> tuple[list[int], tuple[int, int, int, int]]:
    """Return the order of axes, and the shape, that make a series (pages, H, W, bands)."""
    axes, shape = series.axes, series.shape
    # An (H, W, bands) array saved with no hint is stored as H narrow pages.
    if axes == "QYX" and shape[2] <= MAX_BANDS and 2 * shape[2] <= min(shape[:2]):
        axes = "YXS"
    groups = [
        [i for i, axis in enumerate(axes) if axis not in f"YX{band_axes}"],
        [i for i, axis in enumerate(axes) if axis == "Y"],
        [i for i, axis in enumerate(axes) if axis == "X"],
        [i for i, axis in enumerate(axes) if axis in band_axes],
    ]
    pages, height, width, bands = (math.prod(shape[i] for i in group) for group in groups)
    return [i for group in groups for i in group], (pages, height, width, bands)


def _page(path: Path, series: tifffile.TiffPageSeries, number: int, band_axes: str) -> Array:
    order, shape = _layout(series, band_axes)
    if shape[0] > 1 and len(series.pages) == shape[0]:  # Leave the rest of the stack on disk.
        single = series.pages[number]
        assert single is not None
        pixels = single.asarray()
        return np.moveaxis(pixels, 0, -1) if single.axes == "SYX" else np.atleast_3d(pixels)
    check_size(path, shape[0] * shape[1], shape[2], shape[3])
    whole: Array = series.asarray().transpose(order).reshape(shape)[number]
    return whole


def _valid(file: tifffile.TiffFile, page: tifffile.TiffPage, stored: Array) -> Bools | None:
    """Return where there is data, by GDAL's no-data value and its validity mask."""
    valid: Any = None
    with suppress(TypeError, ValueError):
        no_data = float(page.tags.valueof("GDAL_NODATA"))
        missing = np.isnan(stored) if math.isnan(no_data) else stored == no_data
        if stored.dtype.kind == "f" and abs(no_data) > 1e38:  # Its text is often cut short.
            missing = (
                np.sign(no_data) * stored
                > min(abs(no_data), float(np.finfo(stored.dtype).max)) * 0.9999
            )
        # One band of a colour may well be 0 or 255, but no measurement is NaN or -9999.
        valid = ~(missing.all(axis=2) if stored.dtype.kind in "bu" else missing.any(axis=2))
    for series in file.series:
        mask = series.keyframe
        if mask.is_mask and mask is not page and mask.shape == stored.shape[:2]:
            valid = (mask.asarray() > 0) & (True if valid is None else valid)
    return None if valid is None else np.asarray(valid)


def _interpret(stored: Array, page: tifffile.TiffPage) -> Decoded:
    """Split off alpha, and say how the values look. Only other colour spaces are converted."""
    stored = stored.astype(np.uint8) * 255 if stored.dtype == bool else stored
    decoded, full = Decoded(stored), full_scale(stored.dtype)
    has_alpha = page.extrasamples in ((EXTRASAMPLE.ASSOCALPHA,), (EXTRASAMPLE.UNASSALPHA,))
    # Writers call any fourth band alpha. Real alpha is mostly clear or mostly solid.
    if has_alpha and ((stored[..., -1] == 0) | (stored[..., -1] == full)).mean() > 0.5:
        decoded = with_alpha(stored)
    pixels, bands, profile = decoded.pixels, decoded.pixels.shape[2], page.tags.valueof(_PROFILE)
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
