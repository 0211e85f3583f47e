"""Model files: NumPy's .npz, of plain arrays and one JSON header. Nothing in one is ever run."""

import json
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from segtool.core.arrays import Array
from segtool.core.errors import InputError
from segtool.core.limits import MAX_MODEL_BYTES
from segtool.io.atomic import replacing
from segtool.io.reading import reading

FORMAT = 3
_HEADER = "header.json"


def write_model(path: Path, header: Mapping[str, Any], arrays: Mapping[str, Array]) -> None:
    """Write a model. Equal models give equal bytes, since no date is stored."""
    with replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
        text = json.dumps({"format": FORMAT, **header}, indent=2)
        archive.writestr(zipfile.ZipInfo(_HEADER), text)
        for name, array in arrays.items():
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w") as member:
                np.save(member, array, allow_pickle=False)


def read_model(path: Path) -> tuple[dict[str, Any], dict[str, Array]]:
    """Return a model's header and arrays."""
    with reading(path), path.open("rb") as file:
        if file.read(2) != b"PK":
            raise _no_model(path)
        archive = zipfile.ZipFile(file)
        if sum(member.file_size for member in archive.infolist()) > MAX_MODEL_BYTES:
            raise InputError(f"{path} is larger than a model's limit, {MAX_MODEL_BYTES >> 20} MiB.")
        if _HEADER not in archive.namelist():
            raise _no_model(path)
        header = json.loads(archive.read(_HEADER))
        if header["format"] not in range(1, FORMAT + 1):
            raise InputError(f"{path} is from a later segtool; upgrade this one.")
        names = [name for name in archive.namelist() if name.endswith(".npy")]
        try:
            return header, {n[:-4]: np.lib.format.read_array(archive.open(n)) for n in names}
        except MemoryError:  # An array's own header names a size that the file cannot hold.
            raise _no_model(path) from None


def _no_model(path: Path) -> InputError:
    return InputError(f"{path} is not a model; make one with `segtool train`.")
