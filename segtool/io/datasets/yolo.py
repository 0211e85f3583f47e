"""Read the boxes in a folder of YOLO's text files."""

import math
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from segtool.core.classes import ClassMap, composed
from segtool.core.errors import InputError
from segtool.core.limits import MAX_CLASSES
from segtool.core.notes import note
from segtool.core.outlines import Boxes
from segtool.io.class_list import YAML_SUFFIXES, classes_in, read_class_list, read_yaml
from segtool.io.datasets.detections import Detections, class_list_of
from segtool.io.reading import read_small_text

# Where a set keeps its names, from its folder of labels: the layouts of labelImg, Label Studio,
# Ultralytics and Roboflow.
_NAME_FILES = ("classes.txt", "data.yaml", "../data.yaml", "../../data.yaml", "../classes.txt")
_BOX_VALUES = 4
_VISIBILITIES = {0, 1, 2}


@dataclass(frozen=True)
class _Line:
    """A class's index; a box with any keypoints, or else a polygon; any confidence; any track."""

    file: Path
    number: int
    numbers: list[float]

    def box(
        self, ids: list[int | None], keypoints: int, is_tracked: bool
    ) -> tuple[float, tuple[float, ...]]:
        """Return its score, and the class's id with the corners as shares of the image."""
        with suppress(ValueError, IndexError):
            index, *values = self.numbers
            is_longer = len(values) > _BOX_VALUES + keypoints
            if is_longer and _is_whole(values[-1], 1 if is_tracked else 2):
                values.pop()
            is_box = keypoints or len(values) <= _BOX_VALUES + 1
            score = values.pop() if (len(values) - keypoints) % 2 else 1
            if is_box:
                x, y, width, height = values[:_BOX_VALUES]
                values = [x - width / 2, y - height / 2, x + width / 2, y + height / 2]
            class_id = ids[int(index)] if index in range(len(ids)) else None
            if class_id is not None and all(-1 < value < 2 for value in values):
                xs = values[::2]
                ys = values[1::2]
                return score, (class_id, min(xs), min(ys), max(xs), max(ys))
        raise InputError(
            f"{self.file}: line {self.number} must be a class from 0 to {len(ids) - 1}, and a "
            "centre and a size as shares of the image."
        )


def read_yolo(
    source: Path,
    images: Mapping[str, Path],
    folder: Path,
    listed: ClassMap | None,
    list_file: Path | None,
    min_score: float,
) -> Detections:
    """Return the boxes of images that lie below a folder. `listed` was read from `list_file`."""
    files = _label_files(source, images, folder)
    problems: dict[str, Boxes | str] = {}
    lines = {}
    for name, file in files.items():
        try:
            lines[name] = _lines_in(file)
        except InputError as error:
            problems[name] = str(error)
    every_line = [line for of_file in lines.values() for line in of_file]
    name_files = _name_files(source, list_file)
    if name_files and (list_file is None or list_file.resolve() == name_files[0]):
        listed = read_class_list(name_files[0], has_comments=False)
    ids = _class_ids(name_files[0] if name_files else None, listed, every_line)
    keypoints = _keypoint_values(name_files, every_line)
    is_tracked = _is_tracked(every_line, keypoints)
    unsure = 0
    background = listed.background if listed else 0
    boxes: dict[str, Boxes | str] = {name: Boxes((), None) for name in images} | problems
    used = set()
    for name, of_file in lines.items():
        try:
            scored = [line.box(ids, keypoints, is_tracked) for line in of_file]
        except InputError as error:
            boxes[name] = str(error)
            continue
        rows = [row for score, row in scored if score >= min_score]
        unsure += len(scored) - len(rows)
        objects = [(int(k), x0, y0, x1, y1) for k, x0, y0, x1, y1 in rows if k != background]
        if len(objects) < len(rows):
            note("Boxes of the class named background were left out.")
        boxes[name] = Boxes(tuple(objects), None, files[name])
        used |= {row[0] for row in objects}
    return Detections(boxes, listed or class_list_of(source, {k: str(k) for k in used}), unsure)


def _label_files(source: Path, images: Mapping[str, Path], folder: Path) -> dict[str, Path]:
    """Return those that exist, however their accents are stored. No file means no object."""

    def key_of(path: Path, below: Path) -> str:
        return composed(path.relative_to(below).with_suffix("").as_posix())

    texts = {key_of(path, source): path for path in source.rglob("*.[tT][xX][tT]")}
    keys = {name: key_of(image, folder) for name, image in images.items()}
    files = {name: texts[key] for name, key in keys.items() if key in texts}
    if not files:
        raise InputError(f"No text file in {source} is named like an image in {folder}.")
    if strays := sorted(texts.keys() - {*keys.values(), "classes"}):
        note(
            f"{len(strays):,} of the text files are named like no image, as {texts[strays[0]]} is."
        )
    return files


def _lines_in(file: Path) -> list[_Line]:
    lines = []
    for number, text in enumerate(read_small_text(file).splitlines(), 1):
        try:
            numbers = [float(word) for word in text.split()]
        except ValueError:
            raise InputError(f"{file}: line {number} must be numbers between spaces.") from None
        lines += [_Line(file, number, numbers)] if numbers else []
    return lines


def _name_files(source: Path, list_file: Path | None) -> list[Path]:
    """Return the data set's own lists of names, the most binding first."""
    given = [list_file] if list_file and list_file.suffix.lower() in YAML_SUFFIXES else []
    nearby = [path for name in _NAME_FILES if (path := (source / name).resolve()).is_file()]
    named = [path for path in nearby if path.suffix == ".txt" or "names" in read_yaml(path)]
    return named + given


def _class_ids(
    name_file: Path | None, listed: ClassMap | None, lines: Iterable[_Line]
) -> list[int | None]:
    """Return the class id of each index, which is a line's number in the set's own names.

    Without those, indices count a class list's lines but for its background, as `export` does.
    """
    if listed is None:
        return [*range(1, MAX_CLASSES)]
    if name_file is not None:
        ids = [listed.id_named(each.name) for each in classes_in(name_file, has_comments=False)]
        used = {line.numbers[0] for line in lines}
        if all(class_id is not None or index not in used for index, class_id in enumerate(ids)):
            return ids
        note(f"The class list has other names than {name_file}, so its order decides.")
    return [class_id for class_id in listed.ids if class_id != listed.background]


def _keypoint_values(name_files: list[Path], lines: list[_Line]) -> int:
    """Poses are told by data.yaml, or by a visibility after each point. Polygons have neither."""
    yamls = [read_yaml(path) for path in name_files if path.suffix.lower() in YAML_SUFFIXES]
    if yamls:
        return max(math.prod(map(int, each.get("kpt_shape", [0]))) for each in yamls)
    after_boxes = [line.numbers[1 + _BOX_VALUES :] for line in lines]
    if len({len(values) for values in after_boxes}) != 1 or len(after_boxes[0]) <= 2:
        return 0
    if all({*each[2::3]} <= _VISIBILITIES for each in after_boxes):
        return len(after_boxes[0]) // 3 * 3
    note("Long lines were read as polygons. If they hold keypoints, add their data.yaml.")
    return 0


def _is_tracked(lines: list[_Line], keypoints: int) -> bool:
    """A track's id of 1 might be a polygon's last y, but not in all lines or beside other ids."""
    longer = [line.numbers for line in lines if len(line.numbers) > 1 + _BOX_VALUES + keypoints]
    are_boxes = all(len(numbers) <= 3 + _BOX_VALUES + keypoints for numbers in longer)
    is_any_id = any(_is_whole(numbers[-1], 2) for numbers in longer)
    return is_any_id or (are_boxes and all(numbers[-1] == 1 for numbers in longer))


def _is_whole(value: float, least: int) -> bool:
    return value >= least and value.is_integer()
