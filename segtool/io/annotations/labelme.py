"""Draw the shapes of a labelme JSON file as strokes."""

import base64
import io
import json
import math
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

from segtool.core.classes import BACKGROUND_NAME, is_background
from segtool.core.errors import InputError
from segtool.core.ids import too_many_classes
from segtool.core.limits import MAX_CLASSES, MAX_JSON_BYTES, check_size
from segtool.io.annotations.annotation import Annotation
from segtool.io.reading import reading

_LINE_WIDTH, _POINT_RADIUS = 10, 5  # As labelme draws them.
_FARTHEST = 1e6  # Pillow's time grows with a shape's size, even off the canvas.
_LEAST_POINTS = {
    "polygon": 3,
    "oriented_rectangle": 4,
    "rectangle": 2,
    "circle": 2,
    "line": 2,
    "linestrip": 1,
    "point": 1,
    "points": 1,
    "mask": 2,
}


def read_labelme(path: Path, image_shape: tuple[int, int] | None) -> Annotation:
    """Draw the shapes in order, at the size that the file states, or else the image's.

    Without an image's shape only the class names are wanted, and nothing is drawn.
    """
    with reading(path):
        if path.stat().st_size > MAX_JSON_BYTES:
            raise InputError(
                f"{path} is larger than the limit of {MAX_JSON_BYTES >> 20} MiB for JSON; "
                "save it from labelme without the image data."
            )
        document = json.loads(path.read_bytes())
    if not isinstance(document, dict) or not isinstance(document.get("shapes"), list):
        raise InputError(f"{path} has no list of shapes; save the strokes from labelme.")
    shapes = document["shapes"]
    labels = [_label(path, number, shape) for number, shape in enumerate(shapes, 1)]
    names = sorted(set(labels))
    if len(names) > MAX_CLASSES:
        raise too_many_classes(path)
    if image_shape is None:
        return Annotation(np.zeros((0, 0), np.uint8), dict(enumerate(names, 1)), tuple(names))
    height = document.get("imageHeight") or image_shape[0]
    width = document.get("imageWidth") or image_shape[1]
    if not all(isinstance(side, int) and side > 0 for side in (height, width)):
        raise InputError(f"{path} states no usable imageHeight and imageWidth; save it again.")
    check_size(path, height, width, 1)
    canvas = Image.new("L", (width, height))
    for number, (shape, label) in enumerate(zip(shapes, labels, strict=True), 1):
        try:
            _draw(canvas, shape, names.index(label) + 1)
        except (KeyError, TypeError, ValueError, OSError) as error:
            raise InputError(
                f"{path}: shape {number} cannot be drawn ({error}); mend or delete it in labelme."
            ) from error
    return Annotation.numbered(np.asarray(canvas), tuple(names))


def class_name(label: str) -> str:
    """Return a label, with every spelling of the background made one."""
    return BACKGROUND_NAME if is_background(label) else label


def _label(path: Path, number: int, shape: object) -> str:
    label = shape.get("label") if isinstance(shape, dict) else None
    if not isinstance(label, str | int) or label == "":
        raise InputError(f"{path}: shape {number} has no label; name it in labelme.")
    return class_name(str(label))


def _draw(canvas: Image.Image, shape: dict[str, Any], value: int) -> None:
    kind = shape.get("shape_type") or "polygon"
    points = [(float(x), float(y)) for x, y in shape["points"]]
    if kind not in _LEAST_POINTS:
        raise ValueError(f"the type {kind!r} is unknown")
    if len(points) < _LEAST_POINTS[kind]:
        raise ValueError(f"a {kind} needs {_LEAST_POINTS[kind]} points")
    if not all(abs(value) < _FARTHEST for point in points for value in point):
        raise ValueError("a point is far outside the image")
    pen = ImageDraw.Draw(canvas)
    xs, ys = zip(*points, strict=True)
    if kind in ("polygon", "oriented_rectangle"):
        pen.polygon(points, fill=value, outline=value)
    elif kind == "rectangle":
        pen.rectangle((min(xs), min(ys), max(xs), max(ys)), fill=value)
    elif kind == "circle":
        pen.circle(points[0], math.dist(points[0], points[1]), fill=value)
    elif kind == "mask":
        with Image.open(io.BytesIO(base64.b64decode(shape["mask"])), formats=["PNG"]) as patch:
            if patch.width * patch.height > 4 * canvas.width * canvas.height:
                raise ValueError("its mask is larger than the image")
            inside = Image.fromarray(np.asarray(patch.convert("L")) > 0)
        canvas.paste(value, (int(min(xs)), int(min(ys))), inside)
    elif kind in ("line", "linestrip") and len(set(points)) > 1:
        pen.line(points, fill=value, width=_LINE_WIDTH)
    else:
        for point in points:
            pen.circle(point, _POINT_RADIUS, fill=value)
