"""Write objects as COCO, YOLO and labelme have them."""

import json
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from segtool.core.arrays import Bools, Ints
from segtool.io.atomic import write_text


def coco_annotation(
    class_id: int, inside: Bools, box: tuple[slice, ...], shape: tuple[int, ...]
) -> dict[str, Any]:
    """Return an object without its ids. Unlike polygons, run lengths are exact and hold holes."""
    (rows, columns) = box
    height = shape[0]
    x, y = np.nonzero(np.diff(np.pad(inside.T, [(0, 0), (1, 1)])))
    steps, repeats = np.unique((x + columns.start) * height + y + rows.start, return_counts=True)
    steps = steps[repeats == 1]  # A run may go on from the foot of one column to the next's head.
    counts = np.diff(steps, prepend=0, append=height * shape[1]).tolist()
    return {
        "category_id": class_id,
        "segmentation": {
            "size": list(shape),
            "counts": _packed(counts[: None if counts[-1] else -1]),
        },
        "area": int(inside.sum()),
        "bbox": [columns.start, rows.start, *inside.shape[::-1]],
        "iscrowd": 0,
    }


def write_coco(
    path: Path,
    images: Iterable[tuple[str, tuple[int, ...], Sequence[Mapping[str, Any]]]],
    names: Mapping[int, str],
) -> None:
    """Write each image's file name, shape and annotations, with the classes' names."""
    listed = []
    annotations = list[dict[str, Any]]()
    for number, (file, (height, width), image_annotations) in enumerate(images, 1):
        listed.append({"id": number, "file_name": file, "width": width, "height": height})
        first = len(annotations) + 1
        annotations += [
            {"id": k, "image_id": number, **each} for k, each in enumerate(image_annotations, first)
        ]
    categories = [{"id": class_id, "name": name} for class_id, name in sorted(names.items())]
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


def write_yolo_data(path: Path, images: str, names: Sequence[str]) -> None:
    """Write data.yaml. With no `path` in it, YOLO looks beside the file."""
    data = {"train": images, "val": images, "nc": len(names), "names": dict(enumerate(names))}
    write_text(path, yaml.safe_dump(data, allow_unicode=True, sort_keys=False))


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
        "imagePath": Path(os.path.relpath(image.resolve(), path.resolve().parent)).as_posix(),
        "imageData": None,
        "imageHeight": shape[0],
        "imageWidth": shape[1],
    }
    write_text(path, json.dumps(document))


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
