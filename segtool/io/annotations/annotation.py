"""What a strokes file holds, before anyone decides which class is the object."""

from dataclasses import dataclass
from typing import TypeAlias

from segtool.core.arrays import Array
from segtool.core.colours import Colour

Key: TypeAlias = int | Colour | str  # An id, a painted colour or a labelme name.


@dataclass(frozen=True)
class Annotation:
    """Scribbles (0 unmarked, k + 1 for keys[k]) and the keys that the file gives its classes.

    Attributes:
        palette: For an indexed file, the colour of each key.
        blended: Whether colours were estimated from soft or lossy strokes.
    """

    scribbles: Array
    keys: tuple[Key, ...]
    palette: tuple[Colour, ...] = ()
    blended: bool = False


@dataclass(frozen=True)
class ReadOptions:
    """The user's say in how files are read: the options of the same names."""

    foreground: str | None = None
    unmarked: tuple[str, ...] = ()
    ignore: int | None = None
    keep_ids: bool = False
    page: str | None = None
    unrotated_strokes: bool = False
