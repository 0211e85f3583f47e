"""The picture of --stages: from the strokes, through the first paper's stages, to the mask."""

import numpy as np
import PIL.Image
from PIL import ImageDraw

from segtool.core.arrays import Array
from segtool.core.image import Image
from segtool.core.prediction import Prediction
from segtool.core.prompts import Prompts
from segtool.core.resample import pooled, resize_ids, resize_plane
from segtool.core.settings import Settings
from segtool.interactive.context import features_for
from segtool.methods.stages import Stages, stages_of

# In pixels: the longer side of a panel, the least width that holds its title, and the rest.
_PANEL = 400
_MIN_COLUMN = 300
_TITLE = 30
_FONT = 18
_GAP = 6
_DOT_RADIUS = 3.5
_DOT_COLOUR = (255, 220, 0)
_SAMPLES = {"gt-border": "FCM's border samples", "gt-center": "FCM's centre samples"}


def stages_picture(image: Image, prompts: Prompts, settings: Settings, result: Prediction) -> Array:
    """Return five titled panels in a row, as (h, w, 3) uint8."""
    stages = stages_of(features_for(image, settings), prompts.scribbles_alone(), settings)
    scale = _PANEL / max(image.shape)
    height, width = (max(round(side * scale), 1) for side in image.shape)
    photo = np.asarray(PIL.Image.fromarray(image.rgb).resize((width, height)))
    colours = prompts.classes.colours()[
        [prompts.classes.ids.index(class_id) for class_id in stages.prediction.classes.ids]
    ]
    places = (np.transpose(np.unravel_index(stages.pixels, image.shape)) + 0.5) * scale
    uniform = np.tile(_DOT_COLOUR, (len(places), 1))
    final = "Refined mask" if settings.refine else "Mask"
    panels = {
        "Strokes": _with_strokes(photo, stages.prediction.scribbles, colours),
        _SAMPLES.get(settings.method, "Random samples"): _with_dots(photo, places, uniform),
        "Propagated labels": _with_dots(photo, places, colours[stages.labels]),
        "LapRLS's scores": _scores(stages, colours, (height, width)),
        final: _mask(result, (height, width)),
    }
    column = max(width, _MIN_COLUMN) + _GAP
    sheet = PIL.Image.new("RGB", (len(panels) * column - _GAP, _TITLE + height), "white")
    for place, (title, panel) in enumerate(panels.items()):
        sheet.paste(PIL.Image.fromarray(panel), (place * column, _TITLE))
        corner = (place * column, _TITLE // 2)
        ImageDraw.Draw(sheet).text(
            corner, f"{place + 1}. {title}", "black", anchor="lm", font_size=_FONT
        )
    return np.asarray(sheet)


def _with_strokes(photo: Array, scribbles: Array, colours: Array) -> Array:
    step = -(-max(scribbles.shape) // _PANEL)  # Pooled, so that thin strokes stay.
    small = resize_ids(pooled(scribbles, step), photo.shape[:2])
    picture = photo.copy()
    picture[small > 0] = colours[small[small > 0] - 1]
    return picture


def _with_dots(photo: Array, places: Array, colours: Array) -> Array:
    picture = PIL.Image.fromarray(photo // 2 + 128)  # Paler, so that the dots stand out.
    pen = ImageDraw.Draw(picture)
    for (y, x), colour in zip(places.tolist(), colours.tolist(), strict=True):
        pen.circle((x, y), _DOT_RADIUS, tuple(colour), "black")
    return np.asarray(picture)


def _scores(stages: Stages, colours: Array, shape: tuple[int, int]) -> Array:
    """Show each pixel in its best class's colour, fading to white where the best two tie."""
    labels = stages.prediction.labels
    rows = resize_ids(np.arange(len(labels))[:, None], (shape[0], 1)).ravel().tolist()
    planes = np.hstack([stages.prediction.rows_of(slice(row, row + 1)) for row in rows])
    planes = np.array([resize_plane(plane.astype(np.float32), shape) for plane in planes])
    second, best = np.sort(planes, axis=0)[-2:]
    lead = (best - second)[..., None]
    return np.asarray(lead * colours[planes.argmax(axis=0)] + (1 - lead) * 255, np.uint8)


def _mask(result: Prediction, shape: tuple[int, int]) -> Array:
    """Show it as its file does."""
    values = result.classes.mask_values()
    palette = result.classes.mask_palette()
    shown = values[:, None].repeat(3, axis=1) if palette is None else palette[values % len(palette)]
    return np.asarray(shown[resize_ids(result.labels, shape)], np.uint8)
