"""Bring a strokes file of any form into the editor."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from segtool.core.arrays import Array
from segtool.core.colours import family
from segtool.core.errors import InputError
from segtool.core.ids import distinct, recode
from segtool.editor.album import edited_copy
from segtool.io.annotations import labelme
from segtool.io.annotations.annotation import Drawing, Key, ReadOptions
from segtool.io.annotations.meaning import interpret
from segtool.io.annotations.read import read_drawing
from segtool.io.images.decoded import read_raster
from segtool.io.images.read import Photo
from segtool.workflows.job import Job

OBJECT, BACKGROUND = 1, 2


def stored_strokes(job: Job, photo: Photo, options: ReadOptions) -> tuple[Path, Array, int]:
    """Return where strokes are saved, the label image to start from, and its unmarked value."""
    path = edited_copy(job) if edited_copy(job).exists() else job.scribbles
    if not path.exists():
        return path, np.zeros(photo.pixels.shape[:2], np.uint8), 0
    options = options if path == job.scribbles else ReadOptions()
    drawing = read_drawing(path, photo, options)
    ids = _editor_ids(path, drawing, options)
    unmarked = 255 if 0 in ids.values() else 0
    if not all(0 <= value <= 255 and value != unmarked for value in ids.values()):
        raise InputError(f"{path} has ids that a label PNG cannot hold; use ids from 0 to 254.")
    labels = recode(drawing.marks, ids | {0: unmarked})
    if path.suffix.lower() == ".png" and np.array_equal(
        read_raster(path).pixels, labels[..., None]
    ):
        return path, labels, unmarked
    return edited_copy(job), labels, unmarked


def _editor_ids(path: Path, drawing: Drawing, options: ReadOptions) -> dict[int, int]:
    """Return each mark's id in the editor, where the object is 1 and the background 2."""
    keys = {mark: drawing.keys[mark - 1] for mark in distinct(drawing.marks, path) if mark}
    if len(keys) < 2:
        return {mark: _lone_id(key) for mark, key in keys.items()}
    strokes = interpret(path, drawing, replace(options, keep_ids=True))
    if strokes.foreground is None:
        return dict(zip(keys, strokes.ids, strict=True))
    return {mark: OBJECT if k == strokes.foreground else BACKGROUND for k, mark in enumerate(keys)}


def _lone_id(key: Key) -> int:
    """Place the only class of unfinished strokes."""
    if isinstance(key, int):
        return {0: BACKGROUND, 255: OBJECT}.get(key, key)
    name = family(key) if isinstance(key, tuple) else key
    return BACKGROUND if name in ("red", "black", labelme.BACKGROUND) else OBJECT
