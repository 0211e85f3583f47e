"""What the page lists of an open image: its objects, their classes, and what Undo takes back."""

import math
from typing import Any

import numpy as np

from segtool.core import steps
from segtool.core.classes import ClassMap, object_names
from segtool.core.colours import describe
from segtool.core.image import Image
from segtool.core.units import converted
from segtool.editor import migration
from segtool.editor.document import Document
from segtool.editor.messages import for_page
from segtool.editor.record import BASE, Record
from segtool.editor.replay import Snapshot
from segtool.editor.results import listed_id
from segtool.editor.views import colour_of

_MAIN_SHARE = 0.8  # An object with this share of the mask is what the image shows.
_CUBIC_MM_IN_ML = 1000
_MIN_SCAN_VOXEL = 1e-4  # Cubic millimetres. Anything finer is microscopy, and has no millilitres.


def facts_of(
    document: Document, record: Record, snapshot: Snapshot, listed: ClassMap | None
) -> dict[str, Any]:
    """Return the facts of a snapshot, which may lag behind the record."""
    offer = document.offer(record)
    taken = [step for edit in record.edits for step in edit.steps]
    numbers = [step.instance for step in taken if hasattr(step, "instance") and step.instance]
    undoable = [edit.id for edit in record.edits if edit.id != BASE]
    seeds = {  # A pixel of each object's first prompt.
        number: prompt.pixels[len(prompt.pixels) // 2].tolist()
        for prompt in reversed(snapshot.prompts)
        if prompt.is_positive and prompt.pixels is not None
        for number in prompt.labels
    }
    objects = [
        {
            "number": number,
            "label": label if listed is None else listed_id(label, listed),
            "colour": describe(colour_of(number)),
            "size": _size_of(snapshot.areas.get(number, 0), document.image),
            "isEmpty": number not in snapshot.areas,
            "seed": seeds.get(number),
        }
        for number, label in sorted(snapshot.labels.items())
    ]
    return {
        "isPending": not document.replay.is_current(snapshot),
        "objects": objects,
        "free": max([*snapshot.labels, *numbers], default=0) + 1,
        "obvious": _obvious_object(taken, snapshot),
        "classes": _classes_of(snapshot, listed),
        "undoable": [*migration.ids_in(record.earlier), *undoable],
        "redoable": [edit.id for edit in record.undone],
        "offer": offer and {"id": offer.edits[0].id, "isRough": offer is not document.suggestion},
        "hasRough": offer is None and bool(record.edits) and not document.has_taken_rough(record),
        "slices": _slices_with_prompts(snapshot) if document.image.is_volume else None,
        "problem": for_page(snapshot.problem or document.problem),
    }


def _obvious_object(taken: list[steps.Step], snapshot: Snapshot) -> int | None:
    """Return the object that was worked on last or else dwarfs all others, if there is one."""
    last = getattr(taken[-1], "into", getattr(taken[-1], "instance", None)) if taken else None
    if last in snapshot.labels:
        return last
    total = sum(snapshot.areas.values())
    return next((n for n, area in snapshot.areas.items() if area > _MAIN_SHARE * total), None)


def _classes_of(snapshot: Snapshot, listed: ClassMap | None) -> list[dict[str, Any]]:
    """Return the folder's classes or, while it has no list, the image's own."""
    if listed is not None:
        colours = listed.colours().tolist()
        return [
            {"label": class_id, "name": name, "colour": describe(colours[class_id])}
            for class_id, name in object_names(listed).items()
        ]
    labels = dict.fromkeys(snapshot.labels.values()) or {None: None}
    names = [steps.UNNAMED if each is None else each for each in labels]
    return [
        {"label": label, "name": name if isinstance(name, str) else f"class {name}", "colour": None}
        for label, name in zip(labels, names, strict=True)
    ]


def _size_of(count: int, image: Image) -> str:
    if not image.is_volume:
        return f"{count:,} px"
    tags = image.tags
    sides = [converted(side, tags.unit, "mm") or 0 for side in tags.spacing or (0,)]
    if not tags.has_size() or math.prod(sides) < _MIN_SCAN_VOXEL:
        return f"{count:,} voxels"
    millilitres = count * math.prod(sides) / _CUBIC_MM_IN_ML
    return f"{millilitres:,.{1 if millilitres >= 10 else 3}f} mL"


def _slices_with_prompts(snapshot: Snapshot) -> list[list[int]]:
    """Return, for each axis, the slices across it in which some prompt lies."""
    found: list[set[int]] = [set(), set(), set()]
    for prompt in snapshot.prompts:
        if prompt.pixels is not None:
            flat_axes = np.flatnonzero(np.ptp(prompt.pixels, axis=0) == 0).tolist()
            for axis in flat_axes:
                found[axis].add(int(prompt.pixels[0, axis]))
            if not flat_axes:  # Strokes from a file, on several slices.
                found[0].update(np.unique(prompt.pixels[:, 0]).tolist())
    return [sorted(each) for each in found]
