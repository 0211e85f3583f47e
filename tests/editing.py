"""Start `segtool draw`, and talk to it as its page does."""

import base64
import http.client
import io
import json
import secrets
import subprocess
from contextlib import contextmanager
from urllib.parse import urlsplit

import numpy as np
from examples import SEGTOOL, load
from PIL import Image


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

    def send(self, *edits, image=0):
        """Store edits, and return why any were refused."""
        status, answer = self.request(f"images/{image}/edits", {"edits": edits})
        assert status == 200, answer
        return answer["refusals"]

    def ask(self, what, body=None, image=0):
        return self.request(f"images/{image}/{what}", body)[1]

    def save(self, image=0):
        return self.ask("save", {}, image)["mask"]

    def finish(self, image=0):
        """Mark an image as done, and return its state."""
        assert self.ask("done", {"done": True}, image) == {}
        return self.state(image)

    def state(self, image=0):
        return self.ask("status", image=image)["state"]

    def shown(self, image=0):
        """Return where the page shows an object, or None if it shows no mask."""
        layer = self.ask("view?view=cutout", image=image).get("result")
        if layer is None:
            return None
        with Image.open(io.BytesIO(base64.b64decode(layer["file"]))) as picture:
            return np.array(picture.convert("RGBA"))[..., 3] > 0

    def names(self):
        return [image["name"] for image in self.request("project")[1]["images"]]

    def change(self, **change):
        return self.request("classes", {"listed": True} | change)[1]


def line(value, *points, width=5, listed=False, **place):
    """Return the edit that draws a stroke. The eraser's value is None."""
    stroke = {"value": value, "width": width, "points": points, **place}
    return {"id": secrets.token_hex(6), "stroke": stroke, "listed": listed}


def removal(x, y):
    return {"id": secrets.token_hex(6), "remove": line(1, (x, y))["stroke"]}


def undo(edit):
    return {"id": secrets.token_hex(6), "undo": edit["id"]}


def pixels_of(layer):
    return load(io.BytesIO(base64.b64decode(layer["file"])))


@contextmanager
def editing(*arguments, port=0):
    call = [*SEGTOOL, "draw", *map(str, arguments), "--no-browser", "--port", str(port), "-q"]
    with subprocess.Popen(call, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield Editor(process)
        finally:
            process.kill()
