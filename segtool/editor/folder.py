"""What a project's images share: a lock, a class list, the progress, and room in memory."""

import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import filelock

from segtool.core.classes import ClassMap
from segtool.core.errors import InputError
from segtool.core.settings import Settings
from segtool.editor.document import Document
from segtool.editor.model import Model
from segtool.editor.project import Entry, Project
from segtool.editor.record import Record
from segtool.io.annotations.annotation import ReadOptions
from segtool.io.atomic import signature
from segtool.io.class_list import LABELMAP, read_class_list, write_class_list
from segtool.io.progress import PROGRESS, Progress, read_progress, write_progress

_LOCK = ".segtool-draw.lock"
_OPEN_DOCUMENTS = 2  # One a tab, say, and with a model the next. A large image takes much memory.
_PATIENCE = 20  # Seconds.


class Folder:
    """Every change reads its file under the lock, so a second editor's work is built on.

    Attributes:
        subject: Whether an image's suggestion is its subject, and is not learned from the others.
    """

    def __init__(
        self, project: Project, settings: Settings, options: ReadOptions, subject: bool = False
    ) -> None:
        self.subject = subject
        self.project = project
        self.options = options
        self.seed = settings.seed
        self.model = Model(settings, self._remember_model)
        self.labelmap = project.home / LABELMAP
        self._progress = project.home / PROGRESS
        self._writing = threading.RLock()
        self._file_lock = filelock.FileLock(project.home / _LOCK, _PATIENCE)
        self._opening = threading.Lock()
        self._documents: dict[Entry, Document] = {}
        self._ahead = threading.Lock()
        self._opened = project.entries[0]

    def classes(self) -> ClassMap | None:
        """Return the folder's own class list or, until it has one, that of --classes."""
        return read_class_list(self.labelmap) if self.labelmap.exists() else self.options.classes

    def progress(self) -> Progress:
        """Return which images are done."""
        return read_progress(self._progress)

    def document(self, entry: Entry, *, keep: bool = True) -> Document:
        """Return an open image. Without `keep`, opening it closes no other."""
        with self._opening:
            document = self._documents.get(entry)
            if document is not None and document.image_signature != signature(entry.image):
                document = None
            if keep:
                others = [item for item in self._documents.items() if item[0] != entry]
                self._documents = dict(others[1 - _OPEN_DOCUMENTS - self.model.is_on :])
                document = self._documents[entry] = document or self._opened_anew(entry)
        return document or self._opened_anew(entry)

    def open_document(self, entry: Entry) -> Document | None:
        """Return an image if it is open, without opening it."""
        return self._documents.get(entry)

    def version_of(self, entry: Entry) -> str:
        """Return a text that changes whenever the page must fetch an image's view again."""
        place = entry.place()
        files = [signature(path) for path in (place.prompts, place.source(), entry.mask())]
        document = self.open_document(entry)
        suggestion = document and document.suggestion and document.suggestion.edits[0].id
        return str(hash((*files, self.classes(), suggestion)))

    def warm_up(self, entry: Entry) -> None:
        """Start to get an image ready for prompts and, with a model, then the next."""

        def work() -> None:
            for each in self.project.entries[entry.number :][: 1 + self.model.is_on]:
                with self._ahead, suppress(Exception):  # Its first step will say what is wrong.
                    if self._opened == entry:
                        document = self.document(each)
                        document.replay.warm_up(document.settings())

        self._opened = entry
        threading.Thread(target=work, daemon=True).start()

    def change_record(self, entry: Entry, change: Callable[[Document, Record], Record]) -> bool:
        """Store what a change makes of an image's record, and tell whether that is another."""
        document = self.document(entry)
        document.read(self.classes())  # It may take long, and others wait for the lock.
        with self.locked(), document.lock:
            old = document.read(self.classes())
            new = change(document, old)
            if new is not old:
                document.follow(new)
                self.keep_classes()
                document.store(new)
        return new is not old

    def adopt(self, entry: Entry, listed: ClassMap | None) -> None:
        """Store an image's files as its record, read under some class list."""
        document = self.document(entry, keep=False)
        with self.locked(), document.lock:
            record = document.read(listed)
            if not document.problem:
                document.store(record)

    def change_classes(self, change: Callable[[ClassMap | None], ClassMap]) -> ClassMap:
        """Store what a change makes of the class list."""
        with self.locked():
            listed = change(self.classes())
            write_class_list(self.labelmap, listed)
            return listed

    def change_progress(self, change: Callable[[Progress], Progress]) -> None:
        """Store what a change makes of the progress."""
        with self.locked():
            old = self.progress()
            if (new := change(old)) != old:
                write_progress(self._progress, new)

    def mark(self, entry: Entry, done: bool) -> None:
        """Record whether the user has finished an image."""
        added = {entry.key} if done else set()
        self.change_progress(lambda old: replace(old, done=old.done - {entry.key} | added))

    def visit(self, entry: Entry) -> None:
        """Record where the user is. A folder that cannot be written may still be looked at."""
        if len(self.project.entries) > 1:
            with suppress(InputError):
                self.change_progress(lambda old: replace(old, last=entry.key))

    def keep_classes(self) -> Path:
        """Store the class list of --classes, since ids mean nothing without it. Return its path."""
        given = self.options.classes
        if given and not self.labelmap.exists():
            self.change_classes(lambda listed: listed or given)
        return self.labelmap

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Hold off other threads and other editors. Take it before any document's lock."""
        home = self.project.home
        with self._writing, ExitStack() as held:
            try:
                home.mkdir(parents=True, exist_ok=True)
                held.enter_context(self._file_lock)
            except OSError as error:
                reason = error.strerror or "another segtool draw holds it"
                raise InputError(f"{home} cannot be written ({reason}).") from error
            yield

    def _opened_anew(self, entry: Entry) -> Document:
        return Document(entry, self.options, self.model.settings_for)

    def _remember_model(self, name: str | None) -> None:
        with suppress(InputError):  # A folder that cannot be written may still be looked at.
            self.change_progress(lambda old: replace(old, pretrained=name))
