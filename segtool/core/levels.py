"""Bring any depth and range of values to one scale."""

from collections.abc import Callable

import numpy as np

from segtool.core.arrays import Array, Bools, Floats
from segtool.core.threads import in_parallel, strips

TOP_LEVEL = 4095
_MAX_PROBES = 20_000  # So many values are enough to find a range.
_OUTLIERS = 1000  # One value in this many, at either end, may be a hot or dead pixel.
_STRAYS = 400  # And one in this many may lie inside a gap, as the soft edges of burnt-in text do.
_FLATTENED = 64  # A gap that leaves the rest under one part in this many of the range is closed.
_WIDE_GAP = 4  # Times the span of the values that most of the image has.
# What lies past a gap has shades of its own if its quartiles differ by this share of its distance.
_SHADED = 0.1


def levels_of(pixels: Array, valid: Bools | None = None) -> Array:
    """Return the bands as uint16 (bands, H, W), with the valid range stretched to TOP_LEVEL.

    Whole numbers make 8-bit, 16-bit and float copies of an image equal from here on.
    """
    probes = _probes_of(pixels, valid)
    bands = [band for band, probe in enumerate(probes) if probe[0] < probe[-1]] or [0]
    is_colour = pixels.shape[-1] == 3 or (pixels.shape[-1], bands) == (4, [0, 1, 2])
    if is_colour:
        bands = [0, 1, 2]
    elif len(bands) == 3:  # Three planes would pass for sRGB, so a constant one stays.
        bands.append(min(set(range(pixels.shape[-1])) - set(bands)))
    # Colours share a unit. Other bands need not, so each has its own scale.
    curves = (
        [_gaps_closed(np.sort(probes[:3], axis=None, kind="stable"))] * 3
        if is_colour
        else [_gaps_closed(probes[band]) for band in bands]
    )
    low, span = np.array(
        [_range_of(curve(probes[band])) for band, curve in zip(bands, curves, strict=True)]
    ).T
    span = np.full_like(span, span.max()) if is_colour else span
    precision = np.result_type(pixels.dtype, np.float32)
    levels = np.empty((len(bands), *pixels.shape[:-1]), np.uint16)

    def stretch(rows: slice) -> None:
        for k, band in enumerate(bands):
            values = curves[k](pixels[rows, ..., band]).astype(precision)
            values -= precision.type(low[k])
            values /= precision.type(span[k] / TOP_LEVEL or 1)
            values += 0.501  # Just past a half, so that exact ties round alike in every type.
            levels[k, rows] = values.clip(0, TOP_LEVEL, out=values)

    in_parallel(stretch, strips(pixels.shape[:-1], 1 << 18))
    return levels


def displayed(pixels: Array, valid: Bools | None = None) -> Array:
    """Return (H, W, 3) uint8 to show: 8-bit grey or colour as it is, anything else stretched."""
    if pixels.dtype != np.uint8 or pixels.shape[-1] not in (1, 3):
        pixels = np.moveaxis((levels_of(pixels, valid) >> 4).astype(np.uint8), 0, -1)
    if pixels.shape[-1] > 3:  # Every band shows in one of the three channels.
        groups = np.array_split(pixels, 3, axis=-1)
        means = [group.mean(axis=-1, dtype=np.float32).astype(np.uint8) for group in groups]
        return np.stack(means, axis=-1)
    return pixels if pixels.shape[-1] == 3 else pixels[..., [0, -1, -1]]


def windowed(pixels: Array, window: tuple[float, float]) -> Array:
    """Return bytes that run from black to white between the window's two values."""
    low, high = window
    shares = (pixels.astype(np.float32) - low) / (high - low)
    return np.asarray(np.rint(255 * shares.clip(0, 1)), np.uint8)


def _probes_of(pixels: Array, valid: Bools | None) -> Floats:
    """Return (bands, n) ascending values from all over the valid part."""
    size = pixels[..., 0].size if valid is None else np.count_nonzero(valid)
    axes = pixels.ndim - 1
    spread = (slice(None, None, int((size / _MAX_PROBES) ** (1 / axes)) + 1),) * axes
    some = pixels[spread]
    if valid is not None and valid[spread].any():
        some = some[valid[spread]]
    probes = np.ascontiguousarray(some.reshape(-1, pixels.shape[-1]).T)
    probes = np.sort(probes, kind="stable" if probes.itemsize < 3 else None).astype(
        np.float64
    )  # By radix.
    skip = probes.shape[1] // _OUTLIERS
    for band in np.flatnonzero(probes[:, skip] == probes[:, -1 - skip]):  # All it shows is small.
        half = probes.shape[1] // 2
        probes[band, :half] = pixels[..., band].min()
        probes[band, half:] = pixels[..., band].max()
    return probes


def _range_of(probes: Floats) -> tuple[float, float]:
    """Return the lowest value and the span, leaving out single values far from all the rest."""
    skip = len(probes) // _OUTLIERS
    least, low, high, most = probes[[0, skip, -1 - skip, -1]].tolist()
    low, high = max(least, 2 * low - high), min(most, 2 * high - low)
    return low, high - low


def _gaps_closed(probes: Floats) -> Callable[[Array], Array]:
    """Return a rising curve that brings a hot column or a burnt-in bar next to the other values.

    Such things are few, and a wide gap parts them from the rest. What lies past it keeps its order.
    """
    count = len(probes)
    strays = len(probes) // _STRAYS + 1
    gaps = probes[strays:] - probes[:-strays]
    ends = [0, count - 1]
    quarter = count // 4
    if quarter <= strays or probes[quarter] == probes[-quarter]:
        return np.asarray
    # The innermost gap on each side that is wide beside all that lies inside it.
    above = np.flatnonzero(gaps > _WIDE_GAP * (probes[:-strays] - probes[quarter]))
    ends[1] = min(above[above >= count - quarter], default=ends[1])
    below = np.flatnonzero(gaps > _WIDE_GAP * (probes[ends[1]] - probes[strays:])) + strays
    ends[0] = max(below[below <= quarter], default=0)
    low, high = probes[ends]
    far = np.concatenate([probes[: ends[0]] - low, probes[ends[1] + 1 :] - high])
    # A full moon also lies past a gap, but it has shades of its own and leaves the sky some range.
    shaded = len(far) and np.ptp(np.percentile(far, [25, 75])) > _SHADED * np.median(np.abs(far))
    if not len(far) or (shaded and _FLATTENED * (high - low) > probes[-1] - probes[0]):
        return np.asarray
    room = (high - low) / 2
    below_gap = probes[max(ends[0] - strays, 0)]
    above_gap = probes[min(ends[1] + strays, count - 1)]
    knots = np.array([probes[0], below_gap, low, high, above_gap, probes[-1]])
    steps = np.minimum(np.diff(knots), [room, room, np.inf, room, room])
    return lambda values: np.asarray(np.interp(values, knots, np.cumsum([0, *steps])))
