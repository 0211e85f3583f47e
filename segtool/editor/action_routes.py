"""The requests that act on an image, and those that tell where its work stands."""

from typing import Any

from segtool.core.errors import InputError
from segtool.editor import pages, request
from segtool.editor.actions import Actions
from segtool.editor.classes import described
from segtool.editor.folder import Folder
from segtool.editor.masks import MaskKeeper, Status
from segtool.editor.project import Entry
from segtool.editor.states import TRANSITIONS
from segtool.editor.suggestions import Suggester


class ActionRoutes:
    """Each public method answers the request of its name."""

    def __init__(self, folder: Folder, keeper: MaskKeeper) -> None:
        self._folder = folder
        self._keeper = keeper
        self._entries = folder.project.entries
        self._suggester = Suggester(folder)
        self._actions = Actions(folder, keeper, self._suggester)

    def status(self, entry: Entry) -> dict[str, Any]:
        """Return what is on disk, for this image and in brief for all."""
        listed = self._folder.classes()
        self._suggester.consider(entry)
        state = self._actions.state_of(entry)
        statuses = [self._keeper.statuses[each] for each in self._entries]
        return {
            "state": state,
            "actions": list(TRANSITIONS[state]),
            "progress": [*map(_progress_of, statuses)],
            "masks": [status.mask for status in statuses],
            "message": self._keeper.statuses[entry].message,
            "version": self._folder.version_of(entry, listed),
            "classes": described(listed),
            "scribblesFile": str(entry.place().source()),
            "maskFile": str(entry.mask()),
            "pageless": self._question_on_pages(entry),
        }

    def history(self, entry: Entry) -> dict[str, Any]:
        """Return the stored edits that can be undone, as the page would send them."""
        stored = self._folder.document(entry).strokes.read(self._folder.classes())
        edits = [
            {"id": step.id, "stroke": vars(step.stroke), "listed": stored.listed is not None}
            if step.stroke
            else {"id": step.id, "box": step.box}
            for step in stored.canvas.history
            if step.stroke or step.box is not None
        ]
        return {"edits": edits}

    def edits(self, entry: Entry) -> dict[str, Any]:
        """Store strokes and undos, in order. An answer means that they are on disk."""
        edits = request.body().get("edits")
        if not isinstance(edits, list) or not all(
            isinstance(edit, dict) and isinstance(edit.get("id"), str) for edit in edits
        ):
            raise InputError("Each edit needs an id.")
        return {"refusals": self._actions.edit(entry, edits)}

    def done(self, entry: Entry) -> dict[str, Any]:
        """Mark an image as done, or as not done."""
        if request.body().get("done"):
            self._actions.finish(entry, bool(request.body().get("suggested", True)))
        else:
            self._actions.reopen(entry)
        return {}

    def save(self, entry: Entry) -> dict[str, Any]:
        """Make the mask now."""
        return {"mask": self._actions.save(entry)}

    def drop(self, entry: Entry) -> dict[str, Any]:
        """Take the suggestion away."""
        self._actions.drop(entry)
        return {}

    def adopt(self, entry: Entry) -> dict[str, Any]:
        """Start from another program's mask."""
        self._actions.adopt(entry)
        return {}

    def replace(self, entry: Entry) -> dict[str, Any]:
        """Set another program's mask aside."""
        self._actions.replace(entry)
        return {}

    def assign(self, entry: Entry) -> dict[str, Any]:
        """Give its earlier work a `page`, or that of `all` images."""
        for each in self._entries if request.body().get("all") else [entry]:
            if each.pageless:
                pages.assign(self._folder, each, str(request.body().get("page")).strip())
        return {}

    def _question_on_pages(self, entry: Entry) -> dict[str, Any] | None:
        """Return what the page needs to ask which page an image's earlier work belongs to."""
        if not pages.is_unassigned(self._folder, entry):
            return None
        assigned = self._folder.progress().assigned
        count = sum(bool(each.pageless) and each.file not in assigned for each in self._entries)
        return {"file": str(entry.pageless[0]), "page": entry.page, "count": count}


def _progress_of(status: Status) -> str:
    return "done" if status.is_done else "started" if status.is_started else "untouched"
