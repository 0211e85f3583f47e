"""Which of an annotation's classes is which, by the habits of its form or by a class list."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from segtool.core.classes import BACKGROUND, BACKGROUND_NAME, OBJECT, ClassMap
from segtool.core.colours import default_colour, describe, difference, family
from segtool.core.errors import InputError
from segtool.core.ids import conventional_object
from segtool.io.annotations.annotation import Annotation, Key, Numbering
from segtool.io.annotations.painted import SAME_PAINT


def conventional_place(keys: list[Key]) -> int | None:
    """Return the object's place among two keys."""
    first, second = keys
    if isinstance(first, int) and isinstance(second, int):
        object_id = conventional_object([first, second])
        return None if object_id is None else keys.index(object_id)
    names = [family(key) if isinstance(key, tuple) else key for key in keys]
    for k in (0, 1):
        if isinstance(first, str):
            if names[1 - k] == BACKGROUND_NAME:
                return k
        elif names[k] in ("green", "white") and names[1 - k] in ("red", "black"):
            return k
    return None


def listed_ids(path: Path, annotation: Annotation, listed: ClassMap) -> dict[int, int]:
    """Return the id in a class list for each drawn value."""
    for way in _readings(annotation, listed):
        if all(class_id in listed.ids for class_id in way):
            return {
                value: int(class_id or 0)
                for value, class_id in zip(annotation.drawn, way, strict=True)
            }
    keys: Sequence[Key] = annotation.segment_names() or list(annotation.drawn.values())
    strange = [
        describe(key) if isinstance(key, tuple) else repr(key)
        for key, class_id in zip(keys, next(_readings(annotation, listed)), strict=True)
        if class_id not in listed.ids
    ]
    raise InputError(f"{path} has strokes of {strange[0]}, which is not in the class list; add it.")


def id_of_brush(brush: int, background: int) -> int:
    """Return a brush's id in a class list: 2 is its background, and the others follow its lines."""
    if brush == BACKGROUND or background == BACKGROUND:
        return background if brush == BACKGROUND else brush
    place = max(brush - 2, 0)
    return place + (place >= background)


def _readings(annotation: Annotation, listed: ClassMap) -> Iterator[Sequence[int | None]]:
    """Yield ways to read the drawn values, the most binding first."""
    values = list(annotation.drawn)
    keys = list(annotation.drawn.values())
    if annotation.numbering is Numbering.LISTED:
        yield values
        return
    if names := annotation.segment_names():
        yield [listed.id_named(name) for name in names]
    slack = SAME_PAINT if annotation.blended else 0
    if annotation.numbering is not Numbering.BRUSHES and annotation.palette:
        by_colour = [_id_of(colour, listed, slack) for colour in annotation.palette]
        # segtool's own green and red are an object and a background, whatever the list's colours.
        if None not in by_colour and annotation.palette != tuple(map(default_colour, values)):
            yield by_colour
    if is_by_brush(annotation):
        yield [id_of_brush(value, listed.background) for value in values]
        return
    yield [_id_of(key, listed, slack) for key in keys]
    if annotation.indexed:
        yield values
    if len(keys) == 2 and not isinstance(keys[0], str) and not annotation.indexed:
        place = conventional_place(keys)  # A trimap, or green and red: the first two brushes.
        if place is not None:
            brushes = (BACKGROUND, OBJECT) if place else (OBJECT, BACKGROUND)
            yield [id_of_brush(brush, listed.background) for brush in brushes]


def is_by_brush(annotation: Annotation) -> bool:
    """Tell whether ids mean the editor's brushes, as 1 for an object and 2 for the rest do."""
    if annotation.numbering is Numbering.BRUSHES:
        return 0 not in annotation.drawn
    plain = annotation.indexed and annotation.numbering is Numbering.PLAIN
    return plain and set(annotation.drawn) <= {OBJECT, BACKGROUND}


def _id_of(key: Key, listed: ClassMap, slack: int) -> int | None:
    if not isinstance(key, tuple):
        return key if isinstance(key, int) else listed.id_named(key)
    gaps = [difference(key, colour) for colour in listed.palette]
    return gaps.index(min(gaps)) if min(gaps) <= slack and gaps.count(min(gaps)) == 1 else None


def lone_id(key: Key) -> int:
    """Place the only class of unfinished strokes."""
    if isinstance(key, int):
        return {0: BACKGROUND, 255: OBJECT}.get(key, key)
    name = family(key) if isinstance(key, tuple) else key
    return BACKGROUND if name in ("red", "black", BACKGROUND_NAME) else OBJECT
