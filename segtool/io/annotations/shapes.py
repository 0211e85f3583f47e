"""Draw named shapes, as labelling tools store them, into an annotation."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeAlias

import numpy as np
from PIL import Image, ImageChops, ImageDraw

from segtool.core.classes import BACKGROUND_NAME, composed, is_background
from segtool.core.errors import InputError
from segtool.core.ids import too_many_classes
from segtool.core.limits import MAX_CLASSES, check_size
from segtool.core.notes import note
from segtool.io.annotations.annotation import Annotation
from segtool.io.class_list import IGNORE_NAME

Point: TypeAlias = tuple[float, float]
_FARTHEST = 1e6  # Pillow's time grows with a shape's size, even off the canvas.


@dataclass(frozen=True)
class Shape:
    """A shape in pixels, as Pillow counts them.

    Attributes:
        kind: "polygon", "circle" (the centre and a point on it), "line", "points" or "patch".
        outlines: Lists of points. Only a polygon has more than one, for its holes and parts.
        width: Of a line or a point.
        patch: The pixels that a patch covers, from its first point on.
        group: What is equal for the shapes of one object, if the file says.
        z: Its slice, in a volume.
    """

    name: str
    kind: str
    outlines: Sequence[Sequence[Point]]
    width: int = 1
    patch: Image.Image | None = None
    group: str | None = None
    z: int = 0


def annotation_of(
    path: Path, shapes: Sequence[Shape], size: tuple[int, ...] | None, as_mask: bool = False
) -> Annotation:
    """Draw the shapes in order, at ([Z,] H, W). Without a size, only the names are wanted."""
    names = sorted({class_name(shape.name) for shape in shapes} - {IGNORE_NAME})
    if len(names) > MAX_CLASSES:
        raise too_many_classes(path)
    if size is None:
        return Annotation(np.zeros((0, 0), np.uint8), dict(enumerate(names, 1)), tuple(names))
    check_size(path, size, 1)
    ids = np.zeros(size, np.uint8)
    values = {name: k for k, name in enumerate(names, 1)}
    canvases = {z: Image.new("L", (size[-1], size[-2])) for z in {shape.z for shape in shapes}}
    for number, shape in enumerate(shapes, 1):
        if not all(
            abs(v) < _FARTHEST for outline in shape.outlines for point in outline for v in point
        ):
            raise InputError(
                f"{path}: shape {number} lies far outside the image; correct or delete it."
            )
        _draw(canvases[shape.z], shape, values.get(class_name(shape.name), 0))
    for z, canvas in canvases.items():
        ids.reshape(-1, *size[-2:])[z] = np.asarray(canvas)
    if len(names) > 1 and BACKGROUND_NAME not in names and not as_mask:
        note(
            f"{path} has no shape named background, so its classes fill the whole image. "
            "Draw one on what is none of them."
        )
    annotation = Annotation.numbered(ids, tuple(names))
    if all(shape.group is None for shape in shapes):
        return annotation
    groups = Image.new("I", [*size[::-1]])
    numbers = dict[tuple[str, str | None], int]()
    for shape in shapes:
        number = numbers.setdefault((class_name(shape.name), shape.group), len(numbers) + 1)
        _draw(groups, shape, 0 if shape.group is None else number)
    return replace(annotation, groups=np.asarray(groups))


def class_name(label: str) -> str:
    """Return a label, with every spelling of the background made one."""
    return BACKGROUND_NAME if is_background(label) else composed(label)


def _draw(canvas: Image.Image, shape: Shape, value: int) -> None:
    pen = ImageDraw.Draw(canvas)
    points = shape.outlines[0]
    if shape.patch is not None:
        canvas.paste(value, (int(points[0][0]), int(points[0][1])), shape.patch)
    elif shape.outlines[1:]:
        inside = Image.new("1", canvas.size)
        for outline in shape.outlines:  # A point is inside if an odd number of them surround it.
            layer = Image.new("1", canvas.size)
            ImageDraw.Draw(layer).polygon(outline, fill=1)
            inside = ImageChops.logical_xor(inside, layer)
        canvas.paste(value, mask=inside)
    elif shape.kind == "polygon":
        pen.polygon(points, fill=value, outline=value)
    elif shape.kind == "circle":
        pen.circle(points[0], math.dist(points[0], points[1]), fill=value)
    elif shape.kind == "line" and len(set(points)) > 1:
        pen.line(points, fill=value, width=shape.width)
    else:
        for point in points:
            pen.circle(point, shape.width / 2, fill=value)
