"""One open image, which joins its strokes, its suggestion and its predictions."""

import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from segtool.core.arrays import Array
from segtool.core.classes import ClassMap
from segtool.core.image import check_flat
from segtool.core.metrics import Scores
from segtool.core.prediction import Prediction
from segtool.core.prompts import Prompts
from segtool.editor.live_scores import LiveScores
from segtool.editor.predictor import Predictor, Solution
from segtool.editor.project import Entry
from segtool.editor.starting_mask import StartingMask
from segtool.editor.stored import Stored
from segtool.editor.strokes_file import StrokesFile
from segtool.io.atomic import signature
from segtool.io.images.read import read_image
from segtool.workflows.job import Plan


class Document:
    """It only caches the files, so there may be several of one image, on any threads."""

    def __init__(self, entry: Entry, plan: Plan) -> None:
        options = plan.options
        self._options = options
        self.image_signature = signature(entry.image)
        self.image = read_image(entry.image, options.page, options.bands, entry.place().scribbles)
        if plan.settings.pretrained is not None:
            check_flat(self.image, "SAM")
        self.strokes = StrokesFile(entry, self.image, options)
        self.starting_mask = StartingMask(entry, self.image, self.strokes.lock)
        self.predictor = Predictor(self.image, plan.settings)
        self._scores = LiveScores(entry.truth, self.image, options, self.predictor.preview_level)

    def edit(self, edits: Sequence[Mapping[str, Any]], listed: ClassMap | None) -> list[str]:
        """Apply edits to the newest strokes and store them. Return why any were refused.

        The caller holds the folder's lock. An edit that was applied before does nothing.
        """
        with self.strokes.lock:
            old = self.strokes.read(listed)
            new, refusals = self.strokes.edited(old, edits)
            is_first_save = not old.version
            # Saving without an edit accepts the starting mask, which the file then stands for.
            if new.canvas.history != old.canvas.history or (is_first_save and not edits):
                if is_first_save:
                    self.starting_mask.keep_suggestion()
                # The page asks for this next, and writing a large file takes as long.
                threading.Thread(target=self._try_preview, args=[new], daemon=True).start()
                self.strokes.write(new, listed)
                self.starting_mask.hide_suggestion()
            return refusals

    def has_prompts(self, stored: Stored) -> bool:
        """Tell whether there is enough for a mask."""
        return stored.shows_object() or bool(stored.canvas.box()) or self.starting_mask.exists()

    def prompts(self, stored: Stored) -> Prompts:
        """Return the scribbles and the box, with any starting mask."""
        mask, is_exact = self.starting_mask.read(stored.listed)
        return replace(stored.prompts(self.image, self._options, mask), is_exact=is_exact)

    def state(self) -> object:
        """Return what a preview follows from, besides the strokes."""
        return self.predictor.is_encoded, self.starting_mask.state()

    def solution(self, stored: Stored, level: int) -> Solution:
        """Segment at full size or at the preview's level, or raise why the prompts don't do."""
        key = stored.canvas, self.starting_mask.state()
        return self.predictor.solve(key, lambda: self.prompts(stored), level)

    def result(self, stored: Stored) -> Prediction:
        """Return what is saved: at full size, and never without a model that was asked for."""
        self.predictor.encode()
        return self.solution(stored, 0).prediction

    def scores(self, stored: Stored) -> Scores | None:
        """Score the preview, if there is a truth."""
        if not self._scores.has_truth():
            return None
        preview = self.solution(stored, self.predictor.preview_level).prediction
        return self._scores.of(preview, stored.listed)

    def displayed_pixels(self) -> Array:
        """Return (H, W, bands) to show: bytes, or a deep grey image's levels."""
        if self.image.bands > 1:
            return self.image.rgb
        if self.image.pixels.dtype == np.uint8:
            return self.image.pixels
        return self.predictor.features.pyramid[0][0, ..., None]

    def _try_preview(self, stored: Stored) -> None:
        with suppress(Exception):  # The request that needs it will say what is wrong.
            self.solution(stored, self.predictor.preview_level)
