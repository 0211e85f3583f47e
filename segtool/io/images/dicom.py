"""Read a DICOM file, or a folder that holds one series. Only pixels and geometry are kept."""

import warnings
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from segtool.core.arrays import Array, Floats
from segtool.core.errors import CallError, InputError, missing_extra
from segtool.core.image import Placement, Tags
from segtool.core.limits import check_size
from segtool.io.images.decoded import Decoded
from segtool.io.names import dicom_files
from segtool.io.reading import reading

_UNEVEN = 0.1  # Of the step between slices. Positions are stored with few digits.
_TO_RAS = np.diag([-1.0, -1, 1, 1])
_SCANNER = 1  # NIfTI's code for such coordinates.
# Two slices' direction cosines may differ by this, as headers round them.
_ORIENTATION_TOLERANCE = 0.01
_SAME_POSITION = 1e-3  # Millimetres.


@dataclass(frozen=True)
class _Frame:
    """One image of a file. An enhanced file has many, and describes them in groups."""

    path: Path
    header: Any
    index: int

    def get(self, group: str, key: str) -> Any:
        per_frame = self.header.get("PerFrameFunctionalGroupsSequence", [])[self.index :][:1]
        for groups in (*per_frame, *self.header.get("SharedFunctionalGroupsSequence", [])):
            for item in groups.get(f"{group}Sequence", []):
                if key in item:
                    return item.get(key)
        return None if self.index and key == "ImagePositionPatient" else self.header.get(key)

    def pixels(self) -> Array:
        """Return (H, W, bands), in Hounsfield or other real units."""
        from pydicom import pixels

        syntax = self.header.file_meta.get("TransferSyntaxUID")
        if syntax and syntax.is_compressed and not pixels.get_decoder(syntax).is_available:
            raise InputError(
                f"{self.path} is stored as {syntax.name}; run: pip install python-gdcm"
            )
        with reading(self.path):
            values = pixels.pixel_array(_with_pixels(self.path, syntax), index=self.index)
        if self.header.PhotometricInterpretation == "PALETTE COLOR":
            return np.asarray(pixels.apply_color_lut(values, self.header))
        if self.header.PhotometricInterpretation == "MONOCHROME1":  # Its 0 is white.
            values = (1 << self.header.BitsStored) - 1 - values.astype(np.float32)
        slope, start = (
            self.get("PixelValueTransformation", f"Rescale{key}") for key in ("Slope", "Intercept")
        )
        if values.ndim == 2 and (values.itemsize > 1 or (slope or 1) != 1 or start):
            values = values.astype(np.float32) * np.float32(slope or 1) + np.float32(start or 0)
        return np.atleast_3d(values)


def read_dicom(path: Path) -> Decoded:
    """Return the slices in the order of their position along the normal, rising."""
    frames = _frames_in(path)
    series = Counter(frame.header.get("SeriesInstanceUID") for frame in frames)
    if len(series) > 1:
        raise InputError(
            f"{path} holds {len(series)} DICOM series (of {', '.join(map(str, series.values()))} "
            "images); give each series a folder of its own."
        )
    (shape, *others) = {(frame.header.Rows, frame.header.Columns) for frame in frames}
    if others:
        raise InputError(f"{path} has slices of different sizes; move any scout image away.")
    check_size(path, (len(frames), *shape), frames[0].header.get("SamplesPerPixel", 1))
    frames, tags = _placed(path, frames)
    first = frames[0].pixels()
    pixels = np.empty((len(frames), *first.shape), first.dtype)
    for k, frame in enumerate(frames):
        np.copyto(pixels[k], frame.pixels() if k else first)
    return Decoded(pixels, tags=tags)


def frames_of(path: Path) -> int:
    """Count the images in a file or a folder."""
    return len(_frames_in(path))


def is_series(folder: Path) -> bool:
    """Tell a folder of slices from one of single images, which share no series."""
    files = dicom_files(folder)
    seen = set()
    for file in files if files[1:] else ():
        try:
            series = _header_of(file).get("SeriesInstanceUID")
        except (InputError, CallError):
            return True  # Reading it will say what is wrong.
        if series in seen:
            return True
        seen.add(series)
    return False


def _header_of(path: Path) -> Any:
    try:
        import pydicom
    except ImportError:
        raise missing_extra(str(path), "medical") from None
    with reading(path), warnings.catch_warnings(action="ignore"):
        return pydicom.dcmread(path, stop_before_pixels=True, force=True)


def _with_pixels(path: Path, syntax: Any) -> Any:
    """Return the path, from which pydicom reads just one frame, or else the whole file."""
    import pydicom

    if syntax and not syntax.is_deflated:
        return path
    whole = pydicom.dcmread(path, force=True)
    whole.file_meta.TransferSyntaxUID = syntax or pydicom.uid.ImplicitVRLittleEndian  # The default.
    return whole


def _frames_in(path: Path) -> list[_Frame]:
    files = dicom_files(path) if path.is_dir() else [path]
    frames = []
    if not files:
        raise InputError(f"{path} is a folder without DICOM files; name a file in it.")
    for file in files:
        if "Rows" in (header := _header_of(file)):  # Reports and plans lie among the images.
            count = int(header.get("NumberOfFrames") or 1)
            check_size(file, (count, header.Rows, header.Columns), 1)
            frames += [_Frame(file, header, index) for index in range(count)]
    if not frames:
        raise InputError(f"{path} holds no DICOM image; it may be a report, or cut short.")
    return frames


def _placed(path: Path, frames: list[_Frame]) -> tuple[list[_Frame], Tags]:
    """Put the slices in order, and check that they make one even grid."""
    sizes = frames[0].get("PixelMeasures", "PixelSpacing")
    (down, across), unit = (map(float, sizes), "mm") if sizes and min(sizes) > 0 else ((1, 1), "")
    between = (
        frames[0].get("PixelMeasures", key) for key in ("SpacingBetweenSlices", "SliceThickness")
    )
    thickness = abs(float(next(filter(None, between), across)))
    corners = [frame.get("PlanePosition", "ImagePositionPatient") for frame in frames]
    axes = [frame.get("PlaneOrientation", "ImageOrientationPatient") for frame in frames]
    if not (all(corners) and all(axes)):
        if frames[0].path != frames[-1].path:
            raise InputError(f"{path} has slices without a position, so their order is unknown.")
        return frames, Tags((thickness, down, across), unit)
    if np.ptp(np.array(axes, float), axis=0).max() > _ORIENTATION_TOLERANCE:
        raise InputError(f"{path} has slices of different orientations; move any scout image away.")
    right, below = np.array(axes[0], float).reshape(2, 3)
    normal = np.cross(right, below)
    places = np.array(corners, float)
    order = np.argsort(places @ normal, kind="stable")
    frames = [frames[k] for k in order]
    places = places[order]
    step = normal * thickness
    if frames[1:]:
        _check_even(path, frames, np.diff(places @ normal))
        step = (places[-1] - places[0]) / (len(frames) - 1)  # It leans if the gantry did.
    affine = np.eye(4)
    affine[:3] = np.column_stack([right * across, below * down, step, places[0]])
    placement = Placement(_TO_RAS @ affine, _SCANNER, _TO_RAS @ affine, _SCANNER)
    return frames, Tags((round(float(step @ normal), 6), down, across), unit, (), placement)


def _check_even(path: Path, frames: list[_Frame], gaps: Floats) -> None:
    least = int(gaps.argmin())
    most = int(gaps.argmax())
    if gaps[least] < _SAME_POSITION:
        raise InputError(
            f"{path} has several images at one position ({frames[least].path.name} and "
            f"{frames[least + 1].path.name}): a time series, echoes or copies; keep one volume."
        )
    if gaps[most] > (1 + _UNEVEN) * gaps[least]:
        raise InputError(
            f"{path} has a missing slice or uneven spacing: a gap of {gaps[most]:.3g} mm after "
            f"{frames[most].path.name}, and of {gaps[least]:.3g} mm elsewhere; export it again."
        )
