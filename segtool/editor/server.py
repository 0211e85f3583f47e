"""Serve an application to this user's browser, and to nobody else."""

import logging
import secrets
import socket
from collections.abc import Iterable
from contextlib import suppress
from typing import Any
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

import waitress

from segtool.core.errors import CallError
from segtool.editor.routes import MAX_REQUEST_BYTES

_LOOPBACK = "127.0.0.1"
_PREFIX = "/segtool/"  # The page's cookies, which hold unsent edits, are for this path alone.
_USUAL_PORT = 8631
_HEADERS = [
    (
        "Content-Security-Policy",
        "default-src 'self'; img-src 'self' data: blob:; frame-ancestors 'none'",
    ),
    ("Referrer-Policy", "same-origin"),
    ("X-Content-Type-Options", "nosniff"),
    ("Cache-Control", "no-store"),
]


class Server:
    """Listens from the start. `address` holds the token, which every request's path must too."""

    def __init__(self, application: WSGIApplication, port: int | None) -> None:
        listener = _listener(port)
        port = listener.getsockname()[1]
        self._application = application
        self._token = secrets.token_urlsafe(18)
        self._hosts = [f"{_LOOPBACK}:{port}", f"localhost:{port}"]
        self.address = f"http://{self._hosts[0]}{_PREFIX}{self._token}/"
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # A quick pen fills it.
        self._server = waitress.create_server(
            self._guarded, sockets=[listener], threads=8, max_request_body_size=MAX_REQUEST_BYTES
        )

    def run(self) -> None:
        """Serve until Ctrl-C."""
        self._server.run()

    def _guarded(self, request: WSGIEnvironment, start: StartResponse) -> Iterable[bytes]:
        token, slash, path = request["PATH_INFO"].removeprefix(_PREFIX).partition("/")
        host = request.get("HTTP_HOST")
        ours = host in self._hosts and request.get("HTTP_ORIGIN") in (None, f"http://{host}")
        if not (ours and slash and secrets.compare_digest(token.encode(), self._token.encode())):
            start("403 Forbidden", [("Content-Type", "text/plain"), *_HEADERS])
            return [b"Open the whole address that segtool draw printed."]

        def start_with_headers(status: str, headers: list[tuple[str, str]], *rest: Any) -> Any:
            return start(status, headers + _HEADERS, *rest)

        return self._application(request | {"PATH_INFO": f"/{path}"}, start_with_headers)


def _listener(port: int | None) -> socket.socket:
    if port is None:
        with suppress(OSError):
            return socket.create_server((_LOOPBACK, _USUAL_PORT))
    try:
        return socket.create_server((_LOOPBACK, port or 0))
    except OSError:
        raise CallError(f"Port {port} is taken or not allowed; choose another --port.") from None
