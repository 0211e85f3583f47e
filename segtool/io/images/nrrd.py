"""Read and write NRRD, and the segments of 3D Slicer's .seg.nrrd."""

import io
import json
import math
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from segtool.core.arrays import Array
from segtool.core.classes import NamedClass
from segtool.core.errors import InputError, missing_extra
from segtool.core.image import Depth, Tags
from segtool.core.limits import check_size
from segtool.core.placement import LPS_TO_RAS, Placement
from segtool.core.units import converted, in_seconds, plain_unit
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


def times_of_nrrd(path: Path) -> list[float | None]:
    """Return the seconds of its frames, or None for each, if its third axis is time."""
    with path.open("rb") as file:
        header = _header_in(file, path)
    axes = _image_axes(path, header)
    if len(axes) < 3 or _kinds(header)[axes[2]] != "time":
        return []
    count = int(header["sizes"][axes[2]])
    with suppress(KeyError, ValueError):
        if (step := in_seconds(header["spacings"][axes[2]], header["units"][axes[2]])) > 0:
            return [round(index * step, 6) for index in range(count)]
    return [None] * count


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
    if "space directions" in header:
        directions = header["space directions"][axes]
        origin = header.get("space origin", np.zeros(3))
        unit = header.get("space units", ["mm" * ("space" in header)])[0]
    else:
        spacings = np.nan_to_num(header.get("spacings", np.zeros(header["dimension"])))[axes]
        units = [header.get("units", [""] * header["dimension"])[axis] for axis in axes]
        unit = units[0]
        lengths = [converted(*each, unit) or 0 for each in zip(spacings, units, strict=True)]
        directions = np.diag(lengths)
        origin = _origin_by_mins(header, axes, lengths)
    across, down, through = [*np.linalg.norm(directions, axis=1).tolist(), 0][:3]
    is_time = "time" in (_kinds(header)[axis] for axis in axes)
    has_depth = len(axes) == 2 or bool(through)
    depth = Depth.TIME if is_time else Depth.STATED if has_depth else Depth.UNSTATED
    is_placed = "space directions" in header or (across and down and has_depth)
    if is_placed and not is_time:
        placement = _placement_of(path, header.get("space"), directions[:, :3], origin[:3])
        return Tags(placement.steps(), unit, placement=placement)
    if not (across and down):
        return Tags(depth=depth)
    return Tags((across if is_time else through or across, down, across), unit, depth=depth)


def _origin_by_mins(header: Any, axes: list[int], lengths: list[float]) -> Array:
    """An axis starts at its first cell's edge, unless its samples are called nodes."""
    mins = header.get("axis mins", np.full(header["dimension"], np.nan))[axes]
    centres = header.get("centerings", header.get("centers", [""] * header["dimension"]))
    return np.asarray(
        np.nan_to_num(mins + np.multiply(lengths, [centres[a] != "node" for a in axes]) / 2)
    )


def _placement_of(path: Path, space: str | None, directions: Array, origin: Array) -> Placement:
    words = (space or "").lower().split("-")
    initials = "".join(word[0] for word in words) if words[1:] else words[0]
    affine = np.eye(4)
    affine[: directions.shape[1], : len(directions)] = directions.T
    affine[: len(origin), 3] = origin
    if directions.shape == (2, 3):
        affine[:3, 2] = np.cross(*directions) / np.linalg.norm(np.cross(*directions))
    if not (np.isfinite(affine).all() and np.linalg.det(affine)):
        raise InputError(f"{path} has space directions without a voxel size; correct its header.")
    signs = _TO_RAS.get(initials[:3], _TO_RAS["lps"])
    placement = Placement.in_scanner(np.diag([*signs, 1]) @ affine)
    return replace(placement, is_anatomical=space is not None, is_from_nrrd=True)


def _geometry_of(tags: Tags) -> dict[str, Any]:
    """ITK takes every length for millimetres, so only a NRRD's own unit stays."""
    placement = tags.placement if tags.placement and tags.placement.is_set() else None
    scale = converted(1, tags.unit, "mm") if tags.has_size() else None
    unit = "mm" if scale else ""
    if placement and placement.is_from_nrrd:
        scale, unit = 1, plain_unit(tags.unit).encode("ascii", "backslashreplace").decode()
    if not (scale or placement) or tags.spacing is None:
        return {}
    affine = np.diag([*[*tags.spacing[::-1], 1][:3], 1])  # As ITK places a TIFF.
    affine = (LPS_TO_RAS @ placement.affine if placement else affine) * (scale or 1)
    is_anatomical = placement is None or placement.is_anatomical
    space = {"space": "left-posterior-superior"} if is_anatomical else {"space dimension": 3}
    units = {"space units": [unit] * 3} if unit else {}
    return {**space, "space directions": affine[:3, :3].T, "space origin": affine[:3, 3], **units}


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
