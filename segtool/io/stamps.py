"""Stamps: the JSON in which a file that segtool wrote says what made it."""

import hashlib
import json
import warnings
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from PIL import Image, PngImagePlugin, UnidentifiedImageError

from segtool.core.arrays import Array, crc_of
from segtool.io.names import dicom_files, is_nifti, is_nrrd, slice_files
from segtool.io.reading import reading

Stamp: TypeAlias = dict[str, Any]
KEY = "segtool"
_DESCRIPTION = 270  # The TIFF tag that holds it.
_X_RESOLUTION = 282
_RESOLUTION_UNIT = 296
_INCH = 2
IN_DESCRIPTION = f"\n{KEY}="  # What comes before it, where ImageJ needs that tag too.
_IN_EXIF = ("JPEG", "WEBP")  # These have the same tag there.
COMMENT = 6  # The code of the NIfTI extension that holds it.
CHECKSUM = "checksum"  # Of the pixels as a command wrote them. A paint program may keep the stamp.
ACCEPTED = "accepted"  # A command's mask that was marked as done in the editor.
LABEL_IMAGE = "label_image"  # Each number is one object.
SIMULATED = "simulated"
CLIP = "clip"  # In a frame that the editor wrote: what tells its video from another.
FRAME = "frame"  # Its number in a clip, from 1.
SECONDS = "seconds"  # From the first frame. A stack has a list.
# Other programs put JSON into that tag too.
_OWN_KEYS = {"run", "editor", "listed", LABEL_IMAGE, SIMULATED, CLIP}


def read_stamp(path: Path) -> Stamp:
    """Return a file's stamp from its header. It is empty if there is none."""
    if is_nifti(path):
        return _in_nifti(path)
    if is_nrrd(path):
        return _in_nrrd(path)
    try:
        with (
            warnings.catch_warnings(action="ignore"),
            Image.open(path, formats=("PNG", "TIFF", *_IN_EXIF)) as image,
        ):
            return stamp_of(image)
    except UnidentifiedImageError:
        return _in_planes(path) if path.suffix.lower() in (".tif", ".tiff") else {}
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError):
        return {}


def _in_planes(path: Path) -> Stamp:
    """Pillow cannot open planes of probabilities."""
    import tifffile  # Slow to import.

    # Reading the file will say what is wrong.
    with suppress(Exception), tifffile.TiffFile(path) as file:
        return stamp_in(file.pages.first.description)
    return {}


def _in_nifti(path: Path) -> Stamp:
    with suppress(Exception):  # Also without nibabel. Reading the file will say what is wrong.
        import nibabel

        header: Any = nibabel.load(path).header
        return next(
            filter(
                None,
                (
                    stamp_in(extension.text)
                    for extension in header.extensions
                    if extension.code == COMMENT
                ),
            )
        )
    return {}


def _in_nrrd(path: Path) -> Stamp:
    with suppress(Exception):  # Likewise.
        import nrrd

        return stamp_in(nrrd.read_header(str(path)).get(KEY))
    return {}


def stamp_of(image: Image.Image) -> Stamp:
    """Return the stamp of an open file."""
    if image.format in _IN_EXIF:
        return stamp_in(image.getexif().get(_DESCRIPTION))
    return stamp_in(image.info.get(KEY) or getattr(image, "tag_v2", {}).get(_DESCRIPTION))


def stamp_in(text: object) -> Stamp:
    """Return the stamp that a text is, or ends with."""
    try:
        stamp = json.loads(str(text).rpartition(IN_DESCRIPTION)[2])
    except (ValueError, RecursionError):
        return {}
    return stamp if isinstance(stamp, dict) and _OWN_KEYS & set(stamp) else {}


def stamped(kind: str, stamp: Stamp | None, dpi: Sequence[float] | None = None) -> dict[str, Any]:
    """Return the options with which Pillow saves a stamp. WebP has only EXIF for any dpi."""
    chunks = PngImagePlugin.PngInfo()
    exif = Image.Exif()
    text = json.dumps(stamp)
    chunks.add_text(KEY, text, zip=len(text) > 1000)
    exif[_DESCRIPTION] = text
    if dpi:
        exif.update({_X_RESOLUTION: dpi[0], _X_RESOLUTION + 1: dpi[1], _RESOLUTION_UNIT: _INCH})
    return {} if not stamp else {"exif": exif} if kind in _IN_EXIF else {"pnginfo": chunks}


def checksum_of(pixels: Array, alpha: Array | None = None) -> str:
    """Return eight digits for whole numbers, whichever type a decoder gives them."""
    narrowest = np.result_type(*map(np.min_scalar_type, (pixels.min(), pixels.max())))
    crc = crc_of(pixels.astype(narrowest, copy=False))
    if alpha is not None and alpha.min() < 255:
        crc ^= crc_of(alpha)
    return f"{crc:08x}"


def digest_of(path: Path) -> str:
    """Return a short digest of a file's content, by which a stamp can name its inputs."""
    if path.is_dir():
        slices = dicom_files(path) or slice_files(path)
        return hashlib.sha256("".join(map(digest_of, slices)).encode()).hexdigest()[:16]
    with reading(path), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]
