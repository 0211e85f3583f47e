"""Read and write NIfTI. Its axes x, y, z are a volume's last to first."""

import gzip
import json
import math
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from segtool.core.arrays import Array
from segtool.core.errors import InputError, missing_extra
from segtool.core.image import Tags
from segtool.core.limits import check_size
from segtool.core.notes import note
from segtool.core.placement import LPS_TO_RAS, Placement
from segtool.core.units import converted, plain_unit
from segtool.io.atomic import replacing
from segtool.io.images.decoded import Decoded, rounded_ids, unnamed_fourth_axis
from segtool.io.stamps import COMMENT, Stamp, read_stamp

_UNITS = {"mm": "mm", "micron": "um", "meter": "m"}
_ROUNDING = 0.01  # A quaternion in single precision gives a half turn only about so well.
_CHUNK_BYTES = 1 << 20


def read_nifti(path: Path, is_image: bool, has_bands: bool) -> Decoded:
    """Return the values after any scaling, with the bands of a vector or RGB file."""
    scan = _nibabel(path).load(path, mmap=False)
    sides = [int(side) for side in scan.shape]
    width, height, depth, times, *bands = [*sides, 1, 1, 1]
    if times > 1 and not is_image:
        raise InputError(f"{path} holds {times} volumes; save the labels as one volume of ids.")
    if times > 1 and not has_bands:
        raise unnamed_fourth_axis(path, times)
    check_size(path, (depth, height, width), times * math.prod(bands))
    values = _values_of(path, scan).T
    values = np.array([values[name] for name in "RGB"]) if values.dtype.names else values
    if values.dtype.kind not in "buif":
        raise InputError(f"{path} holds {values.dtype} values; save real numbers.")
    values = values.astype(values.dtype.newbyteorder("="), copy=False)
    if not is_image and (slope := abs(scan.dataobj.slope)) < 1:
        # The stored integers come within half a step of each id.
        values = rounded_ids(values, 0.51 * slope)
    pixels = np.moveaxis(values.reshape(-1, depth, height, width), 0, -1)
    stamp = read_stamp(path)
    return Decoded(pixels, stamp=stamp, tags=_tags_of(path, scan.header, bool(stamp)))


def _values_of(path: Path, scan: Any) -> Array:
    is_scaled = (scan.dataobj.slope, scan.dataobj.inter) != (1, 0)
    dtype = np.float32 if is_scaled else None
    if path.suffix.lower() != ".gz":
        return np.asarray(scan.dataobj, dtype)
    with gzip.open(path) as file:
        values = np.asarray(type(scan).from_stream(file).dataobj, dtype)
        while file.read(_CHUNK_BYTES):  # The checksum is at the end, where nibabel never gets.
            pass
    return values


def _tags_of(path: Path, header: Any, is_from_segtool: bool) -> Tags:
    placement = _placement_of(path, header)
    if not (np.isfinite(placement.affine).all() and all(placement.steps())):
        raise InputError(f"{path} has an affine without a voxel size; correct its header.")
    # Many programs leave the unit out of a scanner's coordinates. segtool does only if it has none.
    usual_unit = "mm" if placement.is_set() and not is_from_segtool else ""
    unit = _UNITS.get(header.get_xyzt_units()[0], usual_unit)
    low = float(header["cal_min"])
    high = float(header["cal_max"])
    window = (low, high) if -math.inf < low < high < math.inf else None
    return Tags(placement.steps(), unit, placement=placement, window=window)


def _placement_of(path: Path, header: Any) -> Placement:
    sform, sform_code = header.get_sform(), int(header["sform_code"])
    qform, qform_code = np.full((4, 4), np.nan), int(header["qform_code"])
    with suppress(Exception):  # Some programs leave junk in the form that they do not use.
        qform = header.get_qform()
    if not np.isfinite(qform).all() and (sform_code or not qform_code):
        qform, qform_code = sform if sform_code else header.get_base_affine(), 0
    if sform_code and qform_code and not np.allclose(sform, qform, _ROUNDING, _ROUNDING):
        note(
            f"The qform and the sform of {path} disagree. The sform was taken, and masks get both."
        )
    return Placement(sform if sform_code else np.nan_to_num(sform), sform_code, qform, qform_code)


def slices_of_nifti(path: Path) -> int:
    """Count the slices from the header."""
    return int((*_nibabel(path).load(path).shape, 1, 1)[2])


def write_nifti(path: Path, values: Array, tags: Tags, stamp: Stamp | None) -> None:
    """Write a mask. Its header is new, so that of the scan's only the geometry gets into it."""
    nibabel = _nibabel(path)
    values = values.reshape(-1, *values.shape[-2:])
    placement, unit = _geometry_of(tags)
    kind = nibabel.Nifti1Image if max(values.shape) < 1 << 15 else nibabel.Nifti2Image
    mask = kind(values.T, None, dtype=values.dtype)
    mask.header.set_qform(placement.qform, placement.qform_code)
    mask.header.set_sform(placement.sform, placement.sform_code)
    if placement.is_sheared():
        mask.header.set_zooms(placement.steps()[::-1])  # Many programs multiply these for a volume.
        note("ITK-SNAP and Slicer may refuse the NIfTI mask of a tilted scan; they take .nrrd.")
    mask.header.set_xyzt_units(unit)
    if stamp:
        mask.header.extensions.append(
            nibabel.nifti1.Nifti1Extension(COMMENT, json.dumps(stamp).encode())
        )
    content = mask.to_bytes()
    with replacing(path) as file:
        file.write(gzip.compress(content, 3, mtime=0) if path.suffix.lower() == ".gz" else content)


def _geometry_of(tags: Tags) -> tuple[Placement, str | None]:
    """Return the placement and NIfTI's name for its unit. Without a size, neither is set."""
    unit = plain_unit(tags.unit) if plain_unit(tags.unit) in _UNITS.values() else "mm"
    scale = converted(1, tags.unit, unit) if tags.has_size() else None
    name = next(name for name in _UNITS if _UNITS[name] == unit) if scale else None
    if tags.placement is not None:
        return tags.placement, name
    steps = np.multiply([*(tags.spacing or ())[::-1], 1, 1, 1][:3], scale or 1)
    affine = LPS_TO_RAS @ np.diag([*steps, 1])  # As ITK places a TIFF.
    return (Placement.in_scanner(affine) if scale else Placement(affine, 0, affine, 0)), name


def _nibabel(path: Path) -> Any:
    try:
        import nibabel
    except ImportError:
        raise missing_extra(str(path), "medical") from None
    return nibabel
