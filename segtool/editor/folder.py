"""What a project's images share: a lock, a class list, the progress, and room in memory."""

import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from typing import Any

import filelock

from segtool.core.classes import ClassMap
from segtool.core.errors import InputError
from segtool.editor.document import Document
from segtool.editor.project import Entry, Project
from segtool.io.atomic import signature
from segtool.io.class_list import LABELMAP, read_class_list, write_class_list
from segtool.io.progress import PROGRESS, Progress, read_progress, write_progress
from segtool.workflows.job import Plan
from segtool.workflows.resume import fingerprint

_LOCK = ".segtool-draw.lock"
_OPEN_DOCUMENTS = 2  # One a tab, say, and with a model the next. A large image takes much memory.
_PATIENCE = 20  # Seconds.


class Folder:
    """Every change reads its file under the lock, so a second editor's work is built on."""

    def __init__(self, project: Project, plan: Plan) -> None:
        self.project = project
        self.plan = plan
        self.labelmap = project.home / LABELMAP
        # Of the settings, without the class list, which only renumbers a mask.
        self.run = fingerprint(replace(plan, options=replace(plan.options, classes=None)))
        self._progress = project.home / PROGRESS
        self._writing = threading.Lock()
        self._opening = threading.Lock()
        self._documents: dict[Entry, Document] = {}
        self._ahead = threading.Lock()
        self._opened = project.entries[0]

    def classes(self) -> ClassMap | None:
        """Return the folder's own class list or, until it has one, that of --classes."""
        return (
            read_class_list(self.labelmap) if self.labelmap.exists() else self.plan.options.classes
        )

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
                room = _OPEN_DOCUMENTS + (self.plan.settings.pretrained is not None)
                self._documents = dict(others[1 - room :])
                document = self._documents[entry] = document or Document(entry, self.plan, self.run)
        return document or Document(entry, self.plan, self.run)

    def open_document(self, entry: Entry) -> Document | None:
        """Return an image if it is open, without opening it."""
        return self._documents.get(entry)

    def version_of(self, entry: Entry, listed: ClassMap | None) -> str:
        """Return a text that changes whenever the page must fetch an image's view again."""
        document = self.open_document(entry)
        files = [signature(path) for path in (entry.place().source(), entry.mask())]
        return str(hash((*files, listed, document and document.state())))

    def encode_ahead(self, entry: Entry) -> None:
        """Start encoding an image and then the next, until the user opens another."""

        def encode() -> None:
            start = self.project.entries.index(entry)
            for each in self.project.entries[start : start + 2]:
                with self._ahead, suppress(Exception):  # Opening it will say what is wrong.
                    if self._opened == entry:
                        self.document(each).predictor.encode()

        self._opened = entry
        if self.plan.settings.pretrained is not None:
            threading.Thread(target=encode, daemon=True).start()

    def edit(self, entry: Entry, edits: Sequence[Mapping[str, Any]]) -> list[str]:
        """Store edits to an image's scribbles, and return why any were refused."""
        document = self.document(entry)
        with self._locked():
            return document.edit(edits, self._stored_classes(), entry.key in self.progress().done)

    def adopt(self, entry: Entry) -> None:
        """Make the mask on disk the one that an image's strokes correct."""
        document = self.document(entry)
        with self._locked():
            document.adopt(entry.mask(), self._stored_classes())

    def change_classes(self, change: Callable[[ClassMap | None], ClassMap]) -> ClassMap:
        """Store what a change makes of the class list."""
        with self._locked():
            listed = change(self.classes())
            write_class_list(self.labelmap, listed)
            return listed

    def change_progress(self, change: Callable[[Progress], Progress]) -> None:
        """Store what a change makes of the progress."""
        with self._locked():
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

    def keep_classes(self) -> None:
        """Give the folder the class list of --classes as its own, unless it has one."""
        with self._locked():
            self._stored_classes()

    def _stored_classes(self) -> ClassMap | None:
        """Return the class list. The ids that are about to be written mean nothing without it."""
        listed = self.classes()
        if listed and not self.labelmap.exists():
            write_class_list(self.labelmap, listed)
        return listed

    @contextmanager
    def _locked(self) -> Iterator[None]:
        path = self.project.home / _LOCK
        with self._writing, ExitStack() as held:
            try:
                path.parent.mkdir(parents=True, exist_ok=True)
                held.enter_context(filelock.FileLock(path, _PATIENCE))
            except OSError as error:
                reason = error.strerror or "another segtool draw holds it"
                raise InputError(f"{path.parent} cannot be written ({reason}).") from error
            yield
