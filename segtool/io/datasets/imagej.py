"""Write objects as a RoiSet.zip, which Fiji's ROI Manager opens."""

import zipfile
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from roifile import ROI_TYPE, ImagejRoi

from segtool.core.arrays import Ints
from segtool.core.errors import InputError
from segtool.io.atomic import replacing

_MAX_COORDINATE = 32_767  # A ROI's box is four signed 16-bit numbers.
_MAX_CORNERS = 65_535  # Of a plain polygon.
# The steps of a composite ROI's path, as in Java's PathIterator.
_MOVE_TO = 0
_LINE_TO = 1
_CLOSE = 4


def write_rois(path: Path, rois: Iterable[tuple[str, int, Sequence[Ints]]]) -> None:
    """Write each name with its slice, from 1 or else 0, and its closed rings."""
    with replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
        for number, (name, position, rings) in enumerate(rois, 1):
            roi = _roi_of(path, rings)
            roi.name = name
            roi.position = position
            # A class's name may hold anything, so it stays out of the member's.
            member = zipfile.ZipInfo(f"{number:05}.roi")
            archive.writestr(member, roi.tobytes(), zipfile.ZIP_DEFLATED)


def _roi_of(path: Path, rings: Sequence[Ints]) -> ImagejRoi:
    corners = np.vstack(rings)
    if corners.max() > _MAX_COORDINATE:
        raise InputError(f"{path} cannot hold places past {_MAX_COORDINATE:,} pixels; use geojson.")
    left, top = corners.min(axis=0).tolist()
    right, bottom = corners.max(axis=0).tolist()
    roi = ImagejRoi(left=left, top=top, right=right, bottom=bottom)
    if len(rings) == 1 and len(corners) <= _MAX_CORNERS:
        roi.roitype = ROI_TYPE.POLYGON
        roi.integer_coordinates = np.int32(corners[:-1] - [left, top])
        roi.n_coordinates = len(corners) - 1
        return roi
    steps = []
    for ring in rings:
        kinds = [_MOVE_TO] + [_LINE_TO] * (len(ring) - 2)
        steps += [*np.column_stack([kinds, ring[:-1]]).flat, _CLOSE]
    roi.roitype = ROI_TYPE.RECT
    roi.multi_coordinates = np.array(steps, np.float32)
    roi.shape_roi_size = len(steps)
    return roi
