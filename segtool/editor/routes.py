"""What the page may ask for. Images go by their number, so no request ever names a file."""

import hashlib
import io
import os
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import bottle
import PIL.Image

from segtool.core.classes import ClassMap, is_unused
from segtool.core.colours import PALETTE, default_colour, describe, packed, unpacked
from segtool.core.errors import CallError, InputError, sentence_for
from segtool.core.image import check_flat
from segtool.editor import views
from segtool.editor.classes import changed
from segtool.editor.document import Document
from segtool.editor.folder import Folder
from segtool.editor.masks import MaskKeeper
from segtool.editor.project import Entry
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

    def application(self) -> Any:
        """Return the WSGI application."""
        bottle.BaseRequest.MEMFILE_MAX = MAX_REQUEST_BYTES
        app = bottle.Bottle()
        app.install(self._answering)
        app.get("/", callback=lambda: _static("index.html"))
        app.get("/<name:re:[a-z]+[.](?:js|css)>", callback=_static)
        app.get("/project", callback=self._project)
        app.post("/classes", callback=self._change_classes)
        for read in (self.status, self.image, self.view, self.cutout):
            app.get(f"/images/<number:int>/{read.__name__}", callback=read)
        for change in (self.open, self.edits, self.done, self.save, self.decline):
            app.post(f"/images/<number:int>/{change.__name__}", callback=change)
        return app

    def status(self, entry: Entry) -> dict[str, Any]:
        """Return what is on disk, for this image and in brief for all."""
        listed = self._folder.classes()
        done = self._folder.progress().done
        place = entry.place()
        self._suggester.consider(entry)
        status = self._keeper.status(entry, listed)
        statuses = self._keeper.statuses
        return {
            "progress": [
                "done"
                if each.file in done
                else "started"
                if statuses[each].started
                else "untouched"
                for each in self._entries
            ],
            "masks": [statuses[each].state for each in self._entries],
            "message": status.message,
            "version": self._version_of(entry, listed),
            "classes": _described(listed),
            "scribblesFile": str(place.source()),
            "maskFile": str(place.masks[0]),
        }

    def open(self, entry: Entry) -> dict[str, Any]:
        """Get an image ready to draw on."""
        self._folder.visit(entry)
        document = self._folder.document(entry)
        document.predictor.warm_up()
        self._folder.encode_ahead(entry)
        image = document.image
        some = document.image.pixels[..., ::8, ::8, :]
        return {
            "depth": image.depth,
            "height": image.shape[-2],
            "width": image.shape[-1],
            "step": 1 << document.predictor.preview_level,
            "grey": image.bands != 3 or bool((some == some[..., :1]).all()),
        }

    def image(self, entry: Entry) -> dict[str, Any]:
        """Return the image's own layer."""
        document = self._folder.document(entry)
        given = _window(document), _number("brightness"), _number("contrast")
        return views.image_layer(document.displayed_pixels(), document.image.alpha, *given)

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
        real = bool(query.box) and query.view != "uncertainty"
        level = 0 if real else document.predictor.preview_level
        try:
            if query.hurried and document.predictor.is_solving():
                answer |= {"version": "", "hint": "The mask follows in a moment."}
                if preview := document.predictor.last_preview():
                    answer["result"] = views.result_layer(query.view, preview, level, window)
            elif document.has_prompts(stored):
                if not document.predictor.is_encoded:  # Another tab may have opened an image since.
                    self._folder.encode_ahead(entry)
                    answer["hint"] = "This is a first look. The model's mask follows in a moment."
                solution = document.solution(stored, level)
                answer["result"] = views.result_layer(
                    query.view, solution.prediction, level, window
                )
                if solution.hint:
                    answer["hint"] = solution.hint
                if not query.box and (scores := document.scores(stored)):
                    answer["scores"] = {key: getattr(scores, key) for key in SCORES}
        except InputError as error:  # Perhaps only until more classes are drawn.
            answer["hint"] = str(error)
        return answer

    def edits(self, entry: Entry) -> dict[str, Any]:
        """Store strokes and undos, in order. An answer means that they are on disk."""
        edits = _body().get("edits")
        if not isinstance(edits, list) or not all(
            isinstance(edit, dict) and isinstance(edit.get("id"), str) for edit in edits
        ):
            raise InputError("Each edit needs an id.")
        self._keeper.edited(entry)
        refusals = self._folder.edit(entry, edits)
        self._keeper.edited(entry)
        self._keeper.status(entry, self._folder.classes())
        return {"refusals": refusals}

    def done(self, entry: Entry) -> dict[str, Any]:
        """Mark an image as done, or as not done."""
        self._accept_rough(entry)
        self._folder.mark(entry, bool(_body().get("done")))
        return {}

    def save(self, entry: Entry) -> dict[str, Any]:
        """Make the mask now. With `replace`, other tools' masks are set aside from here on."""
        self._keeper.replacing |= bool(_body().get("replace"))
        self._accept_rough(entry)
        return {"mask": self._keeper.make(entry).state}

    def decline(self, entry: Entry) -> dict[str, Any]:
        """Take the suggestion away."""
        self._suggester.decline(entry)
        return {}

    def cutout(self, entry: Entry) -> bytes:
        """Return the cut-out at full size, in the style and format that the query names."""
        query = bottle.request.query
        style = Style.of(bool(query.matte), query.background or None, bool(query.crop))
        kind = query.format or "png"
        style.check(Path(f"cutout.{kind}"))
        document = self._folder.document(entry)
        check_flat(document.image, "A cut-out")
        prediction = document.result(document.strokes.read(self._folder.classes()))
        file = io.BytesIO()
        picture = PIL.Image.fromarray(cutout_of(document.image, prediction, style))
        picture.save(file, kind, icc_profile=document.image.profile, **picture_options(f".{kind}"))
        bottle.response.content_type = f"image/{kind}"
        return file.getvalue()

    def _version_of(self, entry: Entry, listed: ClassMap | None) -> str:
        document = self._folder.open_document(entry)
        return str(hash((signature(entry.place().source()), listed, document and document.state())))

    def _accept_rough(self, entry: Entry) -> None:
        document = self._folder.open_document(entry)
        if entry.rough or (document and document.starting_mask.is_suggestion()):
            self._folder.edit(entry, [])

    def _project(self) -> dict[str, Any]:
        project = self._folder.project
        last = self._folder.progress().last
        return {
            "images": [
                {"name": entry.name, "key": _key_of(entry, project.home)} for entry in self._entries
            ],
            "start": next((k for k, entry in enumerate(self._entries) if entry.file == last), 0),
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


def _number(key: str) -> int:
    if not re.fullmatch(r"-?\d{1,5}", text := bottle.request.query.get(key, "0")):
        raise InputError(f"The {key} must be a whole number.")
    return int(text)


def _key_of(entry: Entry, home: Path) -> str:
    """Return what names this work in any run, so that a waiting edit finds its own image."""
    paths = (entry.image, home)
    return hashlib.sha256(b"\0".join(os.fsencode(path.resolve()) for path in paths)).hexdigest()[
        :20
    ]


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
