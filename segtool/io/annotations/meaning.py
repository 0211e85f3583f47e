"""Decide what an annotation's classes mean: their ids, their names, and which is the object."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

from segtool.core.arrays import Array
from segtool.core.classes import (
    BACKGROUND,
    BACKGROUND_NAME,
    OBJECT,
    ClassMap,
    class_name,
    spelled_alike,
)
from segtool.core.colours import (
    PALETTE,
    Colour,
    default_colour,
    describe,
    difference,
    family,
    named_by,
)
from segtool.core.errors import InputError
from segtool.core.ids import conventional_object, distinct
from segtool.core.notes import note
from segtool.core.outlines import joined_prompts, shows_object, with_ids
from segtool.core.points import Point
from segtool.core.prompts import Prompts
from segtool.io.annotations.annotation import Annotation, Key, Numbering, ReadOptions
from segtool.io.annotations.conventions import conventional_place, id_of_brush, listed_ids, lone_id
from segtool.io.annotations.painted import SAME_PAINT

Legend: TypeAlias = dict[Key, int]  # The id of each colour or name.


def legend_of(annotations: Iterable[tuple[tuple[Key, ...], bool]]) -> Legend:
    """Number colours and names from 1, sorted, given each annotation's (keys, blended).

    labelme's background is 0, as in labelme's own exports.
    """
    names: set[str] = set()
    colours: set[Colour] = set()
    for keys, blended in sorted(annotations, key=lambda annotation: annotation[1]):
        names |= {key for key in keys if isinstance(key, str)}
        colours |= {
            key
            for key in keys
            if isinstance(key, tuple)
            and not (blended and any(difference(key, known) <= SAME_PAINT for known in colours))
        }
    if warning := spelled_alike(sorted(names)):
        note(warning)
    legend: Legend = {BACKGROUND_NAME: 0} if BACKGROUND_NAME in names else {}
    legend.update((name, k) for k, name in enumerate(sorted(names - {BACKGROUND_NAME}), 1))
    legend.update((colour, k) for k, colour in enumerate(sorted(colours), 1))
    return legend


def interpret(
    path: Path,
    annotation: Annotation,
    options: ReadOptions,
    legend: Legend | None = None,
    rough: Array | None = None,
    points: Sequence[Point] = (),
    subject: bool = False,
) -> Prompts:
    """Give an annotation's classes their meaning. A batch passes the legend of all its files."""
    is_alone = annotation.box is None and rough is None and not points and not subject
    if is_alone and not annotation.drawn:
        raise InputError(f"{path} has no strokes; draw on the object, or give --point or --box.")
    if is_alone and options.classes is not None:
        ids = listed_ids(path, annotation, options.classes)
        if len(set(ids.values())) > 1:
            return Prompts.of(annotation.values, listed_classes(path, ids.values(), options), ids)
    if is_alone and options.classes is None and len(annotation.drawn) == 1:
        classes = _beside_lone_class(path, annotation, options, legend)
        ids = dict.fromkeys(annotation.drawn, classes.ids[0])
    else:
        classes, ids = _beside_other_prompts(path, annotation, options, legend, rough, points)
    prompts = joined_prompts(annotation.values, classes, ids, annotation.box, rough, points)
    # Strokes that decide the classes by themselves have been given their object already.
    is_decided = options.classes is None and (is_alone or len(annotation.drawn) > 1)
    if options.foreground is not None and not (
        is_decided and prompts.classes.foreground is not None
    ):
        place = _foreground_among(path, prompts.classes, annotation, ids, options.foreground)
        classes = replace(prompts.classes, foreground=place, keep_ids=options.keep_ids)
        prompts = replace(prompts, classes=classes)
    if subject or shows_object(prompts, points):
        return prompts if options.classes else _in_segment_colours(prompts, annotation, ids)
    if not annotation.drawn:
        raise InputError("The points lie on the background only; add one on the object.")
    raise InputError(
        f"{path} has strokes on the background only ({_names([*annotation.drawn.values()])[0]}); "
        "draw on the object, name these as the object with --foreground, or name the unmarked "
        "value with --unmarked."
    )


def _foreground_among(
    path: Path, classes: ClassMap, annotation: Annotation, ids: dict[int, int], text: str
) -> int:
    """Return the index of the class that --foreground names: by its strokes, its id or its name."""
    with suppress(InputError):
        if annotation.drawn and not classes.palette:
            value = list(annotation.drawn)[_foreground_place(path, annotation, text)]
            return classes.ids.index(ids[value])
    named = classes.id_named(text)
    colours = [classes.palette[class_id] for class_id in classes.ids] if classes.palette else []
    return _named(path, text if named is None else str(named), classes.names, classes.ids, colours)


def _in_segment_colours(prompts: Prompts, annotation: Annotation, ids: dict[int, int]) -> Prompts:
    """Give the classes the names and colours that their strokes have in Slicer."""
    classes = prompts.classes
    named = {ids[value]: each for value, each in annotation.segments.items() if value in ids}
    if not named or not 0 <= min(classes.ids) <= max(classes.ids) < len(PALETTE):
        return prompts
    palette = [default_colour(class_id) for class_id in range(len(PALETTE))]
    names = dict(zip(classes.ids, classes.names, strict=True))
    for class_id, (name, colour) in named.items():
        names[class_id] = name
        palette[class_id] = colour or palette[class_id]
    classes = replace(classes, names=tuple(names.values()), palette=tuple(palette))
    return replace(prompts, classes=classes)


def _beside_lone_class(
    path: Path, annotation: Annotation, options: ReadOptions, legend: Legend | None
) -> ClassMap:
    """Return the only class that is drawn, and then the background if its id needs stating."""
    (key,) = annotation.drawn.values()
    if _is_one_of_many(annotation, legend or {}):
        classes = unlisted_classes(path, annotation, options, legend)
        return with_ids(classes, [classes.background], str(path))
    if options.foreground is None:
        return replace(ClassMap.of_ids([lone_id(key)]), keep_ids=options.keep_ids)
    _foreground_place(path, annotation, options.foreground)  # It must name these strokes.
    object_id = key if isinstance(key, int) else OBJECT
    rest = {OBJECT: BACKGROUND, BACKGROUND: OBJECT, 0: OBJECT}.get(object_id, 0)
    return replace(ClassMap.of_ids([object_id, rest], object_id), keep_ids=options.keep_ids)


def listed_classes(path: Path, ids: Iterable[int], options: ReadOptions) -> ClassMap:
    """Return those of the class list that are drawn, with any --foreground among them."""
    assert options.classes is not None
    classes = options.classes.reordered(sorted(set(ids)))
    if (text := options.foreground) is not None:
        named = options.classes.id_named(text)
        colours = [classes.palette[class_id] for class_id in classes.ids]
        place = _named(
            path, text if named is None else str(named), classes.names, classes.ids, colours
        )
        classes = replace(classes, foreground=place, keep_ids=options.keep_ids)
    return classes


def _beside_other_prompts(
    path: Path,
    annotation: Annotation,
    options: ReadOptions,
    legend: Legend | None,
    rough: Array | None,
    points: Sequence[Point],
) -> tuple[ClassMap, dict[int, int]]:
    """Return the classes of scribbles that may be unfinished, and each drawn value's id."""
    listed = options.classes
    drawn = annotation.drawn
    if listed is not None:
        ids = listed_ids(path, annotation, listed)
        shown = set() if rough is None else set(distinct(rough, "The rough mask"))
        if shown - set(listed.ids) and conventional_object(sorted(shown)) is None:
            raise InputError("The rough mask has an id that is not in the class list; add it.")
        known = {listed.background, *ids.values(), *(shown if shown <= set(listed.ids) else ())}
        known |= {point.id_among(listed) for point in points}
        if unlisted := known - set(listed.ids):
            raise InputError(f"A point has the id {min(unlisted)}, which the class list lacks.")
        first = [id_of_brush(OBJECT, listed.background)] * (len(known) == 1)
        return listed.reordered(sorted([*known, *first])), ids
    if len(drawn) > 1:
        classes = unlisted_classes(path, annotation, options, legend)
        return classes, dict(zip(drawn, classes.ids, strict=True))
    by_id = rough is not None and len(distinct(rough, "The rough mask")) > 2
    ids = {v: key if by_id and isinstance(key, int) else lone_id(key) for v, key in drawn.items()}
    return replace(ClassMap.of_ids(list(ids.values())), keep_ids=options.keep_ids), ids


def unlisted_classes(
    path: Path, annotation: Annotation, options: ReadOptions, legend: Legend | None
) -> ClassMap:
    """Return a class for each drawn value, by the conventions of the file's form."""
    keys = list(annotation.drawn.values())
    names = annotation.segment_names() or _names(keys)
    legend = legend or legend_of([(annotation.keys, annotation.blended)])
    many = _is_one_of_many(annotation, legend)
    numbers = [key for key in keys if isinstance(key, int)]
    if options.foreground is not None:
        foreground: int | None = _foreground_place(path, annotation, options.foreground)
    else:
        foreground = None if many else conventional_place(keys)
    if foreground is None and not many and not options.keep_ids:
        named = " If both are objects, add a shape named background." * isinstance(keys[0], str)
        raise InputError(
            f"{path} has two classes, {names[0]} and {names[1]}, and no convention says which is "
            f"the object; name it with --foreground.{named}"
        )
    ids = [_id_of(key, legend) for key in keys]
    if foreground is not None and not many and isinstance(keys[0], tuple):
        # So that the mask reads back as it was meant.
        ids = [OBJECT if k == foreground else BACKGROUND for k in (0, 1)]
    of_run = options.shared_ids if annotation.numbering is Numbering.SHARED else numbers
    from_one = of_run and 0 not in of_run and annotation.numbering is not Numbering.LISTED
    is_named = annotation.segment_names() is not None
    background = BACKGROUND if from_one and not is_named else 0
    keep_ids = options.keep_ids or foreground is None
    classes = ClassMap(tuple(ids), tuple(names), foreground, keep_ids, background)
    return classes.with_background_named() if annotation.numbering is Numbering.BRUSHES else classes


def _is_one_of_many(annotation: Annotation, legend: Legend) -> bool:
    """Tell whether there are more than two classes, here or in the batch. Then masks hold ids."""
    keys = list(annotation.drawn.values())
    in_batch = sum(type(key) is type(keys[0]) for key in legend)
    is_shared = annotation.numbering in (Numbering.LISTED, Numbering.SHARED)
    return is_shared or max(len(keys), in_batch) > 2


def _foreground_place(path: Path, annotation: Annotation, text: str) -> int:
    keys = list(annotation.drawn.values())
    colours = annotation.palette or [
        (key, key, key) if isinstance(key, int) else key for key in keys if not isinstance(key, str)
    ]
    numbers = [key for key in keys if isinstance(key, int)]
    class_ids = list(annotation.drawn) if annotation.indexed else numbers
    slack = SAME_PAINT if annotation.blended else 0
    names = annotation.segment_names() or _names(keys)
    return _named(path, text, names, class_ids, colours, slack)


def summary_of(prompts: Prompts) -> str:
    """Say in one line how the scribbles were understood."""
    classes = prompts.classes
    counts = prompts.counts()
    parts = []
    for k in sorted(classes.by_id(), key=lambda k: k != classes.foreground):
        role = "object" if k == classes.foreground else "background"
        if classes.foreground is None or (classes.keep_ids and len(classes) > 2):
            role = f"class {classes.ids[k]}"
        named = role if role == f"class {classes.names[k]}" else f"{role} = {classes.names[k]}"
        parts += [f"{named}, {counts[k]:,} px"] * bool(counts[k] or prompts.is_outlined())
    outlines = ["a box"] * (prompts.box is not None) + ["a rough mask"] * (
        prompts.rough is not None
    )
    return "; ".join(outlines + (parts if counts.any() else []))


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


def _named(
    path: Path,
    text: str,
    names: Sequence[str],
    ids: Sequence[int],
    colours: Sequence[Colour],
    slack: int = 0,
) -> int:
    """Return the place of the class that --foreground names, by id, name or colour."""
    if text.isdecimal() and int(text) in ids:
        return ids.index(int(text))
    if class_name(text) in names:
        return names.index(class_name(text))
    meant = None if text.isdecimal() and ids else named_by(text, list(colours), slack)
    if meant is None:
        raise InputError(
            f"{path} has no strokes of {text!r}; give --foreground one of: {', '.join(names)}."
        )
    return colours.index(meant)
