"""Put DICOM frames in order, and check that they make one even grid."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from segtool.core.arrays import Array
from segtool.core.errors import InputError
from segtool.core.image import Depth, Tags
from segtool.core.placement import LPS_TO_RAS, Placement
from segtool.io.images.dicom_frames import Frame

_UNEVEN = 0.1  # Of the step between slices. Positions are stored with few digits.
# Two slices' direction cosines may differ by this, and their pixel sizes by this share.
_ORIENTATION_TOLERANCE = 0.01
_SIZE_TOLERANCE = 0.001
_SAME_POSITION = 1e-3  # Millimetres.
# In pixels: how far a slice may lie to the side of where the others lead.
_SHIFT_TOLERANCE = 0.5
_TIME_KEYS = ("FrameTime", "FrameTimeVector", "CineRate", "TimeSliceVector", "TimeSlotVector")


def check_sizes(path: Path, frames: Sequence[Frame]) -> None:
    """Refuse a slice with another number of pixels than most have."""
    sizes = [f"{frame.header.Columns} x {frame.header.Rows}" for frame in frames]
    usual, _ = Counter(sizes).most_common(1)[0]
    for frame, size in zip(frames, sizes, strict=True):
        if size != usual:
            raise InputError(
                f"{path} has slices of different sizes: {frame.name} is {size}, and most are "
                f"{usual}; move any scout image away."
            )


def order_and_tags(path: Path, frames: Sequence[Frame]) -> tuple[list[int], Tags]:
    """Return the frames' numbers by rising position along the normal, and their geometry."""
    pixel_size = _pixel_size(path, frames)
    down, across = pixel_size or (1.0, 1.0)
    unit = "mm" if pixel_size else ""
    first = frames[0]
    stated = first.get("PixelMeasures", "SpacingBetweenSlices") if pixel_size else None
    between = abs(float(stated or 0))
    axes = _axes(path, frames)
    corners = None if axes is None else _corners(frames, np.cross(*axes))
    if axes is None or corners is None:
        if first.path != frames[-1].path:
            raise InputError(f"{path} has slices without a position, so their order is unknown.")
        is_time = any(key in first.header for key in _TIME_KEYS)
        depth = Depth.TIME if is_time else Depth.STATED if between else Depth.UNSTATED
        step = between if depth is Depth.STATED else across
        return list(range(len(frames))), Tags((step, down, across), unit, depth=depth)
    right, below = axes
    normal = np.cross(right, below)
    order = np.argsort(corners @ normal, kind="stable").tolist()
    corners = corners[order]
    thickness = abs(float(first.get("PixelMeasures", "SliceThickness") or 0))
    through = normal * (between or thickness or across)
    if frames[1:]:
        ordered = [frames[k] for k in order]
        _check_even(path, ordered, np.diff(corners @ normal))
        _check_in_line(path, ordered, corners @ np.array([normal, right / across, below / down]).T)
        through = (corners[-1] - corners[0]) / (len(frames) - 1)  # It leans if the gantry did.
    affine = np.eye(4)
    affine[:3] = np.column_stack([right * across, below * down, through, corners[0]])
    spacing = round(float(through @ normal), 6), down, across
    return order, Tags(spacing, unit, placement=Placement.in_scanner(LPS_TO_RAS @ affine))


def _pixel_size(path: Path, frames: Sequence[Frame]) -> tuple[float, float] | None:
    sizes = np.array([frame.get("PixelMeasures", "PixelSpacing") or (0, 0) for frame in frames])
    usual = np.median(sizes.astype(float), axis=0)
    odd = np.abs(sizes - usual).max(axis=1) > _SIZE_TOLERANCE * usual.max()
    if odd.any():
        raise InputError(
            f"{path} has slices of different pixel sizes: {frames[odd.argmax()].name} has "
            f"{sizes[odd.argmax()].max():g} mm, and most have {usual.max():g} mm; move it away."
        )
    return (float(usual[0]), float(usual[1])) if usual.min() > 0 else None


def _axes(path: Path, frames: Sequence[Frame]) -> Array | None:
    """Return the directions along a row and down a column."""
    stated = [frame.get("PlaneOrientation", "ImageOrientationPatient") for frame in frames]
    if not all(stated):
        return None
    cosines = np.array(stated, float)
    odd = np.abs(cosines - np.median(cosines, axis=0)).max(axis=1) > _ORIENTATION_TOLERANCE
    if odd.any():
        raise InputError(
            f"{path} has slices of different orientations, such as {frames[odd.argmax()].name}; "
            "move any scout image away."
        )
    axes = cosines[0].reshape(2, 3)
    return axes if np.cross(*axes).any() else None


def _corners(frames: Sequence[Frame], normal: Array) -> Array | None:
    """Return the position of each frame's first pixel."""
    stated = [frame.get("PlanePosition", "ImagePositionPatient") for frame in frames]
    offsets = np.array(frames[0].header.get("GridFrameOffsetVector") or (), float).ravel()
    if stated[0] and len(offsets) == len(frames):
        # A dose grid's offsets start at 0, or else at the first frame's own z.
        return np.asarray(np.array(stated[0], float) + np.outer(offsets - offsets[0], normal))
    return np.array(stated, float) if all(stated) else None


def _check_even(path: Path, frames: Sequence[Frame], gaps: Array) -> None:
    least = int(gaps.argmin())
    most = int(gaps.argmax())
    if gaps[least] < _SAME_POSITION:
        raise InputError(
            f"{path} has several images at one position ({frames[least].name} and "
            f"{frames[least + 1].name}): a time series, echoes, segments or copies; "
            "keep one volume."
        )
    if gaps[most] > (1 + _UNEVEN) * gaps[least]:
        raise InputError(
            f"{path} has a missing slice or uneven spacing: a gap of {gaps[most]:.3g} mm between "
            f"{frames[most].name} and {frames[most + 1].name}, and of {gaps[least]:.3g} mm "
            f"between {frames[least].name} and {frames[least + 1].name}; export it again."
        )


def _check_in_line(path: Path, frames: Sequence[Frame], places: Array) -> None:
    """`places` are along the normal, and in pixels to the right and down."""
    heights = places[:, :1]
    sideways = places[:, 1:]
    lean = np.median(np.diff(sideways, axis=0) / np.diff(heights, axis=0), axis=0)
    upright = sideways - lean * heights
    shifts = np.linalg.norm(upright - np.median(upright, axis=0), axis=1)
    if shifts.max() > _SHIFT_TOLERANCE:
        raise InputError(
            f"{path} has a slice in another place: {frames[shifts.argmax()].name} lies "
            f"{shifts.max():.3g} pixels to the side of the others; export it again."
        )
