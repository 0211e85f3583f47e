"""Read one image's objects in a COCO file: polygons, or run lengths."""

from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from segtool.core.errors import InputError
from segtool.core.limits import check_size
from segtool.core.placement import Grid
from segtool.core.shapes import Shape
from segtool.io.datasets.coco import id_of
from segtool.io.names import ByImage
from segtool.io.reading import entry_of, kept_for_last_file, read_json


def fits(document: Any) -> bool:
    """Tell whether a JSON document is of this format."""
    return isinstance(document, dict) and {"images", "annotations"} <= document.keys()


@kept_for_last_file
def by_image(path: Path) -> ByImage:
    """Return each image's record and annotations."""
    document = read_json(path)
    annotations = defaultdict[str, list[Any]](list)
    with entry_of(path, "an image or an annotation"):
        for each in document["annotations"]:
            annotations[id_of(each["image_id"])].append(each)
        records = document["images"]
        return ByImage(path, [(r["file_name"], (r, annotations[id_of(r["id"])])) for r in records])


def shapes_in(
    path: Path, document: Any, grid: Grid | None, as_mask: bool
) -> tuple[list[Shape], tuple[int, ...] | None]:
    """Return an image's shapes and its stated size. Without a grid, they are those of all."""
    record: Any
    record, annotations = by_image(path).of(grid.name) if grid else ({}, document["annotations"])
    with entry_of(path, "a category or an image"):
        names = {id_of(each["id"]): str(each["name"]) for each in document["categories"]}
        size = (int(record["height"]), int(record["width"])) if record.get("width") else None
    shapes = []
    for number, annotation in enumerate(annotations, 1):
        with entry_of(path, f"annotation {annotation.get('id', number)}"):
            category = id_of(annotation["category_id"])
            kind: dict[str, Any] = {"group": number if as_mask else None, "class_id": int(category)}
            outline = annotation.get("segmentation") if grid else [[0, 0]]
            if not outline:
                raise InputError(f"{path} has a box without an outline; give it to --boxes.")
            if isinstance(outline, dict):
                shapes.append(Shape(names[category], "patch", *_patch_of(path, outline), **kind))
                continue
            rings = [np.array(part, float).reshape(-1, 2) for part in outline if part]
            shapes += [Shape(names[category], "area", [ring], **kind) for ring in rings]
    return shapes, size


def _patch_of(path: Path, runs: Any) -> tuple[Any, int, Image.Image]:
    """Return the corner, a width and the pixels of runs down the columns, which start outside."""
    height, width = runs["size"]
    check_size(path, (height, width), 1)
    counts = _unpacked(runs["counts"]) if isinstance(runs["counts"], str) else runs["counts"]
    if sum(counts) != height * width:
        raise ValueError("its run lengths do not add up to its size")
    inside = np.repeat(np.arange(len(counts)) % 2 == 1, counts).reshape(width, height).T
    patch = Image.fromarray(inside)
    box = patch.getbbox() or (0, 0, 1, 1)
    return [np.array([box[:2]])], 1, patch.crop(box)


def _unpacked(text: str) -> list[int]:
    """Read COCO's text for run lengths: differences, in signed groups of five bits."""
    counts: list[int] = []
    value = shift = 0
    for code in (ord(letter) - 48 for letter in text):
        value |= (code & 31) << shift
        shift += 5
        if not code & 32:
            value -= bool(code & 16) << shift
            counts.append(value + (counts[-2] if len(counts) > 2 else 0))
            value = shift = 0
    return counts
