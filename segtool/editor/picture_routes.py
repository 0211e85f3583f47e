"""The requests for an image's pictures. None of them changes the user's work."""

import io
from pathlib import Path
from typing import Any

import bottle
import PIL.Image

from segtool.core.colours import PALETTE
from segtool.core.errors import InputError
from segtool.core.image import check_flat
from segtool.core.prediction import Prediction
from segtool.editor import request, shades, views
from segtool.editor.document import Document
from segtool.editor.folder import Folder
from segtool.editor.project import Entry
from segtool.editor.stored import Stored
from segtool.io.masks import picture_options
from segtool.workflows.pictures import Style, cutout_of
from segtool.workflows.summary import SCORES


class PictureRoutes:
    """Each public method answers the request of its name."""

    def __init__(self, folder: Folder) -> None:
        self._folder = folder

    def open(self, entry: Entry) -> dict[str, Any]:
        """Get an image ready to draw on."""
        self._folder.visit(entry)
        document = self._folder.document(entry)
        document.predictor.warm_up()
        self._folder.encode_ahead(entry)
        image = document.image
        return shades.look_of(image) | {
            "depth": image.depth,
            "height": image.shape[-2],
            "width": image.shape[-1],
            "step": 1 << document.predictor.preview_level,
        }

    def image(self, entry: Entry) -> dict[str, Any]:
        """Return the image's own layer."""
        document = self._folder.document(entry)
        window = request.window(document)
        if value_range := request.value_range():
            pixels = shades.levels_in(window.of(document.image.pixels), *value_range)
        else:
            pixels = window.of(document.displayed_pixels())
        pixels = shades.adjusted(pixels, request.number("brightness"), request.number("contrast"))
        return views.image_layer(pixels, document.image.alpha, window)

    def view(self, entry: Entry) -> dict[str, Any]:
        """Return the stored scribbles and their result: a preview or, in a box, the real mask.

        A `hurried` request takes the last preview, so that slices turn while the next is made.
        """
        document = self._folder.document(entry)
        query = bottle.request.query
        listed = self._folder.classes()
        version = self._folder.version_of(entry, listed)
        stored = document.strokes.read(listed)
        window = request.window(document)
        colours = PALETTE.copy()
        if stored.listed:
            colours[: len(stored.listed)] = stored.listed.colours()
        scribbles = views.scribbles_layer(stored.canvas, colours, window)
        answer: dict[str, Any] = {
            "version": version,
            "drawn": stored.canvas.drawn(),
            "slices": stored.slices,
            "box": stored.canvas.box(),
            "scribbles": scribbles,
            "suggested": document.starting_mask.is_suggestion(),
        }
        is_real = bool(query.box) and query.view != "uncertainty"
        level = 0 if is_real else document.predictor.preview_level
        try:
            prediction = self._prediction_of(entry, stored, level, answer)
            if prediction is None:
                return answer
            answer |= _result_of(document, prediction, level, window)
            if not query.box and (scores := document.scores(prediction, stored)):
                answer["scores"] = {key: getattr(scores, key) for key in SCORES}
        except InputError as error:  # Perhaps only until more classes are drawn.
            answer["hint"] = str(error)
        return answer

    def cutout(self, entry: Entry) -> bytes:
        """Return the cut-out at full size, in the style and format that the query names."""
        query = bottle.request.query
        style = Style.of(bool(query.matte), query.background or None, bool(query.crop))
        kind = query.format or "png"
        style.check(Path(f"cutout.{kind}"))
        document = self._folder.document(entry)
        check_flat(document.image, "A cut-out")
        stored = document.strokes.read(self._folder.classes())
        prediction = document.shown(stored, entry.key in self._folder.progress().done)
        if prediction is None:
            raise InputError("There is no mask to cut out yet; click on the object.")
        file = io.BytesIO()
        picture = PIL.Image.fromarray(cutout_of(document.image, prediction, style))
        picture.save(file, kind, icc_profile=document.image.profile, **picture_options(f".{kind}"))
        bottle.response.content_type = f"image/{kind}"
        return file.getvalue()

    def _prediction_of(
        self, entry: Entry, stored: Stored, level: int, answer: dict[str, Any]
    ) -> Prediction | None:
        """Return what to show, and add any hint on it to the answer."""
        document = self._folder.document(entry)
        query = bottle.request.query
        if query.view != "uncertainty":  # A file holds no probabilities.
            on_disk = document.on_disk(stored, entry.key in self._folder.progress().done, level)
            if on_disk is not None:
                return on_disk
        if query.hurried and document.predictor.is_solving():
            answer |= {"version": "", "hint": "The mask follows in a moment."}
            return document.predictor.last_preview()
        if not document.has_prompts(stored):
            return None
        if not document.predictor.is_encoded:  # Another tab may have opened an image since.
            self._folder.encode_ahead(entry)
            answer["hint"] = "This is a first look. The model's mask follows in a moment."
        solution = document.solution(stored, level)
        if solution.hint:
            answer["hint"] = solution.hint
        return solution.prediction


def _result_of(
    document: Document, prediction: Prediction, level: int, window: views.Window
) -> dict[str, Any]:
    """Return a prediction's layer in the view that the query names, and its count of objects."""
    query = bottle.request.query
    is_whole = not query.box
    plane = prediction if window.z is None else prediction.on_slice(window.z)
    counted = {}
    if is_whole or query.split:
        plane, counted["objects"] = views.with_objects(plane, bool(query.split))
    can_matte = is_whole and not document.image.is_volume
    if query.view == "cutout" and query.matte and can_matte:
        return counted | {"result": views.matte_layer(document.image, plane, level, window)}
    return counted | {"result": views.result_layer(query.view, plane, level, window)}
