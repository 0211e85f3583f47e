"""What a strokes file holds, before anyone decides which class is the object."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from itertools import compress, count
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from segtool.core.arrays import Array, Bools
from segtool.core.classes import ClassMap, NamedClass, is_background
from segtool.core.colours import Colour, family, packed, unpacked
from segtool.core.ids import distinct

Key: TypeAlias = int | Colour | str  # An id, a painted colour or a labelme name.
_BRIGHT = 150  # Of 255, in the strongest channel. VOC's dark green and red are ids, not paints.


class Numbering(Enum):
    """What the ids of a label image stand for."""

    PLAIN = auto()  # Whatever its maker meant.
    SHARED = auto()  # The same, in a run of three or more classes: never an object and the rest.
    BRUSHES = auto()  # The editor's brushes without a class list: object, background, others.
    LISTED = auto()  # The lines of a class list.


class IdSet(NamedTuple):
    """The ids that a label image shows, and whether its 0 is unmarked."""

    ids: frozenset[int]
    is_from_one: bool = False


def shared_ids(id_sets: Iterable[IdSet]) -> tuple[int, ...]:
    """Return a run's ids if they are three or more, and some file might pass for two classes.

    A file whose 0 is unmarked and one whose 0 is a class count differently, so they add up to
    nothing: 1 and 2 beside 0 and 1 is still an object and its background.
    """
    shown = {id_set for id_set in id_sets if id_set.ids}
    for is_from_one in (True, False):
        alike = [id_set.ids for id_set in shown if id_set.is_from_one == is_from_one]
        union = frozenset[int]().union(*alike)
        if len(union) > 2 and min(map(len, alike)) <= 2:
            return tuple(sorted(union))
    return ()


@dataclass(frozen=True)
class Annotation:
    """An (H, W) array of values, and the key that the file gives each one that is drawn.

    Attributes:
        keys: Every key that the file names, also one that was drawn over.
        indexed: Whether the values are the file's own.
        palette: For an indexed file, the colour of each drawn value.
        blended: Whether colours were estimated from soft or lossy strokes.
        box: Where the object lies, as the editor stores it with the strokes.
        groups: (H, W), a number for each object whose shapes the file tells apart, or else 0.
        segments: The name and the colour of each value, in a file of 3D Slicer.
    """

    values: Array
    drawn: dict[int, Key]
    keys: tuple[Key, ...]
    indexed: bool = False
    palette: tuple[Colour, ...] = ()
    blended: bool = False
    numbering: Numbering = Numbering.PLAIN
    box: Sequence[float] | None = None
    groups: Array | None = None
    segments: Mapping[int, NamedClass] = field(default_factory=dict)

    @classmethod
    def numbered(cls, values: Array, keys: tuple[Key, ...], blended: bool = False) -> "Annotation":
        """Return the annotation whose values are 0 where unmarked, and k + 1 for keys[k]."""
        drawn = {value: keys[value - 1] for value in distinct(values, "The strokes") if value}
        return cls(values, drawn, keys, blended=blended)

    @classmethod
    def of_ids(
        cls,
        ids: Array,
        drawn: Sequence[int],
        palette: Array | None = None,
        numbering: Numbering = Numbering.PLAIN,
    ) -> "Annotation":
        """Return a label image's. In an indexed one, a bright green and red pair wins over ids."""
        colours = (
            () if palette is None else tuple(unpacked(c) for c in packed(palette[list(drawn)]))
        )
        by_colour = len(colours) == 2 and has_green_and_red(colours)
        keys = colours if by_colour and numbering is not Numbering.LISTED else tuple(drawn)
        return cls(ids, dict(zip(drawn, keys, strict=True)), keys, True, colours, False, numbering)

    def with_segments(self, segments: Mapping[int, NamedClass]) -> "Annotation":
        """Return it with Slicer's names. One that is called the background has the id 0."""
        backgrounds = {value for value in segments if is_background(segments[value].name)}
        if backgrounds.isdisjoint(self.drawn):
            return replace(self, segments=segments)
        drawn = {value: 0 if value in backgrounds else key for value, key in self.drawn.items()}
        keys = tuple(drawn.values())
        return replace(self, drawn=drawn, keys=keys, indexed=False, segments=segments)

    def segment_names(self) -> list[str] | None:
        """Return the name of each drawn value, if the file names them all."""
        if not (self.drawn and self.drawn.keys() <= self.segments.keys()):
            return None
        return [self.segments[value].name for value in self.drawn]

    def id_set(self) -> IdSet:
        """Return the ids that its maker chose. Paints, names and the editor's brushes are none."""
        if not self._has_plain_ids():
            return IdSet(frozenset())
        return IdSet(frozenset(self.drawn), 0 not in self.drawn and not self.values.all())

    def sharing(self, ids: tuple[int, ...]) -> "Annotation":
        """Return it as one file of a run that has these `shared_ids`."""
        is_shared = self._has_plain_ids() and bool(ids) and set(self.drawn) <= set(ids)
        return replace(self, numbering=Numbering.SHARED) if is_shared else self

    def _has_plain_ids(self) -> bool:
        is_plain = self.indexed and self.numbering is Numbering.PLAIN
        return is_plain and self.keys != (0, 255) and all(isinstance(key, int) for key in self.keys)

    def within(self, valid: Bools | None) -> "Annotation":
        """Return it without the strokes that lie where there is no data."""
        if valid is None or not self.drawn:
            return self
        blank = next(value for value in count() if value not in self.drawn)
        values = np.where(valid, self.values, np.array(blank, np.min_scalar_type(blank)))
        kept = np.isin(list(self.drawn), distinct(values, "The strokes"))
        drawn = dict(compress(self.drawn.items(), kept))
        palette = compress(self.palette, kept)
        return replace(self, values=values, drawn=drawn, palette=tuple(palette))


def has_green_and_red(colours: Iterable[Colour]) -> bool:
    """Tell whether the colours of an object and its background are among these."""
    return {"green", "red"} <= {family(colour) for colour in colours if max(colour) > _BRIGHT}


@dataclass(frozen=True)
class ReadOptions:
    """How files are read: the options of the same names, and the run's own `shared_ids`."""

    foreground: str | None = None
    unmarked: tuple[str, ...] = ()
    ignore: int | None = None
    keep_ids: bool = False
    page: str | None = None
    unrotated_strokes: bool = False
    classes: ClassMap | None = None
    bands: tuple[int, ...] = ()
    shared_ids: tuple[int, ...] = ()
    labels: Literal["classes", "instances"] | None = None
