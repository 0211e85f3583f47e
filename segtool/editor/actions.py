"""Carry out the user's actions, as states.py allows them."""

from collections.abc import Mapping, Sequence
from typing import Any

from segtool.core.errors import InputError
from segtool.editor import pages
from segtool.editor.folder import Folder
from segtool.editor.masks import MaskKeeper, MaskState
from segtool.editor.project import Entry
from segtool.editor.states import Action, State, check
from segtool.editor.suggestions import Suggester


class Actions:
    """Each method is one of the actions, or the state that they start from."""

    def __init__(self, folder: Folder, keeper: MaskKeeper, suggester: Suggester) -> None:
        self._folder = folder
        self._keeper = keeper
        self._suggester = suggester

    def state_of(self, entry: Entry) -> State:
        """Tell it from the files, and from what is on show."""
        status = self._keeper.status(entry)
        if status.is_done:
            return State.EMPTY if status.is_empty else State.DONE
        if status.mask is MaskState.FOREIGN:
            return State.FOREIGN
        if status.is_started:
            return State.DRAWN
        document = self._folder.open_document(entry)
        if document is not None and document.starting_mask.is_suggestion():
            return State.SUGGESTED
        return State.ROUGH if entry.rough else State.UNTOUCHED

    def edit(self, entry: Entry, edits: Sequence[Mapping[str, Any]]) -> list[str]:
        """Store edits, and return why any were refused. The mask follows after a pause."""
        self._start(entry, Action.EDIT)
        was_foreign = self._keeper.status(entry).mask is MaskState.FOREIGN
        self._keeper.edited(entry)
        refusals = self._folder.edit(entry, edits)
        self._keeper.edited(entry)
        if was_foreign:
            self._folder.mark(entry, done=False)
        self._keeper.status(entry)
        return refusals

    def save(self, entry: Entry) -> MaskState:
        """Make the mask now, with today's settings. That of a done image stays as it is."""
        state = self._start(entry, Action.SAVE)
        self._accept_starting_mask(entry, state)
        return self._keeper.make(entry, anew=state is State.DRAWN).mask

    def finish(self, entry: Entry, saw_suggestion: bool) -> None:
        """Mark an image as done with the mask that is on show, which may be none."""
        if not saw_suggestion and self.state_of(entry) is State.SUGGESTED:
            self._suggester.decline(entry)  # It came too late to be looked at.
        state = self._start(entry, Action.FINISH)
        self._accept_starting_mask(entry, state)
        self._keeper.finish(entry)

    def reopen(self, entry: Entry) -> None:
        """Mark an image as not done. An empty mask then goes."""
        self._start(entry, Action.REOPEN)
        self._keeper.reopen(entry)

    def drop(self, entry: Entry) -> None:
        """Take the suggestion away, so that the strokes alone count."""
        self._start(entry, Action.DROP)
        if self._folder.document(entry).starting_mask.is_suggestion():
            self._suggester.decline(entry)
            self._keeper.make(entry, anew=True)

    def adopt(self, entry: Entry) -> None:
        """Make another program's mask the one that the strokes correct."""
        self._start(entry, Action.ADOPT)
        self._folder.adopt(entry)
        self._keeper.replace(entry)

    def replace(self, entry: Entry) -> None:
        """Move another program's mask to replaced/."""
        self._start(entry, Action.REPLACE)
        self._keeper.replace(entry)

    def _start(self, entry: Entry, action: Action) -> State:
        if pages.is_unassigned(self._folder, entry):
            raise InputError("Say first which page the earlier work on this file belongs to.")
        state = self.state_of(entry)
        check(state, action)
        return state

    def _accept_starting_mask(self, entry: Entry, state: State) -> None:
        if state in (State.SUGGESTED, State.ROUGH):
            self._folder.edit(entry, [])
