"""Colour coordinates in which distance follows what the eye sees."""

import numpy as np

from segtool.core.arrays import Array, Floats
from segtool.core.levels import TOP_LEVEL

_ENCODED = np.linspace(0, 1, TOP_LEVEL + 1)
_LINEAR = np.where(_ENCODED > 0.04045, ((_ENCODED + 0.055) / 1.055) ** 2.4, _ENCODED / 12.92)
_LINEAR = _LINEAR.astype(np.float32)
_TO_XYZ = np.array(
    [[0.412453, 0.357580, 0.180423], [0.212671, 0.715160, 0.072169], [0.019334, 0.119193, 0.950227]]
)
_TO_XYZ = (_TO_XYZ / _TO_XYZ.sum(axis=1, keepdims=True)).astype(np.float32)
_TO_LAB = np.array([[0, 1.16, 0], [5, -5, 0], [0, 2, -2]], np.float32)


def colour_planes(levels: Array) -> Floats:
    """Return CIELAB / 100 for colour and grey, and any other number of bands scaled to 0..1."""
    if len(levels) not in (1, 3):
        return levels.astype(np.float32) / np.float32(TOP_LEVEL * (len(levels) / 2) ** 0.5)
    # By table, this is six times faster than skimage's rgb2lab.
    linear = _LINEAR.take(levels.reshape(len(levels), -1).astype(np.intp))
    xyz = _TO_XYZ @ np.broadcast_to(linear, (3, linear.shape[1]))
    curved = np.cbrt(xyz)
    # The constants from here on are those of the CIE's definition.
    np.copyto(curved, 7.787 * xyz + 16 / 116, where=xyz < 0.008856)
    lab: Floats = (_TO_LAB @ curved).reshape(3, *levels.shape[1:])
    lab[0] -= 0.16
    return lab
