"""Suggest an image's objects: its subject, or what is learned from the images that are done."""

import secrets
import threading
from dataclasses import replace
from weakref import WeakKeyDictionary

import numpy as np

from segtool.classifier.model import PixelClassifier
from segtool.core import steps
from segtool.core.arrays import evenly_spaced
from segtool.core.decision import Decision
from segtool.core.errors import InputError, sentence_for
from segtool.core.notes import collecting
from segtool.core.objects import MIN_OBJECT_AREA
from segtool.editor.document import Document
from segtool.editor.folder import Folder
from segtool.editor.imports import found_in_result
from segtool.editor.keeper import Keeper
from segtool.editor.messages import for_page
from segtool.editor.project import Entry
from segtool.editor.record import Edit, Record
from segtool.interactive.trained import predict_and_correct
from segtool.io.annotations.annotation import ReadOptions
from segtool.io.atomic import signature
from segtool.methods.defaults import series_settings
from segtool.workflows.job import Job
from segtool.workflows.train import trained_on

_MAX_DONE = 8  # Training must take seconds, so it learns from those nearest in the project.
_MAX_UNLABELLED = 12  # So many of the other images show it how the exposure varies.


class Suggester:
    """Works on a thread of its own. Unasked, it writes nothing until the user goes on from it."""

    def __init__(self, folder: Folder, keeper: Keeper) -> None:
        self._folder = folder
        self._keeper = keeper
        self._working = threading.Lock()
        self._trained: tuple[object, PixelClassifier] | None = None
        self._tried = WeakKeyDictionary[Document, object]()
        self._declined: set[Entry] = set()
        self._asked: set[Entry] = set()
        self._reasons: dict[Entry, str] = {}

    def consider(self, entry: Entry) -> bool:
        """Start on a suggestion for an open image, if one is due. Tell whether one is coming."""
        document = self._folder.open_document(entry)
        if document is None or document.image.is_volume or entry in self._declined:
            return False
        is_asked = entry in self._asked
        is_touched = entry.rough or entry.place().has_work() or entry.mask().exists()
        if not is_asked and (is_touched or document.suggestion):
            return False
        subject = self._folder.subject
        done = [] if subject else self._done_near(entry)
        basis = [(each, signature(each.mask())) for each in done], self._folder.classes()
        if not (done or subject) or (self._tried.get(document) == basis and not is_asked):
            return False
        if self._working.acquire(False):
            threading.Thread(target=self._work, args=[document, done, basis], daemon=True).start()
        return True

    def ask(self, entry: Entry) -> None:
        """Have a suggestion take the place of an image's objects, as a step that can be undone."""
        if self._folder.document(entry).image.is_volume:
            raise InputError("There are no suggestions for volumes.")
        if not (self._folder.subject or self._done_near(entry)):
            raise InputError("A suggestion is learned from other images, so finish one first.")
        self._declined.discard(entry)
        self._asked.add(entry)
        self.consider(entry)

    def decline(self, entry: Entry) -> None:
        """Take an image's suggestion away, and make none until one is asked for."""
        document = self._folder.document(entry)
        with document.lock:
            self._declined.add(entry)
            self._asked.discard(entry)
            document.suggestion = None

    def why_none(self, entry: Entry) -> str:
        """Return why the last try gave no suggestion, until the image is edited."""
        return self._reasons.get(entry, "")

    def edited(self, entry: Entry) -> None:
        """Note that the user has gone on with an image."""
        self._reasons.pop(entry, None)

    def _work(self, document: Document, done: list[Entry], basis: object) -> None:
        entry = document.entry
        self._reasons.pop(entry, None)
        try:
            with collecting():
                if self._folder.subject:
                    suggestion = self._subject_of(document)
                else:
                    if self._trained is None or self._trained[0] != basis:
                        self._trained = basis, self._model_of(done)
                    suggestion = self._suggestion_by(self._trained[1], document)
                self._offer(document, suggestion)
        except Exception as error:  # It is only an offer, and drawing works without it.
            self._reasons[entry] = for_page(f"There is no suggestion. {sentence_for(error)}")
        finally:
            self._tried[document] = basis
            self._asked.discard(entry)
            self._working.release()

    def _subject_of(self, document: Document) -> Record:
        """The subject is one object. Its pixels are stored, so that it stays as it was seen."""
        result = document.replay.segmented(steps.Subject(), document.settings())
        assert result.instances is not None
        return Record([Edit(secrets.token_hex(8), [steps.Instances(result.instances, [None])])])

    def _suggestion_by(self, model: PixelClassifier, document: Document) -> Record:
        settings = document.settings()
        document.replay.warm_up(settings)
        features = document.replay.features
        result = predict_and_correct(model, Decision(), features, sam=settings.pretrained)
        found = found_in_result(result, None, self._folder.classes())
        numbers = found.step.values
        is_kept = np.bincount(numbers.ravel()) >= MIN_OBJECT_AREA
        if not is_kept[1:].any():
            raise InputError("Nothing here looks like the objects of the images that are done.")
        ranks = np.cumsum(is_kept) - is_kept[0]
        labels = [label for label, kept in zip(found.step.labels, is_kept[1:], strict=True) if kept]
        values = (ranks * is_kept).astype(numbers.dtype)[numbers]
        edit = Edit(secrets.token_hex(8), [replace(found.step, values=values, labels=labels)])
        return Record([edit], background=found.background)

    def _offer(self, document: Document, suggestion: Record) -> None:
        entry = document.entry
        with document.lock:
            has_edits = bool(document.read(self._folder.classes()).edits)
            if not has_edits and entry not in self._declined:
                document.suggestion = suggestion
        if has_edits and entry in self._asked:
            self._keeper.edited(entry)
            self._folder.change_record(entry, lambda _, record: record.joined(suggestion))

    def _done_near(self, entry: Entry) -> list[Entry]:
        keys = self._folder.progress().done
        done = [each for each in self._folder.project.entries if each.key in keys]
        done = [each for each in done if each is not entry]
        done.sort(key=lambda each: abs(each.number - entry.number))
        nearest = [each for each in done[:_MAX_DONE] if each.mask().exists()]
        return sorted(nearest, key=lambda each: each.number)

    def _model_of(self, done: list[Entry]) -> PixelClassifier:
        given = self._folder.options
        options = ReadOptions(
            page=given.page,
            bands=given.bands,
            classes=self._folder.classes(),
            keep_ids=given.keep_ids,
            labels=given.labels,
        )
        jobs = [Job(each.name, each.image, each.mask()) for each in done]
        others = [each for each in self._folder.project.entries if each not in done]
        some = evenly_spaced(np.arange(len(others)), _MAX_UNLABELLED)
        jobs += [Job(others[k].name, others[k].image, None) for k in some]
        return trained_on(jobs, series_settings(seed=self._folder.seed), options)[0].classifier
