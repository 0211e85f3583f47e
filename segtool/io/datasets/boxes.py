"""Read a detection set: a COCO file, or a folder of YOLO's text files."""

import json
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import Any

from segtool.core.classes import BACKGROUND_NAME, ClassMap, composed
from segtool.core.errors import InputError
from segtool.core.limits import MAX_CLASSES, MAX_DATASET_BYTES
from segtool.core.notes import note
from segtool.core.outlines import Boxes
from segtool.io.class_list import read_class_list
from segtool.io.reading import read_small_text, reading


@dataclass(frozen=True)
class Detections:
    """Each image's boxes or else why it has none, by its name, and the classes of all."""

    boxes: Mapping[str, Boxes | str]
    classes: ClassMap


def read_boxes(
    source: Path, images: Mapping[str, Path], folder: Path, listed: ClassMap | None
) -> Detections:
    """Return the boxes of images that lie below a folder."""
    if source.is_dir():
        return _from_yolo(source, images, folder, listed)
    with reading(source):
        if source.stat().st_size > MAX_DATASET_BYTES:
            raise InputError(f"{source} is larger than the limit of {MAX_DATASET_BYTES >> 20} MiB.")
        try:
            return _from_coco(source, images, folder, listed)
        except InputError:
            raise
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise InputError(
                f"{source} is no COCO file with images, categories and annotations ({error!r}); "
                "for YOLO, name the folder of its text files."
            ) from error


def _from_coco(
    path: Path, images: Mapping[str, Path], folder: Path, listed: ClassMap | None
) -> Detections:
    document = json.loads(path.read_bytes())
    names = {int(category["id"]): str(category["name"]) for category in document["categories"]}
    annotations = [
        annotation for annotation in document["annotations"] if not annotation.get("iscrowd")
    ]
    if len(annotations) < len(document["annotations"]):
        note("Boxes of crowds were left out, as they are not one object.")
    ids, classes = _numbered(
        path, names, {int(annotation["category_id"]) for annotation in annotations}, listed
    )
    by_image = defaultdict[object, list[Any]](list)
    files = defaultdict[str, list[Any]](list)
    for annotation in annotations:
        by_image[annotation["image_id"]].append(annotation)
    for annotation in document["images"]:
        parts = PureWindowsPath(composed(annotation["file_name"])).parts
        files[parts[-1]].append((parts, annotation))

    def boxes_of(image: Path) -> Boxes | str:
        parts = Path(composed(str(image.relative_to(folder)))).parts
        alike = files[parts[-1]]
        named = [record for whole, record in alike if whole[-len(parts) :] == parts] or [
            record for _, record in alike
        ]
        if len(named) != 1:
            return (
                f"{path} lists {'no image' if not named else 'several images'} named {image.name}."
            )
        try:
            rows = [
                (ids[int(annotation["category_id"])], *map(float, annotation["bbox"]))
                for annotation in by_image[named[0]["id"]]
            ]
            size = int(named[0].get("width") or 0), int(named[0].get("height") or 0)
            return Boxes(
                tuple((int(category_id), x, y, x + w, y + h) for category_id, x, y, w, h in rows),
                size,
            )
        except (KeyError, TypeError, ValueError):
            return f"{path}: an annotation of {image.name} has no bbox of four numbers; correct it."

    return Detections({name: boxes_of(image) for name, image in images.items()}, classes)


def _numbered(
    path: Path, names: Mapping[int, str], used: set[int], listed: ClassMap | None
) -> tuple[dict[int, int], ClassMap]:
    """Return each category's class id: by its name in a class list, or its own if that fits."""
    if listed is not None:
        named = {category_id: listed.id_named(names[category_id]) for category_id in used}
        if strange := [
            names[category_id]
            for category_id, listed_id in named.items()
            if listed_id in (None, listed.background)
        ]:
            raise InputError(f"{path} has boxes of {strange[0]!r}; add that to the class list.")
        return {
            category_id: int(listed_id or 0) for category_id, listed_id in named.items()
        }, listed
    ids = {
        category_id: category_id
        for category_id in names
        if category_id in used or 0 < category_id < MAX_CLASSES
    }
    if not all(0 < category_id < MAX_CLASSES for category_id in used):
        every = names if len(names) < MAX_CLASSES else used
        ids = {category_id: k for k, category_id in enumerate(sorted(every), 1)}
        note(f"The categories of {path} were numbered from 1, since a mask's ids are 1 to 254.")
    return ids, _classes(
        path, {ids[category_id]: names[category_id] for category_id in {*ids, *used}}
    )


def _from_yolo(
    source: Path, images: Mapping[str, Path], folder: Path, listed: ClassMap | None
) -> Detections:
    if listed is None and (source / "classes.txt").exists():  # As labelImg leaves it.
        listed = read_class_list(source / "classes.txt")
    ids = (
        [class_id for class_id in listed.ids if class_id != listed.background]
        if listed
        else [*range(1, MAX_CLASSES)]
    )
    files = {
        name: source / image.relative_to(folder).with_suffix(".txt")
        for name, image in images.items()
    }
    if not any(file.exists() for file in files.values()):
        raise InputError(f"No text file in {source} is named like an image in {folder}.")
    boxes = dict[str, Boxes | str]()
    for name, file in files.items():
        try:
            lines = (
                read_small_text(file).splitlines() if file.exists() else []
            )  # No file, no object.
            rows = [
                _yolo_row(file, k, line, ids) for k, line in enumerate(lines, 1) if line.strip()
            ]
            boxes[name] = Boxes(tuple(rows), None, file if file.exists() else None)
        except InputError as error:
            boxes[name] = str(error)
    used = {
        row[0]
        for image_boxes in boxes.values()
        if isinstance(image_boxes, Boxes)
        for row in image_boxes.rows
    }
    return Detections(
        boxes, listed or _classes(source, {class_id: str(class_id) for class_id in used})
    )


def _yolo_row(
    file: Path, number: int, line: str, ids: list[int]
) -> tuple[int, float, float, float, float]:
    """Read a centre and a size, with any confidence after them, or else a polygon's corners."""
    with suppress(ValueError, IndexError):
        index, *values = map(float, line.split())
        if len(values) in (4, 5):
            x, y, width, height = values[:4]
            values = [x - width / 2, y - height / 2, x + width / 2, y + height / 2]
        if (
            index in range(len(ids))
            and len(values) >= 4
            and all(-1 < value < 2 for value in values)
        ):
            xs = values[:-1:2]
            ys = values[1::2]
            return ids[int(index)], min(xs), min(ys), max(xs), max(ys)
    raise InputError(
        f"{file}: line {number} must be a class from 0 to {len(ids) - 1}, and a centre and a size "
        "as shares of the image."
    )


def _classes(path: Path, names: Mapping[int, str]) -> ClassMap:
    if max(names, default=0) >= MAX_CLASSES:
        raise InputError(f"{path} has boxes of more than {MAX_CLASSES - 1} classes; use fewer.")
    every = [
        names.get(class_id, f"__unused_{class_id}__")
        for class_id in range(1, max(names, default=1) + 1)
    ]
    return ClassMap.of_list([BACKGROUND_NAME, *every], [None] * (len(every) + 1))
