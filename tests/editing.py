"""Start `segtool draw`, and talk to it as its page does."""

import base64
import http.client
import io
import json
import multiprocessing
import os
import secrets
import signal
import sys
from contextlib import contextmanager
from urllib.parse import urlsplit

from examples import load

from segtool.cli import main

# Each editor is forked from a process that has done its imports, which would take a second each.
PROCESSES = multiprocessing.get_context("forkserver")
PROCESSES.set_forkserver_preload(["segtool.cli", "segtool.editor.routes", "segtool.editor.server"])
STATES = ["untouched", "started", "done", "empty"]


class Editor:
    def __init__(self, process, address):
        self.process, self.address = process, address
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
        assert self.ask("save", {}, image) == {}

    def finish(self, image=0, **seen):
        """Mark an image as done, and return its state."""
        assert self.ask("done", seen, image) == {}
        return self.state(image)

    def states(self):
        """Return a letter for each image: untouched, started, done or empty."""
        return "".join(self.state(k)[0] for k in range(len(self.names())))

    def state(self, image=0):
        letter = self.ask("status", image=image)["states"][image]
        return next(state for state in STATES if state[0] == letter)

    def view(self, query="", image=0):
        """Return the page's view, once it has every step."""
        while (view := self.ask(f"view?{query}", image=image)).get("facts", {}).get("isPending"):
            pass
        assert "error" not in view, view
        return view

    def facts(self, image=0):
        return self.view(image=image)["facts"]

    def objects(self, image=0):
        """Return each object's label, by its number."""
        return {each["number"]: each["label"] for each in self.facts(image)["objects"]}

    def shown(self, image=0, query=""):
        """Return where the page shows an object, or None if it shows no mask."""
        layer = self.view(f"view=cutout&{query}", image).get("result")
        return layer and pixels_of(layer) > 0

    def names(self):
        return [image["name"] for image in self.request("project")[1]["images"]]

    def change(self, image=0, **change):
        """Add a class or, given its label, change one."""
        return self.ask("classes", change, image)

    def export(self, kind, **options):
        answer = self.request("export", {"format": kind, **options})[1]
        return answer.get("message") or answer["error"]


def edit(**content):
    return {"id": secrets.token_hex(6), **content}


def step(kind, **values):
    """Return the edit that takes one step of a prompts file."""
    return edit(steps=[{"type": kind, **values}])


def click(*position, **values):
    return step("click", position=position, **values)


def line(*points, width=5, **values):
    return step("stroke", points=points, width=width, **values)


def undo(done):
    return edit(undo=done["id"])


def pixels_of(layer):
    return load(io.BytesIO(base64.b64decode(layer["file"])))


def draw(arguments, environment, pipe):
    os.environ.clear()
    os.environ.update(environment)
    sys.stdout = os.fdopen(pipe.fileno(), "w", closefd=False)
    signal.signal(signal.SIGHUP, signal.SIG_DFL)  # Under nohup, the editor would rightly ignore it.
    sys.argv = ["segtool", "draw", *arguments]
    main()


@contextmanager
def editing(*arguments, port=0):
    arguments = [*map(str, arguments), "--no-browser", "--port", str(port), "-q"]
    printed, pipe = PROCESSES.Pipe(duplex=False)
    process = PROCESSES.Process(target=draw, args=(arguments, dict(os.environ), pipe))
    process.start()
    pipe.close()
    try:
        with printed, os.fdopen(printed.fileno(), closefd=False) as lines:
            yield Editor(process, lines.readline().strip())
    finally:
        process.kill()
        process.join()
