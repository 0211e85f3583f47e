"""A small fitted U-Net on images or volumes, run with NumPy. training/unet.py is its twin."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from segtool.core.arrays import Floats
from segtool.learn.layers import FittedLayers, rectified

LEVELS = 4  # Each halves the sides, so those must be multiples of 16.


class UNet(FittedLayers):
    """It has `LEVELS` levels."""

    def __call__(self, cues: Floats) -> Floats:
        """Return each cell's log-odds, from (cues, H, W) or (cues, Z, H, W)."""
        inputs = np.ascontiguousarray(np.moveaxis(cues, 0, -1))
        values = inputs
        skips = []
        for level in range(LEVELS):
            values = rectified(self.linear(f"down{level}", _blocks(values)))
            values = rectified(values + self.convolved(f"encode{level}", values))
            skips.append(values)
        overall = values.mean(axis=tuple(range(values.ndim - 1)))
        values = rectified(self.convolved("bottom", values) + self.linear("overall", overall))
        for level in reversed(range(LEVELS - 1)):
            values = rectified(skips[level] + _doubled(self.linear(f"up{level}", values)))
            values = rectified(values + self.convolved(f"decode{level}", values))
        values = rectified(_doubled(self.linear("up", values)) + self.linear("direct", inputs))
        return self.linear("out", values)[..., 0]


def _blocks(values: Floats) -> Floats:
    """Halve each side, and give each cell all the values of its block."""
    axes = values.ndim - 1
    patches = sliding_window_view(values, (2,) * axes + values.shape[-1:])
    blocks = patches[(slice(None, None, 2),) * axes]
    return blocks.reshape(*blocks.shape[:axes], -1)


def _doubled(values: Floats) -> Floats:
    for axis in range(values.ndim - 1):
        values = values.repeat(2, axis)
    return values
