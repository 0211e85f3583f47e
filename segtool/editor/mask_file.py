"""An image's mask on disk: what its stamp says that it follows from, and its pixels to show."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from segtool.core.arrays import Array, crc_of
from segtool.core.classes import BACKGROUND, OBJECT, ClassMap
from segtool.core.colours import describe
from segtool.core.errors import InputError, about
from segtool.core.ids import conventional_object, distinct, recode
from segtool.core.image import Image
from segtool.core.metrics import Mask, fit_truth, truth_classes
from segtool.core.prediction import Prediction
from segtool.editor.project import Entry
from segtool.editor.stored import FORMAT, Stored
from segtool.io.annotations.annotation import ReadOptions
from segtool.io.annotations.conventions import id_of_brush
from segtool.io.annotations.masks import read_mask
from segtool.io.annotations.recorded import CLASS_LIST, background_record, with_records
from segtool.io.atomic import signature
from segtool.io.images.read import decode
from segtool.io.masks import write_mask
from segtool.io.stamps import Stamp, digest_of, read_stamp

# A stamp's "from" lists the strokes' digest, the image's bytes, the classes' colours in any class
# list, and then the digest of any starting mask.
_STROKES = 0
_IMAGE = 1
_COLOURS = 2
_START = slice(3, None)


def follows(stamp: Stamp, entry: Entry, version: str | None, is_done: bool) -> bool:
    """Tell whether a mask's regions are those of the strokes, whose digest is the `version`.

    A mask whose strokes were deleted still counts. An empty one counts only while it is done.
    """
    if "from" not in stamp or version not in (None, stamp["from"][_STROKES]):
        return False
    is_of_this_image = stamp["from"][_IMAGE] == entry.image.stat().st_size
    return is_done or (is_of_this_image and not stamp.get("empty"))


def has_colours_of(stamp: Stamp, listed: ClassMap | None) -> bool:
    """Tell whether a mask is numbered and coloured as a class list says."""
    with suppress(IndexError):
        return bool(stamp["from"][_COLOURS] == _colours_of(stamp["ids"], listed))
    return False


def start_of(stamp: Stamp) -> list[str]:
    """Return the digest of the mask that the strokes corrected, in a list that may be empty."""
    return list(stamp["from"][_START])


def start_now(entry: Entry) -> list[str]:
    """Return the same for a mask that would be made now."""
    return [digest_of(path) for path in [entry.starting_mask()] if path]


def new_stamp(entry: Entry, version: str | None, run: str, is_empty: bool) -> Stamp:
    """Return what a mask is made from. `write` adds what depends on its classes."""
    basis = [version, entry.image.stat().st_size, None, *start_now(entry)]
    return {"editor": FORMAT, "run": run, "from": basis, "empty": is_empty}


def holds(path: Path, crc: int) -> bool:
    """Tell whether a file's pixels have a checksum."""
    with suppress(InputError):
        return crc_of(decode(path).pixels) == crc
    return False


def empty_prediction(image: Image, listed: ClassMap | None) -> Prediction:
    """Return that of an image with no object."""
    classes = _object_and_background() if listed is None else listed.reordered([listed.background])
    return Prediction.given(np.zeros(image.shape, np.uint8), classes)


class MaskFile:
    """It keeps the mask that was last read or written."""

    def __init__(self, entry: Entry, image: Image, options: ReadOptions) -> None:
        self._entry = entry
        self._image = image
        self._options = options
        self._cached: tuple[object, dict[int, Prediction]] = None, {}

    def following(self, stored: Stored, is_done: bool) -> tuple[Path, Stamp] | None:
        """Return the editor's own mask of these strokes and its stamp, if there is one."""
        for path in self._entry.place().masks:
            stamp = read_stamp(path)
            if follows(stamp, self._entry, stored.version, is_done):
                return path, stamp
        return None

    def read(self, path: Path, stored: Stored, level: int = 0) -> Prediction:
        """Return any mask of the image at a level of its pyramid, numbered as the strokes are."""
        key = path, signature(path), stored.listed
        cached = self._cached
        if cached[0] != key:
            cached = self._cached = key, {0: self._prediction_of(path, stored)}
        if level not in cached[1]:
            cached[1][level] = cached[1][0].every(1 << level)
        return cached[1][level]

    def write(
        self, path: Path, prediction: Prediction, stamp: Stamp, stored: Stored, labelmap: Path
    ) -> None:
        """Write a mask under the class list of the strokes."""
        classes = prediction.classes
        mask = prediction.mask()
        ids = sorted(classes.ids)
        basis = list(stamp["from"])
        basis[_COLOURS] = _colours_of(ids, stored.listed)
        stamp = stamp | {"from": basis, "ids": ids, "crc": crc_of(mask)}
        if stored.listed is not None:
            with suppress(ValueError):  # On Windows, no path leads to another drive.
                stamp[CLASS_LIST] = Path(os.path.relpath(labelmap, path.parent)).as_posix()
        # The page calls that class the background, so here it is no guess.
        stamp |= background_record(classes.with_background_named())
        stamp = with_records(stamp, prediction.instances)
        write_mask(path, mask, classes.mask_palette(), stamp, of=self._image, classes=classes)

    def carry_over(self, old: Stored, new: Stored, labelmap: Path) -> None:
        """Record that the mask also follows from the same strokes, saved anew."""
        for path in self._entry.place().masks:
            stamp = read_stamp(path)
            if follows(stamp, self._entry, old.version, True) and holds(path, stamp["crc"]):
                stamp["from"][_STROKES] = new.version
                self.write(path, self.read(path, old), stamp, old, labelmap)

    def _prediction_of(self, path: Path, stored: Stored) -> Prediction:
        stamp = read_stamp(path)
        listed = stored.listed
        options = ReadOptions(classes=listed, labels=self._options.labels)
        mask = self._fitted(path, read_mask(path, options, self._image.grid))
        values, void = truth_classes(mask.ids, None, [])
        is_black_and_white = set(values) <= {0, 255}
        if listed is not None:
            was_unlisted = "from" in stamp and stamp["from"][_COLOURS] is None
            table = dict(zip(values, values, strict=True))
            if was_unlisted or (is_black_and_white and 255 in values):
                table = _listed_ids(mask.ids, values, stored, by_strokes=was_unlisted)
            if not set(table.values()) <= set(listed.ids):
                raise InputError(f"{path} has an id that is not in the class list; add a class.")
            classes = listed.reordered(sorted({listed.background, *table.values()}))
        elif is_black_and_white:
            table = {0: BACKGROUND, 255: OBJECT}
            classes = _object_and_background()
        else:
            table = dict(zip(values, values, strict=True))
            classes = ClassMap.of_ids(values, conventional_object(values))
            classes = replace(classes, background=0 if 0 in values else BACKGROUND)
        indices = {value: classes.ids.index(class_id) for value, class_id in table.items()}
        indices |= dict.fromkeys(void, int(classes.objects().argmin()))
        return Prediction.given(recode(mask.ids, indices), classes, mask.instances)

    def _fitted(self, path: Path, mask: Mask) -> Mask:
        if mask.ids.shape == self._image.shape:
            return mask
        with about(path):
            return Mask(fit_truth(mask.ids, self._image.shape))


def _object_and_background() -> ClassMap:
    return replace(ClassMap.of_ids([BACKGROUND, OBJECT], OBJECT), keep_ids=False)


def _listed_ids(ids: Array, values: list[int], stored: Stored, by_strokes: bool) -> dict[int, int]:
    """Return the class list's id for each value of a mask that was made without a list.

    Strokes keep their class in the editor's own masks, so they show what each value stood for.
    """
    assert stored.listed is not None
    strokes = stored.canvas.ids
    table = {}
    for value in values:
        brush = {0: BACKGROUND, 255: OBJECT}.get(value, value)
        table[value] = id_of_brush(brush, stored.listed.background)
        drawn = strokes[(ids == value) & (strokes != stored.canvas.unmarked)]
        if by_strokes and drawn.size and len(shown := distinct(drawn[None], "The strokes")) == 1:
            table[value] = shown[0]
    return table


def _colours_of(ids: Sequence[int], listed: ClassMap | None) -> list[str] | None:
    return None if listed is None else [describe(listed.palette[class_id]) for class_id in ids]
