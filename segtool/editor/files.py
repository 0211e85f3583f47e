"""The files that are written from an image's objects: its mask, and its strokes as an image."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from segtool.core.arrays import Array, Ints, crc_of
from segtool.core.classes import ClassMap
from segtool.core.colours import PALETTE, describe
from segtool.core.errors import InputError
from segtool.core.image import Image
from segtool.core.notes import collecting
from segtool.core.prediction import Prediction
from segtool.editor.project import Entry
from segtool.editor.record import FORMAT, Record
from segtool.editor.replay import Snapshot
from segtool.interactive.history import pixel_entries
from segtool.io.annotations.recorded import CLASS_LIST, NUMBERED, background_record, with_records
from segtool.io.atomic import set_aside
from segtool.io.images.read import decode
from segtool.io.maps.sidecars import sidecars_of
from segtool.io.masks import check_holds, write_mask
from segtool.io.names import suffix_of
from segtool.io.stamps import Stamp, digest_of, read_stamp

_UNMARKED = 255  # Wherever 0 is a class.


def is_own(path: Path, record: Record) -> bool:
    """Tell whether the editor wrote these very pixels. A paint program may keep the stamp."""
    stamp = read_stamp(path)
    checksums = [stamp["crc"]] if "crc" in stamp else record.written  # A BMP holds no stamp.
    with suppress(InputError), collecting():
        return bool(checksums) and crc_of(decode(path).pixels) in checksums
    return False


def put_away(path: Path) -> None:
    """Move a file that the editor did not write to replaced/, with the files that place it."""
    for file in (path, *sidecars_of(path)):
        set_aside(file)


def colours_of(ids: Sequence[int], listed: ClassMap | None) -> list[str] | None:
    """Return what a mask's stamp says of the class list, by which it is seen to be outdated."""
    if listed is None:
        return None
    return [describe(listed.palette[class_id]) for class_id in ids if class_id in listed.ids]


def mask_stamp(result: Prediction, count: int, source: str, listed: ClassMap | None) -> Stamp:
    """Return the stamp of a mask of so many objects, given the digest of what it is made from."""
    ids = sorted(result.classes.ids)
    stamp: Stamp = {
        "editor": FORMAT,
        "run": "draw",
        "from": [source, None, colours_of(ids, listed)],  # In the places that formats 1 and 2 had.
        "ids": ids,
        "objects": count,
        "empty": not count,
        NUMBERED: True,
    }
    stamp |= background_record(result.classes.with_background_named())
    return with_records(stamp, result.instances if count else None)


def write_own_mask(
    path: Path, result: Prediction, stamp: Stamp, image: Image, labelmap: Path | None
) -> None:
    """Write a mask, which names any class list by its path."""
    classes = result.classes
    check_holds(path, classes, image)
    mask = result.mask()
    stamp = stamp | {"crc": crc_of(mask)}
    if labelmap is not None:
        with suppress(ValueError):  # On Windows, no path leads to another drive.
            stamp[CLASS_LIST] = Path(os.path.relpath(labelmap, path.parent)).as_posix()
    write_mask(path, mask, classes.mask_palette(), stamp, of=image, classes=classes)


def agreeing_pixels(snapshot: Snapshot) -> Iterator[Ints]:
    """Yield the (n, axes) pixels of each prompt that lie on its object, or else on no object."""
    for part in (part for prompt in snapshot.prompts for part in pixel_entries(prompt)):
        assert part.pixels is not None
        agreeing = list(part.labels) if part.is_positive else [0]
        yield part.pixels[np.isin(snapshot.owners[*part.pixels.T], agreeing)]


def write_strokes(
    entry: Entry, image: Image, snapshot: Snapshot, result: Prediction, listed: ClassMap | None
) -> None:
    """Write the prompts that the mask agrees with as a label image, for `train` and other tools."""
    classes = result.classes
    if max(classes.ids) >= _UNMARKED:
        raise InputError(f"{entry.name} has class ids that the editor cannot hold; end at 254.")
    unmarked = _UNMARKED if listed or 0 in classes.ids else 0
    values: Array = np.full(image.shape, unmarked, np.uint8)
    drawn: set[int] = set()
    for pixels in agreeing_pixels(snapshot):
        ids = np.take(classes.ids, result.labels[*pixels.T])
        values[*pixels.T] = ids
        drawn.update(np.unique(ids).tolist())
    boxes = [prompt.box for prompt in snapshot.prompts if prompt.box]
    stamp: Stamp = {
        "editor": FORMAT,
        "image": entry.image.name,
        "listed": unmarked == _UNMARKED,
        "unmarked": unmarked,
        "drawn": sorted(drawn),
        "box": boxes[-1] if boxes and len(snapshot.areas) == 1 else None,
        "crc": crc_of(values),
        "prompts": {"name": entry.place().prompts.name, "digest": digest_of(entry.place().prompts)},
    }
    path = entry.place().scribbles
    palette = PALETTE if listed is None else listed.mask_palette()
    if suffix_of(path) == ".png":
        write_mask(path, values, palette, stamp, clear=unmarked)
    else:  # Nothing is transparent here, so the stamp alone says what is unmarked.
        write_mask(path, values, palette, stamp | {"slices": image.depth}, of=image)
