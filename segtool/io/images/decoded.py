"""Decode an image file to upright pixels at their stored precision."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError

from segtool.core.arrays import Array
from segtool.core.errors import InputError
from segtool.core.limits import MAX_PIXELS, check_size
from segtool.core.threads import strips

# Pillow refuses twice this from the header; its warning below that is ours to replace.
Image.MAX_IMAGE_PIXELS = MAX_PIXELS
for _decoder in ("PIL", "imagecodecs", "tifffile"):  # They log chatter; faults reach us as errors.
    logging.getLogger(_decoder).addHandler(logging.NullHandler())

_SUFFIXES = "avif bmp gif j2k jfif jp2 jpe jpeg jpg pbm pgm png pnm ppm tga tif tiff webp"
IMAGE_SUFFIXES = frozenset(f".{suffix}" for suffix in _SUFFIXES.split())
ALL_PAGES = "all"
_TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_PILLOW_FORMATS = ("PNG", "JPEG", "BMP", "GIF", "PPM", "WEBP", "AVIF", "JPEG2000", "TGA")


@dataclass(frozen=True)
class Raster:
    """A decoded file.

    Attributes:
        pixels: (H, W, bands), without alpha. One band of indices if there is a palette.
        alpha: (H, W) uint8, or None if the image is opaque.
        palette: (entries, 3) uint8, for an indexed file.
        lossy: Whether compression has changed the values.
        orientation: The EXIF orientation that was applied.
        profile: The ICC profile of an RGB file.
    """

    pixels: Array
    alpha: Array | None = None
    palette: Array | None = None
    lossy: bool = False
    orientation: int = 1
    profile: bytes | None = None

    def colours(self) -> Array:
        """Return the pixels with any palette applied."""
        return self.pixels if self.palette is None else self.palette[self.pixels[..., 0]]

    def turned(self, orientation: int) -> "Raster":
        """Return the raster as an EXIF orientation says to show it."""
        alpha = None if self.alpha is None else upright(self.alpha, orientation)
        pixels = upright(self.pixels, orientation)
        return replace(self, pixels=pixels, alpha=alpha, orientation=orientation)


def upright(stored: Array, orientation: int) -> Array:
    """Return a view of the pixels, turned and mirrored by an EXIF orientation."""
    if orientation in (5, 6, 7, 8):
        stored = stored.swapaxes(0, 1)
    if orientation in (2, 3, 6, 7):
        stored = stored[:, ::-1]
    return stored[::-1] if orientation in (3, 4, 7, 8) else stored


def read_raster(path: Path, page: str | None = None, *, photo: bool = False) -> Raster:
    """Read any supported image. `page` picks from a photo's stack: a number from 1, or "all"."""
    with reading(path), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Damaged metadata is no reason to alarm anyone.
        with path.open("rb") as file:
            header = file.read(32)
        if header[:4] in _TIFF_SIGNATURES:
            from segtool.io.images.tiff import read_tiff  # Slow to import, and rarely needed.

            raster = read_tiff(path, page, photo)
        else:
            raster = _read_with_pillow(path, header, page, photo)
    if raster.alpha is not None and raster.alpha.min() == 255:
        raster = replace(raster, alpha=None)
    return raster


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn whatever a decoder raises into a sentence about the file."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except FileNotFoundError:
        raise InputError(f"{path} does not exist; check the path.") from None
    except IsADirectoryError:
        raise InputError(f"{path} is a folder; name a file in it.") from None
    except PermissionError:
        raise InputError(f"{path} may not be read; check its permissions.") from None
    except UnidentifiedImageError:
        raise InputError(
            f"{path} is not an image that segtool reads; save it as PNG, JPEG or TIFF."
        ) from None
    except Image.DecompressionBombError:
        raise InputError(
            f"{path} has more pixels than the limit of {MAX_PIXELS:,}; crop or shrink it."
        ) from None
    except Exception as error:  # Decoders raise nearly every type on a damaged file.
        raise InputError(
            f"{path} is damaged or cut short ({error}); save or download it again."
        ) from error


def chosen_pages(path: Path, count: int, page: str | None, photo: bool) -> range:
    """Return the pages to read, counted from 0."""
    if count == 1 or page == ALL_PAGES:
        return range(count)
    if page is None:
        advice = "pick one with --page N, or read them as bands with --page all"
        raise InputError(
            f"{path} is a stack of {count} pages; {advice if photo else 'save the one you mean'}."
        )
    if int(page) > count:
        raise InputError(f"{path} has only {count} pages; give a lower --page.")
    return range(int(page) - 1, int(page))


def _read_with_pillow(path: Path, header: bytes, page: str | None, photo: bool) -> Raster:
    with Image.open(path, formats=_PILLOW_FORMATS) as image:
        # A phone's JPEG holds previews and gain maps after the photo.
        count = 1 if image.format == "MPO" else getattr(image, "n_frames", 1)
        pages = chosen_pages(path, count, page, photo)
        check_size(path, image.height, image.width, 3 * len(pages))
        frames = []
        for number in pages:
            image.seek(number)
            deep_colour = image.format == "PNG" and header[24] == 16 and header[25] != 0
            frames.append(_deep_png(path) if deep_colour and count == 1 else _from_pillow(image))
        raster = frames[0] if len(frames) == 1 else Raster(np.dstack([f.colours() for f in frames]))
        lossy = image.format in ("JPEG", "MPO", "AVIF") or (
            image.format == "WEBP" and b"VP8L" not in path.read_bytes()[:4096]
        )
        profile = image.info.get("icc_profile") if image.mode in ("RGB", "RGBA") else None
        orientation = image.getexif().get(ExifTags.Base.Orientation, 1)
    return replace(raster, lossy=lossy, profile=profile).turned(orientation)


def _from_pillow(image: Image.Image) -> Raster:
    if image.mode == "P":
        palette = np.zeros((256, 4), np.uint8)
        image.apply_transparency()
        entries = np.array(image.getpalette("RGBA"), np.uint8).reshape(-1, 4)
        palette[: len(entries)] = entries
        indices = _pixels(image)
        clear = entries[:, 3].min() < 255
        return Raster(indices, palette[indices[..., 0], 3] if clear else None, palette[:, :3])
    if image.mode.startswith(("I", "F")):
        return Raster(_pixels(image))
    mode = "L" if image.mode in ("1", "L", "LA") else "RGB"
    if image.has_transparency_data:
        pixels = _pixels(image.convert(mode + "A"))
        return Raster(pixels[..., :-1], pixels[..., -1])
    return Raster(_pixels(image if image.mode == mode else image.convert(mode)))


def _pixels(image: Image.Image) -> Array:
    """Copy in strips: np.asarray(image) would hold two more whole copies for a moment."""
    first = np.atleast_3d(np.asarray(image.crop((0, 0, image.width, 1))))
    pixels = np.empty((image.height, *first.shape[1:]), first.dtype)
    for rows in strips(pixels.shape):
        pixels[rows] = np.atleast_3d(
            np.asarray(image.crop((0, rows.start, image.width, rows.stop)))
        )
    return pixels


def _deep_png(path: Path) -> Raster:
    """Read 16-bit colour, which Pillow would cut to 8 bits."""
    import imagecodecs

    pixels = np.asarray(imagecodecs.png_decode(path.read_bytes()))
    if pixels.shape[2] in (2, 4):
        return Raster(pixels[..., :-1], (pixels[..., -1] >> 8).astype(np.uint8))
    return Raster(pixels)
