"""The requests that change the work on an image, and the one that tells where it stands."""

from dataclasses import replace
from typing import Any

from segtool.core.errors import InputError
from segtool.editor import classes, pages, request
from segtool.editor.document import Document
from segtool.editor.edits import edited, with_offer
from segtool.editor.folder import Folder
from segtool.editor.keeper import Keeper
from segtool.editor.messages import for_page
from segtool.editor.project import Entry
from segtool.editor.record import Record
from segtool.editor.suggestions import Suggester
from segtool.editor.tracking import Tracking


class EditRoutes:
    """Each public method answers the request of its name."""

    def __init__(self, folder: Folder, keeper: Keeper) -> None:
        self._folder = folder
        self._keeper = keeper
        self._entries = folder.project.entries
        self._suggester = Suggester(folder, keeper)
        self._tracking = Tracking(folder, keeper)

    def status(self, entry: Entry) -> dict[str, Any]:
        """Return what is on disk, for this image and in brief for all."""
        folder = self._folder
        is_coming = self._suggester.consider(entry)
        status = self._keeper.status(entry)
        statuses = list(self._keeper.statuses.values())
        model = folder.model
        return {
            "version": folder.version_of(entry),
            "states": "".join(each.state for each in statuses),
            "due": [number for number, each in enumerate(statuses) if each.is_due],
            "failed": [number for number, each in enumerate(statuses) if each.failure],
            "failure": for_page(status.failure),
            "doubt": for_page(folder.project.doubts.get(entry.image, "")),
            "isSuggesting": is_coming,
            "noSuggestion": self._suggester.why_none(entry),
            "tracking": self._tracking.status(),
            "model": {
                "name": model.name,
                "isOn": model.is_on,
                "isLoading": model.is_loading,
                "problem": for_page(model.problem),
            },
            "files": f"Prompts: {entry.place().prompts} · Mask: {entry.mask()}",
            "pageless": self._question_on_pages(entry),
        }

    def edits(self, entry: Entry) -> dict[str, Any]:
        """Store edits, in order. An answer means that they are on disk, or says why not."""
        edits = request.body().get("edits")
        if not isinstance(edits, list) or not all(
            isinstance(edit, dict) and isinstance(edit.get("id"), str) for edit in edits
        ):
            raise InputError("Each edit needs an id.")
        refusals = []

        def change(document: Document, record: Record) -> Record:
            listed = self._folder.classes()
            for edit in edits:
                try:
                    if edit["id"] not in record.applied:
                        record = edited(document, record, edit, listed).with_applied(edit["id"])
                except InputError as error:
                    refusals.append(for_page(str(error)))
            return record

        self._check_page(entry)
        self._suggester.edited(entry)
        self._keeper.edited(entry)
        self._folder.change_record(entry, change)
        self._keeper.edited(entry)
        return {"refusals": refusals}

    def done(self, entry: Entry) -> dict[str, Any]:
        """Mark an image as done with the objects that the user saw, which may be none."""
        offer_id = request.body().get("offer")

        def change(document: Document, record: Record) -> Record:
            record = with_offer(document, record, offer_id)
            if not record.edits and (self._suggester.consider(entry) or document.offer(record)):
                raise InputError(
                    "This image is not done, since its suggestion was not on show yet. "
                    "Look at that first, or drop it with X."
                )
            return record

        self._check_page(entry)
        self._folder.change_record(entry, change)
        self._keeper.finish(entry)
        return {}

    def reopen(self, entry: Entry) -> dict[str, Any]:
        """Mark an image as not done."""
        self._keeper.reopen(entry)
        return {}

    def save(self, entry: Entry) -> dict[str, Any]:
        """Write its mask now, and not after a pause."""
        if failure := self._keeper.save(entry).failure:
            raise InputError(failure)
        return {}

    def suggest(self, entry: Entry) -> dict[str, Any]:
        """Ask for a suggestion, in place of the objects that the image has."""
        self._check_page(entry)
        self._suggester.ask(entry)
        return {}

    def drop(self, entry: Entry) -> dict[str, Any]:
        """Do without the suggestion that is on show or on its way."""
        self._suggester.decline(entry)
        return {}

    def track(self, entry: Entry) -> dict[str, Any]:
        """Follow the objects that the user saw through the other frames."""
        offer_id = request.body().get("offer")
        self._check_page(entry)
        self._folder.change_record(entry, lambda document, old: with_offer(document, old, offer_id))
        self._tracking.start(entry)
        return {}

    def halt(self, _: Entry) -> dict[str, Any]:
        """Stop that."""
        self._tracking.stop()
        return {}

    def classes(self, entry: Entry) -> dict[str, Any]:
        """Change the class list, and return the label of the class that was changed or added."""
        if request.body().get("remove"):  # Only a saved mask shows which classes it has.
            for each in self._entries:
                if each.place().prompts.exists():
                    self.save(each)
        label = classes.change(self._folder, entry, request.body())
        statuses = self._keeper.statuses
        self._keeper.adopt_black_and_white([each for each in statuses if statuses[each].is_done])
        return {"label": label}

    def users(self, entry: Entry) -> dict[str, Any]:
        """Name the other images whose masks have a class."""
        listed = self._folder.classes()
        label = request.body().get("label")
        names = classes.users_of(self._folder, listed, label) if listed else []
        return {"names": [name for name in names if name != entry.name]}

    def remember(self, entry: Entry) -> dict[str, Any]:
        """Record the position and the window that a scan is seen in."""
        seen = {key: request.numbers_in_body(key) for key in ("position", "window")}
        self._folder.change_progress(lambda old: replace(old, views={**old.views, entry.key: seen}))
        return {}

    def assign(self, entry: Entry) -> dict[str, Any]:
        """Give its earlier work a `page`, or that of `all` images."""
        for each in self._entries if request.body().get("all") else [entry]:
            if each.pageless:
                pages.assign(self._folder, each, str(request.body().get("page")).strip())
        return {}

    def _check_page(self, entry: Entry) -> None:
        if pages.is_unassigned(self._folder, entry):
            raise InputError("Say first which page the earlier work on this file belongs to.")

    def _question_on_pages(self, entry: Entry) -> dict[str, Any] | None:
        """Return what the page needs to ask which page an image's earlier work belongs to."""
        if not pages.is_unassigned(self._folder, entry):
            return None
        assigned = self._folder.progress().assigned
        count = sum(bool(each.pageless) and each.file not in assigned for each in self._entries)
        return {"file": str(entry.pageless[0]), "page": entry.page, "count": count}
