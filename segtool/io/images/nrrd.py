"""Read and write NRRD, and the segments of 3D Slicer's .seg.nrrd."""

import io
import json
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from segtool.core.arrays import Array
from segtool.core.classes import NamedClass
from segtool.core.errors import InputError, missing_extra
from segtool.core.image import Depth, Tags
from segtool.core.limits import check_size
from segtool.core.placement import LPS_TO_RAS, Placement
from segtool.core.units import converted, plain_unit
from segtool.io.atomic import replacing
from segtool.io.images.decoded import Decoded, unnamed_fourth_axis
from segtool.io.stamps import KEY, Stamp, stamp_in

# The kinds of axis that run through space or time. Any other holds bands, volumes or layers.
_DOMAINS = ("domain", "space", "time", "???", "none")
_VOLUME_LISTS = ("list", "time", "domain", "???", "none")
# The signs that lead from each anatomical space to RAS. ITK takes any other space for LPS.
_TO_RAS = {"ras": (1, 1, 1), "las": (-1, 1, 1), "lps": (-1, -1, 1)}


@dataclass(frozen=True)
class _Segment:
    """Its voxels are those of one value in one layer."""

    layer: int
    value: int
    named: NamedClass


def read_nrrd(path: Path, is_image: bool, has_bands: bool) -> Decoded:
    """Return the values. The layers of a segmentation become one volume of ids."""
    with path.open("rb") as file:
        header = _header_in(file, path)
        axes = _image_axes(path, header)
        others = [axis for axis in range(header["dimension"]) if axis not in axes]
        width, height, depth = [*header["sizes"][axes].tolist(), 1][:3]
        count = math.prod(header["sizes"][others].tolist())
        is_list = any(_kinds(header)[axis] in _VOLUME_LISTS for axis in others)
        if count > 1 and is_list and is_image and not has_bands:
            raise unnamed_fourth_axis(path, count)
        check_size(path, (depth, height, width), count)
        values = _nrrd(path).read_data(header, file, str(path))
    values = values.astype(values.dtype.newbyteorder("="), copy=False)
    pixels = values.transpose(*axes[::-1], *others).reshape(depth, height, width, count)
    named: dict[int, NamedClass] = {}
    if not is_image and (segments := _segments_in(header, count)):
        pixels, named = _merged(path, pixels, segments)
    tags = _tags_of(path, header, axes)
    return Decoded(pixels, stamp=stamp_in(header.get(KEY)), tags=tags, segments=named)


def slices_of_nrrd(path: Path) -> int:
    """Count the slices from the header."""
    with path.open("rb") as file:
        header = _header_in(file, path)
    return int([*header["sizes"][_image_axes(path, header)], 1][2])


def data_files_of(path: Path) -> list[Path]:
    """Return the file that holds the voxels of a detached header, in a list that may be empty."""
    with path.open("rb") as file:
        header = _header_in(file, path)
    return [path.parent / header[key] for key in ("data file", "datafile") if key in header]


def write_nrrd(
    path: Path, values: Array, tags: Tags, stamp: Stamp | None, segments: Mapping[int, NamedClass]
) -> None:
    """Write a mask. Its header is new, so that of the scan's only the geometry gets into it."""
    values = values.reshape(-1, *values.shape[-2:])
    header = {"kinds": ["domain"] * 3, **_geometry_of(tags)}
    written = io.BytesIO()
    _nrrd(path).write(written, values, header, compression_level=3, index_order="C")
    text, _, voxels = written.getvalue().partition(b"\n\n")
    # pynrrd's comments hold the time of day, and it writes no name that is not ASCII.
    lines = [line for line in text.decode().splitlines() if not line.startswith("#")]
    fields = _segment_fields(segments, values.shape) | ({KEY: json.dumps(stamp)} if stamp else {})
    lines += [f"{key}:={value}" for key, value in fields.items()]
    with replacing(path) as file:
        file.write("\n".join([*lines, "", ""]).encode())
        file.write(voxels)


def _header_in(file: io.BufferedReader, path: Path) -> Any:
    """Leave the file at its voxels. From bytes, pynrrd would drop the accents of names."""
    return _nrrd(path).read_header(line.decode(errors="replace") for line in file)


def _kinds(header: Any) -> list[str]:
    return [kind.lower() for kind in header.get("kinds", ["domain"] * header["dimension"])]


def _image_axes(path: Path, header: Any) -> list[int]:
    """Return the file's axes that are x, y and any z."""
    if "space directions" in header:
        directions = header["space directions"]
        axes = [axis for axis, step in enumerate(directions) if np.isfinite(step).all()]
    else:
        axes = [axis for axis, kind in enumerate(_kinds(header)) if kind in _DOMAINS]
    if len(axes) < 2:
        raise InputError(f"{path} has fewer than two axes in space, so it is no image.")
    return axes[:3]


def _tags_of(path: Path, header: Any, axes: list[int]) -> Tags:
    is_time = "time" in (_kinds(header)[axis] for axis in axes)
    placement = None if is_time else _placement_of(path, header, axes)
    if "space directions" in header:
        steps = np.linalg.norm(header["space directions"][axes], axis=1).tolist()
        units = [header.get("space units", ["mm" * ("space" in header)])[0]] * len(axes)
    else:
        steps = np.abs(header.get("spacings", np.zeros(header["dimension"]))[axes]).tolist()
        units = [header.get("units", [""] * header["dimension"])[axis] for axis in axes]
    if placement is not None:
        return Tags(placement.steps(), units[0], placement=placement)
    lengths = [converted(step, unit, units[0]) for step, unit in zip(steps, units, strict=True)]
    across, down, through = [length if length and length > 0 else 0 for length in (*lengths, 0)][:3]
    has_depth = len(axes) == 2 or bool(through)
    depth = Depth.TIME if is_time else Depth.STATED if has_depth else Depth.UNSTATED
    if not (across and down):
        return Tags(depth=depth)
    return Tags((across if is_time else through or across, down, across), units[0], depth=depth)


def _placement_of(path: Path, header: Any, axes: list[int]) -> Placement | None:
    if "space" not in header or "space directions" not in header or len(axes) < 3:
        return None
    words = header["space"].lower().split("-")
    initials = "".join(word[0] for word in words) if words[1:] else words[0]
    affine = np.eye(4)
    affine[:3, :3] = header["space directions"][axes, :3].T
    affine[:3, 3] = header.get("space origin", np.zeros(3))[:3]
    if not (np.isfinite(affine).all() and np.linalg.det(affine)):
        raise InputError(f"{path} has space directions without a voxel size; correct its header.")
    signs = _TO_RAS.get(initials[:3], _TO_RAS["lps"])
    return Placement.in_scanner(np.diag([*signs, 1]) @ affine)


def _geometry_of(tags: Tags) -> dict[str, Any]:
    """Without a size, there is none."""
    is_length = converted(1, tags.unit, "mm") is not None
    if not (tags.has_size() and is_length) or tags.spacing is None:
        return {}
    affine = np.diag([*[*tags.spacing[::-1], 1][:3], 1])  # As ITK places a TIFF.
    if tags.placement is not None and tags.placement.is_set():
        affine = LPS_TO_RAS @ tags.placement.affine
    return {
        "space": "left-posterior-superior",
        "space directions": affine[:3, :3].T,
        "space origin": affine[:3, 3],
        "space units": [plain_unit(tags.unit).encode("ascii", "backslashreplace").decode()] * 3,
    }


def _segments_in(header: Any, layers: int) -> list[_Segment]:
    """Slicer before 4.11 named neither layer nor value: each segment had a layer, and was 1."""
    numbers = (re.fullmatch(r"Segment([0-9]+)_Name", key) for key in header)
    segments = []
    for number in sorted(int(match[1]) for match in numbers if match):
        prefix = f"Segment{number}_"
        shares = np.array(header.get(f"{prefix}Color", "").split(), float).clip(0, 1)
        colour = tuple(round(255 * share) for share in shares) if len(shares) == 3 else None
        layer = int(header.get(f"{prefix}Layer", number if layers > 1 else 0))
        value = int(header.get(f"{prefix}LabelValue", 1))
        segments.append(_Segment(layer, value, NamedClass(header[f"{prefix}Name"], colour)))
    return segments


def _merged(
    path: Path, layers: Array, segments: list[_Segment]
) -> tuple[Array, dict[int, NamedClass]]:
    """Ids are the segments' values or, where layers repeat those, their numbers from 1."""
    values = [segment.value for segment in segments]
    ids = values if len(set(values)) == len(values) else range(1, len(values) + 1)
    named = {class_id: segment.named for class_id, segment in zip(ids, segments, strict=True)}
    if layers.shape[-1] == 1:
        return layers, {segment.value: segment.named for segment in segments}
    merged = np.zeros(layers.shape[:-1], np.min_scalar_type(max(ids)))
    for class_id, segment in zip(ids, segments, strict=True):
        inside = layers[..., segment.layer] == segment.value
        if other := int(merged[inside].max(initial=0)):
            raise InputError(
                f"{path} has segments that overlap, {named[other].name!r} and "
                f"{segment.named.name!r}, but a voxel has one class; subtract one from the other."
            )
        merged[inside] = class_id
    return merged[..., None], named


def _segment_fields(segments: Mapping[int, NamedClass], shape: tuple[int, ...]) -> dict[str, str]:
    fields: dict[str, str] = {}
    for number, (value, (name, colour)) in enumerate(segments.items()):
        fields |= {
            f"Segment{number}_ID": f"Segment_{value}",
            f"Segment{number}_Name": " ".join(name.splitlines()),
            f"Segment{number}_NameAutoGenerated": "0",
            f"Segment{number}_Color": " ".join(f"{level / 255:.6f}" for level in colour or ()),
            f"Segment{number}_ColorAutoGenerated": "0",
            f"Segment{number}_LabelValue": str(value),
            f"Segment{number}_Layer": "0",
            f"Segment{number}_Extent": " ".join(f"0 {side - 1}" for side in shape[::-1]),
        }
    return fields


def _nrrd(path: Path) -> Any:
    try:
        import nrrd
    except ImportError:
        raise missing_extra(str(path), "medical") from None
    return nrrd
