"""Read and write masks. Truth and predicted masks are read alike."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from segtool.core.arrays import Array
from segtool.core.classes import ClassMap
from segtool.core.colours import describe, packed, unpacked
from segtool.core.errors import CallError, InputError
from segtool.core.ids import as_ids, distinct, recode
from segtool.io.atomic import replacing
from segtool.io.images.decoded import Decoded
from segtool.io.images.read import decode
from segtool.io.stamps import Stamp, png_text

_VOC_VOID = (224, 224, 192)
_TIFF = (".tif", ".tiff")
MASK_SUFFIXES = (".png", *_TIFF, ".bmp")
PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".webp", ".bmp", *_TIFF)
PROBABILITY_SUFFIXES = (*_TIFF, ".npy")


def read_mask(path: Path, listed: ClassMap | None = None) -> Array:
    """Return a mask's ids, by colour if it is in a class list's. A JPEG becomes 0 and 255."""
    decoded = decode(path)
    if listed is not None and (ids := _by_colour(path, decoded, listed)) is not None:
        return ids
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
                "save it as a grey or indexed image, or name its colours with --classes."
            )
        return np.asarray(shown, np.uint8) * 255
    return as_ids(pixels[..., 0], path)


def _by_colour(path: Path, decoded: Decoded, listed: ClassMap) -> Array | None:
    """Return the ids of a mask in the list's colours, or None if its own values are what counts."""
    if decoded.stamp or decoded.lossy or decoded.colours().shape[2] != 3:
        return None
    shown = (
        decoded.colours()
        if decoded.alpha is None
        else decoded.colours() * (decoded.alpha[..., None] > 127)
    )
    codes = packed(shown >> 8 * (shown.itemsize - 1) if shown.dtype.kind == "u" else shown)
    colours = {code: unpacked(code) for code in distinct(codes, path)}
    known = {_VOC_VOID: 255} | {colour: k for k, colour in enumerate(listed.palette)}
    strange = [colour for colour in colours.values() if colour not in known]
    if strange and (decoded.palette is not None or all(len(set(c)) == 1 for c in colours.values())):
        return None
    for colour in strange or colours.values():
        if colour in strange or listed.palette.count(colour) > 1:
            raise InputError(
                f"{path} has the colour {describe(colour)}, which the class list gives to "
                f"{'no class' if strange else 'several classes'}; mend the list."
            )
    return recode(codes, {code: known[colour] for code, colour in colours.items()})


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


def write_mask(
    path: Path,
    mask: Array,
    palette: Array | None,
    stamp: Stamp | None = None,
    clear: int | None = None,
) -> None:
    """Write 8-bit grey, or ids with a palette. A PNG shows the id `clear` as transparent."""
    if path.suffix.lower() in _TIFF:
        import tifffile

        indexed = palette is not None and mask.dtype == np.uint8
        colours = np.asarray(palette).T.astype(np.uint16) * 257 if indexed else None
        text = json.dumps(stamp) if stamp else ""
        with replacing(path) as file:
            tifffile.imwrite(
                file, mask, colormap=colours, compression="zlib", metadata=None, description=text
            )
        return
    image = Image.fromarray(mask)
    if palette is not None:
        image.putpalette(palette.tobytes())
    _save(path, image, stamp, compress_level=3 if clear is None else 1, transparency=clear)


def write_picture(
    path: Path, pixels: Array, stamp: Stamp | None = None, profile: bytes | None = None
) -> None:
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


def _save(path: Path, image: Image.Image, stamp: Stamp | None, **options: object) -> None:
    kind = "PNG" if path.suffix == ".png" else Image.registered_extensions()[path.suffix.lower()]
    with replacing(path) as file:
        image.save(file, kind, pnginfo=png_text(stamp), **options)
