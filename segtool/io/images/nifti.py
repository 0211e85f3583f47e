"""Read and write NIfTI. Its axes x, y, z are a volume's last to first."""

import gzip
import json
import math
from pathlib import Path
from typing import Any

import numpy as np

from segtool.core.arrays import Array
from segtool.core.errors import InputError, missing_extra
from segtool.core.image import Placement, Tags, plain_unit
from segtool.core.limits import check_size
from segtool.io.atomic import replacing
from segtool.io.images.decoded import Decoded, time_series
from segtool.io.stamps import COMMENT, Stamp, read_stamp

_UNITS = {"mm": "mm", "micron": "um", "meter": "m"}
_MILLIMETRES = {"nm": 1e-6, "cm": 10, "inch": 25.4}


def read_nifti(path: Path) -> Decoded:
    """Return the values after any scaling, with the bands of a vector or RGB file."""
    scan = _nibabel(path).load(path, mmap=False)
    header = scan.header
    sides = [int(side) for side in scan.shape]
    width, height, depth, times, *bands = [*sides, 1, 1, 1]
    if times > 1:
        raise time_series(path, times)
    check_size(path, (depth, height, width), math.prod(bands))
    is_scaled = (scan.dataobj.slope, scan.dataobj.inter) != (1, 0)
    values = np.asarray(scan.dataobj, np.float32 if is_scaled else None).T
    values = np.array([values[name] for name in "RGB"]) if values.dtype.names else values
    if values.dtype.kind not in "buif":
        raise InputError(f"{path} holds {values.dtype} values; save real numbers.")
    values = values.astype(values.dtype.newbyteorder("="), copy=False)
    placement = Placement(
        header.get_sform(), int(header["sform_code"]), header.get_qform(), int(header["qform_code"])
    )
    steps = np.linalg.norm(placement.affine[:3, 2::-1], axis=0)
    if not (np.isfinite(placement.affine).all() and steps.all()):
        raise InputError(f"{path} has an affine without a voxel size; correct its header.")
    spacing = tuple(float(f"{step:.6g}") for step in steps)  # The header has single precision.
    tags = Tags(spacing, _UNITS.get(header.get_xyzt_units()[0], "mm"), (), placement)
    pixels = np.moveaxis(values.reshape(-1, depth, height, width), 0, -1)
    return Decoded(pixels, stamp=read_stamp(path), tags=tags)


def slices_of_nifti(path: Path) -> int:
    """Count the slices from the header."""
    return int((*_nibabel(path).load(path).shape, 1, 1)[2])


def write_nifti(path: Path, values: Array, tags: Tags, stamp: Stamp | None) -> None:
    """Write a mask. Its header is new, so that of the scan's only the geometry gets into it."""
    nibabel = _nibabel(path)
    values = values.reshape(-1, *values.shape[-2:])
    steps = np.multiply([*(tags.spacing or ())[::-1], 1, 1, 1][:3], _MILLIMETRES.get(tags.unit, 1))
    plain = np.diag([*steps * [-1, -1, 1], 1])  # As ITK places a TIFF.
    placement = tags.placement or Placement(plain, 1, plain, 1)
    kind = nibabel.Nifti1Image if max(values.shape) < 1 << 15 else nibabel.Nifti2Image
    mask = kind(values.T, None, dtype=values.dtype)
    mask.header.set_qform(placement.qform, placement.qform_code)
    mask.header.set_sform(placement.sform, placement.sform_code)
    units = {unit_name: name for name, unit_name in _UNITS.items()} | dict.fromkeys(
        _MILLIMETRES, "mm"
    )
    mask.header.set_xyzt_units(units.get(plain_unit(tags.unit)))
    if stamp:
        mask.header.extensions.append(
            nibabel.nifti1.Nifti1Extension(COMMENT, json.dumps(stamp).encode())
        )
    content = mask.to_bytes()
    with replacing(path) as file:
        file.write(gzip.compress(content, 3, mtime=0) if path.suffix.lower() == ".gz" else content)


def _nibabel(path: Path) -> Any:
    try:
        import nibabel
    except ImportError:
        raise missing_extra(str(path), "medical") from None
    return nibabel
