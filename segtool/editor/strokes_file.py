"""An open image's strokes as they are on disk, and edits to them."""

import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from skimage import segmentation

from segtool.core.classes import BACKGROUND, ClassMap
from segtool.core.errors import InputError
from segtool.core.image import Image, check_flat
from segtool.core.outlines import checked_box
from segtool.core.prediction import Prediction
from segtool.editor.canvas import Stroke, stroke_from, stroke_over
from segtool.editor.project import Entry
from segtool.editor.stored import Stored, load, save
from segtool.io.annotations.annotation import ReadOptions
from segtool.io.annotations.conventions import id_of_brush
from segtool.io.atomic import signature


class StrokesFile:
    """Hold `lock` from reading a version until its successor is written."""

    def __init__(self, entry: Entry, image: Image, options: ReadOptions, run: str) -> None:
        self._run = run
        self.lock = threading.RLock()
        self._entry = entry
        self._image = image
        self._options = options
        self._cached: tuple[object, Stored] | None = None

    def read(self, listed: ClassMap | None) -> Stored:
        """Return the strokes, reading them again if anything has changed their file."""
        with self.lock:
            key = self._key(listed)
            if self._cached is None or self._cached[0] != key:
                options = replace(self._options, classes=listed)
                self._cached = key, load(self._entry.place(), self._image, options)
            return self._cached[1]

    def edited(
        self,
        old: Stored,
        edits: Sequence[Mapping[str, Any]],
        shown: Callable[[Stored], Prediction | None],
    ) -> tuple[Stored, list[str]]:
        """Return a copy with some edits, and why any were refused. `shown` gives strokes' mask."""
        new = replace(old, canvas=old.canvas.copy())
        refusals = []
        for edit in edits:
            try:
                if "remove" not in edit:
                    self._apply(edit, new)
                elif not new.canvas.has(edit["id"]):
                    # What is on disk is not the mask of strokes that have changed since.
                    changed = replace(new, canvas=new.canvas.copy(), version="")
                    prediction = shown(old if new.canvas.history == old.canvas.history else changed)
                    new.canvas.draw(edit["id"], self._removal(edit["remove"], new, prediction))
            except InputError as error:
                refusals.append(str(error))
        return new, refusals

    def write(self, stored: Stored, listed: ClassMap | None) -> None:
        """Store a new version."""
        saved = save(stored, self._entry.image.name, self._image, self._run)
        self._cached = self._key(listed), saved

    def _key(self, listed: ClassMap | None) -> object:
        return signature(self._entry.place().source()), listed

    def _removal(self, click: Any, stored: Stored, prediction: Prediction | None) -> Stroke:
        """Return the background stroke that covers the object under a click, on its slice."""
        stroke = stroke_from(click, self._image.shape)
        x, y = stroke.points[0]
        if prediction is not None and stroke.slice is not None:
            prediction = prediction.on_slice(stroke.slice)
        is_inside = 0 <= y < self._image.shape[-2] and 0 <= x < self._image.shape[-1]
        if not (prediction and is_inside and prediction.classes.objects()[prediction.labels[y, x]]):
            raise InputError("There is no object under that click.")
        region = segmentation.flood(prediction.regions(...), (y, x))
        background = stored.listed.background if stored.listed else BACKGROUND
        if stored.listed is None and 0 in stored.canvas.drawn():
            background = 0
        return stroke_over(region, background, (x, y), stroke.slice)

    def _apply(self, edit: Mapping[str, Any], stored: Stored) -> None:
        canvas = stored.canvas
        listed = stored.listed
        if "undo" in edit:
            canvas.undo(str(edit["undo"]))
            return
        if "box" in edit:
            check_flat(self._image, "A box")
            box = list(checked_box(edit["box"], self._image.shape)) if edit["box"] else []
            canvas.draw(edit["id"], None, box)
            return
        stroke = stroke_from(edit.get("stroke"), self._image.shape)
        if stroke.value and listed and not edit.get("listed"):  # Drawn before there was a list.
            stroke = replace(stroke, value=id_of_brush(stroke.value, listed.background))
        known = (listed.ids if listed else ()) if listed or edit.get("listed") else range(256)
        is_eraser = stroke.value is None
        if not is_eraser and (stroke.value not in known or stroke.value == canvas.unmarked):
            raise InputError("A stroke was of a class that this folder does not have.")
        canvas.draw(edit["id"], stroke)
