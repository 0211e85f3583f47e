"""The ports that a project was edited on.

A browser keeps unsent edits for one address, port included, so that no other page can read them.
An editor therefore also answers on the project's earlier ports, where its page collects them.
"""

import hashlib
import os
import socket
from contextlib import suppress
from pathlib import Path

import platformdirs

from segtool.core.errors import CallError, InputError
from segtool.io.atomic import write_text

LOOPBACK = "127.0.0.1"
_USUAL_PORT = 8631
_MAX_PORTS = 8  # A project gets a new one only by --port, or if all that it had are taken.


def listeners_for(home: Path, port: int | None) -> list[socket.socket]:
    """Listen on the port to use, which comes first, and on the earlier ones that are free."""
    key = hashlib.sha256(os.fsencode(home.resolve())).hexdigest()[:20]
    record = Path(platformdirs.user_state_dir("segtool"), "ports-1", key)
    earlier = []
    with suppress(OSError, ValueError):
        earlier = [int(word) for word in record.read_text("ascii").split()]
    listeners = [] if port is None else [_listener(port)]
    for other in earlier:
        with suppress(CallError):
            listeners.append(_listener(other))
    if not listeners:
        with suppress(CallError):
            listeners = [_listener(_USUAL_PORT)]
    listeners = listeners or [_listener(0)]
    ports = list(dict.fromkeys([port_of(listeners[0]), *earlier]))[:_MAX_PORTS]
    with suppress(InputError):  # Without the record, the usual port still finds its own.
        write_text(record, " ".join(map(str, ports)))
    return listeners


def port_of(listener: socket.socket) -> int:
    """Return the port that a socket listens on."""
    return int(listener.getsockname()[1])


def _listener(port: int) -> socket.socket:
    try:
        return socket.create_server((LOOPBACK, port))
    except (OSError, OverflowError):
        raise CallError(f"Port {port} is taken or not allowed; choose another --port.") from None
