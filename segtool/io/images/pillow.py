"""Decode the formats that Pillow reads."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, PngImagePlugin

from segtool.core.arrays import Array
from segtool.core.image import Tags
from segtool.core.limits import MAX_PIXELS, check_size
from segtool.core.threads import strips
from segtool.io.images.decoded import Decoded, chosen_pages, full_scale, with_alpha
from segtool.io.stamps import stamp_of

# Pillow refuses twice this from the header; its warning below that is ours to replace.
Image.MAX_IMAGE_PIXELS = MAX_PIXELS
PngImagePlugin.MAX_TEXT_CHUNK = PngImagePlugin.MAX_TEXT_MEMORY  # An editing history can be long.
_JP2_PLACE = re.compile(rb"uuid\xb1\x4b\xf8\xbd\x08\x3d\x4b\x43|lbl gml\.data")  # GeoJP2 or GMLJP2.
# The box that defines two or four channels, in six bytes each, with a type of opacity for the last.
_JP2_ALPHA = re.compile(rb"cdef(\0\x02.{6}|\0\x04.{18})..\0[\x01\x02]", re.DOTALL)
_PILLOW_FORMATS = ("PNG", "JPEG", "BMP", "GIF", "PPM", "WEBP", "AVIF", "JPEG2000", "TGA")


def read_with_pillow(path: Path, header: bytes, page: str | None, pageable: bool) -> Decoded:
    """Read a file, or one frame of an animation."""
    with Image.open(path, formats=_PILLOW_FORMATS) as image:
        count = _frame_count(image)
        pages = chosen_pages(path, count, page, pageable)
        check_size(path, image.size[::-1], 3 * len(pages))
        is_map = image.format == "JPEG2000" and bool(_JP2_PLACE.search(path.read_bytes()))
        frames = []
        for number in pages:
            image.seek(number)
            whole = _whole_depth(path, header, image, is_map) if count == 1 else None
            frames.append(whole or _from_pillow(image))
        decoded = (
            frames[0] if len(frames) == 1 else Decoded(np.dstack([f.colours() for f in frames]))
        )
        lossy = image.format in ("JPEG", "MPO", "AVIF") or (
            image.format == "WEBP" and b"VP8L" not in path.read_bytes()[:4096]
        )
        profile = image.info.get("icc_profile") if image.mode in ("RGB", "RGBA", "P") else None
        orientation = image.getexif().get(ExifTags.Base.Orientation, 1)
        across, down = image.info.get("dpi", (0, 0))
        tags = (
            Tags((1 / float(down), 1 / float(across)), "inch") if min(across, down) > 0 else Tags()
        )
        stamp = stamp_of(image)
    decoded = replace(decoded, lossy=lossy, profile=profile, stamp=stamp, tags=tags, is_map=is_map)
    return decoded.turned(orientation)


def frame_count_of(path: Path) -> int:
    """Count a file's frames from its header."""
    with Image.open(path, formats=_PILLOW_FORMATS) as image:
        return _frame_count(image)


def _frame_count(image: Image.Image) -> int:
    """A phone's JPEG holds previews and gain maps after the image, which are no frames."""
    return 1 if image.format == "MPO" else int(getattr(image, "n_frames", 1))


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
    if image.mode == "CMYK" and "icc_profile" in image.info:
        from segtool.io.images.profiles import from_cmyk

        return Decoded(from_cmyk(_pixels(image), image.info["icc_profile"]))
    mode = "L" if image.mode in ("1", "L", "LA") else "RGB"
    if image.has_transparency_data:
        pixels = _pixels(image.convert(mode + "A"))
        return Decoded(pixels[..., :-1], pixels[..., -1])
    return Decoded(_pixels(image if image.mode == mode else image.convert(mode)))


def _pixels(image: Image.Image) -> Array:
    """Copy in strips: np.asarray(image) would hold two more whole copies for a moment."""
    first = np.atleast_3d(np.asarray(image.crop((0, 0, image.width, 1))))
    pixels = np.empty((image.height, *first.shape[1:]), first.dtype)
    for rows in strips(pixels.shape[:2]):
        pixels[rows] = np.atleast_3d(
            np.asarray(image.crop((0, rows.start, image.width, rows.stop)))
        )
    return pixels


def _whole_depth(path: Path, header: bytes, image: Image.Image, is_map: bool) -> Decoded | None:
    """Read with another library what Pillow would cut to 8 bits, rescale or make opaque."""
    if header[:2] in (b"P2", b"P3", b"P5", b"P6"):
        import netpbmfile

        with netpbmfile.NetpbmFile(path) as file:
            pixels = file.asarray()
            most = file.maxval
        pixels = np.atleast_3d(pixels.astype(pixels.dtype.newbyteorder("="), copy=False))
        return Decoded(pixels, shades=None if most == full_scale(pixels.dtype) else (0, most))
    keyed = image.mode != "P" and "transparency" in image.info
    png = image.format == "PNG" and (keyed or (header[24] == 16 and header[25] != 0))
    if not (png or (image.format == "JPEG2000" and image.mode not in ("P", "PA", "CMYK"))):
        return None
    import imagecodecs

    decoder = imagecodecs.png_decode if png else imagecodecs.jpeg2k_decode
    content = path.read_bytes()
    pixels = np.atleast_3d(decoder(content))
    # A map's last band is often infrared.
    if pixels.shape[2] not in (2, 4) or (is_map and not _JP2_ALPHA.search(content)):
        return Decoded(pixels)
    # JPEG 2000 may use fewer bits than its type has.
    return with_alpha(pixels, None if png else max(2 ** int(pixels.max()).bit_length() - 1, 255))
