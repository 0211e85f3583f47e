"""Open a clip of any kind."""

import re
import warnings
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path

from segtool.core.errors import CallError, InputError
from segtool.core.image import Image
from segtool.io.atomic import signature
from segtool.io.clips.clip import Clip, frame_name
from segtool.io.clips.video import open_video
from segtool.io.folders import images_in
from segtool.io.images.dicom import is_series, times_of_dicom
from segtool.io.images.nrrd import times_of_nrrd
from segtool.io.images.read import depth_of, read_image
from segtool.io.masks import TIFF_SUFFIXES
from segtool.io.names import is_dicom, is_nrrd, is_video, natural, stem_of, suffix_of
from segtool.io.reading import reading


def open_clip(
    path: Path,
    bands: Sequence[int] = (),
    inputs: Iterable[Path | None] = (),
    outputs: Iterable[Path | None] = (),
) -> Clip:
    """Return a clip. In a folder, the run's other `inputs` and its `outputs` are no frames."""
    with reading(path):
        path.stat()
    if path.is_dir() and not is_series(path):
        return _of_folder(path, bands, inputs, outputs)
    if is_video(path) or suffix_of(path) == ".gif":
        return open_video(path)
    times = frame_times(path)
    count = len(times) or (depth_of(path, pageable=True) if suffix_of(path) in TIFF_SUFFIXES else 1)
    if count < 2:
        read_image(path)  # It says if the file is damaged.
        raise InputError(
            f"{path} is no video, stack in time or folder of pictures; "
            "for an image or a scan, use `segtool segment --pretrained sam2`."
        )

    names = [frame_name(stem_of(path), index) for index in range(count)]
    read = partial(read_frame, path, bands=bands)
    return Clip(path, names, [path] * count, times or [None] * count, read, is_stack=True)


def read_frame(path: Path, index: int, bands: Sequence[int], calibrated: bool = False) -> Image:
    """Return one frame of a video or of a stack, counted from 0."""
    if is_video(path):
        return open_video(path).frame(index)
    if suffix_of(path) in TIFF_SUFFIXES:
        frame = read_image(path, str(index + 1), bands, calibrated=calibrated)
    else:
        stack = _whole_stack(path, signature(path), tuple(bands), calibrated)
        frame = replace(stack.crop(index), tags=stack.tags.of_frame())
    return replace(frame, name=f"{path}, frame {index + 1}")


@lru_cache(maxsize=1)
def _whole_stack(path: Path, _version: object, bands: tuple[int, ...], calibrated: bool) -> Image:
    return read_image(path, None, bands, calibrated=calibrated)


def frame_times(path: Path) -> list[float | None]:
    """Return each frame's seconds, or None for it, if a file says that it is a stack in time."""
    # Reading the file will say what is wrong with it.
    with suppress(InputError, CallError), reading(path), warnings.catch_warnings(action="ignore"):
        if suffix_of(path) in TIFF_SUFFIXES:
            from segtool.io.images.tiff_times import times_of_tiff  # Slow to import.

            return times_of_tiff(path)
        if is_nrrd(path):
            return times_of_nrrd(path)
        if is_dicom(path):
            return times_of_dicom(path)
    return []


def are_numbered_alike(names: Iterable[str]) -> bool:
    """Tell whether some names differ in their numbers alone."""
    return len({re.sub("[0-9]+", "#", name) for name in names}) == 1


def _of_folder(
    folder: Path,
    bands: Sequence[int],
    inputs: Iterable[Path | None],
    outputs: Iterable[Path | None],
) -> Clip:
    listing = images_in(folder, False, inputs, outputs)
    names = sorted(listing.files, key=natural)  # However much a frame's name is like a hash.
    files = [listing.files[name] for name in names]
    for name in names:
        if not are_numbered_alike([names[0], name]):
            raise InputError(
                f"{files[0].name} and {listing.files[name].name} in {folder} differ in more than "
                "their numbers, so their order is not known; keep only one clip's frames there."
            )
    return Clip(
        folder, names, files, [None] * len(files), lambda k: read_image(files[k], None, bands)
    )
