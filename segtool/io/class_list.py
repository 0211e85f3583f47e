"""Class lists: those of CVAT, labelme and YOLO, and the label tables of ITK-SNAP and 3D Slicer."""

import csv
import io
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from segtool.core.classes import BACKGROUND_NAME, ClassMap, NamedClass, is_background, unused_name
from segtool.core.errors import InputError
from segtool.core.limits import MAX_CLASSES
from segtool.io.atomic import write_text
from segtool.io.reading import read_small_text

LABELMAP = "labelmap.txt"
IGNORE_NAME = "__ignore__"  # labelme's mark for pixels of no class.
YAML_SUFFIXES = (".yaml", ".yml")
_HEADER = "# label:color_rgb:parts:actions"
_COLOURED_ENTRY = re.compile(r"(.+?)\s*:\s*(\d+)\s*,\s*(\d+)\s*,\s*(\d+)\s*(?::.*)?")
_PLAIN_ENTRY = re.compile(r"([^:]+?)\s*:\s*:.*")
# What only a mistyped entry has: two colons at its end, or numbers in a row after its name.
_MISTYPED = re.compile(r".*:\s*:|.*:\s*-?\d+\s*[,.;].*|.*\d\s*[,;]\s*\d+\s*[,;]\s*\d+[\s:]*")
_RGB = r"(?P<red>\d+)\s+(?P<green>\d+)\s+(?P<blue>\d+)"
_TABLE_ROWS = {
    'ITK-SNAP\'s ID R G B A VISIBLE MESH "NAME"': re.compile(
        rf'(?P<id>\d+)\s+{_RGB}\s+[\d.]+\s+[01]\s+[01]\s+"(?P<name>.*)"'
    ),
    "Slicer's ID NAME R G B A": re.compile(rf"(?P<id>\d+)\s+(?P<name>\S.*?)\s+{_RGB}\s+\d+"),
}
_SLICER_COLUMNS = ("LabelValue", "Name", "Color_R", "Color_G", "Color_B")


def read_class_list(path: Path, has_comments: bool = True) -> ClassMap:
    """Read a class list. One that lacks a background gets one, and no listed id moves for it.

    Bare names count from 1, so there it is 0. A list with colours counts from 0, so there it comes
    last, unless the first line is black: that is the background under another name.
    """
    classes = [each for each in classes_in(path, has_comments) if each.name != IGNORE_NAME]
    is_bare = not any(each.colour for each in classes)
    if not any(is_background(each.name) for each in classes):
        if is_bare:
            classes.insert(0, NamedClass(BACKGROUND_NAME))
        elif classes[0].colour != (0, 0, 0):
            classes.append(NamedClass(BACKGROUND_NAME))
    names = [each.name for each in classes]
    if not 2 <= len(names) <= MAX_CLASSES:
        raise InputError(f"{path} must list from 2 to {MAX_CLASSES} classes, with the background.")
    for name, colour in classes:
        if names.count(name) > 1:
            raise InputError(f"{path} lists {name!r} twice; give each class its own name.")
        if colour and max(colour) > 255:
            raise InputError(f"{path}: the colour of {name!r} must be three numbers up to 255.")
    return ClassMap.of_list(names, [each.colour for each in classes])


def classes_in(path: Path, has_comments: bool = True) -> list[NamedClass]:
    """Return the file's own classes, in the order of their ids. In YOLO's, every line is one."""
    if path.suffix.lower() in YAML_SUFFIXES:
        return _from_yaml(path)
    if path.suffix.lower() in (".json", ".xml"):
        raise InputError(f"{path} is no class list; give {LABELMAP}, or one name a line.")
    text = read_small_text(path)
    numbered = enumerate(map(str.strip, text.splitlines()), 1)
    lines = {
        number: line for number, line in numbered if line and not (has_comments and line[0] == "#")
    }
    if _SLICER_COLUMNS[0] in next(iter(lines.values()), ""):
        return _from_slicer_csv(path, text)
    for form, row in _TABLE_ROWS.items():
        if any(map(row.fullmatch, lines.values())):
            return _from_table(path, lines, form, row)
    return [_from_line(path, number, line) for number, line in lines.items()]


def read_yaml(path: Path) -> dict[str, Any]:
    """Read YOLO's data.yaml. Every value stays text, or a class named "no" would become False."""
    import yaml  # Slow to import.

    try:
        document = yaml.load(read_small_text(path), yaml.BaseLoader)
    except yaml.YAMLError as error:
        raise InputError(f"{path} is not valid YAML ({' '.join(str(error).split())}).") from None
    return document if isinstance(document, dict) else {}


def write_class_list(path: Path, listed: ClassMap) -> None:
    """Write labelmap.txt."""
    entries = zip(listed.names, listed.palette, strict=True)
    lines = [f"{name}:{red},{green},{blue}::" for name, (red, green, blue) in entries]
    write_text(path, "\n".join([_HEADER, *lines, ""]))


def _from_line(path: Path, number: int, line: str) -> NamedClass:
    if entry := _COLOURED_ENTRY.fullmatch(line):
        return NamedClass(entry[1], (int(entry[2]), int(entry[3]), int(entry[4])))
    entry = _PLAIN_ENTRY.fullmatch(line)
    name = entry[1] if entry else line
    if _MISTYPED.fullmatch(name):
        raise InputError(
            f"{path}: line {number}, {line!r}, must be a name and three numbers, "
            "as in cat:128,0,0::"
        )
    return NamedClass(name)


def _from_yaml(path: Path) -> list[NamedClass]:
    names = read_yaml(path).get("names")
    if isinstance(names, list):
        names = {str(index): name for index, name in enumerate(names)}
    if not isinstance(names, dict) or not all(
        key.isdecimal() and isinstance(name, str) for key, name in names.items()
    ):
        raise InputError(f"{path} has no `names`, as a list or by number, so it is no class list.")
    return _by_id(path, [(int(key), NamedClass(name)) for key, name in names.items()])


def _from_table(
    path: Path, lines: dict[int, str], form: str, row: re.Pattern[str]
) -> list[NamedClass]:
    rows = []
    for number, line in lines.items():
        if not (match := row.fullmatch(line)):
            raise InputError(f"{path}: line {number} must be like the others: {form}.")
        rows.append(match.group("id", "name", "red", "green", "blue"))
    return _from_rows(path, rows)


def _from_slicer_csv(path: Path, text: str) -> list[NamedClass]:
    table = csv.DictReader(io.StringIO(text.strip()), skipinitialspace=True)
    rows = []
    for record in table:
        class_id, name, *colour = ((record.get(key) or "").strip() for key in _SLICER_COLUMNS)
        if not (name and all(map(str.isdecimal, [class_id, *colour]))):
            raise InputError(
                f"{path}: line {table.line_num} needs {', '.join(_SLICER_COLUMNS)}, between "
                "commas. All but the name are whole numbers."
            )
        rows.append([class_id, name, *colour])
    return _from_rows(path, rows)


def _from_rows(path: Path, rows: Sequence[Sequence[str]]) -> list[NamedClass]:
    """In a label table, 0 is the background, whatever its name and whether it is listed."""
    objects = [
        (int(class_id), NamedClass(name, (int(red), int(green), int(blue))))
        for class_id, name, red, green, blue in rows
        if int(class_id)
    ]
    return _by_id(path, [(0, NamedClass(BACKGROUND_NAME, (0, 0, 0))), *objects])


def _by_id(path: Path, classes: list[tuple[int, NamedClass]]) -> list[NamedClass]:
    """Return a line for every id up to the highest."""
    by_id: dict[int, NamedClass] = {}
    for class_id, each in classes:
        if class_id in by_id:
            raise InputError(f"{path} lists the id {class_id} twice; give each class its own.")
        if class_id >= MAX_CLASSES:
            raise InputError(
                f"{path} gives {each.name!r} the id {class_id}, but a class list's ids end at "
                f"{MAX_CLASSES - 1}; remove the lines past that."
            )
        by_id[class_id] = each
    ids = range(max(by_id, default=-1) + 1)
    return [by_id.get(class_id, NamedClass(unused_name(class_id))) for class_id in ids]
