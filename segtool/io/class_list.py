"""Class lists: CVAT's labelmap.txt, or one name a line as labelme and YOLO have it."""

import re
from pathlib import Path

from segtool.core.classes import BACKGROUND_NAME, ClassMap, is_background
from segtool.core.errors import InputError
from segtool.core.limits import MAX_CLASSES
from segtool.io.atomic import write_text
from segtool.io.reading import read_small_text

LABELMAP = "labelmap.txt"
IGNORE_NAME = "__ignore__"  # labelme's mark for pixels of no class.
_HEADER = "# label:color_rgb:parts:actions"
_ENTRY = re.compile(r"(.+?)\s*:\s*(?:(\d+)\s*,\s*(\d+)\s*,\s*(\d+)\s*(?::.*)?|:.*:.*)")


def read_class_list(path: Path) -> ClassMap:
    """Read a class list. A list of bare names that lacks a background gets one, as id 0."""
    if path.suffix.lower() in (".json", ".yaml", ".yml", ".xml"):
        raise InputError(f"{path} is no class list; give {LABELMAP}, or one name a line.")
    lines = [line.strip() for line in read_small_text(path).splitlines()]
    lines = [line for line in lines if line and line[0] != "#" and line != IGNORE_NAME]
    entries = [_ENTRY.fullmatch(line) for line in lines]
    names = [entry[1] if entry else line for entry, line in zip(entries, lines, strict=True)]
    colours = [(int(e[2]), int(e[3]), int(e[4])) if e and e[2] else None for e in entries]
    if not any(entries) and not any(map(is_background, names)):
        names = [BACKGROUND_NAME, *names]
        colours = [None, *colours]
    if not 2 <= len(names) <= MAX_CLASSES:
        raise InputError(f"{path} must list from 2 to {MAX_CLASSES} classes, with the background.")
    for name, colour in zip(names, colours, strict=True):
        if names.count(name) > 1:
            raise InputError(f"{path} lists {name!r} twice; give each class its own name.")
        if colour and max(colour) > 255:
            raise InputError(f"{path}: the colour of {name!r} must be three numbers up to 255.")
    return ClassMap.of_list(names, colours)


def write_class_list(path: Path, listed: ClassMap) -> None:
    """Write labelmap.txt."""
    entries = zip(listed.names, listed.palette, strict=True)
    lines = [f"{name}:{red},{green},{blue}::" for name, (red, green, blue) in entries]
    write_text(path, "\n".join([_HEADER, *lines, ""]))
