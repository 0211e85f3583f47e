"""Read ImageJ's RoiSet.zip, or a single .roi file. Each ROI's name is its class."""

import re
import zipfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from roifile import ROI_TYPE, ImagejRoi

from segtool.core.errors import InputError
from segtool.core.limits import MAX_JSON_BYTES
from segtool.io.annotations.annotation import Annotation
from segtool.io.annotations.shapes import Shape, annotation_of
from segtool.io.reading import reading

_COPY = re.compile(r"(?<=.)-\d+$")  # What the ROI Manager adds to a name that is taken.
_UNNAMED = re.compile(r"\d{4,}(-\d{4,}){1,2}(-\d+)?")  # Its default: the ROI's place.
_LINES = (ROI_TYPE.LINE, ROI_TYPE.FREELINE, ROI_TYPE.POLYLINE, ROI_TYPE.ANGLE)


def read_rois(path: Path, image_shape: tuple[int, ...] | None, page: str | None) -> Annotation:
    """Draw the ROIs at the image's size. Of a stack, those on the chosen page count, or all."""
    with reading(path):
        rois = [(ImagejRoi.frombytes(content), name) for name, content in _contents(path)]
    pages = [roi.position or roi.z_position or roi.t_position for roi, _ in rois]
    if page and page.isdecimal():
        rois = [
            each for each, roi_page in zip(rois, pages, strict=True) if roi_page in (0, int(page))
        ]
    names = [roi.name or name for roi, name in rois]
    if unnamed := next(filter(_UNNAMED.fullmatch, names), None):
        raise InputError(
            f"{path}: the ROI {unnamed} has no name of its own; in the ROI Manager, rename each "
            "for its class, such as object or background."
        )
    plain = [_COPY.sub("", name) for name in names]
    names = plain if len(set(plain)) > 1 or plain[:1] == names[:1] else names  # class-1, class-2.
    with reading(path):
        shapes = [_shape_of(roi, name) for (roi, _), name in zip(rois, names, strict=True)]
    if image_shape and image_shape[2:]:
        if not all(0 < roi_page <= image_shape[0] for roi_page in pages):
            raise InputError(
                f"{path} has a ROI on none of the stack's {image_shape[0]} slices; give each its "
                "position in the ROI Manager, or pick one slice with --page N."
            )
        shapes = [
            replace(shape, z=roi_page - 1) for shape, roi_page in zip(shapes, pages, strict=True)
        ]
    return annotation_of(path, [shape for shape in shapes if shape.outlines[0]], image_shape)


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


def _shape_of(roi: ImagejRoi, name: str) -> Shape:
    outlines = [np.asarray(outline, float) for outline in roi.coordinates(multi=True)]
    kind = (
        "line"
        if roi.roitype in _LINES
        else "points"
        if roi.roitype == ROI_TYPE.POINT
        else "polygon"
    )
    if kind == "polygon" and len(outlines[0]):
        # Areas run along the corners of pixels, and Pillow fills their far side too.
        corner = np.vstack(outlines).min(axis=0)
        size = np.ptp(np.vstack(outlines), axis=0)
        outlines = [
            np.rint(outline - (outline - corner) / np.maximum(size, 1)) for outline in outlines
        ]
    points = [[(x, y) for x, y in outline.tolist()] for outline in outlines]
    return Shape(name, kind, points, max(round(roi.float_stroke_width or roi.stroke_width), 1))
