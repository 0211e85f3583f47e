"""The named layers of a small fitted convolutional network, run with NumPy."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from segtool.core.arrays import Floats


@dataclass(frozen=True)
class FittedLayers:
    """Each layer is a matrix of (kernel cells x inputs, outputs), with its bias as a last row."""

    layers: Mapping[str, Floats]

    @classmethod
    def read(cls, path: Path) -> Self:
        """Read a file that a fitter wrote."""
        with np.load(path) as stored:
            return cls(
                {name: stored[name].astype(np.float32) for name in stored if name != "made_by"}
            )

    def linear(self, name: str, values: Floats) -> Floats:
        """Apply a layer to the last axis."""
        layer = self.layers[name]
        rows = values.reshape(-1, values.shape[-1]) @ layer[:-1] + layer[-1]
        return np.asarray(rows.reshape(*values.shape[:-1], -1))

    def convolved(self, name: str, values: Floats) -> Floats:
        """Apply a kernel of three cells a side, with zeros around the values."""
        axes = values.ndim - 1
        padded = np.pad(values, [(1, 1)] * axes + [(0, 0)])
        patches = sliding_window_view(padded, (3,) * axes + values.shape[-1:])
        return self.linear(name, patches.reshape(*values.shape[:-1], -1))


def rectified(values: Floats) -> Floats:
    """Return the values, with 0 for the negative ones."""
    return np.asarray(np.maximum(values, 0))
