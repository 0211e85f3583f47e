"""Change the size of planes and ids."""

import math
from typing import TypeAlias

import numpy as np
from PIL import Image

from segtool.core.arrays import Array, Bools, Floats, Ints, as_rows
from segtool.core.threads import in_parallel, strips

Span: TypeAlias = tuple[slice, ...]  # A box, as the index of an array.


def span_of(inside: Bools) -> Span | None:
    """Return the box around the true pixels, if there are any."""
    span: list[slice] = []
    for axis in range(inside.ndim):
        others = tuple(other for other in range(inside.ndim) if other != axis)
        held = np.flatnonzero(inside[tuple(span)].any(axis=others))
        if not len(held):
            return None
        span.append(slice(int(held[0]), int(held[-1]) + 1))
    return tuple(span)


def frame_of(values: Array) -> Array:
    """Return the values on every side of an image or a volume, in one row."""
    sides = [values.swapaxes(0, axis)[[0, -1]] for axis in range(values.ndim)]
    return np.concatenate(sides, axis=None)


def at_level(span: Span, level: int) -> Span:
    """Return a box in a level of the pyramid, which keeps all slices."""
    *slices, rows, columns = span
    return *slices, *(
        slice(side.start >> level, -(-side.stop >> level)) for side in (rows, columns)
    )


def shape_within(shape: tuple[int, ...], pixels: int) -> tuple[int, int]:
    """Return the largest shape of about the same aspect with at most so many pixels."""
    scale = min((pixels / (shape[0] * shape[1])) ** 0.5, 1.0)
    height = min(max(int(shape[0] * scale), 1), pixels)
    return height, min(max(int(shape[1] * scale), 1), pixels // height)


def volume_within(shape: tuple[int, ...], spacing: Floats, voxels: int) -> tuple[int, ...]:
    """Return the largest shape of at most so many voxels, which are as near to cubes as may be."""
    sides = np.multiply(shape, spacing)
    cubes = np.geomspace(spacing.min(), sides.max(), 1000)[:, None]
    shapes = np.minimum(np.ceil(sides / cubes - 1e-6), shape).astype(np.int64)
    return tuple(shapes[np.argmax(shapes.prod(axis=1) <= voxels)].tolist())


def pyramid_of(levels: Array, least_pixels: int) -> list[Array]:
    """Return the levels and their halvings, finest first, while a slice has so many pixels."""
    pyramid = [levels]
    while math.prod(pyramid[-1].shape[-2:]) >= 4 * least_pixels:
        pyramid.append(_halved(pyramid[-1]))
    return pyramid


def least_level(pyramid: list[Array], shape: tuple[int, ...]) -> int:
    """Return the coarsest level that has as many pixels a slice as a shape, or else the finest."""
    sizes = [math.prod(levels.shape[-2:]) for levels in pyramid]
    return max((k for k, size in enumerate(sizes) if size >= math.prod(shape[-2:])), default=0)


def shrink(planes: Array, shape: tuple[int, ...]) -> Floats:
    """Average (channels, H, W) over boxes."""
    if len(shape) == 3:
        slices = shrink(as_rows(planes), shape[1:]).reshape(len(planes), -1, *shape[1:])
        owners = covering(np.arange(slices.shape[1]), slices.shape[1], shape[0])
        sums = np.add.reduceat(slices, np.searchsorted(owners, np.arange(shape[0])), axis=1)
        return np.asarray(sums / np.bincount(owners)[:, None, None], np.float32)
    return np.stack([_resized(p.astype(np.float32), shape, Image.Resampling.BOX) for p in planes])


def resize_plane(plane: Array, shape: tuple[int, ...], rows: slice | None = None) -> Array:
    """Interpolate a uint8 or float32 plane to a shape, or to some rows of that shape."""
    rows = rows or slice(0, shape[0])
    scale = plane.shape[0] / shape[0]
    if len(shape) == 3:
        places = ((np.arange(rows.start, rows.stop) + 0.5) * scale - 0.5).clip(0, len(plane) - 1)
        low = places.astype(np.intp)
        share = (places % 1).astype(np.float32)[:, None, None]
        slices = plane[low] * (1 - share) + plane[np.minimum(low + 1, len(plane) - 1)] * share
        return np.array([resize_plane(layer, shape[1:]) for layer in slices], plane.dtype)
    box = (0, rows.start * scale, plane.shape[1], min(rows.stop * scale, plane.shape[0]))
    size = (shape[1], rows.stop - rows.start)
    return np.asarray(Image.fromarray(plane).resize(size, Image.Resampling.BILINEAR, box))


def resize_ids(ids: Array, shape: tuple[int, ...]) -> Array:
    """Give each pixel of the new shape the id under its centre."""
    sides = zip(shape, ids.shape, strict=False)
    return on_grid(ids, [covering(np.arange(side), side, old_side) for side, old_side in sides])


def on_grid(values: Array, places: list[Ints]) -> Array:
    """Return `values[np.ix_(*places)]`, which is several times quicker an axis at a time."""
    values = values[places[0]]  # `take` would first copy all of an array that is not contiguous.
    for axis, positions in enumerate(places[1:], start=1):
        values = values.take(positions, axis)
    return values


def under(cells: Array, pixels: Ints, shape: tuple[int, ...]) -> Array:
    """Return a smaller map's values under some flat positions in a shape."""
    places = np.unravel_index(pixels, shape)
    return np.asarray(cells[tuple(map(covering, places, shape, cells.shape))])


def covering(indices: Ints, size: int, other_size: int) -> Ints:
    """Return the pixels, along a side of `other_size`, under the centres of these pixels."""
    return (2 * indices + 1) * other_size // (2 * size)


def box_blur(planes: Floats, radius: int) -> Floats:
    """Average the last two axes over squares, repeating the border."""
    # Importing ndimage for its uniform_filter takes as long as segmenting.
    height, width = planes.shape[-2:]
    padded = np.pad(planes, [(0, 0)] * (planes.ndim - 2) + [(radius, radius)] * 2, mode="edge")
    tall = padded[..., :height, :].copy()
    for shift in range(1, 2 * radius + 1):
        tall += padded[..., shift : shift + height, :]
    square = tall[..., :width].copy()
    for shift in range(1, 2 * radius + 1):
        square += tall[..., shift : shift + width]
    square /= (2 * radius + 1) ** 2
    return square


def _resized(plane: Array, shape: tuple[int, ...], how: Image.Resampling) -> Array:
    return np.asarray(Image.fromarray(plane).resize((shape[1], shape[0]), how))


def _halved(levels: Array) -> Array:
    *bands, height, width = levels.shape
    levels = levels.reshape(-1, height, width)
    half = np.empty((len(levels), (height + 1) // 2, (width + 1) // 2), levels.dtype)

    def halve(rows: slice) -> None:
        block = levels[:, rows]
        if block.shape[1] % 2 or width % 2:
            block = np.pad(block, [(0, 0), (0, block.shape[1] % 2), (0, width % 2)], mode="edge")
        pairs = block[:, ::2] + block[:, 1::2]
        half[:, rows.start // 2 : (rows.stop + 1) // 2] = (pairs[..., ::2] + pairs[..., 1::2]) >> 2

    in_parallel(halve, strips((height, *bands[1:], width), multiple=2))
    return half.reshape(*bands, *half.shape[1:])


def pooled(values: Array, step: int) -> Array:
    """Return the largest value in each square of a side `step`, and in what is left at the ends."""
    for _ in range(2 * (step > 1)):
        largest = values[..., ::step, :].copy()
        for offset in range(1, min(step, values.shape[-2])):
            rows = values[..., offset::step, :]
            overlap = largest[..., : rows.shape[-2], :]
            np.maximum(overlap, rows, out=overlap)
        values = largest.swapaxes(-1, -2)
    return values
