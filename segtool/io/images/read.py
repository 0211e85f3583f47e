"""Choose a decoder by a file's content."""

import logging
import warnings
from dataclasses import replace
from pathlib import Path

from segtool.core.image import Image, checked_pixels
from segtool.io.images.decoded import Decoded
from segtool.io.images.pillow import read_with_pillow
from segtool.io.reading import reading
from segtool.io.stamps import read_stamp

for _decoder in ("PIL", "imagecodecs", "tifffile"):  # They log chatter; faults reach us as errors.
    logging.getLogger(_decoder).addHandler(logging.NullHandler())

_SUFFIXES = "avif bmp gif j2k jfif jp2 jpe jpeg jpg pbm pgm png pnm ppm tga tif tiff webp"
IMAGE_SUFFIXES = frozenset(f".{suffix}" for suffix in _SUFFIXES.split())
_TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")


def read_image(path: Path, page: str | None = None) -> Image:
    """Read an image to segment, or one page of a stack."""
    decoded = decode(path, page, pageable=True)
    pixels = checked_pixels(decoded.colours(), path)
    return Image(pixels, path, decoded.alpha, decoded.orientation, decoded.profile)


def decode(path: Path, page: str | None = None, *, pageable: bool = False) -> Decoded:
    """Read any supported image. `page` picks from a stack: a number from 1, or "all"."""
    with reading(path), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Damaged metadata is no reason to alarm anyone.
        with path.open("rb") as file:
            header = file.read(32)
        if header[:4] in _TIFF_SIGNATURES:
            from segtool.io.images.tiff import read_tiff  # Slow to import, and rarely needed.

            decoded = read_tiff(path, page, pageable)
        else:
            decoded = read_with_pillow(path, header, page, pageable)
    if decoded.alpha is not None and decoded.alpha.min() == 255:
        decoded = replace(decoded, alpha=None)
    return replace(decoded, stamp=read_stamp(path))
