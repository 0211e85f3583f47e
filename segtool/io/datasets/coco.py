"""Read the boxes of a COCO file, or of a detector's results in that format."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path, PureWindowsPath
from typing import Any

from segtool.core.classes import ClassMap, composed, object_names
from segtool.core.errors import InputError
from segtool.core.limits import MAX_CLASSES
from segtool.core.notes import note
from segtool.core.outlines import Boxes
from segtool.io.datasets.coco_ids import recorded_categories
from segtool.io.datasets.detections import Detections, class_list_of
from segtool.io.names import stem_of
from segtool.io.reading import entry_of, read_json

# What each entry needs, and what must be able to read that.
_NEEDED: dict[str, dict[str, Any]] = {
    "images": {"id": str, "file_name": PureWindowsPath},
    "categories": {"id": int, "name": str},
    "annotations": {"image_id": str, "category_id": int},
}


def read_coco(
    path: Path, images: Mapping[str, Path], folder: Path, listed: ClassMap | None, min_score: float
) -> Detections:
    """Return the boxes of images that lie below a folder, from a data set or a list of results."""
    document = read_json(path)
    is_results = isinstance(document, list)
    if is_results:
        document = _set_of_results(path, document, images, folder, listed)
    _check_entries(path, document)
    names = {int(category["id"]): str(category["name"]) for category in document["categories"]}
    single = [each for each in document["annotations"] if not _is_crowd(each)]
    if crowds := len(document["annotations"]) - len(single):
        note(f"Boxes of crowds were left out, as they are not one object: {crowds:,}.")
    annotations = [each for each in single if float(each.get("score", 1)) >= min_score]
    used = {int(annotation["category_id"]) for annotation in annotations}
    ids, classes = _numbered(path, names, used, listed)
    categories = recorded_categories(document["categories"], ids)
    by_image = defaultdict[str, list[Any]](list)
    for annotation in annotations:
        by_image[id_of(annotation["image_id"])].append(annotation)
    boxes: dict[str, Boxes | str] = {}
    for name, record in _records_of(path, document["images"], images, folder).items():
        if isinstance(record, str):
            boxes[name] = record
            continue
        try:
            of_image = _boxes_of(record, by_image[id_of(record["id"])], ids)
            origin = {"image_id": record["id"], **categories}
            has_id = not is_results or id_of(record["id"]) in by_image
            boxes[name] = replace(of_image, coco=origin if has_id else None)
        except (KeyError, TypeError, ValueError):
            lacking = f"an annotation of {images[name].name} has no bbox of four numbers"
            boxes[name] = f"{path}: {lacking}; correct it."
    return Detections(boxes, classes, len(single) - len(annotations))


def id_of(value: object) -> str:
    """Programs write one id as 1, 1.0 or "1", even within a file."""
    return str(value).removesuffix(".0")


def _set_of_results(
    path: Path,
    results: list[Any],
    images: Mapping[str, Path],
    folder: Path,
    listed: ClassMap | None,
) -> dict[str, Any]:
    """Results name neither images nor classes. An image's id is its name, or the number in that."""
    ids = {}
    categories = set()
    for number, result in enumerate(results, 1):
        with entry_of(path, f"result {number}"):
            ids[id_of(result["image_id"])] = result["image_id"]
            categories.add(int(result["category_id"]))
    records = []
    for image in images.values():
        stem = stem_of(image)
        digits = re.search(r"\d+$", stem)
        keys = [stem, image.name, str(int(digits[0])) if digits else stem]
        image_id = next((ids[key] for key in keys if key in ids), str(image))
        records.append({"id": image_id, "file_name": image.relative_to(folder).as_posix()})
    found = Counter(id_of(record["id"]) for record in records)
    if ids and not ids.keys() & found.keys():
        raise InputError(
            f"{path}: no image is named by an image_id such as {min(ids)}; rename them."
        )
    if shared := [key for key, count in found.items() if count > 1]:
        raise InputError(f"{path}: several images are named like the image_id {shared[0]}.")
    names = object_names(listed)
    return {
        "images": records,
        "categories": [{"id": k, "name": names.get(k, str(k))} for k in sorted(categories)],
        "annotations": [each for each in results if id_of(each["image_id"]) in found],
    }


def _check_entries(path: Path, document: Any) -> None:
    ids = {}
    for kind, needed in _NEEDED.items():
        if not (isinstance(document, dict) and isinstance(document.get(kind), list)):
            raise InputError(
                f"{path} is no COCO file, as it has no list of {kind}; "
                "for YOLO, name the folder of its text files."
            )
        for number, each in enumerate(document[kind], 1):
            with entry_of(path, f"entry {number} of its {kind}"):
                for key, convert in needed.items():
                    convert(each[key])
                float(each.get("score", 1))
        ids[kind] = Counter(id_of(each["id"]) for each in document[kind] if "id" in each)
        for repeated, count in ids[kind].most_common(1):
            if count > 1:
                raise InputError(
                    f"{path} gives the id {repeated} to {count} of its {kind}, as files that were "
                    "merged do; number them anew."
                )
    for annotation in document["annotations"]:
        for key, kind in (("image_id", "images"), ("category_id", "categories")):
            if id_of(annotation[key]) not in ids[kind]:
                raise InputError(
                    f"{path}: annotation {annotation.get('id', 'without an id')} has the {key} "
                    f"{annotation[key]!r}, which is not among the file's {kind}; correct it."
                )


def _is_crowd(annotation: Any) -> bool:
    """CVAT calls every brushed object a crowd. Only CVAT adds `attributes`."""
    return annotation.get("iscrowd") not in (None, 0, "0") and "attributes" not in annotation


def _boxes_of(record: Any, annotations: Iterable[Any], ids: Mapping[int, int]) -> Boxes:
    rows = []
    for annotation in annotations:
        x, y, width, height = map(float, annotation["bbox"])
        left, right = sorted([x, x + width])  # A box may have been dragged backwards.
        top, bottom = sorted([y, y + height])
        rows.append((ids[int(annotation["category_id"])], left, top, right, bottom))
    return Boxes(tuple(rows), (int(record.get("width") or 0), int(record.get("height") or 0)))


def _records_of(
    path: Path, records: Iterable[Any], images: Mapping[str, Path], folder: Path
) -> dict[str, Any]:
    """Return each image's record, or else why it has none. No record goes to two images."""
    by_file_name = defaultdict[str, list[tuple[tuple[str, ...], Any]]](list)
    for record in records:
        parts = PureWindowsPath(composed(record["file_name"])).parts
        by_file_name[parts[-1]].append((parts, record))
    chosen: dict[str, Any] = {}
    claims = defaultdict[str, dict[str, int]](dict)
    for name, image in images.items():
        namesakes = by_file_name[composed(image.name)]
        fits = [(_fit(parts, image, folder), record) for parts, record in namesakes]
        best = max((fit for fit, _ in fits), default=0)
        fitting = [record for fit, record in fits if fit == best > 0]
        if len(fitting) == 1:
            chosen[name] = fitting[0]
            claims[id_of(fitting[0]["id"])][name] = best
        elif namesakes and not fitting:
            chosen[name] = f"{path} does not list {image}, only {namesakes[0][1]['file_name']}."
        else:
            chosen[name] = f"{path} lists {'several images' if fitting else 'no image'} as {image}."
    for rivals in claims.values():
        (winner, first), *others = Counter(rivals).most_common(2)
        for name in rivals:
            if others and (name != winner or first == others[0][1]):
                chosen[name] = (
                    f"{path} lists {chosen[name]['file_name']}, which need not be {images[name]}, "
                    "as another image has that name; put the folder in its file_name."
                )
    return chosen


def _fit(parts: tuple[str, ...], image: Path, folder: Path) -> int:
    """Return how well a record's path fits an image of its name. At 0, it is another image's."""
    whole = Path(composed(str(image.absolute()))).parts
    depth = len(image.relative_to(folder).parts)
    pairs = list(zip(parts[::-1], whole[::-1], strict=False))
    agreeing = next((k for k, (ours, its) in enumerate(pairs) if ours != its), len(pairs))
    if agreeing < len(pairs):
        # Above the folder, paths differ from one machine to the next, unless both exist here.
        namesake = Path(*whole[: -agreeing - 1], *parts[-agreeing - 1 :])
        if agreeing < depth or (namesake.exists() and not namesake.samefile(image)):
            return 0
    return 2 * agreeing + (len(parts) == depth)


def _numbered(
    path: Path, names: Mapping[int, str], used: set[int], listed: ClassMap | None
) -> tuple[dict[int, int], ClassMap]:
    """Return each category's class id: by its name in a class list, or its own if that fits."""
    ids = {}
    if listed is not None:
        for category in used:
            class_id = listed.id_named(names[category])
            if class_id is None or class_id == listed.background:
                raise InputError(
                    f"{path} has boxes of {names[category]!r}; add that to the class list."
                )
            ids[category] = class_id
        return ids, listed
    ids = {category: category for category in names if 0 < category < MAX_CLASSES}
    if not used <= ids.keys():
        every = names if len(names) < MAX_CLASSES else used
        ids = {category: class_id for class_id, category in enumerate(sorted(every), 1)}
        note(f"The categories of {path} were numbered from 1, since a mask's ids are 1 to 254.")
    return ids, class_list_of(path, {ids[category]: names[category] for category in ids})
