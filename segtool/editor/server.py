"""Serve an application to this user's browser, and to nobody else."""

import logging
import secrets
import socket
from collections.abc import Iterable
from typing import Any
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

import waitress

from segtool.editor.ports import LOOPBACK, port_of
from segtool.editor.routes import MAX_REQUEST_BYTES

_PREFIX = "/segtool/"
_HEADERS = [
    ("Referrer-Policy", "same-origin"),
    ("X-Content-Type-Options", "nosniff"),
    ("Cache-Control", "no-store"),
]


class Server:
    """Listens from the start. `address` holds the token, which every request's path must too."""

    def __init__(self, application: WSGIApplication, listeners: list[socket.socket]) -> None:
        self._application = application
        self._token = secrets.token_urlsafe(18)
        ports = map(port_of, listeners)
        self._hosts = [f"{name}:{port}" for port in ports for name in (LOOPBACK, "localhost")]
        origins = " ".join(f"http://{host}" for host in self._hosts)
        policy = (
            f"default-src 'self'; img-src 'self' data: blob:; "
            f"frame-src {origins}; frame-ancestors {origins}"
        )
        self._headers = [("Content-Security-Policy", policy), *_HEADERS]
        self.address = f"http://{self._hosts[0]}{_PREFIX}{self._token}/"
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # A quick pen fills it.
        self._server = waitress.create_server(
            self._guarded, sockets=listeners, threads=8, max_request_body_size=MAX_REQUEST_BYTES
        )

    def run(self) -> None:
        """Serve until Ctrl-C."""
        self._server.run()

    def _guarded(self, request: WSGIEnvironment, start: StartResponse) -> Iterable[bytes]:
        token, slash, path = request["PATH_INFO"].removeprefix(_PREFIX).partition("/")
        host = request.get("HTTP_HOST")
        ours = host in self._hosts and request.get("HTTP_ORIGIN") in (None, f"http://{host}")
        if not (ours and slash and secrets.compare_digest(token.encode(), self._token.encode())):
            start("403 Forbidden", [("Content-Type", "text/plain"), *self._headers])
            return [b"Open the whole address that segtool draw printed."]

        def start_with_headers(status: str, headers: list[tuple[str, str]], *rest: Any) -> Any:
            return start(status, headers + self._headers, *rest)

        return self._application(request | {"PATH_INFO": f"/{path}"}, start_with_headers)
