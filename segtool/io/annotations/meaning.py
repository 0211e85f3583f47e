"""Decide what a drawing's classes mean: their ids, their names, and which is the object."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import numpy as np

from segtool.core.arrays import Array
from segtool.core.colours import Colour, describe, difference, family, named_by
from segtool.core.errors import InputError
from segtool.core.ids import conventional_object, recode, tally
from segtool.io.annotations.annotation import Drawing, Key, ReadOptions
from segtool.io.annotations.labelme import BACKGROUND, class_name
from segtool.io.annotations.painted import SAME_PAINT

Legend: TypeAlias = dict[Key, int]  # The id of each colour or name.


@dataclass(frozen=True)
class Strokes:
    """Marks (0 unmarked, k + 1 for class k), with each class's id, name and pixel count.

    Attributes:
        foreground: The object's class, if there is one.
        keep_ids: Whether the mask holds ids, and not 255 for the object and 0 for the rest.
    """

    marks: Array
    ids: tuple[int, ...]
    names: tuple[str, ...]
    counts: tuple[int, ...]
    foreground: int | None
    keep_ids: bool

    def summary(self) -> str:
        """Say in one line how the strokes were understood."""
        parts = []
        for k in sorted(range(len(self.ids)), key=lambda k: k != self.foreground):
            role = "object" if k == self.foreground else "background"
            if self.foreground is None or (self.keep_ids and len(self.ids) > 2):
                role = f"class {self.ids[k]}"
            named = role if role == f"class {self.names[k]}" else f"{role} = {self.names[k]}"
            parts.append(f"{named}, {self.counts[k]:,} px")
        return "; ".join(parts)

    def mask_values(self) -> Array:
        """Return the value that the mask file gives each class."""
        if not self.keep_ids:
            return np.where(np.arange(len(self.ids)) == self.foreground, 255, 0).astype(np.uint8)
        return np.array(self.ids, np.result_type(*map(np.min_scalar_type, self.ids)))


def legend_of(drawings: Iterable[tuple[tuple[Key, ...], bool]]) -> Legend:
    """Number colours and names from 1 in sorted order, given each drawing's (keys, blended).

    labelme's background is 0, as in labelme's own exports.
    """
    names: set[str] = set()
    colours: set[Colour] = set()
    for keys, blended in sorted(drawings, key=lambda drawing: drawing[1]):
        names |= {key for key in keys if isinstance(key, str)}
        colours |= {
            key
            for key in keys
            if isinstance(key, tuple)
            and not (blended and any(difference(key, known) <= SAME_PAINT for known in colours))
        }
    legend: Legend = {BACKGROUND: 0} if BACKGROUND in names else {}
    legend.update((name, k) for k, name in enumerate(sorted(names - {BACKGROUND}), 1))
    legend.update((colour, k) for k, colour in enumerate(sorted(colours), 1))
    return legend


def interpret(
    path: Path, drawing: Drawing, options: ReadOptions, legend: Legend | None = None
) -> Strokes:
    """Give a drawing's classes their meaning. A batch passes the legend of all its drawings."""
    counts = tally(drawing.marks, path)
    counts.pop(0, None)
    keys = [drawing.keys[mark - 1] for mark in counts]
    if not keys:
        raise InputError(f"{path} has no strokes; draw on the object and on the background.")
    names = _names(keys)
    if len(keys) == 1:
        raise InputError(
            f"{path} has strokes of one class only ({names[0]}); draw on both the object and the "
            "background, or name the unmarked value with --unmarked."
        )
    legend = legend or legend_of([(drawing.keys, drawing.blended)])
    # Where a batch has more classes, black and white would not say which two these are.
    many = len(keys) > 2 or sum(type(key) is type(keys[0]) for key in legend) > 2
    if options.foreground is not None:
        foreground: int | None = _named(path, options.foreground, keys, names, drawing)
    else:
        foreground = None if many else _conventional(keys)
    if foreground is None and not many and not options.keep_ids:
        raise InputError(
            f"{path} has two classes, {names[0]} and {names[1]}, and no convention says which is "
            "the object; name it with --foreground."
        )
    ids = [_id_of(key, legend) for key in keys]
    if foreground is not None and not many and isinstance(keys[0], tuple):
        ids = [1, 2] if foreground == 0 else [2, 1]  # So that the mask reads back as it was meant.
    marks = drawing.marks
    if len(keys) < len(drawing.keys):  # A shape was drawn over, or lies off the photo.
        marks = recode(marks, {0: 0} | {mark: k for k, mark in enumerate(counts, 1)})
    keep_ids = options.keep_ids or foreground is None
    return Strokes(marks, tuple(ids), tuple(names), tuple(counts.values()), foreground, keep_ids)


def _id_of(key: Key, legend: Legend) -> int:
    if isinstance(key, tuple):
        colours = [known for known in legend if isinstance(known, tuple)]
        return legend[min(colours, key=lambda known: difference(known, key))]
    return key if isinstance(key, int) else legend[key]


def _names(keys: list[Key]) -> list[str]:
    """Name a colour in words, unless the word would fit two of them."""
    words = [family(key) if isinstance(key, tuple) else None for key in keys]
    exact = [describe(key) if isinstance(key, tuple) else str(key) for key in keys]
    return [
        word if word and words.count(word) == 1 else name
        for word, name in zip(words, exact, strict=True)
    ]


def _conventional(keys: list[Key]) -> int | None:
    """Return the object's place among two keys."""
    first, second = keys
    if isinstance(first, int) and isinstance(second, int):
        found = conventional_object([first, second])
        return None if found is None else keys.index(found)
    names = [family(key) if isinstance(key, tuple) else key for key in keys]
    for k in (0, 1):
        if isinstance(first, str):
            if names[1 - k] == BACKGROUND:
                return k
        elif names[k] in ("green", "white") and names[1 - k] in ("red", "black"):
            return k
    return None


def _named(path: Path, text: str, keys: list[Key], names: list[str], drawing: Drawing) -> int:
    if class_name(text) in names:
        return names.index(class_name(text))
    colours = list(drawing.palette) or [
        (key, key, key) if isinstance(key, int) else key for key in keys if not isinstance(key, str)
    ]
    by_id = text.isdecimal() and isinstance(keys[0], int)
    meant = None if by_id else named_by(text, colours, SAME_PAINT if drawing.blended else 0)
    if meant is None:
        raise InputError(
            f"{path} has no strokes of {text!r}; give --foreground one of: {', '.join(names)}."
        )
    return colours.index(meant)
