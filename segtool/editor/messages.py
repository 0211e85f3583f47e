"""Sentences for the page, where a command-line option is of no use."""

import re
from functools import lru_cache

from segtool.core.notes import announce

_OPTION = re.compile(r"(?<!\S)--[a-z][a-z-]*")


@lru_cache(maxsize=1024)
def tell_terminal(sentence: str) -> None:
    """Print a sentence once, however often it comes up."""
    announce(sentence)


def for_page(sentence: str) -> str:
    """Return a sentence without its advice on options. The terminal gets the whole of it."""
    if not _OPTION.search(sentence):
        return sentence
    tell_terminal(sentence)
    cause, *advice = sentence.rstrip(".").split("; ")
    kept = [_OPTION.sub("an option", cause), *(part for part in advice if not _OPTION.search(part))]
    return f"{'; '.join(kept)}. The terminal says how to start the editor for that."
