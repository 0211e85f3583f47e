"""One photo being marked: its strokes, its previews and its files."""

import secrets
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from segtool.core.arrays import Array
from segtool.core.errors import InputError
from segtool.core.ids import recode
from segtool.core.metrics import score_matched
from segtool.core.resample import resize_ids
from segtool.editor import views
from segtool.editor.canvas import Canvas, Stroke
from segtool.editor.stored import BACKGROUND, OBJECT, stored_strokes
from segtool.features.cache import Scene
from segtool.io import masks
from segtool.io.annotations.meaning import Strokes
from segtool.io.images.read import Photo, read_photo
from segtool.segmenter.segment import Outcome, scene_for, solve, warm_up
from segtool.workflows.job import Job, Plan, class_colours, mask_of, matched_with, object_value_of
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
        self.photo: Photo
        self._scene: Scene
        if earlier is not None and earlier.job == job:  # A reload.
            self.photo, self._scene = earlier.photo, earlier._scene
        else:
            self.photo = read_photo(job.image, plan.options.page)
            self._scene = scene_for(self.photo.pixels, plan.recipe)
        self._truth = masks.read_mask(job.truth) if job.truth else None
        self.strokes_path, self.opened, self.unmarked = stored_strokes(
            job, self.photo, plan.options
        )
        self._canvas = Canvas(self.opened)
        warm_up(self._scene, plan.recipe)
        self._halvings = sum(lv[0].size > _PREVIEW_PIXELS for lv in self._scene.pyramid[:-1])
        self._editing, self._saving, self._solving, self._masking = (
            threading.Lock() for _ in range(4)
        )
        self.state = self._state_at(0)
        self._strokes_saved, self._mask_saved = 0, -1
        self._previewed: tuple[int, Strokes, Outcome] | None = None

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
                self._previewed = state.revision, *self._solved(state, self._halvings)
            _, strokes, outcome = self._previewed
        return _picture(view, strokes, outcome), facts | self._scores(strokes, outcome)

    def save(self) -> dict[str, Any]:
        """Write the strokes, and their mask at full size."""
        self.save_strokes()
        with self._masking:
            state, previewed = self.state, self._previewed
            if len(state.counts) > 1 and state.revision > self._mask_saved:
                fresh = previewed and previewed[0] == state.revision and not self._halvings
                strokes, outcome = previewed[1:] if previewed and fresh else self._solved(state, 0)
                assert self.job.mask is not None
                masks.write_mask(self.job.mask, mask_of(outcome, strokes), indexed=strokes.keep_ids)
                self._mask_saved = state.revision
            return {"revision": state.revision, "mask": self._mask_saved == state.revision}

    def close(self) -> None:
        """Save any edits. Only looking at a photo writes nothing."""
        if self.state.revision:
            self.save()

    def _state_at(self, revision: int) -> _State:
        counts = enumerate(self._canvas.counts.tolist())
        return _State(
            revision, self._canvas.ids, {k: n for k, n in counts if n and k != self.unmarked}
        )

    def _solved(self, state: _State, halvings: int) -> tuple[Strokes, Outcome]:
        ids = tuple(state.counts)
        table = {self.unmarked: 0} | {value: mark for mark, value in enumerate(ids, 1)}
        marks = state.ids if all(k == v for k, v in table.items()) else recode(state.ids, table)
        foreground = 0 if ids == (OBJECT, BACKGROUND) else None
        keep_ids = self._plan.options.keep_ids or foreground is None
        counts = tuple(state.counts.values())
        strokes = Strokes(marks, ids, tuple(map(str, ids)), counts, foreground, keep_ids)
        return strokes, solve(
            self._scene, marks, ids, self._plan.recipe, halvings, foreground=foreground
        )

    def _scores(self, strokes: Strokes, outcome: Outcome) -> dict[str, Any]:
        if self._truth is None:
            return {}
        mask, truth = mask_of(outcome, strokes), self._truth
        if self._halvings:
            size = [-(-side >> self._halvings) for side in truth.shape]
            truth = self._scene.kept("truth", lambda: resize_ids(truth, tuple(size)))
        try:
            matched = matched_with(truth, mask, object_value_of(strokes), self.job, self._plan)
        except InputError as error:  # Perhaps only until the truth's other classes are drawn.
            return {"unscored": str(error)}
        scores = score_matched(matched)
        return {"scores": {key: getattr(scores, key) for key in SCORES}}


def _picture(view: str, strokes: Strokes, outcome: Outcome) -> bytes:
    if view == "uncertainty":
        return views.doubt_file(outcome.probabilities())
    shown = np.array(strokes.ids) != (0 if 0 in strokes.ids else BACKGROUND)
    if view == "cutout":
        return views.cutout_file(outcome.labels, shown)
    return views.overlay_file(outcome.labels, class_colours(strokes) * shown[:, None])
