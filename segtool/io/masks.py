"""Read and write masks. Truth and predicted masks are read alike."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image, PngImagePlugin

from segtool.core.arrays import Array
from segtool.core.colours import PALETTE
from segtool.core.errors import CallError, InputError
from segtool.core.ids import as_ids, distinct
from segtool.io.atomic import replacing
from segtool.io.images.read import decode

_STAMP = "segtool"
_TIFF = (".tif", ".tiff")
MASK_SUFFIXES = (".png", *_TIFF, ".bmp")
PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".webp", ".bmp", *_TIFF)
PROBABILITY_SUFFIXES = (*_TIFF, ".npy")


def read_mask(path: Path) -> Array:
    """Return a mask's ids. A JPEG is thresholded to 0 and 255."""
    decoded = decode(path)
    pixels = decoded.pixels
    if decoded.alpha is not None and not np.ptp(pixels, axis=(0, 1)).any():
        pixels = decoded.alpha[..., None]  # One colour, whose opacity is the mask.
    elif decoded.palette is not None:
        # An optimiser indexes a black and white mask in whatever order it likes.
        used = decoded.palette[distinct(pixels[..., 0], path)]
        if np.isin(used, (0, 128, 255)).all() and (used == used[:, :1]).all() and 255 in used:
            pixels = decoded.palette[:, :1][pixels[..., 0]]
    elif decoded.alpha is not None:
        pixels = pixels * (decoded.alpha[..., None] > 127)
    if decoded.lossy:
        return _thresholded(path, pixels.max(axis=2))
    if (pixels != pixels[..., :1]).any():
        shown = pixels.any(axis=2)
        if np.ptp(pixels[shown], axis=0).any():
            raise InputError(
                f"{path} has several colours, which name no class ids; "
                "save it as a grey or indexed image."
            )
        return np.asarray(shown, np.uint8) * 255
    return as_ids(pixels[..., 0], path)


def _thresholded(path: Path, grey: Array) -> Array:
    middling = (grey > 64) & (grey < 192)
    plateau = middling[2:, 2:] & middling[:-2, :-2] & middling[2:, :-2] & middling[:-2, 2:]
    if 0 < grey.max() < 128 or plateau.sum() > 0.02 * grey.size:
        raise InputError(
            f"{path} is a lossy file that is not black and white, so its classes are lost; "
            "save the mask as PNG."
        )
    return (grey > 127).astype(np.uint8) * 255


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


def write_mask(path: Path, mask: Array, *, indexed: bool, stamp: str = "") -> None:
    """Write 8-bit grey, or ids with visible colours. `stamp` records what made the file."""
    if path.suffix.lower() in _TIFF:
        import tifffile

        colours = PALETTE.T.astype(np.uint16) * 257 if indexed and mask.dtype == np.uint8 else None
        with replacing(path) as file:
            tifffile.imwrite(
                file, mask, colormap=colours, compression="zlib", metadata=None, description=stamp
            )
        return
    image = Image.fromarray(mask)
    if indexed:
        image.putpalette(PALETTE.tobytes())
    _save(path, image, stamp, compress_level=3)


def write_strokes(path: Path, ids: Array, unmarked: int) -> None:
    """Write a label PNG. Its unmarked pixels are clear, so it reads back however few they are."""
    image = Image.fromarray(ids)
    image.putpalette(PALETTE.tobytes())
    _save(path, image, "", compress_level=1, transparency=unmarked)


def write_picture(path: Path, pixels: Array, stamp: str = "", profile: bytes | None = None) -> None:
    """Write RGB or RGBA pixels in the format that the name asks for."""
    _save(path, Image.fromarray(pixels), stamp, compress_level=1, icc_profile=profile)


def write_probabilities(path: Path, probabilities: Array) -> None:
    """Write (H, W, classes) float32: as it is to .npy, and as one plane a class to TIFF."""
    with replacing(path) as file:
        if path.suffix.lower() == ".npy":
            np.save(file, probabilities)
        else:
            import tifffile

            planes = np.moveaxis(probabilities, -1, 0)
            tifffile.imwrite(file, planes, photometric="minisblack", planarconfig="separate")


def read_stamp(path: Path) -> str | None:
    """Return the stamp of a file written here, or None if it has none or is not whole."""
    try:
        with Image.open(path) as image:
            tags = getattr(image, "tag_v2", {})
            stamp: str | None = image.info.get(_STAMP, tags.get(270))  # 270 is ImageDescription.
            image.verify()
    except (OSError, SyntaxError):  # Pillow reports a wrong checksum as a SyntaxError.
        return None
    return stamp


def _save(path: Path, image: Image.Image, stamp: str, **options: object) -> None:
    text = PngImagePlugin.PngInfo()
    if stamp:
        text.add_text(_STAMP, stamp)
    kind = "PNG" if path.suffix == ".png" else Image.registered_extensions()[path.suffix.lower()]
    with replacing(path) as file:
        image.save(file, kind, pnginfo=text, **options)
