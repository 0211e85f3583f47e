"""Read ImageJ's RoiSet.zip, or a single .roi file. Each ROI's name is its class."""

import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from roifile import ROI_TYPE, ImagejRoi

from segtool.core.errors import InputError
from segtool.core.limits import MAX_JSON_BYTES
from segtool.core.placement import Grid
from segtool.core.shapes import Shape
from segtool.core.steps import UNNAMED
from segtool.io.reading import reading

_COPY = re.compile(r"(?<=.)-\d+$")  # What the ROI Manager adds to a name that is taken.
_UNNAMED = re.compile(r"\d{4,}(-\d{4,}){0,2}(-\d+)?")  # Its default, the ROI's place, or a count.
_FEW = 9  # Of classes such as class-1 and class-2.
_LINES = (ROI_TYPE.LINE, ROI_TYPE.FREELINE, ROI_TYPE.POLYLINE, ROI_TYPE.ANGLE)
_KINDS: dict[ROI_TYPE, Any] = {ROI_TYPE.POINT: "points", **dict.fromkeys(_LINES, "line")}


def shapes_in(path: Path, grid: Grid | None, page: str | None, as_mask: bool) -> list[Shape]:
    """Return the ROIs. Of a stack, those on the chosen page count, or all."""
    with reading(path):
        rois = [(ImagejRoi.frombytes(content), member) for member, content in _contents(path)]
    if page and page.isdecimal():
        rois = [each for each in rois if _page_of(each[0]) in (0, int(page))]
    names = [roi.name or member for roi, member in rois]
    # `export` numbers its members, and names each ROI for its class and its object.
    is_exported = all(re.fullmatch(r"\d{5,}", member) for _, member in rois)
    classes = _classes_of(path, names, as_mask or is_exported)
    depth = grid.shape[0] if grid and grid.shape[2:] else None
    shapes = []
    for number, (roi, _) in enumerate(rois):
        if depth and not 0 < _page_of(roi) <= depth:
            raise InputError(
                f"{path} has a ROI on none of the stack's {depth} slices; give each its "
                "position in the ROI Manager, or pick one slice with --page N."
            )
        with reading(path):
            rings = [np.asarray(ring, float) for ring in roi.coordinates(multi=True) if len(ring)]
        width = max(round(roi.float_stroke_width or roi.stroke_width), 1)
        group = (names[number] if is_exported else number) if as_mask else None
        z = _page_of(roi) - 1 if depth else 0
        kind = _KINDS.get(roi.roitype, "area")
        shapes += [Shape(classes[number], kind, rings, width, None, group, z)] if rings else []
    return shapes


def _page_of(roi: ImagejRoi) -> int:
    return int(roi.position or roi.z_position or roi.t_position)


def _classes_of(path: Path, names: list[str], are_objects: bool) -> list[str]:
    """A name's last number is a copy's or an object's, unless it tells a few classes apart."""
    unnamed = [name for name in names if _UNNAMED.fullmatch(name)]
    if unnamed and not are_objects:
        raise InputError(
            f"{path}: the ROI {unnamed[0]} has no name of its own; in the ROI Manager, rename each "
            "for its class, such as object or background."
        )
    plain = [UNNAMED if _UNNAMED.fullmatch(name) else _COPY.sub("", name) for name in names]
    is_one_word = len(set(plain)) == 1 and plain[0] not in (names[0], UNNAMED)
    return names if is_one_word and len(set(names)) <= _FEW and not are_objects else plain


def _contents(path: Path) -> Iterator[tuple[str, bytes]]:
    if path.suffix.lower() == ".roi":
        _check_bytes(path, path.stat().st_size)
        yield path.stem, path.read_bytes()
        return
    with zipfile.ZipFile(path) as archive:
        members = [m for m in archive.infolist() if re.search(r"(^|/)[^./][^/]*\.roi$", m.filename)]
        _check_bytes(path, sum(member.file_size for member in members))
        for member in members:
            yield Path(member.filename).stem, archive.read(member)


def _check_bytes(path: Path, size: int) -> None:
    if size > MAX_JSON_BYTES:
        raise InputError(f"{path} holds more than the limit of {MAX_JSON_BYTES >> 20} MiB of ROIs.")
