"""Choose a decoder by a file's content."""

import logging
import warnings
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from segtool.core.anatomy import directions_of
from segtool.core.arrays import Array
from segtool.core.errors import CallError, InputError
from segtool.core.image import Depth, Image, checked_pixels, filled
from segtool.core.notes import note
from segtool.io import names
from segtool.io.images.decoded import Decoded, paged, rounded_ids
from segtool.io.images.dicom import frames_of, is_series, read_dicom
from segtool.io.images.maps import with_map
from segtool.io.images.nifti import read_nifti, slices_of_nifti
from segtool.io.images.nrrd import data_files_of, read_nrrd, slices_of_nrrd
from segtool.io.images.pillow import frame_count_of, read_with_pillow
from segtool.io.images.slices import read_slices
from segtool.io.maps.sidecars import is_placed_by_sidecars, sidecars_of
from segtool.io.names import dicom_files, is_dicom, is_nifti, is_nrrd, slice_files
from segtool.io.reading import reading

for _decoder in ("PIL", "imagecodecs", "tifffile"):  # They log chatter; faults reach us as errors.
    logging.getLogger(_decoder).addHandler(logging.NullHandler())

IMAGE_SUFFIXES = frozenset(
    names.PICTURE_FILE_SUFFIXES
    + names.NIFTI_SUFFIXES
    + names.NRRD_SUFFIXES
    + names.DICOM_SUFFIXES
    + (names.NRRD_HEADER,)
)
# Ids that were once scaled to fit a header's integers, and then saved as floats, are off by this.
_ID_TOLERANCE = 0.01
_TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_HEIF_BRANDS = (b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx", b"mif1", b"msf1")


def read_image(
    path: Path,
    page: str | None = None,
    bands: Sequence[int] = (),
    scribbles: Path | None = None,
    *,
    calibrated: bool = False,
) -> Image:
    """Read an image as it looks, or `calibrated` to measure, with any `bands`, counted from 1.

    A stack is a volume unless a `page` is picked. So are channels, and a folder of pictures, under
    a stack of `scribbles`.
    """
    depth = depth_of(scribbles) if scribbles and not page else 0
    decoded = decode(path, page, pageable=True, depth=depth, has_bands=bool(bands))
    pixels = decoded.measurements() if calibrated else decoded.colours()
    valid = decoded.valid
    alpha = decoded.alpha
    profile = decoded.profile
    tags = decoded.tags
    if bands:
        if max(bands) > pixels.shape[-1]:
            raise InputError(
                f"{path} has no band {max(bands)}, only {pixels.shape[-1]}; check --bands."
            )
        pixels = pixels[..., np.subtract(bands, 1)]
        profile = None
        picked = tuple(tags.band_names[band - 1] for band in bands if band <= len(tags.band_names))
        tags = replace(tags, band_names=picked)
    if valid is not None:
        if not valid.any():
            raise InputError(f"{path} has no data in any pixel; check its no-data value.")
        pixels = filled(pixels, valid)
        if alpha is not None and alpha[valid].min() == 255:  # It only says where the data ends.
            alpha = None
    pixels = checked_pixels(pixels, path, pixels.ndim - 1)
    is_spaced = decoded.tags.spacing is not None and decoded.tags.depth is Depth.STATED
    if pixels.ndim == 4 and not is_spaced and not calibrated:
        note("Stacks with no voxel size were taken to have cubes; if theirs are not, state it.")
    return Image(pixels, path, alpha, decoded.orientation, profile, valid, tags)


def decode(
    path: Path,
    page: str | None = None,
    *,
    pageable: bool = False,
    depth: int = 0,
    has_bands: bool = False,
) -> Decoded:
    """Read any supported image, which holds labels unless it is `pageable`.

    `page` picks from a stack: a number from 1, or "all". `depth` is that of its partner file.
    `has_bands` says that a scan's fourth axis holds bands.
    """
    with reading(path), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Damaged metadata is no reason to alarm anyone.
        header = _header_of(path)
        if names.is_video(path):
            raise InputError(f"{path} is a video; follow its objects with `segtool track`.")
        if path.is_dir() and not dicom_files(path):
            decoded = read_slices(path, depth, decode)
        elif _is_scan(path):
            decoded = paged(path, _read_scan(path, pageable, has_bands), page)
        elif header[:4] in _TIFF_SIGNATURES:
            from segtool.io.images.tiff import read_tiff  # Slow to import, and rarely needed.

            decoded = read_tiff(path, page, pageable, depth)
        elif header[4:8] == b"ftyp" and header[8:12] in _HEIF_BRANDS and b"avif" not in header:
            from segtool.io.images.heif import read_heif

            decoded = read_heif(path)
        else:
            decoded = read_with_pillow(path, header, page, pageable)
        # A place on a map is that of the stored frame.
        is_upright_picture = decoded.orientation == 1 and not _is_scan(path)
        if is_upright_picture and (decoded.is_map or is_placed_by_sidecars(path)):
            decoded = with_map(path, decoded, page)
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
        if is_nrrd(path):
            return slices_of_nrrd(path)
        if path.is_dir() or is_dicom(path):
            return frames_of(path)
        if _header_of(path)[:4] in _TIFF_SIGNATURES:
            from segtool.io.images.tiff import pages_of

            return pages_of(path, pageable, depth_of(partner) if partner else 0)
    return 1


def companions_of(path: Path) -> list[Path]:
    """Return the further files that are read with an image: its voxels, or its place on a map."""
    if is_nrrd(path):
        with reading(path):
            return data_files_of(path)
    return sidecars_of(path) if path.is_file() else []


def is_one_picture(path: Path) -> bool:
    """Tell whether a file surely has no pages. A TIFF's bands may be read as pages."""
    with suppress(InputError), reading(path), warnings.catch_warnings(action="ignore"):
        return frame_count_of(path) == 1
    return False


def mask_suffix(image: Path, scribbles: Path | None, page: str | None, flat: str = "png") -> str:
    """Return the suffix of the format that holds an image's mask with its geometry.

    `flat` is the format for a flat image, as --mask-format gives it.
    """
    if page is not None:
        return f".{flat}"
    if is_nrrd(image):
        return ".seg.nrrd"
    if image.is_dir():
        return ".nii.gz" if dicom_files(image) else ".tif"
    if is_nifti(image):
        return ".nii.gz"
    if depth_of(image, pageable=True, partner=scribbles) == 1:
        return f".{flat}"
    return ".nii.gz" if is_dicom(image) else ".tif"


def is_folder_of_images(path: Path, labels: Path | None = None) -> bool:
    """Tell a folder from one volume: a DICOM series, or the slices under a stack of `labels`."""
    if not path.is_dir() or is_series(path):
        return False
    return not (labels and labels.is_file() and 1 < depth_of(labels) == len(slice_files(path)))


def _is_scan(path: Path) -> bool:
    return is_nifti(path) or is_nrrd(path) or path.is_dir() or is_dicom(path)


def _read_scan(path: Path, is_image: bool, has_bands: bool) -> Decoded:
    if is_nifti(path):
        scan = read_nifti(path, is_image, has_bands)
    elif is_nrrd(path):
        scan = read_nrrd(path, is_image, has_bands)
    else:
        scan = read_dicom(path)
    tags = replace(scan.tags, directions=directions_of(scan.tags.placement))
    return replace(scan, pixels=_narrowed(scan.pixels, is_image), tags=tags)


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
    values = rounded_ids(values, _ID_TOLERANCE)
    if values.dtype != np.uint8 and values.min() >= 0 and values.max() < 256:
        narrow = values.astype(np.uint8)
        return narrow if np.array_equal(narrow, values) else values
    return values
