"""How the image itself is shown: a scan's windows, brightness and contrast, and its way up."""

from typing import Any

import numpy as np

from segtool.core.anatomy import CT_WINDOWS, View
from segtool.core.arrays import Array
from segtool.core.image import Image
from segtool.core.levels import TOP_LEVEL

_FAT = -100  # Hounsfield units. A CT has lower values than this, and other scans have none.
_PROBE_STEP = 8  # One pixel in so many each way shows what an image holds.


def look_of(image: Image) -> dict[str, Any]:
    """Return what the page needs to show an image. It opens in the first of its windows."""
    some = image.pixels[..., ::_PROBE_STEP, ::_PROBE_STEP, :]
    windows: list[dict[str, Any]] = [{"name": "All values", "range": ""}]
    if image.bands == 1 and image.tags.window is not None:
        windows.insert(0, {"name": "The file's", "range": "{},{}".format(*image.tags.window)})
    if image.bands == 1 and some.min() < _FAT:
        windows += [
            {"name": name, "range": "{},{}".format(*ends)} for name, ends in CT_WINDOWS.items()
        ]
    view = View.of(image.tags.directions)
    return {
        "grey": image.bands != 3 or bool((some == some[..., :1]).all()),
        "windows": windows,
        "transposed": view.orientation.axes != (0, 1),
        "flips": view.orientation.flips[::-1],  # Across, and then down.
        "sides": view.sides,
    }


def levels_in(values: Array, low: float, high: float) -> Array:
    """Return levels that run from black to white between two values."""
    shares = (values.astype(np.float32) - low) / (high - low)
    return np.asarray(np.rint(TOP_LEVEL * shares.clip(0, 1)), np.uint16)


def adjusted(shades: Array, brightness: int, contrast: int) -> Array:
    """Take bytes or levels to bytes.

    A `brightness` of 500 brings black to mid grey, and each 200 of `contrast` double it.
    """
    if not (brightness or contrast) and shades.dtype == np.uint8:
        return shades
    ramp = np.linspace(-0.5, 0.5, 256 if shades.dtype == np.uint8 else TOP_LEVEL + 1)
    ramp = (ramp + brightness / 1000) * 2 ** (contrast / 200) + 0.5
    return np.asarray(np.rint(255 * ramp.clip(0, 1)).astype(np.uint8)[shades])
