"""Put an image into a training set with nothing but its pixels: people upload such sets."""

import re
from pathlib import Path

import numpy as np
import PIL.Image

from segtool.core.image import Image
from segtool.core.notes import note
from segtool.io.atomic import replacing
from segtool.io.masks import JPEG_SUFFIXES, TIFF_SUFFIXES, picture_options
from segtool.io.reading import reading

_KEPT_SUFFIXES = (*JPEG_SUFFIXES, *TIFF_SUFFIXES, ".png", ".bmp", ".webp")  # Trainers read these.
_JPEG_START = b"\xff\xd8"
_JPEG_END = b"\xff\xd9"
# A JPEG marker, which is neither an escaped byte, a restart within a scan, nor padding.
_MARKER = re.compile(rb"\xff[^\x00\xd0-\xd7\xff]")
_SCAN = 0xDA
# Markers from this one on hold applications' data and comments.
_FIRST_METADATA = 0xE0
# Two of those say how colours are coded, and at these lengths have room for nothing else.
_COLOUR_SEGMENTS = (b"\xff\xe0\x00\x10JFIF\x00", b"\xff\xee\x00\x0eAdobe")


def copy_suffix(source: Path) -> str:
    """Return the suffix of an image's copy: its own, if trainers read that format."""
    return source.suffix if source.suffix.lower() in _KEPT_SUFFIXES else ".png"


def write_pixels_only(path: Path, image: Image, source: Path, is_whole: bool) -> None:
    """Write an image upright. One that `is_whole`, with all its bands, may keep its compression."""
    suffix = path.suffix.lower()
    if suffix in JPEG_SUFFIXES and is_whole and image.orientation == 1:
        with reading(source):
            content = source.read_bytes()
        if content.startswith(_JPEG_START):
            with replacing(path) as file:
                file.write(_without_metadata(content))
            return
    if image.pixels.dtype != np.uint8 or image.bands not in (1, 3):
        note("Trainers read 8-bit colour, so other images were written as overlays show them.")
    shown = image.rgb if image.valid is None else image.rgb * image.valid[..., None]
    kind = PIL.Image.registered_extensions()[suffix]
    if kind != "TIFF":  # Ultralytics takes a TIFF's bands as they are, and expects three.
        shown = shown[..., 0] if image.bands == 1 else shown
        shown = shown if image.alpha is None or kind == "JPEG" else np.dstack([shown, image.alpha])
    options = {"compression": "tiff_deflate"} if kind == "TIFF" else picture_options(suffix)
    with replacing(path) as file:
        PIL.Image.fromarray(shown).save(file, kind, lossless=True, **options)


def _without_metadata(jpeg: bytes) -> bytes:
    """Keep the coded pixels as they are. Phones put further images and films after the end."""
    kept = [_JPEG_START]
    marker = _MARKER.search(jpeg, len(_JPEG_START))
    while marker and marker[0] != _JPEG_END:
        code = marker[0][1]
        stop = marker.end() + int.from_bytes(jpeg[marker.end() : marker.end() + 2])
        following = _MARKER.search(jpeg, stop)
        if code == _SCAN:
            stop = following.start() if following else len(jpeg)
        segment = jpeg[marker.start() : stop]
        if code < _FIRST_METADATA or segment.startswith(_COLOUR_SEGMENTS):
            kept.append(segment)
        marker = following
    return b"".join([*kept, _JPEG_END])
