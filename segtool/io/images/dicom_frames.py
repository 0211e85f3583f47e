"""The images in DICOM files: their headers, and their pixels in real units."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from segtool.core.arrays import Array
from segtool.core.errors import InputError, missing_extra
from segtool.core.limits import check_size
from segtool.core.notes import note
from segtool.io.names import dicom_files
from segtool.io.reading import reading

_PREAMBLE_BYTES = 132  # With the mark that follows it.


@dataclass(frozen=True)
class Frame:
    """One image of a file. An enhanced file has many, and describes them in groups."""

    path: Path
    header: Any
    index: int

    @property
    def name(self) -> str:
        """Return what messages call it."""
        if frame_count(self.header) == 1:
            return self.path.name
        return f"frame {self.index + 1} of {self.path.name}"

    def get(self, group: str, key: str) -> Any:
        """Return a value from its own functional group, the shared one, or the header's top."""
        each = self.header.get("PerFrameFunctionalGroupsSequence", ())
        of_frame = [each[self.index]] if self.index < len(each) else []
        for groups in (*of_frame, *self.header.get("SharedFunctionalGroupsSequence", ())):
            for item in groups.get(f"{group}Sequence", ()):
                if key in item:
                    return item.get(key)
        return None if self.index and key == "ImagePositionPatient" else self.header.get(key)

    def rescale(self) -> tuple[float, float]:
        """Return the slope and the intercept that lead to Hounsfield or other real units."""
        slope = self.get("PixelValueTransformation", "RescaleSlope")
        intercept = self.get("PixelValueTransformation", "RescaleIntercept")
        return float(self.header.get("DoseGridScaling") or slope or 1), float(intercept or 0)

    def is_inverted(self) -> bool:
        """Tell whether its lowest value is shown as white."""
        return bool(self.header.get("PhotometricInterpretation") == "MONOCHROME1")


def header_of(path: Path) -> Any:
    """Return all but the pixels."""
    try:
        import pydicom
    except ImportError:
        raise missing_extra(str(path), "medical") from None
    with reading(path), warnings.catch_warnings(action="ignore"):
        return pydicom.dcmread(path, stop_before_pixels=True, force=True)


def frame_count(header: Any) -> int:
    """Return how many images a file holds."""
    return int(header.get("NumberOfFrames") or 1)


def frames_in(path: Path) -> list[Frame]:
    """Return those of a file, or of a folder, where reports and plans may lie among the images."""
    frames = []
    others = []
    for file in dicom_files(path) if path.is_dir() else [path]:
        header = header_of(file)
        if not str(count := header.get("NumberOfFrames") or 1).isdecimal():
            raise InputError(f"{file} has {count!r} as its number of frames; export it again.")
        if header.get("Rows") and header.get("Columns"):
            check_size(file, (frame_count(header), header.Rows, header.Columns), 1)
            frames += [Frame(file, header, index) for index in range(frame_count(header))]
        else:
            others.append(_kind_without_pixels(file, header))
    if not frames:
        raise InputError(f"{path} holds no DICOM image, only {others[0] if others else 'others'}.")
    for file in path.glob("[!.]*"):
        if file.is_file() and file.stat().st_size < _PREAMBLE_BYTES and not any(file.read_bytes()):
            note(f"{file} is empty. If it was a slice, download it again.")
    return frames


def pixels_of(frames: Sequence[Frame]) -> Iterator[Array]:
    """Yield (H, W, bands) in real units, for all the frames of one file."""
    from pydicom import pixels

    header = frames[0].header
    with reading(frames[0].path):
        for frame, values in zip(frames, _stored_pixels(frames[0].path, header), strict=False):
            slope, intercept = frame.rescale()
            if header.PhotometricInterpretation == "PALETTE COLOR":
                values = pixels.apply_color_lut(values, header)[..., :3]
            elif values.ndim == 2 and header.get("ModalityLUTSequence"):
                values = pixels.apply_modality_lut(values, header).astype(np.float32)
            elif values.ndim == 2 and (
                values.itemsize > 1 or (slope, intercept) != (1, 0) or frame.is_inverted()
            ):
                values = values.astype(np.float32) * np.float32(slope) + np.float32(intercept)
            yield np.atleast_3d(values)


def _stored_pixels(path: Path, header: Any) -> Iterator[Array]:
    import pydicom

    from segtool.io.images.dicom_codecs import plugin_for

    dataset = pydicom.dcmread(path, force=True)
    if not any(key in dataset for key in ("PixelData", "FloatPixelData", "DoubleFloatPixelData")):
        raise InputError(f"{path} has a header but no pixels; it may be cut short.")
    if "TransferSyntaxUID" not in dataset.file_meta:  # Old files start with their first element.
        is_implicit, is_little_endian = header.original_encoding
        explicit = pydicom.uid.ExplicitVRLittleEndian
        explicit = explicit if is_little_endian else pydicom.uid.ExplicitVRBigEndian
        implicit = pydicom.uid.ImplicitVRLittleEndian
        dataset.file_meta.TransferSyntaxUID = implicit if is_implicit else explicit
    syntax = dataset.file_meta.TransferSyntaxUID
    try:
        pydicom.pixels.get_decoder(syntax)
    except NotImplementedError:
        raise InputError(
            f"{path} is stored as {syntax.name}, which segtool cannot decode; "
            "export it uncompressed."
        ) from None
    count = 0
    for values in pydicom.pixels.iter_pixels(dataset, decoding_plugin=plugin_for(syntax)):
        count += 1
        yield values
    if count < frame_count(header):
        raise InputError(f"{path} is cut short after frame {count}; save or download it again.")


def _kind_without_pixels(path: Path, header: Any) -> str:
    """Name a report, a plan or the like. An image without a size has lost part of its header."""
    kind = header.get("SOPClassUID") or header.file_meta.get("MediaStorageSOPClassUID")
    name = str(getattr(kind, "name", ""))
    if not name or " Image Storage" in name:
        raise InputError(
            f"{path} has a DICOM header without an image's size; it is cut short, "
            "or its pixels were taken out."
        )
    return f"data of the kind {name.removesuffix(' Storage')!r}"
