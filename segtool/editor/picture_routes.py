"""The requests for an image's pictures. None of them changes the user's work."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import bottle
import numpy as np

from segtool.core.errors import InputError
from segtool.core.image import check_flat
from segtool.core.prediction import Prediction
from segtool.editor import request, scans, views
from segtool.editor.document import Document
from segtool.editor.facts import facts_of
from segtool.editor.files import agreeing_pixels
from segtool.editor.folder import Folder
from segtool.editor.project import Entry
from segtool.editor.record import Record
from segtool.editor.replay import Snapshot
from segtool.editor.results import result_of
from segtool.editor.thumbnails import card_of
from segtool.io.masks import picture_file
from segtool.workflows.pictures import Style, cutout_of
from segtool.workflows.summary import SCORES

# Seconds that a view waits for the newest step. Then the page shows what there is, and asks again.
_PATIENCE = 0.6


class PictureRoutes:
    """Each public method answers the request of its name."""

    def __init__(self, folder: Folder) -> None:
        self._folder = folder

    def open(self, entry: Entry) -> dict[str, Any]:
        """Get an image ready to draw on."""
        folder = self._folder
        folder.visit(entry)
        image = folder.document(entry).image
        folder.warm_up(entry)
        return scans.look_of(image) | {
            "step": views.overview_step(image.shape),
            "seen": folder.progress().views.get(entry.key),
            "takesModel": folder.model.suits(image),
            "hasTruth": entry.truth is not None,
        }

    def card(self, entry: Entry) -> dict[str, Any]:
        """Return what the strip shows of an image."""
        return card_of(self._folder, entry)

    def image(self, entry: Entry) -> dict[str, Any]:
        """Return the image's own layer."""
        image = self._folder.document(entry).image
        region = request.region(image.shape)
        ends = request.value_range() or next(iter(scans.windows_of(image).values()), None)
        shades = scans.in_window(region.of(scans.shown_values(image)), ends)
        return views.image_layer(shades, image.alpha, region)

    def view(self, entry: Entry) -> dict[str, Any]:
        """Return the layers of the objects and of the prompts and, unless in a box, the facts.

        A `hurried` request waits for no step, so that slices turn while the next mask is made.
        """
        query = bottle.request.query
        version = self._folder.version_of(entry)
        document, record, snapshot = self._shown(entry, 0 if query.hurried else _PATIENCE)
        region = request.region(document.image.shape)
        chosen = request.number("chosen")
        answer = views.prompts_of(snapshot.prompts, chosen, region)
        if query.view == "uncertainty" and snapshot.estimate is not None:
            answer["result"] = views.uncertainty_layer(snapshot.estimate, region)
        elif query.view == "cutout" and snapshot.areas:
            answer["result"] = views.cutout_layer(snapshot.owners, region)
        elif query.view != "uncertainty" and snapshot.areas:
            answer["result"] = views.objects_layer(snapshot.owners, chosen, region)
        if not query.box:
            facts = facts_of(document, record, snapshot, self._folder.classes())
            answer["facts"] = facts | {"version": version}
        return answer

    def probe(self, entry: Entry) -> dict[str, Any]:
        """Return the values and the object at a `place`, given in the order of the array's axes."""
        document, _, snapshot = self._shown(entry, 0)
        place = request.place(document.image.shape)
        values = [f"{value:.6g}" for value in document.image.pixels[place].tolist()]
        return {"values": values, "object": int(snapshot.owners[place])}

    def scores(self, entry: Entry) -> dict[str, Any]:
        """Return those against the truth."""
        if entry.truth is None:
            return {}
        document, result = self._result(entry)
        scores = document.scores.of(result, self._folder.classes())
        return {key: getattr(scores, key) for key in SCORES}

    def cutout(self, entry: Entry) -> bytes:
        """Return the cut-out at full size, in the style and format that the query names."""
        query = bottle.request.query
        style = Style.of(bool(query.matte), query.background or None, bool(query.crop))
        kind = query.format or "png"
        style.check(Path(f"cutout.{kind}"))
        check_flat(self._folder.document(entry).image, "A cut-out")
        document, result = self._result(entry)
        if not np.any(result.instances):
            raise InputError("There is no mask to cut out yet; click on the object.")
        pixels = cutout_of(document.image, result, style, is_deep=kind == "png")
        bottle.response.content_type = f"image/{kind}"
        return picture_file(Path(f"cutout.{kind}"), pixels, None, document.image)

    def _shown(self, entry: Entry, patience: float | None) -> tuple[Document, Record, Snapshot]:
        """Return an image with its record, and the objects of that or of its offer."""
        document = self._folder.document(entry)
        with document.lock:
            record = document.read(self._folder.classes())
            document.follow(document.offer(record) or record)
        return document, record, document.replay.snapshot(patience)

    def _result(self, entry: Entry) -> tuple[Document, Prediction]:
        document, record, snapshot = self._shown(entry, None)
        background = (document.offer(record) or record).background
        folder = self._folder
        result = result_of(snapshot, background, folder.classes(), folder.options.keep_ids)
        scribbles = np.zeros_like(result.labels)
        for pixels in agreeing_pixels(snapshot):
            scribbles[*pixels.T] = result.labels[*pixels.T] + 1
        return document, replace(result, scribbles=scribbles)
