"""An image's card in the strip: a small picture with its mask, and how many objects that has."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import PIL.Image
from PIL import ImageOps

from segtool.core.anatomy import View
from segtool.core.classes import ClassMap
from segtool.core.errors import InputError, sentence_for
from segtool.core.image import Image
from segtool.core.notes import collecting
from segtool.core.objects import MIN_OBJECT_AREA
from segtool.core.orientation import Orientation
from segtool.editor import scans, views
from segtool.editor.folder import Folder
from segtool.editor.messages import for_page
from segtool.editor.project import Entry
from segtool.io.annotations.annotation import ReadOptions
from segtool.io.annotations.objects import read_labelled
from segtool.io.images.read import read_image
from segtool.io.masks import JPEG_SUFFIXES
from segtool.io.stamps import read_stamp
from segtool.objects.finding import objects_of

_SIZE = (160, 120)  # Twice what the strip shows, for dense screens.
_TINT = 0.45


def card_of(folder: Folder, entry: Entry) -> dict[str, Any]:
    """Return the `picture` and the `count`, or else the `problem` with the image."""
    try:
        with collecting():
            picture, turn = _picture_of(folder, entry)
    except Exception as error:
        return {"problem": for_page(sentence_for(error))}
    count = None
    if entry.mask().is_file():
        with suppress(InputError), collecting():  # Opening the image says what is wrong.
            picture, count = _with_mask(picture, turn, entry, folder.options, folder.classes())
    return {"picture": views.encoded(picture, "jpeg", quality=80), "count": count}


def _picture_of(folder: Folder, entry: Entry) -> tuple[PIL.Image.Image, Orientation]:
    """Return the image or a volume's middle slice, and how it was turned."""
    if entry.image.suffix.lower() in JPEG_SUFFIXES and not folder.options.bands:
        with suppress(OSError), PIL.Image.open(entry.image) as photo:  # It decodes at a small size.
            photo.thumbnail((max(_SIZE),) * 2)
            upright = ImageOps.exif_transpose(photo).convert("RGB")
            return ImageOps.contain(upright, _SIZE), Orientation.unchanged(2)
    options = folder.options
    document = folder.open_document(entry)
    source = entry.place().source()
    image: Image = (
        document.image if document else read_image(entry.image, options.page, options.bands, source)
    )
    turn = View.of(image.tags.directions).orientation
    (plane,) = image.planes(1)
    ends = next(iter(scans.windows_of(image).values()), None)
    shades = turn.turn(scans.in_window(scans.shown_values(plane), ends))
    picture = PIL.Image.fromarray(shades[..., 0] if shades.shape[-1] == 1 else shades)
    return ImageOps.contain(picture.convert("RGB"), _SIZE), turn


def _with_mask(
    picture: PIL.Image.Image,
    turn: Orientation,
    entry: Entry,
    options: ReadOptions,
    listed: ClassMap | None,
) -> tuple[PIL.Image.Image, int]:
    path = entry.mask()
    try:
        mask = read_labelled(path, replace(options, classes=listed), {}, None)
    except InputError:  # It may be from before the class list.
        mask = read_labelled(path, replace(options, classes=None), {}, None)
    count = read_stamp(path).get("objects")
    if count is None:
        count = len(objects_of(mask.ids, mask.instances, False, MIN_OBJECT_AREA).ids)
    plane = mask.ids[len(mask.ids) // 2] if mask.ids.ndim == 3 else mask.ids
    opacity = PIL.Image.fromarray(turn.turn(plane > 0) * np.uint8(255 * _TINT))
    picture.paste(views.colour_of(1), mask=opacity.resize(picture.size, reducing_gap=2))
    return picture, count
