"""The one reader of outlines, as strokes or as a mask: ImageJ's ROIs, GeoJSON, labelme and COCO."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from segtool.core.classes import BACKGROUND_NAME, ClassMap, class_name, object_names
from segtool.core.errors import InputError
from segtool.core.ids import recode, too_many_classes
from segtool.core.limits import MAX_CLASSES, MAX_COORDINATE, check_size
from segtool.core.metrics import Mask
from segtool.core.notes import note
from segtool.core.placement import Grid
from segtool.core.shapes import Shape, painted
from segtool.core.steps import UNNAMED
from segtool.io.annotations import coco, geojson, labelme
from segtool.io.annotations.annotation import Annotation, ReadOptions
from segtool.io.class_list import IGNORE_NAME
from segtool.io.reading import kept_for_last_file, read_json

_JSON_SUFFIXES = (".json", ".geojson")


def has_outlines_of(path: Path, image: Path) -> bool:
    """Tell whether a file is one for many images, and lists this one."""
    document = read_json(path) if path.suffix.lower() in _JSON_SUFFIXES else None
    readers = [reader for reader in (coco, geojson) if reader.fits(document)]
    return any(reader.by_image(path).like(image) for reader in readers)


@kept_for_last_file
def names_in(path: Path) -> Annotation:
    """Return an annotation that has only the names of the classes."""
    names = _names_of(path, _read(path, None, None, False)[0])
    return Annotation(np.zeros((0, 0), np.uint8), dict(enumerate(names, 1)), tuple(names))


def read_outlines(
    path: Path, grid: Grid | None, page: str | None, as_mask: bool = False
) -> Annotation:
    """Draw the shapes at the size that the file states, or else on an image's grid.

    Read `as_mask`, each shape is an object by itself, unless the file groups it with others.
    """
    annotation = _drawn(path, *_read(path, grid, page, as_mask))
    if len(annotation.keys) > 1 and BACKGROUND_NAME not in annotation.keys and not as_mask:
        note(
            f"{path} has no shape named background, so its classes fill the whole image. "
            "Draw one on what is none of them."
        )
    return annotation


def mask_of_outlines(
    path: Path, grid: Grid | None, options: ReadOptions, known: Mapping[str, int]
) -> Mask:
    """Return a truth or a rough mask. `known` are the ids that names have elsewhere in the run."""
    shapes, size = _read(path, grid, options.page, True)
    annotation = _drawn(path, shapes, size)
    listed = None if options.labels == "instances" else options.classes
    names = [name for name in map(str, annotation.keys) if name != BACKGROUND_NAME]
    ids = dict.fromkeys(names, 255)
    if options.labels != "instances":
        ids = _ids_of(path, names, shapes, listed, known)
    background = listed.background if listed else 0
    table = {k: ids.get(str(key), background) for k, key in enumerate(annotation.keys, 1)}
    values = recode(
        annotation.values, {0: background} | table, np.min_scalar_type(max([0, *table.values()]))
    )
    is_scored = [int(class_name(shape.name) != IGNORE_NAME) + 1 for shape in shapes]
    valid = None if 1 not in is_scored else painted(shapes, is_scored, values.shape) != 1
    instances = None if annotation.groups is None else annotation.groups * (values != background)
    return Mask(values, valid, instances, options.labels == "instances", background)


def _ids_of(
    path: Path,
    names: list[str],
    shapes: list[Shape],
    listed: ClassMap | None,
    known: Mapping[str, int],
) -> dict[str, int]:
    stated = {class_name(shape.name): shape.class_id for shape in shapes}
    stated |= {name: int(name) for name in names if name.isdecimal()}
    ways: list[Mapping[str, int | None]] = [known, {UNNAMED: 255}, stated]
    if listed is not None:
        by_id = {str(class_id): class_id for class_id in listed.ids}
        ways = [{name: listed.id_named(name) for name in names}, by_id]
        ways += [dict.fromkeys([UNNAMED], class_id) for class_id in list(object_names(listed))[:1]]
    for way in ways:
        ids = {name: class_id for name in names if (class_id := way.get(name)) is not None}
        if len(ids) == len(names) and (listed or all(ids.values())):
            return ids
    if listed is not None:
        strange = next(name for name in names if listed.id_named(name) is None)
        raise InputError(
            f"{path} has shapes of {strange!r}, which is not in the class list; add it."
        )
    if len(names) == 1:
        return {names[0]: 255}
    note("The classes of outlines were numbered in sorted order. --classes fixes their ids.")
    return {name: class_id for class_id, name in enumerate(names, 1)}


def _read(
    path: Path, grid: Grid | None, page: str | None, as_mask: bool
) -> tuple[list[Shape], tuple[int, ...] | None]:
    """Return the shapes, and the size to draw them at if that is known."""
    if path.suffix.lower() not in _JSON_SUFFIXES:
        from segtool.io.annotations.imagej import shapes_in  # Slow to import.

        return shapes_in(path, grid, page, as_mask), grid.shape if grid else None
    document = read_json(path)
    for reader in (labelme, coco, geojson):
        if reader.fits(document):
            shapes, size = reader.shapes_in(path, document, grid, as_mask)
            return shapes, size or (grid.shape[-2:] if grid else None)
    raise InputError(f"{path} has no list of shapes; save it as labelme, COCO or GeoJSON.")


def _names_of(path: Path, shapes: list[Shape]) -> list[str]:
    names = sorted({class_name(shape.name) for shape in shapes} - {IGNORE_NAME})
    if len(names) > MAX_CLASSES:
        raise too_many_classes(path)
    return names


def _drawn(path: Path, shapes: list[Shape], size: tuple[int, ...] | None) -> Annotation:
    if size is None:
        raise InputError(f"{path} needs its image to be drawn on; add --images.")
    check_size(path, size, 1)
    for number, shape in enumerate(shapes, 1):
        if not all((np.abs(ring) < MAX_COORDINATE).all() for ring in shape.rings):
            raise InputError(
                f"{path}: shape {number} lies far outside the image; correct or delete it."
            )
    names = _names_of(path, shapes)
    values = {name: k for k, name in enumerate(names, 1)}
    ids = painted(shapes, [values.get(class_name(shape.name), 0) for shape in shapes], size)
    annotation = Annotation.numbered(ids, tuple(names))
    if all(shape.group is None for shape in shapes):
        return annotation
    keys = [(class_name(shape.name), shape.group) for shape in shapes]
    numbers = {key: 0 if key[1] is None else k for k, key in enumerate(dict.fromkeys(keys), 1)}
    return replace(annotation, groups=painted(shapes, [numbers[key] for key in keys], size))
