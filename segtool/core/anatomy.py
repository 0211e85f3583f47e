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


def ct_window_for(values: Array) -> tuple[int, int] | None:
    """Return the usual window for an object of some Hounsfield units, if one shows it."""
    typical = np.median(values) if values.size else 0
    usual = (CT_WINDOWS[name] for name in ("Soft tissue", "Lung", "Bone"))
    return next(((low, high) for low, high in usual if low < typical < high), None)


def directions_of(placement: Placement | None, axes: int = 2) -> str:
    """Return the side that each of an array's last axes runs towards, if that is known."""
    if placement is None or not (placement.is_set() and placement.is_anatomical):
        return ""
    directions = {}
    is_free = np.ones(3)
    for column in (1, 0, 2):  # The rows, the columns, and then the slices.
        step = placement.affine[:3, column]
        line = int(((np.abs(step) + 1) * is_free).argmax())
        is_free[line] = 0
        directions[column] = (_RAS if step[line] > 0 else _LPI)[line]
    return "".join(directions[column] for column in reversed(range(axes)))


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
