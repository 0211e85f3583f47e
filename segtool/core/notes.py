"""Notes: what a user should know about an input that was used all the same.

Any stage may leave one. They go to whoever is collecting on that thread, or else nowhere.
"""

import logging
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar

_notes: ContextVar[list[str] | None] = ContextVar("notes", default=None)


def note(sentence: str) -> None:
    """Leave a note, once."""
    notes = _notes.get()
    if notes is not None and sentence not in notes[-100:]:
        notes.append(sentence)


class NoEffect(str):
    """A note that an option has no effect."""


def warn(sentence: NoEffect) -> None:
    """Leave a note that must not be lost. If nobody collects, as in Python, it is a UserWarning."""
    if _notes.get() is None:
        warnings.warn(sentence, stacklevel=2)
    note(sentence)


def report_no_effect(options: Sequence[str], reason: str) -> None:
    """Tell the user that some options have no effect, if there are any."""
    if options:
        *others, last = options
        subject = f"{', '.join(others)} and {last} have" if others else f"{last} has"
        warn(NoEffect(f"{subject} no effect: {reason}."))


@contextmanager
def holding_back_no_effects() -> Iterator[list[NoEffect]]:
    """Yield the list that such notes go to in the end. All other notes go their usual way."""
    held: list[NoEffect] = []
    with collecting() as notes:
        yield held
    for sentence in notes:
        if isinstance(sentence, NoEffect):
            held.append(sentence)
        else:
            note(sentence)


def announce(sentence: str) -> None:
    """Say at once why the work will take a while. In Python, the logger "segtool" has it."""
    logging.getLogger("segtool").info(sentence)


@contextmanager
def collecting() -> Iterator[list[str]]:
    """Yield the list that the notes go to."""
    notes: list[str] = []
    token = _notes.set(notes)
    try:
        yield notes
    finally:
        _notes.reset(token)
