"""How the image itself is shown: a scan's three planes, their way up, and its windows."""

from typing import Any

import numpy as np

from segtool.core.anatomy import CT_WINDOWS, View, directions_of, is_ct
from segtool.core.arrays import Array
from segtool.core.image import Image
from segtool.core.levels import windowed
from segtool.core.steps import PLANES

_FAT = -100  # Hounsfield units. A CT has lower values than this, and other scans have none.
_PROBE_STEP = 8  # One pixel in so many each way shows what an image holds.
_CLIPPED_PERCENT = 0.1  # At each end of "All values", so that a few hot pixels do not darken it.
# By the side of the patient that a plane is crossed towards.
_PLANE_NAMES = {"SI": "Axial", "AP": "Coronal", "RL": "Sagittal"}


def look_of(image: Image) -> dict[str, Any]:
    """Return what the page needs to show an image. It opens in the first of its windows."""
    directions = directions_of(image.tags.placement, 3) if image.is_volume else ""
    if image.is_volume:
        planes = [_plane_across(axis, directions) for axis in range(3)]
    else:
        planes = [_turn_of(image.tags.directions)]
    return {
        "shape": image.shape,
        "spacing": image.spacing.tolist(),
        "planes": planes,
        "isOriented": bool(directions),
        "windows": [{"name": name, "range": ends} for name, ends in windows_of(image).items()],
    }


def shown_values(image: Image) -> Array:
    """Return (H, W, bands) that a window applies to."""
    return image.pixels if image.bands == 1 else image.rgb


def windows_of(image: Image) -> dict[str, tuple[float, float]]:
    """Return the values of black and of white, by each window's name. A colour photo has none."""
    some = shown_values(image)[..., ::_PROBE_STEP, ::_PROBE_STEP, :]
    if image.bands == 3 and (some != some[..., :1]).any():
        return {}
    low, high = 0.0, 255.0
    if some.dtype != np.uint8:
        low, high = np.percentile(some, [_CLIPPED_PERCENT, 100 - _CLIPPED_PERCENT]).tolist()
    windows: dict[str, tuple[float, float]] = {}
    if is_ct(image.pixels):
        windows["Soft tissue"] = CT_WINDOWS["Soft tissue"]
    if image.bands == 1 and image.tags.window is not None:
        windows["The file's"] = image.tags.window
    windows["All values"] = low, high if high > low else max(float(image.pixels.max()), low + 1)
    return windows | (CT_WINDOWS if some.min() < _FAT else {})


def in_window(values: Array, ends: tuple[float, float] | None) -> Array:
    """Return bytes that run from black to white between two values."""
    if ends is None or (ends == (0, 255) and values.dtype == np.uint8):
        return values.astype(np.uint8, copy=False)
    return windowed(values, ends)


def _plane_across(axis: int, directions: str) -> dict[str, Any]:
    name = PLANES[axis].upper()
    if directions:
        name = next(name for sides, name in _PLANE_NAMES.items() if directions[axis] in sides)
    within = directions[:axis] + directions[axis + 1 :]
    return {"name": name, "plane": PLANES[axis], **_turn_of(within)}


def _turn_of(directions: str) -> dict[str, Any]:
    view = View.of(directions)
    return {
        "transposed": view.orientation.axes != (0, 1),
        "flips": view.orientation.flips[::-1],  # Across, and then down.
        "sides": view.sides,
    }
