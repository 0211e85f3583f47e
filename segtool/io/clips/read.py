"""Open a clip of any kind."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from segtool.core.errors import InputError
from segtool.core.image import Image
from segtool.io.clips.clip import Clip, frame_name
from segtool.io.clips.video import open_video
from segtool.io.folders import images_in
from segtool.io.images.dicom import is_series
from segtool.io.images.read import depth_of, read_image
from segtool.io.masks import TIFF_SUFFIXES
from segtool.io.names import is_video, stem_of, suffix_of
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
    count = depth_of(path, pageable=True)
    if suffix_of(path) not in TIFF_SUFFIXES or count < 2:
        read_image(path)  # It says if the file is damaged.
        raise InputError(
            f"{path} is no video, TIFF stack or folder of pictures; "
            "for an image or a scan, use `segtool segment --pretrained sam2`."
        )

    def read(index: int) -> Image:
        return replace(read_image(path, str(index + 1), bands), name=f"{path}, frame {index + 1}")

    names = [frame_name(stem_of(path), index) for index in range(count)]
    seconds = frame_times(path) or [None] * count
    return Clip(path, names, [path] * count, seconds, read, is_stack=True)


def frame_times(path: Path) -> list[float | None]:
    """Return each frame's seconds, or None for it, if a file says that it is a stack in time."""
    if suffix_of(path) not in TIFF_SUFFIXES:
        return []
    from segtool.io.images.tiff_times import read_times  # Slow to import.

    return read_times(path)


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
    names = list(listing.files)
    files = list(listing.files.values())
    for name in names:
        if not are_numbered_alike([names[0], name]):
            raise InputError(
                f"{files[0].name} and {listing.files[name].name} in {folder} differ in more than "
                "their numbers, so their order is not known; keep only one clip's frames there."
            )
    return Clip(
        folder, names, files, [None] * len(files), lambda k: read_image(files[k], None, bands)
    )
