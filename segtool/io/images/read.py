"""Choose a decoder by a file's content."""

import logging
import warnings
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from segtool.core.errors import InputError
from segtool.core.image import Image, checked_pixels, filled
from segtool.io.images.decoded import Decoded
from segtool.io.images.pillow import read_with_pillow
from segtool.io.reading import reading

for _decoder in ("PIL", "imagecodecs", "tifffile"):  # They log chatter; faults reach us as errors.
    logging.getLogger(_decoder).addHandler(logging.NullHandler())

_SUFFIXES = (
    "avif bmp gif heic heif hif j2k jfif jp2 jpe jpeg jpg pbm pgm png pnm ppm tga tif tiff webp"
)
IMAGE_SUFFIXES = frozenset(f".{suffix}" for suffix in _SUFFIXES.split())
_TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")


_HEIF_BRANDS = (b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx", b"mif1", b"msf1")


def read_image(path: Path, page: str | None = None, bands: Sequence[int] = ()) -> Image:
    """Read an image to segment: one page of a stack, and any chosen `bands`, counted from 1."""
    decoded = decode(path, page, pageable=True)
    pixels, valid, profile = decoded.colours(), decoded.valid, decoded.profile
    if bands:
        if max(bands) > pixels.shape[2]:
            raise InputError(
                f"{path} has no band {max(bands)}, only {pixels.shape[2]}; check --bands."
            )
        pixels, profile = pixels[..., np.subtract(bands, 1)], None
    if valid is not None:
        if not valid.any():
            raise InputError(f"{path} has no data in any pixel; check its no-data value.")
        pixels = filled(pixels, valid)
    pixels = checked_pixels(pixels, path)
    return Image(pixels, path, decoded.alpha, decoded.orientation, profile, valid, decoded.tags)


def decode(path: Path, page: str | None = None, *, pageable: bool = False) -> Decoded:
    """Read any supported image. `page` picks from a stack: a number from 1, or "all"."""
    with reading(path), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Damaged metadata is no reason to alarm anyone.
        with path.open("rb") as file:
            header = file.read(32)
        if header[:4] in _TIFF_SIGNATURES:
            from segtool.io.images.tiff import read_tiff  # Slow to import, and rarely needed.

            decoded = read_tiff(path, page, pageable)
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
