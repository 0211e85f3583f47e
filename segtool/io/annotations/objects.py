"""Read a finished mask for its objects."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from segtool.core.arrays import Array, Bools
from segtool.core.classes import BACKGROUND, BACKGROUND_NAME, OBJECT, ClassMap
from segtool.core.errors import InputError, about
from segtool.core.ids import distinct, recode
from segtool.core.image import Tags
from segtool.core.metrics import truth_classes
from segtool.core.notes import note
from segtool.core.placement import Grid
from segtool.io.annotations.annotation import ReadOptions
from segtool.io.annotations.labelme import read_labelme
from segtool.io.annotations.masks import mask_from
from segtool.io.annotations.meaning import Legend
from segtool.io.annotations.recorded import COCO
from segtool.io.images.read import decode


@dataclass(frozen=True)
class Labelled:
    """A mask whose `ids` are 0 for the background, and otherwise one above their class's id.

    Attributes:
        instances: As in a Mask, and so are `is_label_image` and `valid`.
        coco: Its ids in the COCO file whose boxes it was made from.
    """

    ids: Array
    names: Mapping[int, str]
    instances: Array | None = None
    tags: Tags = Tags()
    is_label_image: bool = False
    valid: Bools | None = None
    coco: Mapping[str, Any] | None = None


def read_labelled(path: Path, options: ReadOptions, legend: Legend, grid: Grid | None) -> Labelled:
    """Read a mask of any encoding, or labelme's shapes. `legend` numbers their names."""
    listed = options.classes
    if path.suffix.lower() == ".json":
        return _from_shapes(path, listed, legend)
    decoded = decode(path)
    mask = mask_from(path, decoded, options, grid)
    with about(path):
        values, void = truth_classes(mask.ids, None if mask.is_label_image else options.ignore, [])
    stored = decoded.stamp.get("details", {}).get("classes", {}) if 255 not in values else {}
    stored |= {str(value): segment.name for value, segment in decoded.segments.items()}
    run_has_zero = "0" in stored or 0 in options.shared_ids
    ids = _class_ids(path, sorted({0, *values}) if run_has_zero else values, listed)
    names = {
        class_id: listed.names[class_id] if listed else str(stored.get(str(class_id), class_id))
        for class_id in ids.values()
    }
    names = {OBJECT: stored.get("255", "object")} if 255 in ids and not listed else names
    table = dict.fromkeys([*values, *void], 0) | {
        value: class_id + 1 for value, class_id in ids.items()
    }
    numbered = recode(mask.ids, table, np.min_scalar_type(max(table.values())))
    numbered = numbered if mask.valid is None else numbered * mask.valid
    return Labelled(
        numbered,
        names,
        mask.instances,
        decoded.tags,
        mask.is_label_image,
        mask.valid,
        decoded.stamp.get(COCO),
    )


def _class_ids(path: Path, values: list[int], listed: ClassMap | None) -> dict[int, int]:
    """Return the class id of each value but the background's."""
    if values in ([0, 255], [255]):
        object_ids = (
            [OBJECT] if listed is None else [k for k in listed.ids if k != listed.background]
        )
        if len(object_ids) > 1:
            raise InputError(
                f"{path} is black and white or holds instances, so it does not say which class "
                "it shows; leave out --classes."
            )
        return {255: object_ids[0]}
    background = listed.background if listed else 0
    if listed is None and 0 not in values and BACKGROUND in values:
        background = BACKGROUND
        note("In masks without a 0, class 2 was taken as the background; --classes overrules that.")
    for value in values:
        if value < 0 or (listed and value not in listed.ids):
            raise InputError(
                f"{path} has the id {value}, which is negative or not in the class list."
            )
    return {value: value for value in values if value != background}


def _from_shapes(path: Path, listed: ClassMap | None, legend: Legend) -> Labelled:
    shapes = read_labelme(path, (0, 0), as_mask=True)
    table = dict.fromkeys(distinct(shapes.values, path), 0)
    names = {}
    for value, name in shapes.drawn.items():
        class_id = listed.id_named(str(name)) if listed else legend.get(name)
        if class_id is None:
            raise InputError(
                f"{path} has shapes of {name!r}, which is not in the class list; add it."
            )
        if name != BACKGROUND_NAME:
            table[value] = class_id + 1
            names[class_id] = listed.names[class_id] if listed else str(name)
    return Labelled(recode(shapes.values, table, np.uint16), names, shapes.groups)
