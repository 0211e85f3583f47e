"""What the page may ask for. Images go by their number, so no request ever names a file."""

import hashlib
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import bottle

from segtool.core.errors import CallError, InputError, sentence_for
from segtool.core.objects import MIN_OBJECT_AREA
from segtool.editor import request
from segtool.editor.clips import is_clip
from segtool.editor.edit_routes import EditRoutes
from segtool.editor.exporting import export_masks, kinds_for
from segtool.editor.folder import Folder
from segtool.editor.keeper import Keeper
from segtool.editor.messages import for_page
from segtool.editor.picture_routes import PictureRoutes
from segtool.editor.project import Entry

_STATIC = Path(__file__).with_name("static")
_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
MAX_REQUEST_BYTES = 2 << 20


class Routes:
    """The table of all requests, and the answers to those on the whole folder."""

    def __init__(self, folder: Folder, keeper: Keeper, ports: list[int]) -> None:
        self._ports = ports
        self._folder = folder
        self._keeper = keeper
        self._entries = folder.project.entries

    def application(self) -> Any:
        """Return the WSGI application."""
        bottle.BaseRequest.MEMFILE_MAX = MAX_REQUEST_BYTES
        app = bottle.Bottle()
        app.install(self._answering)
        app.get("/", callback=lambda: _static("index.html"))
        app.get("/<name:re:[a-z]+[.](?:js|css|html|svg)>", callback=_static)
        app.get("/project", callback=self._project)
        app.post("/model", callback=self._turn_model)
        app.post("/export", callback=self._export)
        pictures = PictureRoutes(self._folder)
        edits = EditRoutes(self._folder, self._keeper)
        for read in (
            pictures.card,
            pictures.image,
            pictures.view,
            pictures.probe,
            pictures.scores,
            pictures.cutout,
            edits.status,
        ):
            app.get(f"/images/<number:int>/{read.__name__}", callback=read)
        for change in (
            pictures.open,
            edits.edits,
            edits.done,
            edits.reopen,
            edits.save,
            edits.suggest,
            edits.drop,
            edits.track,
            edits.halt,
            edits.classes,
            edits.users,
            edits.remember,
            edits.assign,
        ):
            app.post(f"/images/<number:int>/{change.__name__}", callback=change)
        return app

    def _turn_model(self) -> dict[str, Any]:
        self._folder.model.turn(bool(request.body().get("on")))
        return {}

    def _export(self) -> dict[str, Any]:
        """Export the images that are done or, on request, all that have a mask."""
        asked = request.body()
        val = asked.get("val", 0)
        min_area = asked.get("minArea", MIN_OBJECT_AREA)
        if not (isinstance(val, int | float) and isinstance(min_area, int | float)):
            raise InputError("The share for validation and the least size must be numbers.")
        keeper = self._keeper
        statuses = keeper.every_status()
        wanted = [each for each in statuses if statuses[each].is_done or asked.get("unfinished")]
        keeper.adopt_black_and_white(wanted)
        for entry in wanted:
            failure = keeper.save(entry).failure
            if failure and entry.mask().exists():  # That mask would lack the latest steps.
                raise InputError(f"{entry.name} is not saved. {failure}")
        entries = [entry for entry in wanted if entry.mask().exists()]
        kind = str(asked.get("format"))
        return {"message": export_masks(self._folder, entries, kind, min_area, val)}

    def _project(self) -> dict[str, Any]:
        project = self._folder.project
        last = self._folder.progress().last
        home = project.home.resolve()
        return {
            "images": [{"name": each.name, "key": _key_of(each, home)} for each in self._entries],
            "start": next((entry.number for entry in self._entries if entry.key == last), 0),
            "home": str(home),
            "ports": self._ports,
            "notes": [*map(for_page, project.notes())],
            "exports": kinds_for(self._entries),
            "isClip": is_clip(self._entries, self._folder.options),
            "minArea": MIN_OBJECT_AREA,
        }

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
                return bottle.HTTPResponse({"error": for_page(sentence_for(error))}, status)

        return answer


def _static(name: str) -> Any:
    # Some systems' own tables call JavaScript plain text, which browsers then refuse to run.
    return bottle.static_file(name, _STATIC, _TYPES[Path(name).suffix])


def _key_of(entry: Entry, home: Path) -> str:
    """Return what names this work in any run, so that a waiting edit finds its own image."""
    parts = [os.fsencode(entry.image.resolve()), os.fsencode(home)]
    parts += [entry.page.encode()] if entry.page else []
    return hashlib.sha256(b"\0".join(parts)).hexdigest()[:20]
