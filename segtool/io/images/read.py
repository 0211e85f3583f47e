"""Choose a decoder by a file's content."""

import logging
import warnings
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from segtool.core.arrays import Array
from segtool.core.errors import CallError, InputError
from segtool.core.image import Image, checked_pixels, filled
from segtool.core.notes import note
from segtool.io.images.decoded import Decoded, paged
from segtool.io.images.dicom import frames_of, is_series, read_dicom
from segtool.io.images.nifti import read_nifti, slices_of_nifti
from segtool.io.images.pillow import read_with_pillow
from segtool.io.names import DICOM_SUFFIXES, NIFTI_SUFFIXES, is_dicom, is_nifti
from segtool.io.reading import reading

for _decoder in ("PIL", "imagecodecs", "tifffile"):  # They log chatter; faults reach us as errors.
    logging.getLogger(_decoder).addHandler(logging.NullHandler())

_SUFFIXES = (
    "avif bmp gif heic heif hif j2k jfif jp2 jpe jpeg jpg pbm pgm png pnm ppm tga tif tiff webp"
)
IMAGE_SUFFIXES = frozenset(
    [*(f".{suffix}" for suffix in _SUFFIXES.split()), *NIFTI_SUFFIXES, *DICOM_SUFFIXES]
)
_TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")


_HEIF_BRANDS = (b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx", b"mif1", b"msf1")


def read_image(
    path: Path, page: str | None = None, bands: Sequence[int] = (), scribbles: Path | None = None
) -> Image:
    """Read an image to segment, with any chosen `bands`, counted from 1.

    A stack is a volume unless a `page` is picked. So are channels, under a stack of `scribbles`.
    """
    decoded = decode(
        path, page, pageable=True, depth=depth_of(scribbles) if scribbles and not page else 0
    )
    pixels = decoded.colours()
    valid = decoded.valid
    profile = decoded.profile
    if bands:
        if max(bands) > pixels.shape[-1]:
            raise InputError(
                f"{path} has no band {max(bands)}, only {pixels.shape[-1]}; check --bands."
            )
        pixels = pixels[..., np.subtract(bands, 1)]
        profile = None
    if valid is not None:
        if not valid.any():
            raise InputError(f"{path} has no data in any pixel; check its no-data value.")
        pixels = filled(pixels, valid)
    pixels = checked_pixels(pixels, path, pixels.ndim - 1)
    if pixels.ndim == 4 and decoded.tags.spacing is None:
        note("Stacks that state no voxel size were taken to have cubes.")
    return Image(pixels, path, decoded.alpha, decoded.orientation, profile, valid, decoded.tags)


def decode(
    path: Path, page: str | None = None, *, pageable: bool = False, depth: int = 0
) -> Decoded:
    """Read any supported image, which holds labels unless it is `pageable`.

    `page` picks from a stack: a number from 1, or "all". `depth` is that of its partner file.
    """
    with reading(path), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Damaged metadata is no reason to alarm anyone.
        header = _header_of(path)
        if is_nifti(path) or path.is_dir() or is_dicom(path):
            scan = read_nifti(path) if is_nifti(path) else read_dicom(path)
            decoded = paged(path, replace(scan, pixels=_narrowed(scan.pixels, pageable)), page)
        elif header[:4] in _TIFF_SIGNATURES:
            from segtool.io.images.tiff import read_tiff  # Slow to import, and rarely needed.

            decoded = read_tiff(path, page, pageable, depth)
        elif header[4:8] == b"ftyp" and header[8:12] in _HEIF_BRANDS and b"avif" not in header:
            from segtool.io.images.heif import read_heif

            decoded = read_heif(path)
        else:
            decoded = read_with_pillow(path, header, page, pageable)
    if decoded.alpha is not None and decoded.alpha.min() == 255:
        decoded = replace(decoded, alpha=None)
    return (
        replace(decoded, valid=None)
        if decoded.valid is not None and decoded.valid.all()
        else decoded
    )


def depth_of(path: Path, *, pageable: bool = False, partner: Path | None = None) -> int:
    """Count a file's slices from its header. One that cannot be read has 1."""
    with suppress(InputError, CallError), reading(path), warnings.catch_warnings(action="ignore"):
        if is_nifti(path):
            return slices_of_nifti(path)
        if path.is_dir() or is_dicom(path):
            return frames_of(path)
        if _header_of(path)[:4] in _TIFF_SIGNATURES:
            from segtool.io.images.tiff import pages_of

            return pages_of(path, pageable, depth_of(partner) if partner else 0)
    return 1


def mask_suffix(image: Path, scribbles: Path | None, page: str | None) -> str:
    """Return the suffix of the format that holds an image's mask with its geometry."""
    if page is not None:
        return ".png"
    if is_nifti(image) or image.is_dir():
        return ".nii.gz"
    if depth_of(image, pageable=True, partner=scribbles) == 1:
        return ".png"
    return ".nii.gz" if is_dicom(image) else ".tif"


def is_folder_of_images(path: Path) -> bool:
    """Tell a folder from a single image, which a DICOM series is."""
    return path.is_dir() and not is_series(path)


def _header_of(path: Path) -> bytes:
    if path.is_dir():
        return b""
    with path.open("rb") as file:
        return file.read(32)


def _narrowed(values: Array, is_image: bool) -> Array:
    """Give a scan one type whatever its maker chose: floats for measures, and bytes for labels."""
    if is_image:
        return (
            values
            if values.dtype == np.uint8 or values.dtype.kind != "u"
            else values.astype(np.float32)
        )
    if values.dtype != np.uint8 and values.min() >= 0 and values.max() < 256:
        narrow = values.astype(np.uint8)
        return narrow if np.array_equal(narrow, values) else values
    return values
