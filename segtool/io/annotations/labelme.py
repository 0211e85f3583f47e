"""Read the shapes of a labelme JSON file, or of the tools that follow it."""

import base64
import io
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from segtool.core.errors import InputError
from segtool.core.notes import note
from segtool.core.placement import Grid
from segtool.core.shapes import Shape

_WIDTH = 10  # Of lines and points, as labelme draws them.
# What each type is drawn as, and the points that it needs.
_TYPES: dict[str, tuple[Any, int]] = {
    "polygon": ("polygon", 3),
    "oriented_rectangle": ("polygon", 4),
    "rotation": ("polygon", 4),
    "rectangle": ("polygon", 2),
    "circle": ("circle", 2),
    "line": ("line", 2),
    "linestrip": ("line", 1),
    "point": ("points", 1),
    "points": ("points", 1),
    "mask": ("patch", 2),
}


def fits(document: Any) -> bool:
    """Tell whether a JSON document is of this format."""
    return isinstance(document, dict) and isinstance(document.get("shapes"), list)


def shapes_in(
    path: Path, document: Any, _grid: Grid | None, as_mask: bool
) -> tuple[list[Shape], tuple[int, ...] | None]:
    """Return the shapes, and the size that the file states."""
    shapes = []
    for number, stored in enumerate(document["shapes"], 1):
        try:
            for shape in _shapes_of(path, number, stored):
                group = stored.get("group_id")
                alone = f"shape {number}" if as_mask else None
                shapes.append(replace(shape, group=alone if group is None else str(group)))
        except (KeyError, TypeError, ValueError, OSError, Image.DecompressionBombError) as error:
            raise InputError(
                f"{path}: shape {number} cannot be drawn ({error}); fix or delete it in labelme."
            ) from error
    size = document.get("imageHeight"), document.get("imageWidth")
    if not all(size):
        return shapes, None
    if not all(isinstance(side, int | float) and side > 0 and side % 1 == 0 for side in size):
        raise InputError(f"{path} states no usable imageHeight and imageWidth; save it again.")
    return shapes, tuple(map(int, size))


def _shapes_of(path: Path, number: int, stored: Any) -> list[Shape]:
    """Return the shape, unless it is what a stray click leaves."""
    label = stored.get("label") if isinstance(stored, dict) else None
    if not isinstance(label, str | int) or label == "":
        raise ValueError("it has no label")
    kind = stored.get("shape_type") or "polygon"
    if kind not in _TYPES:
        raise ValueError(f"the type {kind!r} is unknown")
    points = [(float(x), float(y)) for x, y in stored["points"]]
    patch = None
    if len(points) < _TYPES[kind][1]:
        note(f"{path}: shape {number} was skipped, as a {kind} needs {_TYPES[kind][1]} points.")
        return []
    if kind in ("rectangle", "mask"):
        (left, top) = np.min(points, axis=0).tolist()
        (right, bottom) = np.max(points, axis=0).tolist()
        points = [(left, top), (right, top), (right, bottom), (left, bottom)]
    if kind == "mask":
        with Image.open(io.BytesIO(base64.b64decode(stored["mask"])), formats=["PNG"]) as file:
            if file.width * file.height > 4 * (right - left + 1) * (bottom - top + 1):
                raise ValueError("its mask is larger than its box")
            patch = Image.fromarray(np.asarray(file.convert("L")) > 0)
    return [Shape(str(label), _TYPES[kind][0], [np.array(points)], _WIDTH, patch)]
