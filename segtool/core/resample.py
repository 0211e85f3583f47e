"""Change the size of planes and ids."""

import numpy as np
from PIL import Image

from segtool.core.arrays import Array, Floats, Ints
from segtool.core.threads import in_parallel, strips


def shape_within(shape: tuple[int, ...], pixels: int) -> tuple[int, int]:
    """Return the largest shape of about the same aspect with at most so many pixels."""
    scale = min((pixels / (shape[0] * shape[1])) ** 0.5, 1.0)
    height = min(max(int(shape[0] * scale), 1), pixels)
    return height, min(max(int(shape[1] * scale), 1), pixels // height)


def pyramid_of(levels: Array, least_pixels: int) -> list[Array]:
    """Return the levels and their halvings, finest first, down to at least so many pixels."""
    pyramid = [levels]
    while pyramid[-1][0].size >= 4 * least_pixels:
        pyramid.append(_halved(pyramid[-1]))
    return pyramid


def shrink(planes: Array, shape: tuple[int, int]) -> Floats:
    """Average (channels, H, W) over boxes."""
    return np.stack([_resized(p.astype(np.float32), shape, Image.Resampling.BOX) for p in planes])


def resize_plane(plane: Array, shape: tuple[int, ...], rows: slice | None = None) -> Array:
    """Interpolate a uint8 or float32 plane to a shape, or to some rows of that shape."""
    rows = rows or slice(0, shape[0])
    scale = plane.shape[0] / shape[0]
    box = (0, rows.start * scale, plane.shape[1], min(rows.stop * scale, plane.shape[0]))
    size = (shape[1], rows.stop - rows.start)
    return np.asarray(Image.fromarray(plane).resize(size, Image.Resampling.BILINEAR, box))


def resize_ids(ids: Array, shape: tuple[int, ...]) -> Array:
    """Give each pixel of the new shape the id under its centre."""
    rows, columns = (covering(np.arange(shape[k]), shape[k], ids.shape[k]) for k in (0, 1))
    return ids.take(rows, axis=0).take(columns, axis=1)


def covering(indices: Ints, size: int, other_size: int) -> Ints:
    """Return the pixels, along a side of `other_size`, under the centres of these pixels."""
    return (2 * indices + 1) * other_size // (2 * size)


def box_blur(planes: Floats, radius: int) -> Floats:
    """Average the last two axes over squares, repeating the border."""
    # Importing ndimage for its uniform_filter takes as long as segmenting: benchmarks/libraries.py.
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


def _resized(plane: Array, shape: tuple[int, int], how: Image.Resampling) -> Array:
    return np.asarray(Image.fromarray(plane).resize(shape[::-1], how))


def _halved(levels: Array) -> Array:
    bands, height, width = levels.shape
    half = np.empty((bands, (height + 1) // 2, (width + 1) // 2), levels.dtype)

    def halve(rows: slice) -> None:
        block = levels[:, rows]
        if block.shape[1] % 2 or width % 2:
            block = np.pad(block, [(0, 0), (0, block.shape[1] % 2), (0, width % 2)], mode="edge")
        pairs = block[:, ::2] + block[:, 1::2]
        half[:, rows.start // 2 : (rows.stop + 1) // 2] = (pairs[..., ::2] + pairs[..., 1::2]) >> 2

    in_parallel(halve, strips((height, width), multiple=2))
    return half


def pooled(values: Array, step: int) -> Array:
    """Return the largest value in each square of a side `step`, and in what is left at the ends."""
    for _ in range(2 * (step > 1)):
        largest = values[::step].copy()
        for offset in range(1, min(step, len(values))):
            rows = values[offset::step]
            np.maximum(largest[: len(rows)], rows, out=largest[: len(rows)])
        values = largest.T
    return values
