"""Read a DICOM file, or a folder that holds one series. Only pixels and geometry are kept."""

from collections import Counter
from contextlib import suppress
from dataclasses import replace
from itertools import groupby
from pathlib import Path

import numpy as np

from segtool.core.arrays import Array
from segtool.core.errors import CallError, InputError
from segtool.core.image import Depth
from segtool.core.limits import check_size
from segtool.core.notes import note
from segtool.io.images.decoded import Decoded
from segtool.io.images.dicom_frames import Frame, frames_in, header_of, pixels_of
from segtool.io.images.dicom_geometry import check_sizes, order_and_tags
from segtool.io.names import dicom_files


def read_dicom(path: Path) -> Decoded:
    """Return the slices in the order of their position along the normal, rising."""
    frames = _slices_in(path)
    series = Counter(frame.header.get("SeriesInstanceUID") for frame in frames)
    if len(series) > 1:
        raise InputError(
            f"{path} holds {len(series)} DICOM series (of {', '.join(map(str, series.values()))} "
            "images); give each series a folder of its own."
        )
    check_sizes(path, frames)
    header = frames[0].header
    check_size(path, (len(frames), header.Rows, header.Columns), header.get("SamplesPerPixel", 1))
    order, tags = order_and_tags(path, frames)
    pixels = _stacked(frames, np.argsort(order).tolist())
    tags = replace(tags, window=_window_of(frames[order[len(order) // 2]]))
    return Decoded(pixels, shades=_shades_of(frames[0]), tags=tags)


def frames_of(path: Path) -> int:
    """Count the slices in a file or a folder."""
    return len(_slices_in(path))


def times_of_dicom(path: Path) -> list[float | None]:
    """Return the seconds of a cine loop's frames, or None for each. Other files have none."""
    frames = _slices_in(path)
    if len(frames) < 2 or order_and_tags(path, frames)[1].depth is not Depth.TIME:
        return []
    header = frames[0].header
    steps = header.get("FrameTimeVector") or [header.get("FrameTime") or 0] * len(frames)
    milliseconds = np.cumsum([0, *np.ravel(steps)[1:]], dtype=float)
    if len(milliseconds) != len(frames) or not milliseconds[-1] > 0:
        return [None] * len(frames)
    return list((milliseconds / 1000).round(6).tolist())


def is_series(folder: Path) -> bool:
    """Tell a folder of slices from one of single images, which share no series."""
    files = dicom_files(folder)
    seen = set()
    for file in files if files[1:] else ():
        try:
            series = header_of(file).get("SeriesInstanceUID")
        except (InputError, CallError):
            return True  # Reading it will say what is wrong.
        if series in seen:
            return True
        seen.add(series)
    return False


def _slices_in(path: Path) -> list[Frame]:
    """Leave out the localizers on which a series was planned, unless there is nothing else."""
    frames = frames_in(path)
    slices = [each for each in frames if "LOCALIZER" not in (each.header.get("ImageType") or ())]
    if 0 < len(slices) < len(frames):
        note("Localizer images within a series were left out.")
    return slices or frames


def _stacked(frames: list[Frame], places: list[int]) -> Array:
    """Decode file by file, and put each frame in its place."""
    files = (list(of_file) for _, of_file in groupby(frames, lambda frame: frame.path))
    planes = (plane for of_file in files for plane in pixels_of(of_file))
    volume = None
    for frame, place, plane in zip(frames, places, planes, strict=True):
        if volume is None:
            volume = np.empty((len(frames), *plane.shape), plane.dtype)
        if plane.shape != volume.shape[1:]:
            raise InputError(f"{frame.path} has other bands than {frames[0].name}; move it away.")
        volume = volume.astype(np.result_type(volume, plane), copy=False)
        volume[place] = plane
    return np.asarray(volume)


def _window_of(frame: Frame) -> tuple[float, float] | None:
    """Return the first of its windows, in the values that are shown."""
    with suppress(IndexError, TypeError, ValueError):
        centre, width = (
            float(np.ravel(frame.get("FrameVOILUT", key))[0])
            for key in ("WindowCenter", "WindowWidth")
        )
        if frame.is_inverted() and (shades := _shades_of(frame)):
            centre = shades[0] - centre
        if 0 < width < np.inf and np.isfinite(centre):
            return centre - width / 2, centre + width / 2
    return None


def _shades_of(frame: Frame) -> tuple[float, float] | None:
    """MONOCHROME1 is shown mirrored within the range that it can store, at the same scale."""
    if not frame.is_inverted():
        return (0, 1) if frame.header.get("BitsAllocated") == 1 else None
    slope, intercept = frame.rescale()
    black = ((1 << frame.header.BitsStored) - 1) * slope + 2 * intercept
    return black, black - 1
