"""The layers that the networks share."""

from dataclasses import dataclass

import numpy as np

from segtool.core.arrays import TINY, Floats
from segtool.pretrained.networks.checkpoint import Weights
from segtool.pretrained.networks.graph import RUNTIME, Tensor

# With all 8 bits, sums saturate on processors without VNNI, so results would differ by machine.
_LARGEST_INTEGER_WEIGHT = 64
_CUBIC_SLOPE = -0.75  # The `a` of Keys' kernel in PyTorch, with which the networks were trained.


@dataclass(frozen=True)
class Linear:
    """x @ matrix + bias, on the last axis."""

    matrix: Floats
    bias: Floats

    @classmethod
    def of(cls, weights: Weights) -> "Linear":
        """Read a linear layer, or a convolution whose kernels do not overlap, from its patches."""
        kernels = weights["weight"]
        bias = weights["bias"] if "bias" in weights else np.zeros(len(kernels), np.float32)
        return cls(kernels.reshape(len(kernels), -1).T, bias)

    def then(self, other: "Linear") -> "Linear":
        """Return the one layer that does what both do in turn."""
        return Linear(self.matrix @ other.matrix, self.bias @ other.matrix + other.bias)

    def scaled(self, factors: Floats) -> "Linear":
        """Return the layer whose outputs are multiplied by these."""
        return Linear(self.matrix * factors, self.bias * factors)

    def split(self, parts: int) -> list["Linear"]:
        """Return a layer for each equal part of the outputs."""
        return list(map(Linear, np.hsplit(self.matrix, parts), np.hsplit(self.bias, parts)))

    def exact(self, values: Tensor) -> Tensor:
        """Apply the layer in float32, whatever the graph."""
        return values @ self.matrix + self.bias

    def __call__(self, values: Tensor) -> Tensor:
        if not values.graph.quantised:
            return self.exact(values)
        steps = np.abs(self.matrix).max(axis=0).clip(TINY) / _LARGEST_INTEGER_WEIGHT
        integers = np.rint(self.matrix / steps).astype(np.int8)
        return values.apply(f"{RUNTIME}.DynamicQuantizeMatMul", integers, steps, None, self.bias)


def layer_norm(values: Tensor, weights: Weights, epsilon: float) -> Tensor:
    """Normalise the last axis."""
    return values.apply("LayerNormalization", weights["weight"], weights["bias"], epsilon=epsilon)


def gelu(values: Tensor) -> Tensor:
    """Apply the Gaussian error linear unit."""
    return values.apply(f"{RUNTIME}.Gelu")


def attention(queries: Tensor, keys: Tensor, values: Tensor, heads: int) -> Tensor:
    """Attend over (batch, tokens, channels). The runtime's kernel never holds all pairs at once."""
    return queries.apply(f"{RUNTIME}.MultiHeadAttention", keys, values, num_heads=heads)


def convolution(
    planes: Tensor, weights: Weights, stride: int, padding: int = 0, groups: int = 1
) -> Tensor:
    """Convolve (batch, channels, H, W) into (batch, H, W, channels)."""
    layout = {"strides": [stride] * 2, "pads": [padding] * 4, "group": groups}
    convolved = planes.apply("Conv", weights["weight"], weights["bias"], **layout)
    return convolved.transpose(0, 2, 3, 1)


def bicubic_matrix(old_side: int, side: int) -> Floats:
    """Return the (side, old_side) weights that resize one axis, repeating its ends."""
    centres = (np.arange(side) + 0.5) * old_side / side - 0.5
    taps = np.floor(centres).astype(np.intp)[:, None] + np.arange(-1, 3)
    gaps = np.abs(centres[:, None] - taps)
    inner = (_CUBIC_SLOPE + 2) * gaps**3 - (_CUBIC_SLOPE + 3) * gaps**2 + 1
    outer = _CUBIC_SLOPE * (gaps**3 - 5 * gaps**2 + 8 * gaps - 4)
    matrix = np.zeros((side, old_side), np.float32)
    places = np.arange(side)[:, None], taps.clip(0, old_side - 1)
    np.add.at(matrix, places, np.where(gaps <= 1, inner, outer))
    return matrix
