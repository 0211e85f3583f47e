"""A small fitted U-Net on images or volumes, run with NumPy. training/unet.py is its twin."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from segtool.core.arrays import Floats

LEVELS = 4  # Each halves the sides, so those must be multiples of 16.


@dataclass(frozen=True)
class UNet:
    """Each layer is a matrix of (kernel cells x inputs, outputs), with its bias as a last row."""

    layers: Mapping[str, Floats]

    @classmethod
    def read(cls, path: Path) -> "UNet":
        """Read a file that a fitter wrote."""
        with np.load(path) as stored:
            return cls(
                {name: stored[name].astype(np.float32) for name in stored if name != "made_by"}
            )

    def __call__(self, cues: Floats) -> Floats:
        """Return each cell's log-odds, from (cues, H, W) or (cues, Z, H, W)."""
        inputs = np.ascontiguousarray(np.moveaxis(cues, 0, -1))
        values = inputs
        skips = []
        for level in range(LEVELS):
            values = _rectified(self._linear(f"down{level}", _blocks(values)))
            values = _rectified(values + self._convolved(f"encode{level}", values))
            skips.append(values)
        overall = values.mean(axis=tuple(range(values.ndim - 1)))
        values = _rectified(self._convolved("bottom", values) + self._linear("overall", overall))
        for level in reversed(range(LEVELS - 1)):
            values = _rectified(skips[level] + _doubled(self._linear(f"up{level}", values)))
            values = _rectified(values + self._convolved(f"decode{level}", values))
        values = _rectified(_doubled(self._linear("up", values)) + self._linear("direct", inputs))
        return self._linear("out", values)[..., 0]

    def _linear(self, name: str, values: Floats) -> Floats:
        layer = self.layers[name]
        rows = values.reshape(-1, values.shape[-1]) @ layer[:-1] + layer[-1]
        return np.asarray(rows.reshape(*values.shape[:-1], -1))

    def _convolved(self, name: str, values: Floats) -> Floats:
        """Apply a kernel of three cells a side, with zeros around the values."""
        axes = values.ndim - 1
        padded = np.pad(values, [(1, 1)] * axes + [(0, 0)])
        patches = sliding_window_view(padded, (3,) * axes + values.shape[-1:])
        return self._linear(name, patches.reshape(*values.shape[:-1], -1))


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


def _rectified(values: Floats) -> Floats:
    return np.asarray(np.maximum(values, 0))
