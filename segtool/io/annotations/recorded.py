"""What a mask's stamp records beyond its pixels: objects, background, COCO ids, class list."""

import base64
import zlib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from segtool.core.arrays import Array
from segtool.core.classes import ClassMap
from segtool.core.notes import note
from segtool.io.reading import reading
from segtool.io.stamps import Stamp

# Each pixel's object lies under the first key whose type holds all numbers.
_INSTANCE_TYPES: dict[str, np.dtype[Any]] = {
    "instances": np.dtype("<u2"),
    "instances32": np.dtype("<u4"),
}
COCO = "coco"
BACKGROUND_ID = "background"  # The value that holds no objects, or null if every value does.
NUMBERED = "numbered"  # Whether the prompts gave the objects their numbers, for tables to keep.
CLASS_LIST = "class_list"  # In the editor's masks: the path to it, from the mask's folder.
_RECORD_KEYS = (*_INSTANCE_TYPES, COCO)


def with_records(
    stamp: Stamp, instances: Array | None, coco: Mapping[str, Any] | None = None
) -> Stamp:
    """Return a mask's stamp with these, so that all is one file."""
    stamp = {key: value for key, value in stamp.items() if key not in _RECORD_KEYS}
    stamp |= {} if coco is None else {COCO: coco}
    if instances is None:
        return stamp
    key = next(
        key for key, kind in _INSTANCE_TYPES.items() if instances.max() <= np.iinfo(kind).max
    )
    packed = zlib.compress(np.ascontiguousarray(instances, _INSTANCE_TYPES[key]).data)
    return stamp | {key: base64.b64encode(packed).decode()}


def records_of_planes(planes: Iterable[Array]) -> Stamp:
    """Return the same for a stack's objects, without holding them all. They fit 16 bits."""
    key, kind = next(iter(_INSTANCE_TYPES.items()))
    packer = zlib.compressobj()
    packed = b"".join(packer.compress(np.ascontiguousarray(each, kind).data) for each in planes)
    return {key: base64.b64encode(packed + packer.flush()).decode()}


def background_record(classes: ClassMap) -> Stamp:
    """Return what tells a reader which value of a mask of these classes is the background."""
    return {BACKGROUND_ID: classes.known_background() if classes.keep_ids else 0}


def recorded_instances(path: Path, stamp: Stamp, ids: Array) -> Array | None:
    """Return each pixel's object, if the stamp of a mask of these ids has them."""
    key = next((key for key in _INSTANCE_TYPES if key in stamp), None)
    if key is None:
        return None
    size = _INSTANCE_TYPES[key].itemsize * ids.size
    with reading(path):
        stored = zlib.decompressobj().decompress(base64.b64decode(stamp[key]), size + 1)
    if len(stored) != size:
        note(f"{path} has changed its size, so objects that touch in it count as one.")
        return None
    return np.frombuffer(stored, _INSTANCE_TYPES[key]).reshape(ids.shape)
