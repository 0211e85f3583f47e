"""Small pictures for the comparison page, as data addresses."""

import base64
import io

import numpy as np
import PIL.Image

from segtool.core.arrays import Array
from segtool.core.colours import PALETTE
from segtool.core.image import Image
from segtool.core.metrics import Matched
from segtool.core.prompts import Prompts
from segtool.core.resample import covering, resize_ids, shape_within

_PIXELS = 60_000
_MISSED = (60, 130, 255)
_EXTRA = (255, 70, 50)
_UNSCORED = (120, 120, 120)


def of_strokes(image: Image, prompts: Prompts) -> str:
    """Show the image with its strokes, none of which vanishes in the shrinking."""
    height, width = shape_within(prompts.scribbles.shape, _PIXELS)
    small = np.array(PIL.Image.fromarray(image.rgb).resize((width, height), reducing_gap=2))
    y, x = np.nonzero(prompts.scribbles)
    at = covering(y, len(prompts.scribbles), height), covering(x, prompts.scribbles.shape[1], width)
    small[at] = prompts.classes.colours()[prompts.scribbles[y, x] - 1]
    return _address(small, "jpeg")


def of_truth(matched: Matched) -> str:
    """Show the truth: the object white, or each class in its colour."""
    _, truth, scored = _small(matched)
    picture = _coloured(truth)
    picture[~scored] = _UNSCORED
    return _address(picture, "png")


def of_errors(matched: Matched) -> str:
    """Show a mask, with a missed object blue and any other error red."""
    predicted, truth, scored = _small(matched)
    picture = _coloured(predicted)
    wrong = scored & (predicted != truth)
    if truth.dtype == bool:
        picture[wrong] = np.where(truth[wrong, None], _MISSED, _EXTRA)
    else:  # Paler, so that no class's own colour looks like an error.
        picture = picture // 4 + 150
        picture[wrong] = _EXTRA
    return _address(picture, "png")


def _small(matched: Matched) -> list[Array]:
    shape = shape_within(matched.truth.shape, _PIXELS)
    return [resize_ids(ids, shape) for ids in (matched.predicted, matched.truth, matched.scored)]


def _coloured(ids: Array) -> Array:
    if ids.dtype == bool:
        return np.repeat(ids[..., None] * np.uint8(255), 3, axis=2)
    colours: Array = PALETTE[ids.astype(np.intp) % len(PALETTE)]
    return colours


def _address(pixels: Array, kind: str) -> str:
    file = io.BytesIO()
    PIL.Image.fromarray(pixels).save(file, kind)
    return f"data:image/{kind};base64,{base64.b64encode(file.getvalue()).decode()}"
