"""What the readers of COCO's and YOLO's boxes return."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from segtool.core.classes import BACKGROUND_NAME, ClassMap, unused_name
from segtool.core.errors import InputError
from segtool.core.limits import MAX_CLASSES
from segtool.core.outlines import Boxes


@dataclass(frozen=True)
class Detections:
    """Each image's boxes or else why it has none, by its name, and the classes of all.

    `unsure` counts those that were left out for their score.
    """

    boxes: Mapping[str, Boxes | str]
    classes: ClassMap
    unsure: int


def class_list_of(path: Path, names: Mapping[int, str]) -> ClassMap:
    """Return a class list with these names at their ids, and the background at 0."""
    if max(names, default=0) >= MAX_CLASSES:
        raise InputError(f"{path} has boxes of more than {MAX_CLASSES - 1} classes; use fewer.")
    ids = range(1, max(names, default=1) + 1)
    every = [BACKGROUND_NAME, *(names.get(class_id, unused_name(class_id)) for class_id in ids)]
    return ClassMap.of_list(every, [None] * len(every))
