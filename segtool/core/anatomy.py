"""Which way a scan's slices face, and how radiologists view them."""

from dataclasses import dataclass

import numpy as np

from segtool.core.arrays import Array
from segtool.core.orientation import Orientation
from segtool.core.placement import Placement

# The patient's right, anterior and superior, and their opposites.
_RAS = "RAS"
_LPI = "LPI"
_OPPOSITE = str.maketrans(_RAS + _LPI, _LPI + _RAS)
# A slice's rows run towards the first of these that lies in it, and its columns towards the other.
# So the head or else the face is up, and the patient's right or else the face is on the left.
_DOWNWARDS = "IPL"
# Radiologists' usual windows, as the Hounsfield units of black and of white.
CT_WINDOWS = {
    "Soft tissue": (-160, 240),
    "Liver": (-20, 140),
    "Lung": (-1350, 150),
    "Bone": (-500, 1300),
    "Brain": (0, 80),
}
# A CT shows air and water-like tissue, each in at least this share of its voxels.
_AIR = (-1100, -700)
_MIN_CT_SHARE = 0.005
_PROBE_STEP = 4  # One pixel in so many each way is looked at.


def is_ct(pixels: Array) -> bool:
    """Tell by their values whether (H, W, bands) pixels are in Hounsfield units."""
    some = pixels[..., ::_PROBE_STEP, ::_PROBE_STEP, :]
    shares = (
        ((some > low) & (some < high)).mean() for low, high in (_AIR, CT_WINDOWS["Soft tissue"])
    )
    return pixels.shape[-1] == 1 and bool(min(shares) >= _MIN_CT_SHARE)


def directions_of(placement: Placement | None) -> str:
    """Return the side that a slice's rows run towards, and that of its columns, if known."""
    if placement is None or not placement.is_set():
        return ""
    down = placement.affine[:3, 1]
    across = placement.affine[:3, 0]
    down_axis = int(np.abs(down).argmax())
    across_axis = int(np.abs(across * (np.arange(3) != down_axis)).argmax())
    steps = (down, down_axis), (across, across_axis)
    return "".join((_RAS if step[axis] > 0 else _LPI)[axis] for step, axis in steps)


@dataclass(frozen=True)
class View:
    """How to turn a slice, and the letters of the sides that are then left, up, right and down."""

    orientation: Orientation
    sides: str

    @classmethod
    def of(cls, directions: str) -> "View":
        """Return that of a slice's directions. An image without any stays as it is."""
        if not directions:
            return cls(Orientation.unchanged(2), "")
        lines = [each if each in _LPI else each.translate(_OPPOSITE) for each in directions]
        down, across = sorted(lines, key=_DOWNWARDS.index)
        axes = lines.index(down), lines.index(across)
        flips = tuple(directions[axis] != lines[axis] for axis in axes)
        return cls(Orientation(axes, flips), (across + down).translate(_OPPOSITE) + across + down)
