"""Write masks, probabilities and pictures."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import PIL.Image

from segtool.core.arrays import Array
from segtool.core.errors import CallError, InputError
from segtool.core.image import Image
from segtool.core.notes import note
from segtool.io.atomic import replacing
from segtool.io.stamps import Stamp, stamped

_TIFF = (".tif", ".tiff")
MASK_SUFFIXES = (".png", *_TIFF, ".bmp")
PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".webp", ".bmp", *_TIFF)
JPEG_SUFFIXES = (".jpg", ".jpeg")
CUTOUT_SUFFIXES = (".png", ".webp", *JPEG_SUFFIXES)
_LONGEST = {"WEBP": 16_383, "JPEG": 65_500}
PROBABILITY_SUFFIXES = (*_TIFF, ".npy")


def check_suffix(path: Path | None, allowed: Sequence[str], what: str) -> None:
    """Refuse an output whose name asks for a format that would not hold it exactly."""
    if path is not None and path.suffix.lower() not in allowed:
        raise CallError(
            f"{path} names a lossy or unknown format for {what}; "
            f"end the name with {' or '.join(allowed)}."
        )


def needs_tiff(ids: Sequence[int]) -> bool:
    """Tell whether some id does not fit an indexed PNG."""
    return min(ids) < 0 or max(ids) > 255


def check_holds(path: Path, ids: Sequence[int]) -> None:
    """Refuse a mask format that is too narrow for the ids."""
    if needs_tiff(ids) and path.suffix.lower() not in _TIFF:
        raise InputError(f"{path} cannot hold ids outside 0 to 255; end the name with .tif.")


def write_mask(
    path: Path,
    mask: Array,
    palette: Array | None,
    stamp: Stamp | None = None,
    *,
    of: Image | None = None,
    clear: int | None = None,
) -> None:
    """Write 8-bit grey, or ids with a palette.

    A TIFF inherits the tags of the image that it is `of`. In a PNG, the id `clear` is transparent.
    """
    if path.suffix.lower() in _TIFF:
        from segtool.io.images.tiff_tags import write_tiff

        indexed = palette is not None and mask.dtype == np.uint8
        colours = np.asarray(palette).T.astype(np.uint16) * 257 if indexed else None
        write_tiff(path, mask, of, stamp, colormap=colours, compression="zlib")
        return
    if of and of.tags.georeference:
        note("Only a .tif mask keeps its image's place on the map.")
    image = PIL.Image.fromarray(mask)
    if palette is not None:
        image.putpalette(palette.tobytes())
    _save(path, image, stamp, compress_level=3 if clear is None else 1, transparency=clear)


def write_probabilities(path: Path, probabilities: Array, of: Image) -> None:
    """Write (H, W, classes) float32: as it is to .npy, and as one plane a class to TIFF."""
    if path.suffix.lower() in _TIFF:
        from segtool.io.images.tiff_tags import write_tiff

        planes = np.moveaxis(probabilities, -1, 0)
        write_tiff(path, planes, of, None, photometric="minisblack", planarconfig="separate")
        return
    with replacing(path) as file:
        np.save(file, probabilities)


def write_picture(
    path: Path, pixels: Array, stamp: Stamp | None = None, profile: bytes | None = None
) -> None:
    """Write RGB or RGBA pixels in the format that the name asks for."""
    _save(
        path,
        PIL.Image.fromarray(pixels),
        stamp,
        icc_profile=profile,
        **picture_options(path.suffix),
    )


def picture_options(suffix: str) -> dict[str, Any]:
    """Return how Pillow is to save a picture: quickly, and with little or no loss."""
    lossy = suffix.lower() in (".webp", *JPEG_SUFFIXES)
    return {"quality": 92, "subsampling": 0, "method": 2} if lossy else {"compress_level": 1}


def _save(path: Path, image: PIL.Image.Image, stamp: Stamp | None, **options: object) -> None:
    kind = (
        "PNG" if path.suffix == ".png" else PIL.Image.registered_extensions()[path.suffix.lower()]
    )
    if max(image.size) > _LONGEST.get(kind, max(image.size)):
        raise InputError(f"{path} cannot be over {_LONGEST[kind]:,} pixels long; write a PNG.")
    with replacing(path) as file:
        image.save(file, kind, **stamped(kind, stamp), **options)
