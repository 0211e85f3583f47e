"""Write objects as COCO, YOLO and labelme have them."""

import json
import math
import os
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from segtool.core.arrays import Bools, Ints
from segtool.io.atomic import write_text


def run_lengths(inside: Bools, start: Ints, shape: tuple[int, ...]) -> dict[str, Any]:
    """Return COCO's exact form of an object whose box starts at an x and a y."""
    left, top = start.tolist()
    height = shape[0]
    x, y = np.nonzero(np.diff(np.pad(inside.T, [(0, 0), (1, 1)])))
    steps, repeats = np.unique((x + left) * height + y + top, return_counts=True)
    steps = steps[repeats == 1]  # A run may go on from the foot of one column to the next's head.
    counts = np.diff(steps, prepend=0, append=height * shape[1]).tolist()
    return {"size": list(shape), "counts": _packed(counts[: None if counts[-1] else -1])}


def coco_annotation(
    class_id: int, inside: Bools, start: Ints, segmentation: object
) -> dict[str, Any]:
    """Return an object without its ids, and with its class id as the category."""
    return {
        "category_id": class_id,
        "segmentation": segmentation,
        "area": int(inside.sum()),
        "bbox": [*start.tolist(), *inside.shape[::-1]],
        "iscrowd": 0,
    }


def coco_image(image_id: object, file: str, shape: tuple[int, ...]) -> dict[str, Any]:
    """Return an image's entry."""
    return {"id": image_id, "file_name": file, "width": shape[1], "height": shape[0]}


def write_coco(
    path: Path,
    images: Iterable[tuple[Mapping[str, Any], Sequence[Mapping[str, Any]]]],
    categories: Sequence[Mapping[str, Any]],
    category_ids: Mapping[int, int],
) -> None:
    """Write each image's entry and annotations, given each class's category."""
    listed = []
    annotations = list[dict[str, Any]]()
    for image, image_annotations in images:
        listed.append(image)
        for annotation in image_annotations:
            ids = {"id": len(annotations) + 1, "image_id": image["id"]}
            category = {"category_id": category_ids[annotation["category_id"]]}
            annotations.append({**ids, **annotation, **category})
    document = {
        "info": {},
        "licenses": [],
        "images": listed,
        "categories": categories,
        "annotations": annotations,
    }
    write_text(path, json.dumps(document))


def write_yolo_labels(
    path: Path, objects: Iterable[tuple[int, Ints]], shape: tuple[int, ...]
) -> None:
    """Write a line for each class index and polygon. YOLO rounds down, so give pixels' centres."""
    lines = (
        " ".join([str(index), *(f"{value:.6f}" for value in ((corners + 0.5) / shape[::-1]).flat)])
        for index, corners in objects
    )
    write_text(path, "".join(f"{line}\n" for line in lines))


def write_yolo_data(path: Path, train: str, validation: str, names: Sequence[str]) -> None:
    """Write data.yaml. With no `path` in it, YOLO looks beside the file."""
    lines = [f"train: {train}\nval: {validation}\nnc: {len(names)}\nnames:\n"]
    # Parsers differ on what a bare word is: to some, 1e3 is a number.
    quoted = partial(yaml.safe_dump, default_style='"', allow_unicode=True, width=math.inf)
    write_text(path, "".join(lines + [f"  {k}: {quoted(name)}" for k, name in enumerate(names)]))


def write_labelme(
    path: Path, image: Path, shape: tuple[int, ...], objects: Iterable[tuple[str, Sequence[Ints]]]
) -> None:
    """Write each name with its polygons, which share a group_id."""
    shapes = [
        {
            "label": name,
            "points": corners.astype(float).tolist(),
            "group_id": number,
            "shape_type": "polygon",
            "flags": {},
        }
        for number, (name, polygons) in enumerate(objects, 1)
        for corners in polygons
    ]
    document: dict[str, Any] = {
        "version": "5.0.1",  # Of labelme's format.
        "flags": {},
        "shapes": shapes,
        "imagePath": _way_to(image, path.parent),
        "imageData": None,
        "imageHeight": shape[0],
        "imageWidth": shape[1],
    }
    write_text(path, json.dumps(document))


def _way_to(image: Path, folder: Path) -> str:
    """Return a relative path that names no link's target, since a link may be a pseudonym."""
    try:
        way = os.path.relpath(image, folder)
        if (folder / way).resolve() != image.resolve():  # From a linked folder, .. leads elsewhere.
            way = os.path.relpath(image, folder.resolve())
    except ValueError:  # On Windows, none leads to another drive.
        way = str(image.absolute())
    return way.replace(os.path.sep, "/")


def _packed(counts: list[int]) -> str:
    """Return COCO's text for run lengths: differences, in signed groups of five bits."""
    letters = []
    for k, count in enumerate(counts):
        rest = count - (counts[k - 2] if k > 2 else 0)
        more = True
        while more:
            rest, bits = divmod(rest, 32)
            more = rest != (-1 if bits & 16 else 0)
            letters.append(chr(48 + bits + 32 * more))
    return "".join(letters)
