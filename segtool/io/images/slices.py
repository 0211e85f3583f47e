"""Read a folder of numbered pictures as the slices of one volume."""

import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from segtool.core.errors import InputError
from segtool.core.image import Depth, Tags
from segtool.core.limits import check_size, size_of
from segtool.io.images.decoded import Decoded
from segtool.io.names import slice_files


def read_slices(folder: Path, depth: int, decode: Callable[[Path], Decoded]) -> Decoded:
    """Nothing in the files says that they belong together, so labels of that `depth` must."""
    files = slice_files(folder)
    if depth < 2 or not files:
        raise InputError(
            f"{folder} is a folder without DICOM files; name a file in it, use `segtool batch`, "
            "or give strokes that are a stack with a slice for each of its pictures."
        )
    if len(files) != depth:
        raise InputError(
            f"{folder} has {len(files)} pictures, but its strokes or mask have {depth} slices; "
            "check that they belong together."
        )
    _check_numbers(folder, files)
    first = decode(files[0])
    if first.pixels.ndim > 3:
        raise InputError(f"{files[0]} is a stack itself; name that file.")
    check_size(folder, (depth, *first.pixels.shape[:2]), first.pixels.shape[2])
    pixels = np.empty((depth, *first.pixels.shape), first.pixels.dtype)
    for z, file in enumerate(files):
        picture = decode(file) if z else first
        if _kind_of(picture) != _kind_of(first):
            raise InputError(
                f"{file} is {_kind_of(picture)}, but {files[0].name} is {_kind_of(first)}; "
                "save all slices alike."
            )
        if not np.array_equal(np.asarray(picture.palette), np.asarray(first.palette)):
            raise InputError(f"{file} has another palette than {files[0].name}; save them as RGB.")
        pixels[z] = picture.pixels
    in_plane = first.tags.spacing
    tags = Tags(in_plane and (in_plane[1], *in_plane), first.tags.unit, depth=Depth.UNSTATED)
    return replace(first, pixels=pixels, alpha=None, valid=None, tags=tags)


def _check_numbers(folder: Path, files: list[Path]) -> None:
    numbers = []
    for file in files:
        if not (digits := re.findall(r"[0-9]+", file.stem)):
            raise InputError(f"{file} has no number, so it is no slice; move it out of {folder}.")
        numbers.append(int(digits[-1]))
    steps = np.diff(numbers)
    if steps.min() <= 0 or steps.max() > steps.min():
        at = int(steps.argmin() if steps.min() <= 0 else steps.argmax())
        raise InputError(
            f"{folder} has a missing slice or a stray picture: {files[at + 1].name} follows "
            f"{files[at].name}; number the slices evenly."
        )


def _kind_of(picture: Decoded) -> str:
    pixels = picture.pixels
    return f"{size_of(pixels.shape[:-1])} with {pixels.shape[-1]} x {pixels.dtype}"
