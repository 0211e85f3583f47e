"""Decode TIFF files: any depth, any number of bands, and stacks of pages."""

import math
from dataclasses import replace
from pathlib import Path

import numpy as np
import tifffile
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC

from segtool.core.arrays import Array
from segtool.core.errors import InputError
from segtool.core.limits import MAX_BANDS, check_size
from segtool.io.images.decoded import Decoded, chosen_pages

_JPEG = (COMPRESSION.JPEG, COMPRESSION.OJPEG)


def read_tiff(path: Path, page: str | None, pageable: bool) -> Decoded:
    """Read the file's main image, leaving its thumbnails aside."""
    with tifffile.TiffFile(path) as file:
        stacks = [series for series in file.series if not series.keyframe.is_reduced]
        stacks = stacks or file.series
        layouts = [_layout(series) for series in stacks]
        owners = [(k, n) for k, (_, shape) in enumerate(layouts) for n in range(shape[0])]
        chosen = [owners[number] for number in chosen_pages(path, len(owners), page, pageable)]
        if len({layouts[k][1][1:3] for k, _ in chosen}) > 1:
            raise InputError(f"{path} has pages of different sizes; pick one with --page N.")
        height, width = layouts[chosen[0][0]][1][1:3]
        check_size(path, height, width, sum(layouts[k][1][3] for k, _ in chosen))
        pages = [_page(path, stacks[k], n) for k, n in chosen]
        first = stacks[chosen[0][0]].keyframe
        decoded = (
            _interpret(path, pages[0], first) if len(pages) == 1 else Decoded(np.dstack(pages))
        )
        orientation = int(first.tags.valueof("Orientation", 1))
        return replace(decoded, lossy=first.compression in _JPEG).turned(orientation)


def _layout(series: tifffile.TiffPageSeries) -> tuple[list[int], tuple[int, int, int, int]]:
    """Return the order of axes, and the shape, that make a series (pages, H, W, bands)."""
    axes, shape = series.axes, series.shape
    # An (H, W, bands) array saved with no hint is stored as H narrow pages.
    if axes == "QYX" and shape[2] <= MAX_BANDS and 2 * shape[2] <= min(shape[:2]):
        axes = "YXS"
    groups = [
        [i for i, axis in enumerate(axes) if axis not in "YXSC"],
        [i for i, axis in enumerate(axes) if axis == "Y"],
        [i for i, axis in enumerate(axes) if axis == "X"],
        [i for i, axis in enumerate(axes) if axis in "SC"],
    ]
    pages, height, width, bands = (math.prod(shape[i] for i in group) for group in groups)
    return [i for group in groups for i in group], (pages, height, width, bands)


def _page(path: Path, series: tifffile.TiffPageSeries, number: int) -> Array:
    order, shape = _layout(series)
    if shape[0] > 1 and len(series.pages) == shape[0]:  # Leave the rest of the stack on disk.
        single = series.pages[number]
        assert single is not None
        pixels = single.asarray()
        return np.moveaxis(pixels, 0, -1) if single.axes == "SYX" else np.atleast_3d(pixels)
    check_size(path, shape[0] * shape[1], shape[2], shape[3])
    whole: Array = series.asarray().transpose(order).reshape(shape)[number]
    return whole


def _interpret(path: Path, pixels: Array, page: tifffile.TiffPage) -> Decoded:
    if pixels.dtype.kind not in "buif":
        raise InputError(f"{path} holds {pixels.dtype} values; save real numbers.")
    if pixels.dtype == bool:
        pixels = pixels.astype(np.uint8) * 255
    full = np.iinfo(pixels.dtype).max if pixels.dtype.kind in "ui" else 1.0
    alpha = None
    if page.extrasamples in ((EXTRASAMPLE.ASSOCALPHA,), (EXTRASAMPLE.UNASSALPHA,)):
        last = pixels[..., -1]
        # Writers call any fourth band alpha. Real alpha is mostly clear or mostly solid.
        if ((last == 0) | (last == full)).mean() > 0.5:
            pixels, alpha = (
                pixels[..., :-1],
                np.rint(last * np.float32(255 / full)).astype(np.uint8),
            )
    if page.photometric == PHOTOMETRIC.PALETTE and page.colormap is not None:
        palette = page.colormap.T >> (8 if page.colormap.max() > 255 else 0)
        if pixels.dtype == np.uint8 and pixels.shape[2] == 1:  # Else it only tints a grey scan.
            return Decoded(pixels, alpha, palette.astype(np.uint8))
    if page.photometric == PHOTOMETRIC.MINISWHITE:
        pixels = (full - pixels).astype(pixels.dtype)
    if page.photometric == PHOTOMETRIC.SEPARATED and pixels.shape[2] == 4:
        paper = 1 - pixels[..., 3:] / np.float32(full)
        pixels = ((full - pixels[..., :3]) * paper).astype(pixels.dtype)
    return Decoded(pixels, alpha)
