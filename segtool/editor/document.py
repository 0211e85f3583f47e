"""One open image, which joins its strokes, its masks and its predictions."""

import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from segtool.core.arrays import Array
from segtool.core.classes import ClassMap
from segtool.core.image import check_flat
from segtool.core.metrics import Mask, Scores
from segtool.core.prediction import Prediction
from segtool.core.steps import Picture
from segtool.editor.live_scores import LiveScores
from segtool.editor.mask_file import MaskFile, start_of
from segtool.editor.predictor import Predictor, Solution
from segtool.editor.project import Entry
from segtool.editor.starting_mask import StartingMask
from segtool.editor.stored import Stored
from segtool.editor.strokes_file import StrokesFile
from segtool.io.atomic import signature
from segtool.io.images.read import read_image
from segtool.io.stamps import read_stamp
from segtool.workflows.job import Plan


class Document:
    """It only caches the files, so there may be several of one image, on any threads."""

    def __init__(self, entry: Entry, plan: Plan, run: str) -> None:
        self._entry = entry
        options = plan.options
        self._options = options
        self.image_signature = signature(entry.image)
        self.image = read_image(entry.image, options.page, options.bands, entry.place().scribbles)
        if plan.settings.pretrained is not None:
            check_flat(self.image, "SAM")
        self.strokes = StrokesFile(entry, self.image, options, run)
        self.mask_file = MaskFile(entry, self.image, options)
        self.starting_mask = StartingMask(entry, self.image, options, self.strokes.lock)
        self.predictor = Predictor(self.image, plan.settings)
        self._scores = LiveScores(entry.truth, self.image, options, self.predictor.preview_level)

    def edit(
        self, edits: Sequence[Mapping[str, Any]], listed: ClassMap | None, is_done: bool
    ) -> list[str]:
        """Apply edits to the newest strokes and store them. Return why any were refused.

        The caller holds the folder's lock. An edit that was applied before does nothing.
        """
        with self.strokes.lock:
            old = self.strokes.read(listed)
            new, refusals = self.strokes.edited(old, edits, partial(self.shown, is_done=is_done))
            is_first_save = not old.version
            # Saving without an edit accepts the starting mask, which the file then stands for.
            if new.canvas.history != old.canvas.history or (is_first_save and not edits):
                self.starting_mask.keep(listed)
                self._make_up_for_a_lost_start(old, is_done)
                # The page asks for this next, and writing a large file takes as long.
                threading.Thread(target=self._try_preview, args=[new], daemon=True).start()
                self.strokes.write(new, listed)
                self.starting_mask.hide_suggestion()
            return refusals

    def adopt(self, path: Path, listed: ClassMap | None) -> None:
        """Make a mask the one that the strokes correct. The caller holds the folder's lock."""
        with self.strokes.lock:
            stored = self.strokes.read(listed)
            self._start_from(path, stored)
            if stored.version is None:
                self.strokes.write(stored, listed)

    def has_prompts(self, stored: Stored) -> bool:
        """Tell whether there is enough for a mask."""
        is_outlined = bool(stored.canvas.box()) or self.starting_mask.exists(stored.listed)
        return stored.shows_object() or is_outlined

    def picture(self, stored: Stored) -> Picture:
        """Return the scribbles and the box, with any starting mask."""
        start = self.starting_mask.read(stored.listed)
        if start is None:
            return Picture(stored.prompts(self.image, self._options, None))
        prompts = stored.prompts(self.image, self._options, start.ids)
        return Picture(
            replace(prompts, instances=start.instances), self.starting_mask.is_suggestion()
        )

    def on_disk(self, stored: Stored, is_done: bool, level: int = 0) -> Prediction | None:
        """Return the mask on disk, if that is what the image has: its own, or one left as it is."""
        if following := self.mask_file.following(stored, is_done):
            return self.mask_file.read(following[0], stored, level)
        path = self._entry.mask()
        is_undrawn = not (
            stored.canvas.drawn() or stored.canvas.box() or self._entry.kept_mask().exists()
        )
        if (is_done or is_undrawn) and path.exists() and "editor" not in read_stamp(path):
            return self.mask_file.read(path, stored, level)
        return None

    def shown(self, stored: Stored, is_done: bool) -> Prediction | None:
        """Return what the page shows, at full size."""
        on_disk = self.on_disk(stored, is_done)
        return on_disk or (self.result(stored) if self.has_prompts(stored) else None)

    def state(self) -> object:
        """Return what a preview follows from, besides the strokes."""
        return self.predictor.is_encoded, self.starting_mask.state()

    def solution(self, stored: Stored, level: int) -> Solution:
        """Segment at full size or at the preview's level, or raise why the prompts don't do."""
        key = stored.canvas, self.starting_mask.state()
        return self.predictor.solve(key, lambda: self.picture(stored), level)

    def result(self, stored: Stored) -> Prediction:
        """Return what is saved: at full size, and never without a model that was asked for."""
        self.predictor.encode()
        return self.solution(stored, 0).prediction

    def scores(self, preview: Prediction, stored: Stored) -> Scores | None:
        """Score a preview, if there is a truth."""
        return self._scores.of(preview, stored.listed) if self._scores.has_truth() else None

    def displayed_pixels(self) -> Array:
        """Return (H, W, bands) to show: bytes, or a deep grey image's levels."""
        if self.image.bands > 1:
            return self.image.rgb
        if self.image.pixels.dtype == np.uint8:
            return self.image.pixels
        return self.predictor.features.pyramid[0][0, ..., None]

    def _make_up_for_a_lost_start(self, stored: Stored, is_done: bool) -> None:
        """Older folders lack their --rough. Without it, the mask itself is the best start."""
        if self._entry.starting_mask() is None:
            following = self.mask_file.following(stored, is_done)
            if following is not None and start_of(following[1]):
                self._start_from(following[0], stored)

    def _start_from(self, path: Path, stored: Stored) -> None:
        prediction = self.mask_file.read(path, stored)
        self.starting_mask.write(
            Mask(prediction.mask(), None, prediction.instances), is_suggestion=True
        )

    def _try_preview(self, stored: Stored) -> None:
        with suppress(Exception):  # The request that needs it will say what is wrong.
            self.solution(stored, self.predictor.preview_level)
