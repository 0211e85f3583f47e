"""What the page may ask for. Photos go by their number, so no request ever names a file."""

import base64
import hashlib
import os
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

import bottle

from segtool.core.colours import PALETTE
from segtool.core.errors import CallError, InputError, sentence_for
from segtool.editor import views
from segtool.editor.album import edited_copy
from segtool.editor.canvas import stroke_from
from segtool.editor.sheet import Sheet
from segtool.workflows.job import Job, Plan

_STATIC = Path(__file__).with_name("static")
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
MOST_REQUEST_BYTES = 2 << 20


class Editor:
    """The photos, of which one is open at a time, since a large one takes much memory."""

    def __init__(self, jobs: list[Job], plan: Plan) -> None:
        self._jobs, self._plan = jobs, plan
        self._sheet: Sheet | None = None
        self._opening = threading.Lock()

    def application(self) -> Any:
        """Return the WSGI application."""
        bottle.BaseRequest.MEMFILE_MAX = MOST_REQUEST_BYTES
        app = bottle.Bottle()
        app.install(_with_sentences)
        app.get("/", callback=lambda: _static("index.html"))
        app.get("/<name:re:[a-z]+[.](?:js|css)>", callback=_static)
        app.get("/photos", callback=self._photos)
        app.post("/photos/<number:int>", callback=self._open)
        app.get("/sheets/<key>/photo", callback=self._photo)
        app.get("/sheets/<key>/strokes", callback=self._opened_strokes)
        app.post("/sheets/<key>/strokes", callback=self._save_strokes)
        app.post("/sheets/<key>/preview", callback=self._preview)
        app.post("/sheets/<key>/save", callback=lambda key: self._edited(key).save())
        return app

    def open(self, number: int) -> Sheet:
        """Save the open photo's work, and read another from its files."""
        with self._opening:
            self.close()
            self._sheet = Sheet(self._jobs[number], self._plan, self._sheet)
            return self._sheet

    def close(self) -> None:
        """Save the open photo's work."""
        if self._sheet is not None:
            self._sheet.close()

    def _photos(self) -> dict[str, Any]:
        photos = [
            {"name": job.name, "marked": job.scribbles.exists() or edited_copy(job).exists()}
            for job in self._jobs
        ]
        return {"photos": photos, "palette": PALETTE.tolist()}

    def _open(self, number: int) -> dict[str, Any]:
        if not 0 <= number < len(self._jobs):
            raise bottle.HTTPResponse({"error": "There is no such photo."}, 404)
        sheet = self.open(number)
        return {
            "key": sheet.key,
            "height": sheet.opened.shape[0],
            "width": sheet.opened.shape[1],
            "unmarked": sheet.unmarked,
            "drawn": list(sheet.state.counts),
            "strokesFile": str(sheet.strokes_path),
            "maskFile": str(sheet.job.mask),
            "identity": hashlib.sha256(os.fsencode(sheet.strokes_path.absolute())).hexdigest(),
        }

    def _current(self, key: str) -> Sheet:
        sheet = self._sheet
        if sheet is None or sheet.key != key:
            error = "The editor was opened in another tab; go on there, or reload this one."
            raise bottle.HTTPResponse({"error": error}, 409)
        return sheet

    def _edited(self, key: str) -> Sheet:
        """Apply the edit that every POST carries, so that their order does not matter."""
        sheet, edit = self._current(key), bottle.request.json
        kinds = {"revision": int, "keep": int, "strokes": list}
        if not isinstance(edit, dict) or any(type(edit.get(k)) is not v for k, v in kinds.items()):
            raise InputError("An edit needs a revision, a number to keep and strokes.")
        strokes = [stroke_from(stroke, sheet.opened.shape) for stroke in edit["strokes"]]
        sheet.edit(edit["revision"], edit["keep"], strokes)
        return sheet

    def _photo(self, key: str) -> bytes:
        bottle.response.content_type = "image/jpeg"
        return views.photo_file(self._current(key).image.rgb)

    def _opened_strokes(self, key: str) -> bytes:
        sheet, bottle.response.content_type = self._current(key), "image/png"
        return views.strokes_file(sheet.opened, sheet.unmarked)

    def _save_strokes(self, key: str) -> dict[str, Any]:
        self._edited(key).save_strokes()
        return {}

    def _preview(self, key: str) -> dict[str, Any]:
        picture, facts = self._edited(key).preview(bottle.request.query.view)
        return facts | {"picture": picture and base64.b64encode(picture).decode()}


def _static(name: str) -> Any:
    # Some systems' own tables call JavaScript plain text, which browsers then refuse to run.
    return bottle.static_file(name, _STATIC, _TYPES[Path(name).suffix])


def _with_sentences(route: Callable[..., Any]) -> Callable[..., Any]:
    def answer(**parts: Any) -> Any:
        try:
            return route(**parts)
        except bottle.HTTPResponse:
            raise
        except Exception as error:
            status = 400 if isinstance(error, InputError | CallError) else 500
            return bottle.HTTPResponse({"error": sentence_for(error)}, status)

    return answer
