"""Suggest a mask for an untouched image, learned from the masks of those that are done."""

import threading
from contextlib import suppress
from weakref import WeakKeyDictionary

import numpy as np

from segtool.classifier.model import PixelClassifier
from segtool.core.arrays import evenly_spaced
from segtool.core.metrics import Mask
from segtool.editor.document import Document
from segtool.editor.folder import Folder
from segtool.editor.project import Entry
from segtool.io.annotations.annotation import ReadOptions
from segtool.io.atomic import signature
from segtool.methods.defaults import series_settings
from segtool.workflows.job import Job
from segtool.workflows.train import trained_on

_MAX_DONE = 8  # Training must take seconds, so it learns from those nearest in the project.
_MAX_UNLABELLED = 12  # So many of the other images show it how the exposure varies.


class Suggester:
    """Works on a thread of its own. Nothing is written until the user accepts or corrects it."""

    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        self._working = threading.Lock()
        self._trained: tuple[object, PixelClassifier | None] = None, None
        self._tried = WeakKeyDictionary[Document, object]()
        self._declined: set[Entry] = set()

    def consider(self, entry: Entry) -> None:
        """Start on a suggestion for the open image, if it may have one and there is a new basis."""
        place = entry.place()
        touched = entry.rough or place.source().exists() or entry.mask().exists()
        if touched or entry in self._declined or not (done := self._done_near(entry)):
            return
        document = self._folder.open_document(entry)
        listed = self._folder.classes()
        basis = [(each, signature(each.mask())) for each in done], listed
        if document is None or document.image.is_volume or self._tried.get(document) == basis:
            return
        if not self._working.acquire(False):
            return

        def work() -> None:
            try:
                with suppress(Exception):  # It is only an offer, and drawing works without it.
                    if self._trained[0] != basis:
                        self._trained = basis, None
                        self._trained = basis, self._model_of(done)
                    if self._trained[1] is not None and entry not in self._declined:
                        prediction = self._trained[1].predict(document.image)
                        mask = Mask(prediction.mask(), None, prediction.instances)
                        document.starting_mask.show_suggestion(mask)
            finally:
                self._tried[document] = basis
                self._working.release()

        threading.Thread(target=work, daemon=True).start()

    def decline(self, entry: Entry) -> None:
        """Take an image's suggestion away, so that its strokes alone count."""
        self._declined.add(entry)
        self._folder.document(entry).starting_mask.drop_suggestion()

    def _done_near(self, entry: Entry) -> list[Entry]:
        entries = self._folder.project.entries
        done = self._folder.progress().done
        here = entries.index(entry)
        places = sorted(
            (k for k, other in enumerate(entries) if other.key in done),
            key=lambda k: abs(k - here),
        )
        return [entries[k] for k in sorted(places[:_MAX_DONE]) if entries[k].mask().exists()]

    def _model_of(self, done: list[Entry]) -> PixelClassifier:
        plan = self._folder.plan
        options = ReadOptions(
            page=plan.options.page,
            bands=plan.options.bands,
            classes=self._folder.classes(),
            keep_ids=plan.options.keep_ids,
            labels=plan.options.labels,
        )
        jobs = [Job(each.name, each.image, each.mask()) for each in done]
        others = [each for each in self._folder.project.entries if each not in done]
        some = evenly_spaced(np.arange(len(others)), _MAX_UNLABELLED)
        jobs += [Job(others[k].name, others[k].image, None) for k in some]
        return trained_on(jobs, series_settings(seed=plan.settings.seed), options)[0].classifier
