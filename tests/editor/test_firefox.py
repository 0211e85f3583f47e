"""The editor's main path in Firefox, driven over WebDriver BiDi."""

import json
import shutil
import subprocess
from contextlib import ExitStack
from functools import partial

import numpy as np
import pytest
from editing import editing
from examples import iou, load, wait_until


@pytest.fixture
def firefox(tmp_path):
    """Yield a function that sends a command to the first tab."""
    client = pytest.importorskip("websockets.sync.client")
    if not (program := shutil.which("firefox-esr") or shutil.which("firefox")):
        pytest.skip("no firefox on PATH")
    (profile := tmp_path / "profile").mkdir()
    (profile / "user.js").write_text('user_pref("network.dns.disabled", true);\n')
    call = [
        program,
        "--headless",
        "--profile",
        profile,
        "--remote-debugging-port",
        "0",
        "about:blank",
    ]
    with ExitStack() as stack:
        process = stack.enter_context(subprocess.Popen(call, stderr=subprocess.PIPE, text=True))
        stack.callback(process.kill)
        address = next(line.split()[-1] for line in process.stderr if "BiDi listening" in line)
        socket = stack.enter_context(client.connect(f"{address}/session", proxy=None))

        def send(method, **params):
            socket.send(json.dumps({"id": 1, "method": method, "params": params}))
            answer = json.loads(socket.recv(60))
            assert answer["type"] == "success", answer
            return answer["result"]

        send(
            "session.new",
            capabilities={"alwaysMatch": {"unhandledPromptBehavior": {"default": "accept"}}},
        )
        tab = send("browsingContext.getTree")["contexts"][0]["context"]
        yield partial(send, context=tab, target={"context": tab})


def test_draw_restart_undo_and_save(run, files, firefox):
    def value_of(script):
        return firefox("script.evaluate", expression=script, awaitPromise=False)["result"].get(
            "value"
        )

    def open_page(editor):
        firefox("browsingContext.navigate", url=editor.address, wait="complete")
        wait_until(lambda: value_of("document.getElementById('stage').dataset.revision"))

    def says(text):
        wait_until(lambda: value_of("document.getElementById('saved').textContent") == text)

    def press(key):
        actions = [{"type": kind, "value": key} for kind in ("keyDown", "keyUp")]
        firefox("input.performActions", actions=[{"type": "key", "id": "k", "actions": actions}])

    def drag(*points):
        box = json.loads(
            value_of("JSON.stringify(document.getElementById('stage').getBoundingClientRect())")
        )
        scale = min((box["width"] - 32) / 80, (box["height"] - 32) / 60)
        middle = np.array([box["x"] + box["width"] / 2, box["y"] + box["height"] / 2])
        places = (middle + np.subtract(points, (39.5, 29.5)) * scale).astype(int).tolist()
        first, *others = ({"type": "pointerMove", "x": x, "y": y} for x, y in places)
        actions = [
            first,
            {"type": "pointerDown", "button": 0},
            *others,
            {"type": "pointerUp", "button": 0},
        ]
        firefox(
            "input.performActions", actions=[{"type": "pointer", "id": "m", "actions": actions}]
        )

    with editing("photo.png") as editor:
        open_page(editor)
        drag((24, 26), (36, 26))
        drag((60, 10), (70, 10))
        says("All saved")
    press("z")
    press("2")
    drag((8, 53), (70, 53), (70, 20))
    says("Not saved")
    with editing("photo.png") as editor:
        open_page(editor)
        wait_until(lambda: load("photo_scribbles.png")[53, 30] == 2)
        wait_until(lambda: not editor.ask("status")["due"])
    assert iou(load("photo_mask.png") > 0, files.truth) > 0.95
