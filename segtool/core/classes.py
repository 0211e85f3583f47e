"""The one place where a user's ids, names and colours meet the class indices 0 to C-1."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeVar

import numpy as np

from segtool.core.arrays import Array, Bools
from segtool.core.colours import PALETTE, Colour, default_colour
from segtool.core.ids import recode

_Value = TypeVar("_Value")
# Their ids in a label image whose 0 is unmarked.
OBJECT = 1
BACKGROUND = 2
BACKGROUND_NAME = "background"
_BLACK = (0, 0, 0)


class NamedClass(NamedTuple):
    """What a class list or a segmentation file says of one id."""

    name: str
    colour: Colour | None = None


@dataclass(frozen=True)
class ClassMap:
    """Each class's id and name, by index: those of one image, or a whole class list.

    Attributes:
        foreground: The object's index, if the mask is to show one object.
        keep_ids: Whether the mask holds ids, and not 255 for the object and 0 for the rest.
        background: The id that segmenting takes for the background. It may be none of `ids`,
            and beside several unnamed classes it is a guess: see `known_background`.
        palette: The colour of each id from 0, if a class list gives them.
    """

    ids: tuple[int, ...]
    names: tuple[str, ...]
    foreground: int | None = None
    keep_ids: bool = True
    background: int = 0
    palette: tuple[Colour, ...] = ()

    @classmethod
    def of_ids(cls, ids: Sequence[int], object_id: int | None = None) -> "ClassMap":
        """Return classes that have no names but their ids."""
        foreground = None if object_id is None else ids.index(object_id)
        return cls(tuple(ids), tuple(map(str, ids)), foreground)

    @classmethod
    def of_list(cls, names: Sequence[str], colours: Sequence[Colour | None]) -> "ClassMap":
        """Return a class list. Ids count from 0, which is the background unless another is."""
        background = next((k for k, name in enumerate(names) if is_background(name)), 0)
        taken = {*colours, default_colour(0), default_colour(BACKGROUND)}
        spare = (c for c in map(default_colour, range(2 * len(PALETTE))) if c not in taken)
        palette = tuple(
            colour or (_BLACK if k == background and _BLACK not in colours else next(spare))
            for k, colour in enumerate(colours)
        )
        return cls(tuple(range(len(names))), tuple(names), background=background, palette=palette)

    def __len__(self) -> int:
        return len(self.ids)

    def id_named(self, name: str) -> int | None:
        """Return the id of a name, however its letters are cased or composed."""
        if name in self.names:
            return self.ids[self.names.index(name)]
        alike = [
            class_id
            for class_id, known in zip(self.ids, self.names, strict=True)
            if folded(known) == folded(name)
        ]
        return alike[0] if len(alike) == 1 else self.background if is_background(name) else None

    def reordered(self, indices: Sequence[int]) -> "ClassMap":
        """Return these classes alone, with their indices becoming 0, 1 and so on."""
        return replace(
            self,
            ids=tuple(self.ids[k] for k in indices),
            names=tuple(self.names[k] for k in indices),
            foreground=None if self.foreground is None else indices.index(self.foreground),
        )

    def by_id(self) -> list[int]:
        """Return the indices in the order of their ids, which is the order that users see."""
        return sorted(range(len(self)), key=self.ids.__getitem__)

    def by_index(self, values: Sequence[_Value]) -> tuple[_Value, ...]:
        """Return a value for each index, from values in the order of the ids."""
        return tuple(values[sorted(self.ids).index(class_id)] for class_id in self.ids)

    def mask_values(self) -> Array:
        """Return the value that a mask file gives each class."""
        if not self.keep_ids:
            return np.where(np.arange(len(self)) == self.foreground, 255, 0).astype(np.uint8)
        return np.array(self.ids, np.result_type(*map(np.min_scalar_type, self.ids)))

    def mask_of(self, labels: Array, dtype: np.typing.DTypeLike | None = None) -> Array:
        """Turn (H, W) indices into the values of a mask."""
        values = self.mask_values()
        return recode(labels, dict(enumerate(values.tolist())), dtype or values.dtype)

    def object_value(self) -> int | None:
        """Return the object's value in a mask of two classes."""
        if self.foreground is None or len(self) > 2:
            return None
        return int(self.mask_values()[self.foreground])

    def mask_palette(self) -> Array | None:
        """Return the (256, 3) colours of an indexed mask, or None for a black and white one."""
        if not self.keep_ids:
            return None
        return np.array([*self.palette, *PALETTE[len(self.palette) :]], np.uint8)

    def colours(self) -> Array:
        """Return (classes, 3) uint8 to show the classes in. Black would not show, so it is red."""
        if self.palette:
            colours = np.array([self.palette[class_id] for class_id in self.ids], np.uint8)
        elif self.foreground is None:
            colours = PALETTE[np.array(self.ids) % len(PALETTE)]
        else:
            colours = PALETTE[np.where(np.arange(len(self)) == self.foreground, OBJECT, BACKGROUND)]
        unseen = ~colours.any(axis=1, keepdims=True) & bool(self.palette)
        return np.where(unseen, PALETTE[BACKGROUND], colours)

    def known_background(self) -> int | None:
        """Return the id of the class that is known to hold no objects, if there is one."""
        if self.foreground is not None and len(self) == 2:
            return self.ids[1 - self.foreground]
        names = dict(zip(self.ids, self.names, strict=True))
        return background_among(names, self.palette[0] if self.palette else _BLACK)

    def with_background_named(self) -> "ClassMap":
        """Return the classes with the background called so, where its number would not tell."""
        if len(self) <= 2 or self.background != BACKGROUND or self.palette:
            return self
        names = [BACKGROUND_NAME if name == str(BACKGROUND) else name for name in self.names]
        return replace(self, names=tuple(names))

    def background_index(self) -> int | None:
        """Return the class of whatever lies around the objects, if there is one."""
        others = np.flatnonzero(~self.objects()).tolist()
        preferred = (k for k in others if self.ids[k] == self.background)
        return next(preferred, others[0] if others else None)

    def objects(self) -> Bools:
        """Tell, for each class, whether it is the object or, failing one, not the background."""
        if self.foreground is not None:
            return np.array([k == self.foreground for k in range(len(self))])
        return np.array([class_id != self.background for class_id in self.ids])


def folded(name: str) -> str:
    """Return what is equal for two spellings of a name."""
    return composed(name.strip().casefold())


def is_background(name: str) -> bool:
    """Tell whether a name is one of the spellings that tools give the background."""
    return folded(name).strip("_ ") == BACKGROUND_NAME


def background_among(names: Mapping[int, str], colour_of_zero: Colour = _BLACK) -> int | None:
    """Return the background's id, given each class's name or else its id as text.

    It is the class that is called so. Failing that, it is a 0 that is unnamed or black, or an
    unnamed 2 beside only a 1. No other number makes a class the background.
    """
    for class_id, name in names.items():
        if is_background(name):
            return class_id
    if 0 in names and (names[0] == "0" or colour_of_zero == _BLACK):
        return 0
    if names.get(BACKGROUND) == str(BACKGROUND) and names.keys() <= {OBJECT, BACKGROUND}:
        return BACKGROUND
    return None


def unused_name(class_id: int) -> str:
    """Return the name of a class list's line that only holds an id's place."""
    return f"__unused_{class_id}__"


def is_unused(name: str) -> bool:
    """Tell whether it is such a name."""
    return bool(re.fullmatch(r"__unused_\d+__", name))


def object_names(listed: ClassMap | None) -> dict[int, str]:
    """Return a class list's names by id, without the background and the unused lines."""
    if listed is None:
        return {}
    return {
        class_id: name
        for class_id, name in enumerate(listed.names)
        if class_id != listed.background and not is_unused(name)
    }


def spelled_alike(names: Iterable[str]) -> str | None:
    """Return a warning about two names that differ only in their case, if there are any."""
    first: dict[str, str] = {}
    for name in names:
        if (other := first.setdefault(folded(name), name)) != name:
            return f"{other!r} and {name!r} are two classes; spell them alike if they are one."
    return None


def composed(name: str) -> str:
    """Return the one Unicode spelling of a name. macOS stores accents as separate characters."""
    return unicodedata.normalize("NFC", name)


def one_spelling(labels: Sequence[_Value]) -> list[_Value]:
    """Return the labels, with each text in the first of its Unicode spellings that occurs."""
    first: dict[str, _Value] = {}
    return [
        first.setdefault(composed(label), label) if isinstance(label, str) else label
        for label in labels
    ]


def class_name(label: str) -> str:
    """Return a label, with every spelling of the background made one."""
    return BACKGROUND_NAME if is_background(label) else composed(label)
