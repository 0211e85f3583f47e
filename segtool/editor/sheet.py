"""One image being marked: its strokes, its previews and its files."""

import secrets
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from segtool.core.arrays import Array
from segtool.core.classes import BACKGROUND, OBJECT, ClassMap
from segtool.core.errors import InputError
from segtool.core.image import Image
from segtool.core.metrics import score_matched
from segtool.core.prompts import Prompts
from segtool.core.resample import resize_ids
from segtool.editor import views
from segtool.editor.canvas import Canvas, Stroke
from segtool.editor.stored import stored_strokes
from segtool.features.cache import ImageFeatures
from segtool.io import masks
from segtool.io.images.read import read_image
from segtool.segmenter.prediction import Prediction
from segtool.segmenter.segment import features_for, segment_image, warm_up
from segtool.workflows.job import Job, Plan, matched_with
from segtool.workflows.summary import SCORES

_PREVIEW_PIXELS = 1_000_000


@dataclass(frozen=True)
class _State:
    """The strokes after one edit."""

    revision: int
    ids: Array
    counts: dict[int, int]


class Sheet:
    """Its methods may be called from several threads. Saving strokes never waits for a mask."""

    def __init__(self, job: Job, plan: Plan, earlier: "Sheet | None" = None) -> None:
        self.job, self._plan, self.key = job, plan, secrets.token_hex(8)
        self.image: Image
        self._features: ImageFeatures
        if earlier is not None and earlier.job == job:  # A reload.
            self.image, self._features = earlier.image, earlier._features
        else:
            self.image = read_image(job.image, plan.options.page)
            self._features = features_for(self.image, plan.settings)
        self._truth = masks.read_mask(job.truth) if job.truth else None
        self.strokes_path, self.opened, self.unmarked = stored_strokes(
            job, self.image, plan.options
        )
        self._canvas = Canvas(self.opened)
        warm_up(self._features, plan.settings)
        self._halvings = sum(lv[0].size > _PREVIEW_PIXELS for lv in self._features.pyramid[:-1])
        self._editing, self._saving, self._solving, self._masking = (
            threading.Lock() for _ in range(4)
        )
        self.state = self._state_at(0)
        self._strokes_saved, self._mask_saved = 0, -1
        self._previewed: tuple[int, Prediction] | None = None

    def edit(self, revision: int, keep: int, strokes: Sequence[Stroke]) -> None:
        """Keep the first strokes and add these. An edit that a later one overtook does nothing."""
        with self._editing:
            if revision > self.state.revision:
                if not 0 <= keep <= len(self._canvas):
                    raise InputError("The page and the server disagree; reload the page.")
                self._canvas.rewrite(keep, strokes)
                self.state = self._state_at(revision)

    def save_strokes(self) -> None:
        """Write the newest strokes, unless they are on disk."""
        with self._saving:
            state = self.state
            if state.revision > self._strokes_saved:
                masks.write_strokes(self.strokes_path, state.ids, self.unmarked)
                self._strokes_saved = state.revision

    def preview(self, view: str) -> tuple[bytes | None, dict[str, Any]]:
        """Return a picture of the newest result if two classes are drawn, and facts about it."""
        with self._solving:
            state = self.state
            facts: dict[str, Any] = {"revision": state.revision, "drawn": list(state.counts)}
            if len(state.counts) < 2:
                return None, facts
            if self._previewed is None or self._previewed[0] != state.revision:
                self._previewed = state.revision, self._solved(state, self._halvings)
            _, found = self._previewed
        return _picture(view, found), facts | self._scores(found)

    def save(self) -> dict[str, Any]:
        """Write the strokes, and their mask at full size."""
        self.save_strokes()
        with self._masking:
            state, previewed = self.state, self._previewed
            if len(state.counts) > 1 and state.revision > self._mask_saved:
                fresh = previewed and previewed[0] == state.revision and not self._halvings
                found = previewed[1] if previewed and fresh else self._solved(state, 0)
                assert self.job.mask is not None
                masks.write_mask(self.job.mask, found.mask(), indexed=found.classes.keep_ids)
                self._mask_saved = state.revision
            return {"revision": state.revision, "mask": self._mask_saved == state.revision}

    def close(self) -> None:
        """Save any edits. Only looking at an image writes nothing."""
        if self.state.revision:
            self.save()

    def _state_at(self, revision: int) -> _State:
        counts = enumerate(self._canvas.counts.tolist())
        return _State(
            revision, self._canvas.ids, {k: n for k, n in counts if n and k != self.unmarked}
        )

    def _solved(self, state: _State, level: int) -> Prediction:
        ids = tuple(state.counts)
        shown = OBJECT if ids == (OBJECT, BACKGROUND) else None
        prompts = Prompts.of(
            state.ids, ids, ClassMap.of_ids(ids, shown, self._plan.options.keep_ids)
        )
        return segment_image(self._features, prompts, self._plan.settings, level)

    def _scores(self, found: Prediction) -> dict[str, Any]:
        if self._truth is None:
            return {}
        mask, truth = found.mask(), self._truth
        if self._halvings:
            size = [-(-side >> self._halvings) for side in truth.shape]
            truth = self._features.kept("truth", lambda: resize_ids(truth, tuple(size)))
        try:
            matched = matched_with(truth, mask, found.classes.object_value(), self.job, self._plan)
        except InputError as error:  # Perhaps only until the truth's other classes are drawn.
            return {"unscored": str(error)}
        scores = score_matched(matched)
        return {"scores": {key: getattr(scores, key) for key in SCORES}}


def _picture(view: str, found: Prediction) -> bytes:
    if view == "uncertainty":
        return views.doubt_file(found.probabilities())
    shown = np.array(found.classes.ids) != (0 if 0 in found.classes.ids else BACKGROUND)
    if view == "cutout":
        return views.cutout_file(found.labels, shown)
    return views.overlay_file(found.labels, found.classes.colours() * shown[:, None])
