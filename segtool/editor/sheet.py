"""One open image: its scribbles as they are on disk, edits to them, and what they predict."""

import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from segtool.core.arrays import Array
from segtool.core.classes import ClassMap
from segtool.core.colours import PALETTE
from segtool.core.errors import InputError
from segtool.core.image import check_flat
from segtool.core.metrics import Mask, Scores, score_matched
from segtool.core.outlines import checked_box
from segtool.core.prompts import Prompts
from segtool.core.resample import resize_ids
from segtool.core.settings import Settings
from segtool.editor.album import Entry
from segtool.editor.canvas import Canvas, stroke_from
from segtool.editor.stored import FORMAT, Stored, load, save
from segtool.io.annotations.conventions import id_of_brush
from segtool.io.annotations.masks import read_mask, read_rough
from segtool.io.atomic import set_aside, signature
from segtool.io.images.read import read_image
from segtool.io.masks import write_mask
from segtool.io.stamps import read_stamp
from segtool.segmenter.model import Model, predict
from segtool.segmenter.prediction import Prediction
from segtool.segmenter.refining import features_for, oriented
from segtool.segmenter.segment import segment_image, warm_up
from segtool.workflows.job import Plan, matched_with

_PREVIEW_PIXELS = 1_000_000


class Sheet:
    """It only caches the files, so there may be several of one image, on any threads."""

    def __init__(self, entry: Entry, plan: Plan) -> None:
        self.entry, self._plan = entry, plan
        self.image_signature = signature(entry.image)
        page, bands = plan.options.page, plan.options.bands
        self.image = read_image(entry.image, page, bands, entry.place().scribbles)
        if entry.rough or plan.settings.pretrained is not None:
            check_flat(self.image, "A rough mask or SAM")
        self._features = features_for(self.image, plan.settings)
        # A volume's time goes into its supervoxels, so a coarser preview would save little.
        finer = [] if self.image.is_volume else oriented(self._features, plan.settings)[1].pyramid
        self.preview_level = sum(levels[0].size > _PREVIEW_PIXELS for levels in finer[:-1])
        self._loading, self._warming = threading.RLock(), threading.Lock()
        self._loaded: tuple[object, Stored] | None = None
        # A preview never waits for a mask at full size.
        self._solving = {level: threading.Lock() for level in (0, self.preview_level)}
        self._predicted: dict[int, tuple[Canvas, object, Prediction]] = {}
        self._scored: tuple[Prediction, Scores] | None = None
        self.suggested: Array | None = None  # The ids of a suggestion that is only on show.
        self._encoding, self.is_encoded = threading.Lock(), plan.settings.pretrained is None

    def stored(self, listed: ClassMap | None) -> Stored:
        """Return the scribbles, reading them again if anything has changed their file."""
        with self._loading:
            key = self._key(listed)
            if self._loaded is None or self._loaded[0] != key:
                options = replace(self._plan.options, classes=listed)
                self._loaded = key, load(self.entry.place(), self.image, options)
            return self._loaded[1]

    def edit(self, edits: Sequence[Mapping[str, Any]], listed: ClassMap | None) -> list[str]:
        """Apply edits to the newest version and store it. Return why any were refused.

        The caller holds the folder's lock. An edit that was applied before does nothing.
        """
        with self._loading:
            old, refusals = self.stored(listed), []
            new = replace(old, canvas=old.canvas.copy())
            for edit in edits:
                try:
                    self._apply(edit, new)
                except InputError as error:
                    refusals.append(str(error))
            # Saving without an edit accepts a rough mask, which the file then stands for.
            if new.canvas.history != old.canvas.history or not (edits or old.version):
                if not old.version:
                    self._keep_suggestion()
                # The page asks for this next, and writing a large file takes as long.
                threading.Thread(target=self._try_preview, args=[new], daemon=True).start()
                new = save(new, self.entry.image.name, self.image)
                self._loaded, self.suggested = (self._key(listed), new), None
            return refusals

    def prompts(self, stored: Stored) -> Prompts:
        """Return the scribbles and the box, with any rough mask or suggestion."""
        rough = suggested = self.suggested
        if path := self.entry.outline():
            key = path, signature(path), stored.listed
            rough = self._features.kept(
                key, lambda: read_rough(path, self.image.shape, stored.listed)
            )
        is_exact = "suggested" in read_stamp(path) if path else suggested is not None
        return replace(stored.prompts(self.image, self._plan.options, rough), is_exact=is_exact)

    def suggest(self, model: Model) -> None:
        """Show a model's answer, if it finds anything and the image is still untouched."""
        mask = predict(model, self._features).mask()
        with self._loading:
            if np.ptp(mask) and mask.dtype == np.uint8 and not self.entry.place().source().exists():
                self.suggested = mask

    def decline(self) -> None:
        """Drop the suggestion. One that was kept moves to replaced/."""
        with self._loading:
            self.suggested = None
            if self.entry.suggestion().exists():
                set_aside(self.entry.suggestion())

    def basis(self) -> object:
        """Return what a preview follows from, besides the scribbles."""
        outline, suggested = self.entry.outline(), self.suggested
        return (
            self.is_encoded,
            outline and signature(outline),
            suggested is not None and id(suggested),
        )

    def has_suggestion(self) -> bool:
        """Tell whether the scribbles correct a suggestion."""
        return self.suggested is not None or self.entry.outline() not in (None, self.entry.rough)

    def is_enough(self, stored: Stored) -> bool:
        """Tell whether there are prompts for a mask."""
        return bool(
            stored.canvas.drawn()[1:]
            or stored.canvas.box()
            or self.entry.rough
            or self.has_suggestion()
        )

    def warm_up(self) -> None:
        """Do all that the next preview needs, and that does not depend on the scribbles."""
        with self._warming:
            warm_up(self._features, self._settings())

    def encode(self) -> None:
        """Show the image to the pretrained model, if there is one. That takes seconds."""
        with self._encoding:
            try:
                if not self.is_encoded:
                    warm_up(self._features, self._plan.settings)
            finally:  # After a failure, the next preview tries again and says what is wrong.
                self.is_encoded = True

    def prediction(self, stored: Stored, level: int) -> Prediction:
        """Segment at full size or at the preview's level, or say why the scribbles don't do."""
        with self._solving[level]:
            basis, settings, known = self.basis(), self._settings(), self._predicted.get(level)
            if known is None or known[0] is not stored.canvas or known[1] != basis:
                prompts = self.prompts(stored)
                self.warm_up()
                found = segment_image(self._features, prompts, settings, level)
                known = self._predicted[level] = stored.canvas, basis, found
            return known[2]

    def is_solving(self) -> bool:
        """Tell whether a preview is being made."""
        return self._solving[self.preview_level].locked()

    def last_preview(self) -> Prediction | None:
        """Return the newest preview without waiting, whichever scribbles it is of."""
        known = self._predicted.get(self.preview_level)
        return known[2] if known else None

    def shades(self) -> Array:
        """Return (H, W, bands) to show: bytes, or a deep grey image's levels."""
        if self.image.bands > 1:
            return self.image.rgb
        is_deep = self.image.pixels.dtype != np.uint8
        return self._features.pyramid[0][0, ..., None] if is_deep else self.image.pixels

    def result(self, stored: Stored) -> Prediction:
        """Return what is saved: at full size, and never without a model that was asked for."""
        self.encode()
        return self.prediction(stored, 0)

    def scores(self, stored: Stored) -> Scores | None:
        """Score the preview, if there is a truth."""
        path, level = self.entry.truth, self.preview_level
        if path is None:
            return None

        def small_truth() -> Mask:
            truth = read_mask(path, stored.listed)
            small = resize_ids(truth.ids, tuple(-(-side >> level) for side in truth.ids.shape))
            return Mask(small).within(truth.valid).within(self.image.valid)

        truth, found = (
            self._features.kept((path, stored.listed), small_truth),
            self.prediction(stored, level),
        )
        options = replace(self._plan.options, classes=stored.listed)
        if (known := self._scored) is None or known[0] is not found:
            matched = matched_with(truth, found.mask(), found.classes.object_value(), path, options)
            known = self._scored = found, score_matched(matched)
        return known[1]

    def _keep_suggestion(self) -> None:
        """Store what is on show, since a later model would suggest something else."""
        if self.suggested is None:
            self.decline()  # One may be left from strokes that were deleted.
        else:
            stamp = {"editor": FORMAT, "suggested": True}
            write_mask(self.entry.suggestion(), self.suggested, PALETTE, stamp)

    def _settings(self) -> Settings:
        """Until the image is encoded, previews do without the model."""
        settings = self._plan.settings
        return settings if self.is_encoded else replace(settings, pretrained=None)

    def _key(self, listed: ClassMap | None) -> object:
        return signature(self.entry.place().source()), listed

    def _apply(self, edit: Mapping[str, Any], stored: Stored) -> None:
        canvas, listed = stored.canvas, stored.listed
        if "undo" in edit:
            canvas.undo(str(edit["undo"]))
            return
        if "box" in edit:
            check_flat(self.image, "A box")
            canvas.draw(
                edit["id"],
                None,
                list(checked_box(edit["box"], self.image.shape)) if edit["box"] else [],
            )
            return
        stroke = stroke_from(edit.get("stroke"), self.image.shape)
        if stroke.value and listed and not edit.get("listed"):  # Drawn before there was a list.
            stroke = replace(stroke, value=id_of_brush(stroke.value, listed.background))
        known = (listed.ids if listed else ()) if listed or edit.get("listed") else range(256)
        if stroke.value is not None and (
            stroke.value not in known or stroke.value == canvas.unmarked
        ):
            raise InputError("A stroke was of a class that this folder does not have.")
        canvas.draw(edit["id"], stroke)

    def _try_preview(self, stored: Stored) -> None:
        with suppress(Exception):  # The request that needs it will say what is wrong.
            self.prediction(stored, self.preview_level)
