"""What the page may ask for. Images go by their number, so no request ever names a file."""

import hashlib
import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import bottle

from segtool.core.colours import default_colour, describe
from segtool.core.errors import CallError, InputError, sentence_for
from segtool.editor import request
from segtool.editor.action_routes import ActionRoutes
from segtool.editor.classes import changed, described
from segtool.editor.exporting import export_masks
from segtool.editor.folder import Folder
from segtool.editor.masks import MaskKeeper, MaskState
from segtool.editor.picture_routes import PictureRoutes
from segtool.editor.project import Entry

_STATIC = Path(__file__).with_name("static")
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
MAX_REQUEST_BYTES = 2 << 20


class Routes:
    """The table of all requests, and the answers to those on the whole folder."""

    def __init__(self, folder: Folder, keeper: MaskKeeper, ports: list[int]) -> None:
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
        app.get("/<name:re:[a-z]+[.](?:js|css|html)>", callback=_static)
        app.get("/project", callback=self._project)
        app.post("/classes", callback=self._change_classes)
        app.post("/replace", callback=self._replace_all)
        app.post("/export", callback=self._export)
        pictures = PictureRoutes(self._folder)
        actions = ActionRoutes(self._folder, self._keeper)
        reads = [pictures.image, pictures.view, pictures.cutout, actions.status, actions.history]
        for read in reads:
            app.get(f"/images/<number:int>/{read.__name__}", callback=read)
        for change in (
            pictures.open,
            actions.edits,
            actions.done,
            actions.save,
            actions.drop,
            actions.adopt,
            actions.replace,
            actions.assign,
        ):
            app.post(f"/images/<number:int>/{change.__name__}", callback=change)
        return app

    def _replace_all(self) -> dict[str, Any]:
        """Let every foreign mask be set aside, once its image has strokes."""
        statuses = self._keeper.every_status()
        self._keeper.replaceable |= {
            each for each in statuses if statuses[each].mask is MaskState.FOREIGN
        }
        return {}

    def _export(self) -> dict[str, Any]:
        """Export the images that are done or, on request, all that have a mask."""
        asked = request.body()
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
            "ports": self._ports,
            "notes": project.notes(),
            "palette": [describe(default_colour(value)) for value in range(256)],
        }

    def _change_classes(self) -> dict[str, Any]:
        change = partial(changed, self._folder, asked=request.body())
        return {"classes": described(self._folder.change_classes(change))}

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


def _key_of(entry: Entry, home: Path) -> str:
    """Return what names this work in any run, so that a waiting edit finds its own image."""
    parts = [os.fsencode(path.resolve()) for path in (entry.image, home)]
    parts += [entry.page.encode()] if entry.page else []
    return hashlib.sha256(b"\0".join(parts)).hexdigest()[:20]
