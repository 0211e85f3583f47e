"""Bring any depth and range of values to one scale."""

import numpy as np

from segtool.core.arrays import Array
from segtool.core.threads import in_parallel, strips

TOP_LEVEL = 4095
_MOST_PROBES = 20_000
_OUTLIERS = 1000  # One value in this many, at either end, may be a hot or dead pixel.


def levels_of(pixels: Array) -> Array:
    """Return the bands as uint16 (bands, H, W), with the range in use stretched to TOP_LEVEL.

    Whole numbers make 8-bit, 16-bit and float copies of an image equal from here on.
    """
    low, span = _range_of(pixels)
    bands = [band for band in range(pixels.shape[2]) if span[band] > 0] or [0]
    if pixels.shape[2] == 3 or (pixels.shape[2], bands) == (4, [0, 1, 2]):
        # Colours share a unit. Other bands need not, so each has its own scale.
        bands, span = [0, 1, 2], np.full_like(span, span.max())
    precision = np.result_type(pixels.dtype, np.float32)
    levels = np.empty((len(bands), *pixels.shape[:2]), np.uint16)

    def stretch(rows: slice) -> None:
        for plane, band in zip(levels, bands, strict=True):
            values = pixels[rows, :, band].astype(precision)
            values -= precision.type(low[band])
            values /= precision.type(span[band] / TOP_LEVEL or 1)
            values += 0.501  # Just past a half, so that exact ties round alike in every type.
            plane[rows] = values.clip(0, TOP_LEVEL, out=values)

    in_parallel(stretch, strips(pixels.shape, 1 << 18))
    return levels


def displayed(pixels: Array) -> Array:
    """Return (H, W, 3) uint8 to show: 8-bit grey or colour as it is, anything else stretched."""
    if pixels.dtype != np.uint8 or pixels.shape[2] not in (1, 3):
        pixels = np.moveaxis((levels_of(pixels) >> 4).astype(np.uint8), 0, -1)
    if pixels.shape[2] > 3:  # Every band shows in one of the three channels.
        groups = np.array_split(pixels, 3, axis=2)
        return np.dstack(
            [group.mean(axis=2, dtype=np.float32).astype(np.uint8) for group in groups]
        )
    return pixels if pixels.shape[2] == 3 else pixels[..., [0, -1, -1]]


def _range_of(pixels: Array) -> tuple[Array, Array]:
    """Return each band's lowest value and span, leaving out values far from all the rest."""
    step = int((pixels.shape[0] * pixels.shape[1] / _MOST_PROBES) ** 0.5) + 1
    probes = np.sort(
        np.moveaxis(pixels[::step, ::step], -1, 0).reshape(pixels.shape[2], -1), axis=1
    )
    skip = probes.shape[1] // _OUTLIERS
    least, low, high, most = probes[:, [0, skip, -1 - skip, -1]].astype(np.float64).T
    low, high = np.maximum(least, 2 * low - high), np.minimum(most, 2 * high - low)
    for band in np.flatnonzero(low == high):  # All that such a band shows is small.
        low[band], high[band] = pixels[..., band].min(), pixels[..., band].max()
    return low, high - low
