"""Bring other colour spaces to sRGB."""

from collections.abc import Sequence
from typing import Any

import imagecodecs
import numpy as np

from segtool.core.arrays import Array
from segtool.io.images.decoded import full_scale


def from_cmyk(inks: Array, profile: bytes | None) -> Array:
    """Convert by the file's profile, as a viewer does. Without one, the inks are taken as ideal."""
    if profile is not None and profile[16:20] == b"CMYK" and inks.dtype.kind == "u":
        return _to_srgb(inks, profile, "cmyk", inks.dtype)
    full = full_scale(inks.dtype)
    return np.asarray((full - inks[..., :3]) * (1 - inks[..., 3:] / np.float32(full)), inks.dtype)


def from_lab(stored: Array, signed: bool) -> Array:
    """Convert TIFF's CIELAB, whose a and b are `signed`, or ICC's, which adds 128 to them."""
    lab = stored.astype(np.float32)
    if stored.dtype.kind != "f":
        if signed:
            lab[..., 1:] = stored[..., 1:].view(f"i{stored.itemsize}")
        lab[..., 0] *= 100 / (256**stored.itemsize - 1)
        lab[..., 1:] = lab[..., 1:] / 256 ** (stored.itemsize - 1) - (0 if signed else 128)
    depth = np.dtype(np.uint8 if stored.itemsize == 1 else np.uint16)
    return _to_srgb(lab, imagecodecs.cms_profile("lab4"), "lab", depth)


def from_ycbcr(stored: Array, luma: Sequence[float], reference: Sequence[float]) -> Array:
    """Convert by the weights of red, green and blue, and each band's black and white (TIFF 6.0)."""
    full = full_scale(stored.dtype)
    (black, white) = np.reshape(reference, (3, 2)).T
    scale = np.array([full, full // 2, full // 2]) / (white - black)
    y, cb, cr = np.moveaxis((stored - black.astype(np.float32)) * scale.astype(np.float32), -1, 0)
    red = y + cr * (2 - 2 * luma[0])
    blue = y + cb * (2 - 2 * luma[2])
    green = (y - luma[0] * red - luma[2] * blue) / luma[1]
    return np.asarray(np.rint(np.dstack([red, green, blue])).clip(0, full), stored.dtype)


def _to_srgb(values: Array, profile: bytes, space: str, depth: np.dtype[Any]) -> Array:
    srgb = imagecodecs.cms_profile("srgb")
    whole = np.ascontiguousarray(values)
    return np.asarray(
        imagecodecs.cms_transform(
            whole, profile, srgb, colorspace=space, outcolorspace="rgb", outdtype=depth
        )
    )
