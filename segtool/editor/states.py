"""The states that an image can be in, and what each action does to each.

Three rules hold throughout:

1. A done image has a mask on disk.
2. Its regions change only by an edit of that image, or by an action on the whole folder that the
   user confirms. A class list may renumber them.
3. What is shown is what is stored. Only a suggestion or a rough mask is shown before that, and the
   page says so.
"""

from enum import StrEnum, auto

from segtool.core.errors import InputError


class State(StrEnum):
    """Where the work on an image stands."""

    UNTOUCHED = auto()
    SUGGESTED = auto()  # A classifier's mask is on show, and nothing is stored.
    ROUGH = auto()  # Likewise with the mask of --rough.
    DRAWN = auto()  # It has strokes, a box, or a starting mask that was accepted.
    EMPTY = auto()  # It is done, and its mask holds no object.
    DONE = auto()
    FOREIGN = auto()  # Another program's mask is in its place, and is left alone.


class Action(StrEnum):
    """What the user can do to an image."""

    EDIT = auto()  # A stroke, a box, the removal of an object, or an undo.
    SAVE = auto()
    FINISH = auto()
    REOPEN = auto()
    DROP = auto()  # The suggestion, or a mask that was adopted.
    ADOPT = auto()  # Start from the other program's mask.
    REPLACE = auto()  # Set it aside.


_BLANK = {State.UNTOUCHED, State.SUGGESTED, State.ROUGH}  # Which one depends on what is on offer.
_OPEN = {State.DRAWN, *_BLANK}
_FINISHED = {State.DONE, State.EMPTY}
_STARTING = {Action.EDIT: _OPEN, Action.SAVE: _OPEN, Action.FINISH: _FINISHED, Action.REOPEN: _OPEN}

# The states that each action can lead to. An action that is not listed is refused.
TRANSITIONS: dict[State, dict[Action, set[State]]] = {
    State.UNTOUCHED: _STARTING,
    State.SUGGESTED: _STARTING | {Action.DROP: {State.UNTOUCHED}},
    State.ROUGH: _STARTING,
    State.DRAWN: _STARTING | {Action.DROP: _OPEN},
    State.EMPTY: {
        Action.EDIT: _FINISHED,
        Action.SAVE: {State.EMPTY},
        Action.FINISH: {State.EMPTY},
        Action.REOPEN: _OPEN,
    },
    State.DONE: {
        # Another program's mask that was accepted as it is cannot follow an edit.
        Action.EDIT: {*_FINISHED, State.FOREIGN},
        Action.SAVE: {State.DONE},
        Action.FINISH: {State.DONE},
        Action.REOPEN: {*_OPEN, State.FOREIGN},
    },
    State.FOREIGN: {
        Action.EDIT: {State.FOREIGN, State.DRAWN},
        Action.SAVE: {State.FOREIGN, State.DRAWN},
        Action.FINISH: {State.DONE},  # Unless it has strokes, which that mask does not show.
        Action.REOPEN: {State.FOREIGN},
        Action.ADOPT: _OPEN,
        Action.REPLACE: _OPEN,
    },
}


def check(state: State, action: Action) -> None:
    """Refuse an action that a state does not take."""
    if action in TRANSITIONS[state]:
        return
    if state in _FINISHED:
        raise InputError("This image is done, so its mask stays. Press D first to reopen it.")
    lacking = "suggestion" if action is Action.DROP else "mask of another program"
    raise InputError(f"This image has no {lacking}.")
