"""Changes to a folder's class list. An id never moves: a removed class leaves its line behind."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

from segtool.core import steps
from segtool.core.classes import BACKGROUND, BACKGROUND_NAME, ClassMap, object_names, unused_name
from segtool.core.colours import Colour, describe, parse_colour
from segtool.core.errors import InputError
from segtool.core.limits import MAX_CLASSES
from segtool.editor.folder import Folder
from segtool.editor.project import Entry
from segtool.editor.record import Record, read_record
from segtool.editor.results import listed_id
from segtool.io.annotations.annotation import Annotation, Key, ReadOptions
from segtool.io.annotations.conventions import id_of_brush, is_by_brush, listed_ids
from segtool.io.annotations.meaning import legend_of
from segtool.io.annotations.read import survey_annotation
from segtool.io.annotations.recorded import CLASS_LIST
from segtool.io.images.read import read_image
from segtool.io.names import stem_of
from segtool.io.progress import MASKS
from segtool.io.stamps import read_stamp

_LONGEST_NAME = 100
_NAMED_USERS = 5


def change(folder: Folder, entry: Entry, asked: Mapping[str, Any]) -> int:
    """Add a class with a `name` or, given its `label`, rename, recolour or `remove` one.

    The label is as an image's record has it. Return the class's id.
    """
    class_id = 0

    def changed(old: ClassMap | None) -> ClassMap:
        nonlocal class_id
        listed = old or _first_list(folder)
        class_id = len(listed)
        if "label" in asked:
            label = steps.checked_label(asked["label"])
            record = Record() if old else folder.document(entry).read(None)
            class_id = listed_id(record.listed_label(label, listed), listed)
        new = _changed(folder, listed, class_id, asked)
        if old is None:
            _store_names_as_ids(folder, listed)
        return new

    folder.change_classes(changed)
    return class_id


def users_of(folder: Folder, listed: ClassMap, label: steps.Label) -> list[str]:
    """Name the images that have a class, also those of the folder that are not open now."""
    class_id = listed_id(label, listed)
    home = folder.project.home
    masks = {entry.mask(): entry.name for entry in folder.project.entries}
    for path in sorted([*home.glob("*_mask*"), *(home / MASKS).glob("*")]):
        if path not in masks and CLASS_LIST in read_stamp(path):
            masks[path] = stem_of(path).removesuffix("_mask")
    users = []
    for path in filter(lambda path: path.is_file(), masks):
        stamp = read_stamp(path)
        if class_id in (stamp["ids"] if CLASS_LIST in stamp else [listed_id(None, listed)]):
            users.append(masks[path])
    for entry, annotation in _annotations(folder):
        with suppress(InputError):
            if class_id in listed_ids(entry.image, annotation, listed).values():
                users.append(entry.name)
    return list(dict.fromkeys(users))


def _changed(folder: Folder, listed: ClassMap, class_id: int, asked: Mapping[str, Any]) -> ClassMap:
    names = list(listed.names)
    colours = list[Colour | None](listed.palette)
    if class_id == len(listed):
        if class_id == MAX_CLASSES:
            raise InputError(f"A folder can have at most {MAX_CLASSES} classes.")
        names.append("")
        colours.append(None)
    if asked.get("remove"):
        _check_unused(folder, listed, class_id)
        names[class_id] = unused_name(class_id)
    elif "name" in asked or not names[class_id]:
        names[class_id] = _checked_name(str(asked.get("name", "")).strip(), listed, class_id)
    if "colour" in asked:
        colours[class_id] = parse_colour(str(asked["colour"]))
        if colours.count(colours[class_id]) > 1:
            raise InputError("Another class has that colour, and other tools tell them by it.")
    result = ClassMap.of_list(names, colours)
    if result.background != listed.background or class_id == listed.background:
        raise InputError(f"The background is {listed.names[listed.background]!r}, and stays so.")
    return result


def _first_list(folder: Folder) -> ClassMap:
    """Return a list in which all the work that the folder has keeps its meaning."""
    count = 2
    named = set[str]()
    painted = list[tuple[tuple[Key, ...], bool]]()
    for entry, annotation in _annotations(folder):
        keys = list(annotation.drawn.values())
        if is_by_brush(annotation):
            count = max([count, *(id_of_brush(value, 0) + 1 for value in annotation.drawn)])
        elif annotation.indexed and BACKGROUND in annotation.drawn and 0 not in annotation.drawn:
            folder.adopt(entry, None)  # The list would not take its 2 for the background.
        elif any(isinstance(key, str) for key in keys):
            named |= {key for key in keys if isinstance(key, str)}
        elif len(keys) > 2 and not annotation.indexed:
            colours = tuple(key for key in keys if isinstance(key, tuple))
            painted.append((colours, annotation.blended))
        elif annotation.indexed:
            count = max([count, *(value + 1 for value in annotation.drawn if value < MAX_CLASSES)])
    for _, record in _records(folder):
        for label in record.labels():
            if isinstance(label, str):
                named.add(label)
            elif label is not None and label < MAX_CLASSES:
                class_id = id_of_brush(label, 0) if record.background == BACKGROUND else label
                count = max(count, class_id + 1)
    paints = [key for key in legend_of(painted) if isinstance(key, tuple)]
    names = [BACKGROUND_NAME, steps.UNNAMED, *(f"class {k + 1}" for k in range(2, count))]
    names += sorted(named - set(names))
    return ClassMap.of_list([*names, *map(describe, paints)], [*[None] * len(names), *paints])


def _store_names_as_ids(folder: Folder, listed: ClassMap) -> None:
    """A step that names its class would lose it as soon as that is renamed."""
    for entry, record in _records(folder):
        if any(isinstance(label, str) for label in record.labels()):
            folder.adopt(entry, listed)


def _records(folder: Folder) -> Iterator[tuple[Entry, Record]]:
    """Yield each image's stored record. One that cannot be read says so when it is opened."""
    for entry in folder.project.entries:
        if entry.place().prompts.exists():
            with suppress(InputError):
                yield entry, read_record(entry.place().prompts, None)


def _annotations(folder: Folder) -> Iterator[tuple[Entry, Annotation]]:
    """Likewise, the strokes of each image that has no record yet."""
    for entry in folder.project.entries:
        path = entry.place().source()
        if path.exists() and not entry.place().prompts.exists():
            with suppress(InputError):
                options = ReadOptions() if "editor" in read_stamp(path) else folder.options
                image = partial(read_image, entry.image, folder.options.page, (), path)
                yield entry, survey_annotation(path, image, options)


def _check_unused(folder: Folder, listed: ClassMap, class_id: int) -> None:
    if len(object_names(listed)) < 2:
        raise InputError("A folder needs one class.")
    if users := users_of(folder, listed, class_id):
        others = len(users) - _NAMED_USERS
        more = f" and {others} more" if others > 0 else ""
        raise InputError(
            f"{listed.names[class_id]!r} has objects on {', '.join(users[:_NAMED_USERS])}{more}; "
            "delete them or give them another class first."
        )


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
