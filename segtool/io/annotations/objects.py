"""Read a finished mask for its objects."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from segtool.core.arrays import Array, Bools
from segtool.core.classes import (
    BACKGROUND,
    BACKGROUND_NAME,
    OBJECT,
    ClassMap,
    background_among,
    object_names,
)
from segtool.core.errors import InputError, about
from segtool.core.ids import distinct, recode
from segtool.core.image import Tags
from segtool.core.metrics import truth_classes
from segtool.core.notes import note
from segtool.core.placement import Grid
from segtool.io.annotations.annotation import Annotation, ReadOptions
from segtool.io.annotations.masks import mask_from
from segtool.io.annotations.meaning import Legend, legend_of
from segtool.io.annotations.outlines import read_outlines
from segtool.io.annotations.recorded import BACKGROUND_ID, CLASS_LIST, COCO, NUMBERED
from segtool.io.images.decoded import Decoded
from segtool.io.images.read import decode
from segtool.io.names import is_outlines

# An unsure border of 128 is at most so many pixels wide, but for this share of it.
_BORDER_WIDTH = 6
_MAX_CORE_SHARE = 0.1


@dataclass(frozen=True)
class Labelled:
    """A mask whose `ids` are 0 for the background, and otherwise one above their class's id.

    Attributes:
        instances: As in a Mask, and so are `is_label_image` and `valid`.
        coco: Its ids in the COCO file whose boxes it was made from.
        is_numbered: Whether its prompts gave the `instances` their numbers.
    """

    ids: Array
    names: Mapping[int, str]
    instances: Array | None = None
    tags: Tags = Tags()
    is_label_image: bool = False
    valid: Bools | None = None
    coco: Mapping[str, Any] | None = None
    is_numbered: bool = False

    def keeps_numbers(self) -> bool:
        """Tell whether its objects have numbers of their own."""
        return self.instances is not None and (self.is_label_image or self.is_numbered)


def read_labelled(path: Path, options: ReadOptions, legend: Legend, grid: Grid | None) -> Labelled:
    """Read a mask of any encoding, or outlines. `legend` numbers their names."""
    listed = options.classes
    if is_outlines(path):
        return _from_shapes(path, read_outlines(path, grid, options.page, True), listed, legend)
    decoded = decode(path)
    mask = mask_from(path, decoded, options, grid)
    values = distinct(mask.ids, path)
    void = [] if mask.is_label_image else _void_values(path, mask.ids, decoded, options)
    values = [value for value in values if value not in void]
    stored = stored_names(decoded)
    is_one_of_many = 255 in stored and len(stored) > 2
    if values in ([0, 255], [255]) and not is_one_of_many:
        ids = {255: _only_class(path, listed)}
        names = {ids[255]: listed.names[ids[255]] if listed else _object_name(stored)}
    else:
        _check_ids(path, values, listed)
        background = listed.background if listed else _background_of(decoded, values, options)
        ids = {value: value for value in values if value != background}
        names = {
            value: listed.names[value] if listed else stored.get(value, str(value)) for value in ids
        }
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
        bool(decoded.stamp.get(NUMBERED)),
    )


def stored_names(decoded: Decoded) -> dict[int, str]:
    """Return the name of each value, as far as the file knows it."""
    classes = decoded.stamp.get("details", {}).get("classes", {})
    names = {int(class_id): str(name) for class_id, name in classes.items()}
    return names | {value: segment.name for value, segment in decoded.segments.items()}


def _background_of(decoded: Decoded, values: list[int], options: ReadOptions) -> int | None:
    """Return the value that holds no objects, by the mask's record or else by its classes."""
    stamp = decoded.stamp
    if BACKGROUND_ID in stamp:
        return None if stamp[BACKGROUND_ID] is None else int(stamp[BACKGROUND_ID])
    ids = {*values, *options.shared_ids, *stamp.get("ids", ())}
    names = {class_id: str(class_id) for class_id in ids} | stored_names(decoded)
    if stamp.get("object") in names and len(names) == 2:
        return next(class_id for class_id in names if class_id != stamp["object"])
    if "editor" in stamp and CLASS_LIST not in stamp and 0 not in ids:
        return BACKGROUND  # Its brushes have that meaning.
    colour_of_zero = (0, 0, 0) if decoded.palette is None else tuple(decoded.palette[0].tolist())
    background = background_among(names, colour_of_zero)
    if background == BACKGROUND and names[BACKGROUND] == str(BACKGROUND):
        note(
            "In masks of only 1 and 2, class 2 was taken as the background; "
            "a class list in --classes overrules that."
        )
    return background


def _void_values(path: Path, ids: Array, decoded: Decoded, options: ReadOptions) -> list[int]:
    """Return the values that mark no class: --ignore, and the unsure borders of public sets."""
    void = [] if options.ignore is None else [options.ignore]
    with about(path):
        suspects = truth_classes(ids, options.ignore, [])[1]
    may_have_borders = ids.dtype == np.uint8 and not (decoded.stamp or decoded.segments)
    for value in suspects if may_have_borders and options.labels != "classes" else ():
        if value != options.ignore and _is_unsure_border(ids, value):
            void.append(value)
            note(
                f"Pixels of value {value} were left out, as an unsure border around the objects; "
                "--labels classes counts them as a class."
            )
    return void


def _is_unsure_border(ids: Array, value: int) -> bool:
    """VOC's 255 mostly touches other objects. GrabCut's 128 does too, and it is thin."""
    from scipy import ndimage  # Slow to import.

    inside = ids == value
    beside_objects = ndimage.maximum_filter((ids != 0) & ~inside, 3)
    parts = ndimage.label(inside, np.ones((3,) * ids.ndim))[0]
    touching = np.isin(parts, np.unique(parts[inside & beside_objects]))
    core = ndimage.minimum_filter(inside, _BORDER_WIDTH + 1)
    is_thin = value == 255 or core.sum() < _MAX_CORE_SHARE * inside.sum()
    return bool(2 * touching.sum() > inside.sum() and is_thin)


def _only_class(path: Path, listed: ClassMap | None) -> int:
    """Return the id of what a black and white mask shows."""
    object_ids = [OBJECT] if listed is None else list(object_names(listed))
    if len(object_ids) > 1:
        raise InputError(
            f"{path} is black and white or holds instances, so it does not say which class "
            "it shows; leave out --classes."
        )
    return object_ids[0]


def _object_name(stored: dict[int, str]) -> str:
    name = stored.get(255, "")
    return name if name and not name.isdecimal() else "object"


def _check_ids(path: Path, values: list[int], listed: ClassMap | None) -> None:
    for value in values:
        if value < 0 or (listed and value not in listed.ids):
            raise InputError(
                f"{path} has the id {value}, which is negative or not in the class list; "
                "add it, or leave it out with --ignore."
            )


def _from_shapes(
    path: Path, shapes: Annotation, listed: ClassMap | None, legend: Legend
) -> Labelled:
    legend = (
        legend if {*shapes.drawn.values()} <= legend.keys() else legend_of([(shapes.keys, False)])
    )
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
