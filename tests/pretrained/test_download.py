"""Downloads with the client's default settings, from a hub of our own on 127.0.0.1."""

import hashlib
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from segtool.pretrained.catalogue import CONFIG, WEIGHTS

pytest.importorskip("huggingface_hub")

FILES = {CONFIG: b"{}", WEIGHTS: b"weights" * 1000}
SHA256 = {name: hashlib.sha256(content).hexdigest() for name, content in FILES.items()}
REVISION = "a" * 40
# Only Xet's transfer of the bytes is replaced. The client lays out its cache as it does for users.
CLIENT = f"""
import os, sys, urllib.request
import huggingface_hub.file_download as client
from segtool.pretrained.catalogue import Checkpoint
from segtool.pretrained.download import downloaded
url = os.environ["HF_ENDPOINT"] + "/{REVISION}/{WEIGHTS}"
client.xet_get = lambda *, incomplete_path, **_: urllib.request.urlretrieve(url, incomplete_path)
print(downloaded(Checkpoint("sam2", sys.argv[1], "{REVISION}", *{[*SHA256.values()]}))[1])
"""


class Hub(BaseHTTPRequestHandler):
    """Serves one revision as Hugging Face does. `server.fault` spoils the weights on their way."""

    def do_HEAD(self):
        *_, revision, name = self.path.split("/")
        if revision != REVISION:
            self.send_error(404)
            return b""
        self.send_response(200)
        self.send_header("Content-Length", len(FILES[name]))
        self.send_header("ETag", SHA256[name])
        self.send_header("X-Repo-Commit", REVISION)
        if name == WEIGHTS:
            self.send_header("X-Xet-Hash", "b" * 64)
            self.send_header("X-Xet-Refresh-Route", f"{self.server.address}/token")
        self.end_headers()
        return self.server.fault(FILES[name]) if name == WEIGHTS else FILES[name]

    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.address = f"http://127.0.0.1:{server.server_port}"
        server.fault = bytes
        server.home = tmp_path
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def download(hub, repository="makers/model", **settings):
    """Return the path of the weights, or else the error."""
    defaults = {key: value for key, value in os.environ.items() if not key.startswith("HF_")}
    settings |= {"HF_ENDPOINT": hub.address, "HF_HOME": str(hub.home), "no_proxy": "127.0.0.1"}
    call = [sys.executable, "-c", CLIENT, repository]
    run = subprocess.run(call, env=defaults | settings, capture_output=True, text=True)
    return run.stderr.splitlines()[-1] if run.returncode else Path(run.stdout.strip())


def test_the_pinned_revision_arrives_and_then_needs_no_network(hub):
    weights = download(hub)
    assert weights.read_bytes() == FILES[WEIGHTS]
    assert download(hub, HF_HUB_OFFLINE="1") == weights


@pytest.mark.parametrize(
    ("fault", "said"),
    [(lambda content: content[:99], "could not be downloaded"), (bytes.upper, "arrived damaged")],
    ids=["cut", "changed"],
)
def test_a_bad_download_is_named_and_the_next_run_recovers(hub, fault, said):
    hub.fault = fault
    assert said in download(hub)
    hub.fault = bytes
    assert download(hub).read_bytes() == FILES[WEIGHTS]


def test_a_damaged_file_that_models_share_is_mended_and_never_deleted(hub):
    other = download(hub, "makers/other")
    weights = download(hub)
    weights.chmod(0o644)
    weights.write_bytes(FILES[WEIGHTS].upper())
    assert "could not be downloaded" in download(hub, HF_HUB_OFFLINE="1")
    assert (weights.exists(), other.exists()) == (True, True)
    assert download(hub).read_bytes() == other.read_bytes() == FILES[WEIGHTS]
