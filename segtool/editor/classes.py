"""Changes to a folder's class list. An id never moves: a removed class leaves its line behind."""

import itertools
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

from segtool.core.classes import BACKGROUND, BACKGROUND_NAME, ClassMap, is_unused, unused_name
from segtool.core.colours import Colour, describe, parse_colour
from segtool.core.errors import InputError
from segtool.core.limits import MAX_CLASSES
from segtool.editor.folder import Folder
from segtool.editor.project import Entry
from segtool.editor.stored import options_for, save
from segtool.io.annotations.annotation import Annotation, Key
from segtool.io.annotations.conventions import id_of_brush, is_by_brush, listed_ids
from segtool.io.annotations.meaning import legend_of
from segtool.io.annotations.read import survey_annotation
from segtool.io.annotations.recorded import CLASS_LIST
from segtool.io.images.read import decode, read_image
from segtool.io.stamps import read_stamp

_LONGEST_NAME = 100


def described(listed: ClassMap | None) -> list[dict[str, Any]] | None:
    """Return a class list as the page shows it."""
    if listed is None:
        return None
    return [
        {
            "id": class_id,
            "name": name,
            "colour": describe(colour),
            "background": class_id == listed.background,
            "removed": is_unused(name),
        }
        for class_id, name, colour in zip(
            listed.ids, listed.names, listed.colours().tolist(), strict=True
        )
    ]


def changed(folder: Folder, listed: ClassMap | None, asked: Mapping[str, Any]) -> ClassMap:
    """Add a class or, given its `id`, remove it or give it a `name` or a `colour`."""
    listed = listed or first_list(folder)
    names = list(listed.names)
    colours = list[Colour | None](listed.palette)
    if "id" not in asked:
        if len(names) == MAX_CLASSES:
            raise InputError(f"A folder can have at most {MAX_CLASSES} classes.")
        spare = (f"class {k}" for k in itertools.count(len(names) + 1))
        return ClassMap.of_list(
            [*names, next(n for n in spare if n not in names)], [*colours, None]
        )
    class_id = (
        int(asked["id"])
        if asked.get("listed")
        else id_of_brush(int(asked["id"]), listed.background)
    )
    if class_id not in listed.ids:
        raise InputError("That class is no longer in the list.")
    if asked.get("remove"):
        _check_unused(folder, listed, class_id)
        names[class_id] = unused_name(class_id)
    if "name" in asked:
        names[class_id] = _checked_name(str(asked["name"]).strip(), listed, class_id)
    if "colour" in asked:
        colours[class_id] = parse_colour(str(asked["colour"]))
        if colours.count(colours[class_id]) > 1:
            raise InputError("Another class has that colour, and other tools tell them by it.")
    result = ClassMap.of_list(names, colours)
    if result.background != listed.background:
        raise InputError(
            f"The background is {listed.names[listed.background]!r}, and must stay so."
        )
    return result


def first_list(folder: Folder) -> ClassMap:
    """Return a list in which all the scribbles that the folder has keep their meaning."""
    count = 2
    named = set[str]()
    painted = list[tuple[tuple[Key, ...], bool]]()
    for entry, annotation in _annotations(folder):
        keys = list(annotation.drawn.values())
        if is_by_brush(annotation) or _stored_as_brushes(folder, entry, annotation):
            count = max([count, *(id_of_brush(value, 0) + 1 for value in annotation.drawn)])
        elif any(isinstance(key, str) for key in keys):
            named |= {key for key in keys if isinstance(key, str)}
        elif len(keys) > 2 and not annotation.indexed:
            painted.append(
                (tuple(key for key in keys if isinstance(key, tuple)), annotation.blended)
            )
        elif annotation.indexed:
            count = max([count, *(value + 1 for value in annotation.drawn if value < MAX_CLASSES)])
    paints = [key for key in legend_of(painted) if isinstance(key, tuple)]
    names = [BACKGROUND_NAME, "object", *(f"class {k + 1}" for k in range(2, count))]
    names += sorted(named - set(names))
    return ClassMap.of_list([*names, *map(describe, paints)], [*[None] * len(names), *paints])


def _stored_as_brushes(folder: Folder, entry: Entry, annotation: Annotation) -> bool:
    """Record that a label image's 2 is the background, as the page has shown it all along."""
    if not annotation.indexed or BACKGROUND not in annotation.drawn or 0 in annotation.drawn:
        return False
    with suppress(InputError):
        document = folder.document(entry, keep=False)
        old = document.strokes.read(None)
        new = save(old, entry.image.name, document.image)
        document.mask_file.carry_over(old, new, folder.labelmap)
        return True
    return False


def _annotations(folder: Folder) -> Iterator[tuple[Entry, Annotation]]:
    """Yield each image's scribbles. Those that cannot be read say so when they are opened."""
    options = folder.plan.options
    for entry in folder.project.entries:
        path = entry.place().source()
        if path.exists():
            with suppress(InputError):
                read_options = options_for(entry.place(), options)
                image = partial(read_image, entry.image, options.page, (), path)
                yield entry, survey_annotation(path, image, read_options)


def _check_unused(folder: Folder, listed: ClassMap, class_id: int) -> None:
    if class_id == listed.background or sum(not is_unused(name) for name in listed.names) <= 2:
        raise InputError("A folder needs its background and one other class.")
    users = [entry.name for entry in folder.project.entries if _mask_shows(entry, class_id)]
    for entry, annotation in _annotations(folder):
        with suppress(InputError):
            if class_id in listed_ids(entry.image, annotation, listed).values():
                users.append(entry.name)
    if users := list(dict.fromkeys(users)):
        more = f" and {len(users) - 5} more" * (len(users) > 5)
        raise InputError(
            f"{listed.names[class_id]!r} has strokes or objects on {', '.join(users[:5])}{more}; "
            "erase them first."
        )


def _mask_shows(entry: Entry, class_id: int) -> bool:
    """An accepted suggestion holds classes that no stroke does."""
    stamp = read_stamp(entry.mask())
    if entry.starting_mask() is None or CLASS_LIST not in stamp or class_id not in stamp["ids"]:
        return False
    return bool((decode(entry.mask()).pixels == class_id).any())


def _checked_name(name: str, listed: ClassMap, class_id: int) -> str:
    plain = name.isprintable() and ":" not in name and not name.startswith(("#", "__"))
    if not (plain and 0 < len(name) <= _LONGEST_NAME):
        raise InputError(
            f"A name has 1 to {_LONGEST_NAME} characters and no colon, "
            "and starts with neither # nor __."
        )
    if listed.id_named(name) not in (None, class_id):
        raise InputError(f"There is already a class named {name!r}.")
    return name
