"""A small fitted network, as training/ stores it."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from segtool.core.arrays import Floats


@dataclass(frozen=True)
class Network:
    """A perceptron with rectified hidden layers. The last row of each layer is its bias."""

    layers: Sequence[Floats]

    @classmethod
    def read(cls, path: Path) -> "Network":
        """Read a file that a fitter wrote."""
        layers = json.loads(path.read_bytes())["layers"]
        return cls([np.array(layer, np.float32) for layer in layers])

    def __call__(self, cues: Floats) -> Floats:
        """Return the first output, (n,) log-odds, from (cues, n)."""
        return self.outputs(cues.T)[..., 0]

    def outputs(self, values: Floats) -> Floats:
        """Return (..., outputs) from (..., cues)."""
        for number, layer in enumerate(self.layers):
            values = (np.maximum(values, 0) if number else values) @ layer[:-1] + layer[-1]
        return values
