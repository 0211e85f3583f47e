"""One open image: its record, with whatever other programs have left for it, and its objects."""

import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from segtool.core import steps
from segtool.core.classes import ClassMap
from segtool.core.errors import InputError
from segtool.core.image import Image
from segtool.core.prediction import Prediction
from segtool.core.settings import Settings
from segtool.editor import imports, migration
from segtool.editor.files import is_own
from segtool.editor.imports import Found, Strokes
from segtool.editor.live_scores import LiveScores
from segtool.editor.project import Entry
from segtool.editor.record import BASE, FORMAT, Edit, Record, read_record, write_record
from segtool.editor.replay import Replay, Target
from segtool.io.annotations.annotation import Annotation, ReadOptions
from segtool.io.annotations.masks import EmptyMaskError, read_rough
from segtool.io.annotations.read import read_annotation
from segtool.io.atomic import signature
from segtool.io.images.read import read_image
from segtool.io.stamps import digest_of, read_stamp


class Document:
    """It only caches the files, so there may be several of one image, on any threads.

    Attributes:
        lock: Held from reading the record until its successor is stored.
        suggestion: Its subject or a classifier's objects, on show while the image has no edits.
        problem: Why the image's mask or strokes cannot be taken as they are.
        is_saving: Whether those files are being written, so that their changes mean nothing.
    """

    def __init__(
        self, entry: Entry, options: ReadOptions, settings_for: Callable[[Image], Settings]
    ) -> None:
        self.entry = entry
        self.image_signature = signature(entry.image)
        self.image = read_image(entry.image, options.page, options.bands, entry.place().source())
        self._options = options
        self._settings_for = settings_for
        self.replay = Replay(self.image, self.settings())
        self.scores = LiveScores(entry.truth, self.image, options)
        self.lock = threading.RLock()
        self.suggestion: Record | None = None
        self.problem = ""
        self.is_saving = False
        self._listed: ClassMap | None = None
        # Each goes with the signatures of the files that it was read from.
        self._stored: tuple[object, Record] = None, Record()
        self._current: tuple[object, Record] = None, Record()
        self._rough: tuple[object, Record | None] = None, None

    def settings(self) -> Settings:
        """Return those of the next step."""
        return self._settings_for(self.image)

    def read(self, listed: ClassMap | None) -> Record:
        """Return the record, and read again whichever of its files has changed."""
        with self.lock:
            self._listed = listed
            path = self.entry.place().prompts
            key = signature(path), listed
            if self._stored[0] != key:
                self._stored = key, read_record(path, self.image.shape).under(listed)
                self._current = None, self._stored[1]
            files = self._signatures()
            if self._current[0] is None or (self._current[0] != files and not self.is_saving):
                self._current = files, self._with_imports(self._stored[1])
            return self._current[1]

    def store(self, record: Record) -> Record:
        """Write a record, with all that is known of its steps. The caller holds both locks."""
        outcomes = self.replay.outcomes_of(record.edits)
        outcomes |= self.replay.outcomes_of([*record.edits, *record.undone[::-1]])
        record = replace(record, outcomes=outcomes, is_stored=True)
        path = self.entry.place().prompts
        write_record(path, record, self.image, self.settings())
        self._stored = (signature(path), self._listed), record
        self._current = self._signatures(), record
        self.suggestion = None
        self.problem = ""
        return record

    def saved(self) -> None:
        """Note that the mask and the strokes on disk are those of the record."""
        with self.lock:
            self._current = self._signatures(), self._current[1]

    def follow(self, record: Record) -> Target:
        """Have the objects follow a record."""
        return self.replay.follow(record, self.settings(), self._listed)

    def offer(self, record: Record) -> Record | None:
        """Return the suggestion or the rough mask that an image without edits shows."""
        return None if record.edits else self.suggestion or self.rough(record)

    def rough(self, record: Record) -> Record | None:
        """Return the objects of the rough mask, unless the record has started from it."""
        path = self.entry.rough
        if path is None or self.has_taken_rough(record):
            return None
        with self.lock:
            key = signature(path), self._listed
            if self._rough[0] != key:
                blank = Annotation.of_ids(np.zeros(self.image.shape, np.uint8), [])
                found = self._found_by(
                    Strokes(path, blank, ReadOptions(classes=self._listed)), path
                )
                digest = digest_of(path)
                edit = Edit(f"rough-{digest}", [found.step])
                offer = Record([edit], files=[digest], background=found.background)
                self._rough = key, offer if found.step.labels else None
            return self._rough[1]

    def has_taken_rough(self, record: Record) -> bool:
        """Tell whether the record has started from the rough mask, if there is one."""
        return self.entry.rough is None or digest_of(self.entry.rough) in record.files

    def after_undo(self, record: Record, edit_id: str) -> Record:
        """Return a record without its last edit, which an earlier release may have stored."""
        if len(record.edits) != 1 or migration.ids_in(record.earlier)[-1:] != [edit_id]:
            return record.after_undo(edit_id)
        assert record.earlier is not None
        earlier, annotation = migration.after_undo(record.earlier, self.image.shape)
        options = ReadOptions(classes=self._listed)
        strokes = Strokes(self.entry.place().scribbles, annotation, options)
        found = self._found_by(strokes, self.entry.kept_mask())
        undone = [*record.undone, Edit(edit_id, record.edits[0].steps)]
        base = Edit(BASE, [*strokes.as_steps(), found.step])
        return replace(record, edits=[base], undone=undone, earlier=earlier)

    def _signatures(self) -> object:
        return signature(self.entry.place().source()), signature(self.entry.mask())

    def _with_imports(self, record: Record) -> Record:
        """Add the strokes and the mask on disk as an edit, where they are news to the record."""
        place = self.entry.place()
        source = place.source()
        mask = self.entry.mask()
        self.problem = ""
        files = [path for path in (source, mask) if path.is_file()]
        if record.is_stored:
            files = [path for path in files if not is_own(path, record)]
        digests = {path: digest_of(path) for path in files}
        news = [path for path in files if digests[path] not in record.files]
        if not news:
            return record
        known = replace(record, files=[*record.files, *digests.values()], is_stored=False)
        if place.prompts.exists() and not record.is_stored:  # It is preferred to any strokes.
            news = [mask] if mask in news and not _is_outdated(mask, place.prompts) else []
        try:
            if news:
                return self._imported(known, source if source in news else None, mask in news)
        except InputError as error:
            self.problem = str(error)
        return known

    def _imported(self, record: Record, source: Path | None, has_mask: bool) -> Record:
        mask = self.entry.mask()
        strokes = None
        taken: list[steps.Step] = []
        try:
            if source is not None:
                strokes = self._read_strokes(source)
                taken = strokes.as_steps()
        except InputError as error:
            if not has_mask:
                raise
            strokes = None  # The mask must still show.
            self.problem = str(error)
        if strokes is None or (has_mask and not _is_outdated(mask, strokes.path)):
            options = replace(self._options, classes=self._listed)
            found = imports.found_in_mask(mask, self.image, options, strokes)
            self.problem = self.problem or found.problem
        else:
            start = self.entry.kept_mask() or self.entry.rough
            found = self._found_by(strokes, start)
            record = replace(record, files=[*record.files, *([digest_of(start)] if start else [])])
        if record.edits:
            return record.added(Edit(f"file-{record.files[-1]}", [*taken, found.step]))
        stamp = read_stamp(strokes.path) if strokes else {}
        return replace(
            record.added(Edit(BASE, [*taken, found.step])),
            applied=[*record.applied, *(edit[0] for edit in stamp.get("history", ()))],
            background=found.background,
            earlier=migration.earlier_of(stamp, strokes.annotation.values) if strokes else None,
        )

    def _read_strokes(self, path: Path) -> Strokes:
        stamp = read_stamp(path)
        if stamp.get("editor", FORMAT) > FORMAT:
            raise InputError(f"{path} is from a later segtool; upgrade this one.")
        options = replace(self._options, classes=self._listed)
        if "editor" in stamp:  # The options for reading strokes are for other programs' files.
            is_in_place = "history" in stamp and path == self.entry.place().given
            options = ReadOptions(options.foreground if is_in_place else None, classes=self._listed)
        annotation = read_annotation(path, self.image, options).within(self.image.valid)
        return Strokes(path, annotation, options)

    def _found_by(self, strokes: Strokes, start: Path | None) -> Found:
        """Return the objects of some strokes, which may correct a mask to `start` from."""
        rough = None
        if start is not None:
            options = ReadOptions(classes=self._listed, labels=self._options.labels)
            with suppress(EmptyMaskError):
                rough = read_rough(start, self.image.grid, options)
        keeps_rough = start is not None and "suggested" in read_stamp(start)
        return imports.found_by(self._segmented, strokes, rough, keeps_rough)

    def _segmented(self, picture: steps.Picture) -> Prediction:
        return self.replay.segmented(picture, self.settings())


def _is_outdated(mask: Path, source: Path) -> bool:
    """Tell whether the editor made a mask from a file that has changed since."""
    stamp = read_stamp(mask)
    if "from" not in stamp or not is_own(mask, Record()) or is_own(source, Record()):
        return False
    return bool(stamp["from"][0] != digest_of(source))
