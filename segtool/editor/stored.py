"""Bring a strokes file of any form into the editor."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from segtool.core.arrays import Array
from segtool.core.classes import BACKGROUND, OBJECT
from segtool.core.colours import family
from segtool.core.errors import InputError
from segtool.core.ids import distinct, recode
from segtool.core.image import Image
from segtool.editor.album import edited_copy
from segtool.io.annotations import labelme
from segtool.io.annotations.annotation import Annotation, Key, ReadOptions
from segtool.io.annotations.meaning import interpret
from segtool.io.annotations.read import read_annotation
from segtool.io.images.read import decode
from segtool.workflows.job import Job


def stored_strokes(job: Job, image: Image, options: ReadOptions) -> tuple[Path, Array, int]:
    """Return where strokes are saved, the label image to start from, and its unmarked value."""
    path = edited_copy(job) if edited_copy(job).exists() else job.scribbles
    if not path.exists():
        return path, np.zeros(image.shape, np.uint8), 0
    options = options if path == job.scribbles else ReadOptions()
    annotation = read_annotation(path, image, options)
    ids = _editor_ids(path, annotation, options)
    unmarked = 255 if 0 in ids.values() else 0
    if not all(0 <= value <= 255 and value != unmarked for value in ids.values()):
        raise InputError(f"{path} has ids that a label PNG cannot hold; use ids from 0 to 254.")
    labels = recode(annotation.scribbles, ids | {0: unmarked})
    if path.suffix.lower() == ".png" and np.array_equal(decode(path).pixels, labels[..., None]):
        return path, labels, unmarked
    return edited_copy(job), labels, unmarked


def _editor_ids(path: Path, annotation: Annotation, options: ReadOptions) -> dict[int, int]:
    """Return each number's id in the editor, where the object is 1 and the background 2."""
    keys = {
        number: annotation.keys[number - 1]
        for number in distinct(annotation.scribbles, path)
        if number
    }
    if len(keys) < 2:
        return {number: _lone_id(key) for number, key in keys.items()}
    prompts = interpret(path, annotation, replace(options, keep_ids=True))
    classes = prompts.classes
    ids = classes.ids
    if classes.foreground is not None:
        ids = tuple(OBJECT if k == classes.foreground else BACKGROUND for k in range(len(ids)))
    firsts = {number: (annotation.scribbles == number).argmax() for number in keys}
    return {number: ids[prompts.scribbles.flat[first] - 1] for number, first in firsts.items()}


def _lone_id(key: Key) -> int:
    """Place the only class of unfinished strokes."""
    if isinstance(key, int):
        return {0: BACKGROUND, 255: OBJECT}.get(key, key)
    name = family(key) if isinstance(key, tuple) else key
    return BACKGROUND if name in ("red", "black", labelme.BACKGROUND_NAME) else OBJECT
