"""The pictures that the page lays over each other."""

import io

import numpy as np
from PIL import Image

from segtool.core.arrays import Array, Bools, Floats
from segtool.core.colours import PALETTE
from segtool.core.resample import resize_ids, shape_within

_MOST_SHOWN = 16_000_000  # Pixels that a tablet's browser still draws.


def photo_file(rgb: Array) -> bytes:
    """Return the photo as JPEG."""
    image = Image.fromarray(rgb)
    image.thumbnail(np.minimum(shape_within(rgb.shape, _MOST_SHOWN)[::-1], 16_000).tolist())
    file = io.BytesIO()
    image.save(file, "jpeg", quality=93, subsampling=0)
    return file.getvalue()


def strokes_file(ids: Array, unmarked: int) -> bytes:
    """Return strokes in their colours, on a clear ground."""
    opacity = np.where(np.arange(256) == unmarked, 0, 255)
    shown = resize_ids(ids, shape_within(ids.shape, _MOST_SHOWN))
    return _indexed(shown, np.column_stack([PALETTE, opacity]))


def overlay_file(labels: Array, colours: Array) -> bytes:
    """Return classes in these colours, with white borders."""
    shown = labels.copy()
    shown[:-1][labels[1:] != labels[:-1]] = len(colours)
    shown[:, :-1][labels[:, 1:] != labels[:, :-1]] = len(colours)
    return _indexed(shown, np.vstack([colours, [255, 255, 255]]))


def cutout_file(labels: Array, kept: Bools) -> bytes:
    """Return a picture that is opaque on the kept classes."""
    return _indexed(labels, np.outer(kept, [0, 0, 0, 255]))


def doubt_file(probabilities: Floats) -> bytes:
    """Return a picture that glows where the two likeliest classes are close."""
    second, first = np.moveaxis(np.partition(probabilities, -2, axis=2)[..., -2:], 2, 0)
    ramp = np.linspace(0, 1, 32)[:, None]
    glow = np.clip(ramp * [700, 330, 0] - [0, 100, 0], 0, 255) + (1 - ramp) * [0, 0, 40]
    return _indexed((31 * second / first).astype(np.uint8), glow)


def _indexed(indices: Array, palette: Array) -> bytes:
    image, file = Image.fromarray(indices), io.BytesIO()
    image.putpalette(palette.astype(np.uint8).tobytes(), "RGBA"[: palette.shape[1]])
    image.save(file, "png", compress_level=1)
    return file.getvalue()
