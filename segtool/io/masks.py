"""Write masks, probabilities and pictures."""

import io
import zlib
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import PIL.Image

from segtool.core.arrays import Array
from segtool.core.classes import ClassMap, NamedClass
from segtool.core.errors import CallError, InputError
from segtool.core.image import Image, Tags
from segtool.core.notes import note
from segtool.core.units import converted
from segtool.io.atomic import replacing
from segtool.io.images.nifti import write_nifti
from segtool.io.images.nrrd import write_nrrd
from segtool.io.images.read import decode
from segtool.io.maps.gdal import write_sidecars
from segtool.io.names import NIFTI_SUFFIXES, NRRD_SUFFIXES, is_nifti, is_nrrd, suffix_of
from segtool.io.stamps import CHECKSUM, Stamp, checksum_of, stamped

TIFF_SUFFIXES = (".tif", ".tiff")
VOLUME_SUFFIXES = (*TIFF_SUFFIXES, *NIFTI_SUFFIXES, *NRRD_SUFFIXES)
MASK_SUFFIXES = (".png", *VOLUME_SUFFIXES, ".bmp")
PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".webp", ".bmp", *TIFF_SUFFIXES)
JPEG_SUFFIXES = (".jpg", ".jpeg")
CUTOUT_SUFFIXES = (".png", ".webp", *JPEG_SUFFIXES)
_LONGEST = {"WEBP": 16_383, "JPEG": 65_500}
_LOSSY_SUFFIXES = (".webp", *JPEG_SUFFIXES)
_PRINT_UNITS = ("inch", "cm")  # The units in which files state a size for print.
_PNG_HEADER = 33  # Bytes: the signature, and the chunk that must come first.
PROBABILITY_SUFFIXES = (*TIFF_SUFFIXES, ".npy")


def check_suffix(path: Path | None, allowed: Sequence[str], what: str) -> None:
    """Refuse an output whose name asks for a format that would not hold it exactly."""
    if path is not None and suffix_of(path) not in allowed:
        raise CallError(
            f"{path} names a lossy or unknown format for {what}; "
            f"end the name with {' or '.join(allowed)}."
        )


def needs_tiff(ids: Sequence[int]) -> bool:
    """Tell whether some id does not fit an indexed PNG."""
    return min(ids) < 0 or max(ids) > 255


def check_holds(path: Path, classes: ClassMap, image: Image) -> None:
    """Refuse a mask format that is too narrow for the ids, or too flat for a volume."""
    if suffix_of(path) in VOLUME_SUFFIXES:
        return
    if image.is_volume:
        raise InputError(f"{path} cannot hold a volume; end the name with .tif, .nii.gz or .nrrd.")
    if classes.keep_ids and needs_tiff(classes.ids):
        raise InputError(f"{path} cannot hold ids outside 0 to 255; end the name with .tif.")


def write_mask(
    path: Path,
    mask: Array,
    palette: Array | None,
    stamp: Stamp | None = None,
    *,
    of: Image | None = None,
    clear: int | None = None,
    classes: ClassMap | None = None,
) -> None:
    """Write 8-bit grey, or ids with a palette.

    TIFF, NIfTI and NRRD inherit the tags of the image that it is `of`. In a PNG, `clear` is
    transparent. NRRD names the `classes`.
    """
    if stamp and "editor" not in stamp:  # The editor keeps a checksum of its own.
        stamp = stamp | {CHECKSUM: checksum_of(mask)}
    if is_nrrd(path):
        write_nrrd(path, mask, of.tags if of else Tags(), stamp, _segments_of(classes))
        return
    if is_nifti(path):
        write_nifti(path, mask, of.tags if of else Tags(), stamp)
        return
    if of and of.is_volume and of.tags.placement:
        note("Only a NIfTI or NRRD mask keeps its scan's origin and orientation.")
    _place(path, of if clear is None else None)
    if path.suffix.lower() in TIFF_SUFFIXES:
        from segtool.io.images.tiff_tags import write_tiff

        colours = _colormap_of(palette) if mask.dtype == np.uint8 else None
        write_tiff(path, mask, of, stamp, colormap=colours, compression="zlib")
        return
    image = PIL.Image.fromarray(mask)
    if palette is not None:
        image.putpalette(palette.tobytes())
    level = 3 if clear is None else 1
    content = _encoded(path, image, stamp, compress_level=level, transparency=clear)
    with replacing(path) as file:
        file.write(content)


def write_mask_stack(
    path: Path,
    planes: Callable[[], Iterator[Array]],
    shape: tuple[int, ...],
    palette: Array | None,
    stamp: Stamp,
    tags: Tags,
) -> None:
    """Write 8-bit frames to a TIFF, without holding them all."""
    from segtool.io.images.tiff_tags import write_tiff

    crc = 0
    for plane in planes():
        crc = zlib.crc32(np.ascontiguousarray(plane).data, crc)
    blank = np.broadcast_to(np.uint8(0), shape)
    of = Image(blank[..., None], tags=tags)
    stamp = stamp | {CHECKSUM: f"{crc:08x}"}
    write_tiff(path, blank, of, stamp, planes(), colormap=_colormap_of(palette), compression="zlib")


def _colormap_of(palette: Array | None) -> Array | None:
    return None if palette is None else palette.T.astype(np.uint16) * 257


def restamp(path: Path, changes: Stamp) -> None:
    """Write a command's mask again as it is, but for some keys of its stamp."""
    decoded = decode(path)
    ids = decoded.pixels[..., 0]
    stamp = decoded.stamp | changes
    if is_nrrd(path):
        write_nrrd(path, ids, decoded.tags, stamp, decoded.segments)
    else:
        geometry = Image(decoded.pixels, valid=decoded.valid, tags=decoded.tags)
        write_mask(path, ids, decoded.palette, stamp, of=geometry)


def _place(path: Path, of: Image | None) -> None:
    """Write what puts a result on its image's map. It comes first, so no finished one lacks it."""
    if of is None or path.suffix.lower() in TIFF_SUFFIXES:
        write_sidecars(path, None, None)
    else:
        write_sidecars(path, of.tags.georeference, of.valid)


def _segments_of(classes: ClassMap | None) -> dict[int, NamedClass]:
    """Return each class that the mask gives a value other than 0, by that value."""
    if classes is None:
        return {}
    values = classes.mask_values().tolist()
    colours = classes.colours().tolist()
    names = list(classes.names)
    if classes.foreground is not None and names[classes.foreground].isdecimal():
        names[classes.foreground] = "object"
    return {
        values[k]: NamedClass(names[k], tuple(colours[k])) for k in classes.by_id() if values[k]
    }


def write_probabilities(path: Path, probabilities: Array, of: Image, stamp: Stamp) -> None:
    """Write (H, W, classes) float32: as it is to .npy, and as one plane a class to TIFF."""
    if path.suffix.lower() in TIFF_SUFFIXES:
        from segtool.io.images.tiff_tags import write_tiff

        _place(path, of)
        planes = np.moveaxis(probabilities, -1, -3)
        layout = None if of.is_volume else "separate"
        write_tiff(path, planes, of, stamp, photometric="minisblack", planarconfig=layout)
        return
    with replacing(path) as file:
        np.save(file, probabilities)


def write_picture(path: Path, pixels: Array, stamp: Stamp, of: Image | None = None) -> None:
    """Write RGB or RGBA pixels in the format that the name asks for."""
    checksum = _checksum_of_picture(pixels)
    content = picture_file(path, pixels, stamp | {CHECKSUM: checksum}, of)
    if path.suffix.lower() in _LOSSY_SUFFIXES:
        # What a reader will see is known only now. In EXIF, the stamp is plain text.
        lossy = _checksum_of_picture(np.asarray(PIL.Image.open(io.BytesIO(content))))
        content = content.replace(f'"{checksum}"'.encode(), f'"{lossy}"'.encode())
    with replacing(path) as file:
        file.write(content)


def picture_file(path: Path, pixels: Array, stamp: Stamp | None, of: Image | None) -> bytes:
    """Return its content, with the colour profile and the dpi of any photo that it is `of`."""
    options = {"icc_profile": of and of.profile, **picture_options(path.suffix)}
    if of and of.tags.spacing and of.tags.unit in _PRINT_UNITS:
        inch = converted(1, "inch", of.tags.unit)
        assert inch is not None
        options["dpi"] = [inch / side for side in of.tags.spacing[::-1]]
    if pixels.dtype == np.uint8:
        return _encoded(path, PIL.Image.fromarray(pixels), stamp, **options)
    import imagecodecs

    # Pillow writes no colour of 16 bits, so only its chunks before the pixels are taken.
    tiny = _encoded(path, PIL.Image.new("RGB", (1, 1)), stamp, **options)
    deep = bytes(imagecodecs.png_encode(np.ascontiguousarray(pixels), level=1))
    return deep[:_PNG_HEADER] + tiny[_PNG_HEADER : tiny.rindex(b"IDAT") - 4] + deep[_PNG_HEADER:]


def _checksum_of_picture(pixels: Array) -> str:
    has_alpha = pixels.shape[-1] == 4
    return checksum_of(pixels[..., :3], pixels[..., 3].astype(np.uint8) if has_alpha else None)


def picture_options(suffix: str) -> dict[str, Any]:
    """Return how Pillow is to save a picture: quickly, and with little or no loss."""
    lossy = suffix.lower() in _LOSSY_SUFFIXES
    return {"quality": 92, "subsampling": 0, "method": 2} if lossy else {"compress_level": 1}


def _encoded(path: Path, image: PIL.Image.Image, stamp: Stamp | None, **options: Any) -> bytes:
    kind = (
        "PNG" if path.suffix == ".png" else PIL.Image.registered_extensions()[path.suffix.lower()]
    )
    if max(image.size) > _LONGEST.get(kind, max(image.size)):
        raise InputError(f"{path} cannot be over {_LONGEST[kind]:,} pixels long; write a PNG.")
    file = io.BytesIO()
    image.save(file, kind, **stamped(kind, stamp, options.get("dpi")), **options)
    return file.getvalue()
