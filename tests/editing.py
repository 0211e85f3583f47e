"""Start `segtool draw`, and talk to it as its page does."""

import http.client
import json
import subprocess
from contextlib import contextmanager
from urllib.parse import urlsplit

from examples import SEGTOOL


class Editor:
    def __init__(self, process):
        self.process, self.address = process, process.stdout.readline().strip()
        self.parts = urlsplit(self.address)
        assert self.parts.hostname == "127.0.0.1"

    def request(self, path, body=None, **headers):
        """Return the status and the content. A path with no leading / starts at the page."""
        connection = http.client.HTTPConnection(self.parts.netloc, timeout=60)
        connection.request(
            "GET" if body is None else "POST",
            path if path.startswith("/") else self.parts.path + path,
            None if body is None else json.dumps(body),
            {"Content-Type": "application/json"}
            | {k.replace("_", "-"): v for k, v in headers.items()},
        )
        with connection.getresponse() as response:
            content = response.read()
        connection.close()
        is_json = "json" in response.getheader("Content-Type")
        return response.status, json.loads(content) if is_json else content

    def open(self, number=0):
        self.sheet = self.request(f"photos/{number}", {})[1]
        return self.sheet

    def edit(self, what, revision, keep, *strokes):
        edit = {"revision": revision, "keep": keep, "strokes": strokes}
        return self.request(f"sheets/{self.sheet['key']}/{what}", edit)


@contextmanager
def editing(*arguments, port=0):
    call = [*SEGTOOL, "draw", *map(str, arguments), "--no-browser", "--port", str(port), "-q"]
    with subprocess.Popen(call, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield Editor(process)
        finally:
            process.kill()
