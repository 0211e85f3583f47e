"""DINOv2: a description of each patch of an image."""

import math

from segtool.core.arrays import Array, Floats
from segtool.pretrained.runtime import networks_of


def encode(name: str, rgb: Array) -> Floats:
    """Return (rows, columns, features) from (H, W, 3) uint8, which is squeezed into a square."""
    (tokens,) = networks_of(name, "dinov2").encode(rgb)
    side = math.isqrt(len(tokens))
    return tokens.reshape(side, side, -1)
