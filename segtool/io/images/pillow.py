"""Decode the formats that Pillow reads."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image

from segtool.core.arrays import Array
from segtool.core.limits import MAX_PIXELS, check_size
from segtool.core.threads import strips
from segtool.io.images.decoded import Decoded, chosen_pages

# Pillow refuses twice this from the header; its warning below that is ours to replace.
Image.MAX_IMAGE_PIXELS = MAX_PIXELS
_PILLOW_FORMATS = ("PNG", "JPEG", "BMP", "GIF", "PPM", "WEBP", "AVIF", "JPEG2000", "TGA")


def read_with_pillow(path: Path, header: bytes, page: str | None, pageable: bool) -> Decoded:
    with Image.open(path, formats=_PILLOW_FORMATS) as image:
        # A phone's JPEG holds previews and gain maps after the image.
        count = 1 if image.format == "MPO" else getattr(image, "n_frames", 1)
        pages = chosen_pages(path, count, page, pageable)
        check_size(path, image.height, image.width, 3 * len(pages))
        frames = []
        for number in pages:
            image.seek(number)
            deep_colour = image.format == "PNG" and header[24] == 16 and header[25] != 0
            frames.append(_deep_png(path) if deep_colour and count == 1 else _from_pillow(image))
        decoded = (
            frames[0] if len(frames) == 1 else Decoded(np.dstack([f.colours() for f in frames]))
        )
        lossy = image.format in ("JPEG", "MPO", "AVIF") or (
            image.format == "WEBP" and b"VP8L" not in path.read_bytes()[:4096]
        )
        profile = image.info.get("icc_profile") if image.mode in ("RGB", "RGBA") else None
        orientation = image.getexif().get(ExifTags.Base.Orientation, 1)
    return replace(decoded, lossy=lossy, profile=profile).turned(orientation)


def _from_pillow(image: Image.Image) -> Decoded:
    if image.mode == "P":
        palette = np.zeros((256, 4), np.uint8)
        image.apply_transparency()
        entries = np.array(image.getpalette("RGBA"), np.uint8).reshape(-1, 4)
        palette[: len(entries)] = entries
        indices = _pixels(image)
        alpha = palette[indices[..., 0], 3] if entries[:, 3].min() < 255 else None
        clear = tuple(np.flatnonzero(entries[:, 3] == 0).tolist())
        return Decoded(indices, alpha, palette[:, :3], clear=clear)
    if image.mode.startswith(("I", "F")):
        return Decoded(_pixels(image))
    mode = "L" if image.mode in ("1", "L", "LA") else "RGB"
    if image.has_transparency_data:
        pixels = _pixels(image.convert(mode + "A"))
        return Decoded(pixels[..., :-1], pixels[..., -1])
    return Decoded(_pixels(image if image.mode == mode else image.convert(mode)))


def _pixels(image: Image.Image) -> Array:
    """Copy in strips: np.asarray(image) would hold two more whole copies for a moment."""
    first = np.atleast_3d(np.asarray(image.crop((0, 0, image.width, 1))))
    pixels = np.empty((image.height, *first.shape[1:]), first.dtype)
    for rows in strips(pixels.shape):
        pixels[rows] = np.atleast_3d(
            np.asarray(image.crop((0, rows.start, image.width, rows.stop)))
        )
    return pixels


def _deep_png(path: Path) -> Decoded:
    """Read 16-bit colour, which Pillow would cut to 8 bits."""
    import imagecodecs

    pixels = np.asarray(imagecodecs.png_decode(path.read_bytes()))
    if pixels.shape[2] in (2, 4):
        return Decoded(pixels[..., :-1], (pixels[..., -1] >> 8).astype(np.uint8))
    return Decoded(pixels)
