"""What the page may ask for. Images go by their number, so no request ever names a file."""

import hashlib
import io
import math
import os
import re
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import bottle
import PIL.Image

from segtool.core.classes import ClassMap, is_unused
from segtool.core.colours import PALETTE, default_colour, describe, packed, unpacked
from segtool.core.errors import CallError, InputError, sentence_for
from segtool.core.image import check_flat
from segtool.core.prediction import Prediction
from segtool.editor import pages, shades, views
from segtool.editor.actions import Actions
from segtool.editor.classes import changed
from segtool.editor.document import Document
from segtool.editor.exporting import export_masks
from segtool.editor.folder import Folder
from segtool.editor.masks import MaskKeeper, MaskState, Status
from segtool.editor.project import Entry
from segtool.editor.states import TRANSITIONS
from segtool.editor.stored import Stored
from segtool.editor.suggestions import Suggester
from segtool.io.atomic import signature
from segtool.io.masks import picture_options
from segtool.workflows.pictures import Style, cutout_of
from segtool.workflows.summary import SCORES

_STATIC = Path(__file__).with_name("static")
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
MAX_REQUEST_BYTES = 2 << 20


class Routes:
    """The requests on one folder."""

    def __init__(self, folder: Folder, keeper: MaskKeeper) -> None:
        self._folder = folder
        self._keeper = keeper
        self._entries = folder.project.entries
        self._suggester = Suggester(folder)
        self._actions = Actions(folder, keeper, self._suggester)

    def application(self) -> Any:
        """Return the WSGI application."""
        bottle.BaseRequest.MEMFILE_MAX = MAX_REQUEST_BYTES
        app = bottle.Bottle()
        app.install(self._answering)
        app.get("/", callback=lambda: _static("index.html"))
        app.get("/<name:re:[a-z]+[.](?:js|css)>", callback=_static)
        app.get("/project", callback=self._project)
        app.post("/classes", callback=self._change_classes)
        app.post("/replace", callback=self._replace_all)
        app.post("/export", callback=self._export)
        for read in (self.status, self.image, self.view, self.history, self.cutout):
            app.get(f"/images/<number:int>/{read.__name__}", callback=read)
        for change in (
            self.open,
            self.edits,
            self.done,
            self.save,
            self.drop,
            self.adopt,
            self.replace,
            self.assign,
        ):
            app.post(f"/images/<number:int>/{change.__name__}", callback=change)
        return app

    def status(self, entry: Entry) -> dict[str, Any]:
        """Return what is on disk, for this image and in brief for all."""
        listed = self._folder.classes()
        progress = self._folder.progress()
        self._suggester.consider(entry)
        state = self._actions.state_of(entry)
        statuses = [self._keeper.statuses[each] for each in self._entries]
        unassigned = [
            each for each in self._entries if each.pageless and each.file not in progress.assigned
        ]
        return {
            "state": state,
            "actions": list(TRANSITIONS[state]),
            "progress": [*map(_progress_of, statuses)],
            "masks": [status.mask for status in statuses],
            "message": self._keeper.statuses[entry].message,
            "version": self._version_of(entry, listed),
            "classes": _described(listed),
            "scribblesFile": str(entry.place().source()),
            "maskFile": str(entry.mask()),
            "pageless": {
                "file": str(entry.pageless[0]),
                "page": entry.page,
                "count": len(unassigned),
            }
            if entry in unassigned
            else None,
        }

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

    def history(self, entry: Entry) -> dict[str, Any]:
        """Return the stored edits that can be undone, as the page would send them."""
        stored = self._folder.document(entry).strokes.read(self._folder.classes())
        edits = [
            {"id": step.id, "stroke": vars(step.stroke), "listed": stored.listed is not None}
            if step.stroke
            else {"id": step.id, "box": step.box}
            for step in stored.canvas.history
            if step.stroke or step.box is not None
        ]
        return {"edits": edits}

    def image(self, entry: Entry) -> dict[str, Any]:
        """Return the image's own layer. A `range` gives the values of black and of white."""
        document = self._folder.document(entry)
        window = _window(document)
        if text := bottle.request.query.range:
            pixels = shades.levels_in(window.of(document.image.pixels), *_range_in(text))
        else:
            pixels = window.of(document.displayed_pixels())
        pixels = shades.adjusted(pixels, _number("brightness"), _number("contrast"))
        return views.image_layer(pixels, document.image.alpha, window)

    def view(self, entry: Entry) -> dict[str, Any]:
        """Return the stored scribbles and their result: a preview or, in a box, the real mask.

        A `hurried` request takes the last preview, so that slices turn while the next is made.
        """
        document = self._folder.document(entry)
        query = bottle.request.query
        listed = self._folder.classes()
        version = self._version_of(entry, listed)
        stored = document.strokes.read(listed)
        window = _window(document)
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
            plane = prediction if window.z is None else prediction.on_slice(window.z)
            if not query.box or query.split:
                plane, answer["objects"] = views.with_objects(plane, bool(query.split))
            if (
                query.view == "cutout"
                and query.matte
                and not (query.box or document.image.is_volume)
            ):
                answer["result"] = views.matte_layer(document.image, plane, level, window)
            else:
                answer["result"] = views.result_layer(query.view, plane, level, window)
            if not query.box and (scores := document.scores(prediction, stored)):
                answer["scores"] = {key: getattr(scores, key) for key in SCORES}
        except InputError as error:  # Perhaps only until more classes are drawn.
            answer["hint"] = str(error)
        return answer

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

    def edits(self, entry: Entry) -> dict[str, Any]:
        """Store strokes and undos, in order. An answer means that they are on disk."""
        edits = _body().get("edits")
        if not isinstance(edits, list) or not all(
            isinstance(edit, dict) and isinstance(edit.get("id"), str) for edit in edits
        ):
            raise InputError("Each edit needs an id.")
        return {"refusals": self._actions.edit(entry, edits)}

    def done(self, entry: Entry) -> dict[str, Any]:
        """Mark an image as done, or as not done."""
        if _body().get("done"):
            self._actions.finish(entry, bool(_body().get("suggested", True)))
        else:
            self._actions.reopen(entry)
        return {}

    def save(self, entry: Entry) -> dict[str, Any]:
        """Make the mask now."""
        return {"mask": self._actions.save(entry)}

    def drop(self, entry: Entry) -> dict[str, Any]:
        """Take the suggestion away."""
        self._actions.drop(entry)
        return {}

    def adopt(self, entry: Entry) -> dict[str, Any]:
        """Start from another program's mask."""
        self._actions.adopt(entry)
        return {}

    def replace(self, entry: Entry) -> dict[str, Any]:
        """Set another program's mask aside."""
        self._actions.replace(entry)
        return {}

    def assign(self, entry: Entry) -> dict[str, Any]:
        """Give its earlier work a `page`, or that of `all` images."""
        for each in self._entries if _body().get("all") else [entry]:
            if each.pageless:
                pages.assign(self._folder, each, str(_body().get("page")).strip())
        return {}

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

    def _version_of(self, entry: Entry, listed: ClassMap | None) -> str:
        document = self._folder.open_document(entry)
        files = [signature(path) for path in (entry.place().source(), entry.mask())]
        return str(hash((*files, listed, document and document.state())))

    def _replace_all(self) -> dict[str, Any]:
        """Let every foreign mask be set aside, once its image has strokes."""
        statuses = self._keeper.every_status()
        self._keeper.replaceable |= {
            each for each in statuses if statuses[each].mask is MaskState.FOREIGN
        }
        return {}

    def _export(self) -> dict[str, Any]:
        """Export the images that are done or, on request, all that have a mask."""
        asked = _body()
        statuses = {
            entry: self._keeper.make(entry) if status.mask is MaskState.PENDING else status
            for entry, status in self._keeper.every_status().items()
        }
        entries = [
            entry
            for entry, status in statuses.items()
            if status.is_done or (asked.get("unfinished") and entry.mask().exists())
        ]
        val = asked.get("val", 0)
        if not isinstance(val, int | float):
            raise InputError("The share for validation must be a number.")
        kind = str(asked.get("format"))
        return {"message": export_masks(self._folder, entries, kind, bool(asked.get("split")), val)}

    def _project(self) -> dict[str, Any]:
        project = self._folder.project
        last = self._folder.progress().last
        return {
            "images": [
                {"name": entry.name, "key": _key_of(entry, project.home)} for entry in self._entries
            ],
            "start": next((k for k, entry in enumerate(self._entries) if entry.key == last), 0),
            "notes": project.notes(),
            "palette": [describe(default_colour(value)) for value in range(256)],
        }

    def _change_classes(self) -> dict[str, Any]:
        change = partial(changed, self._folder, asked=_body())
        return {"classes": _described(self._folder.change_classes(change))}

    def _answering(self, route: Callable[..., Any]) -> Callable[..., Any]:
        """Give a route the entry in place of its number, and turn its errors into sentences."""

        def answer(number: int | None = None, **parts: Any) -> Any:
            if number is not None and not 0 <= number < len(self._entries):
                return bottle.HTTPResponse({"error": "There is no such image."}, 404)
            try:
                return route(**parts) if number is None else route(self._entries[number])
            except bottle.HTTPResponse:
                raise
            except Exception as error:
                status = 400 if isinstance(error, InputError | CallError) else 500
                return bottle.HTTPResponse({"error": sentence_for(error)}, status)

        return answer


def _static(name: str) -> Any:
    # Some systems' own tables call JavaScript plain text, which browsers then refuse to run.
    return bottle.static_file(name, _STATIC, _TYPES[Path(name).suffix])


def _body() -> dict[str, Any]:
    body = bottle.request.json
    if not isinstance(body, dict):
        raise InputError("The request needs a JSON object.")
    return body


def _window(document: Document) -> views.Window:
    query = bottle.request.query
    if not re.fullmatch(r"(-?\d{1,9}(,-?\d{1,9}){3})? \d{0,9}", f"{query.box} {query.step}"):
        raise InputError("A view needs a box of four numbers, and a step.")
    box = [int(side) for side in query.box.split(",")] if query.box else None
    step = int(query.step or 1 << document.predictor.preview_level)
    return views.window_of(document.image.shape, box, step, max(_number("slice"), 0))


def _range_in(text: str) -> tuple[float, float]:
    with suppress(ValueError):
        low, high = map(float, text.split(","))
        if -math.inf < low < high < math.inf:
            return low, high
    raise InputError("A range needs two rising numbers.")


def _progress_of(status: Status) -> str:
    return "done" if status.is_done else "started" if status.is_started else "untouched"


def _number(key: str) -> int:
    if not re.fullmatch(r"-?\d{1,5}", text := bottle.request.query.get(key, "0")):
        raise InputError(f"The {key} must be a whole number.")
    return int(text)


def _key_of(entry: Entry, home: Path) -> str:
    """Return what names this work in any run, so that a waiting edit finds its own image."""
    parts = [os.fsencode(path.resolve()) for path in (entry.image, home)]
    parts += [entry.page.encode()] if entry.page else []
    return hashlib.sha256(b"\0".join(parts)).hexdigest()[:20]


def _described(listed: ClassMap | None) -> list[dict[str, Any]] | None:
    if listed is None:
        return None
    return [
        {
            "id": class_id,
            "name": name,
            "colour": describe(unpacked(code)),
            "background": class_id == listed.background,
            "removed": is_unused(name),
        }
        for class_id, name, code in zip(
            listed.ids, listed.names, packed(listed.colours()), strict=True
        )
    ]
