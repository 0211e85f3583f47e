import json
import os
import sys
from dataclasses import dataclass

import numpy as np
import pytest
from examples import disc_example, save, seeds

from segtool.cli import main
from segtool.workflows import workers


def pytest_addoption(parser):
    parser.addoption(
        "--thorough", action="store_true", help="Add the slow tests, and use real workers in all."
    )


def pytest_configure():
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # The tests themselves fill the cores.


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--thorough"):
        items[:] = [item for item in items if not item.get_closest_marker("slow")]


@pytest.fixture(autouse=True)
def workers_in_this_process(request, monkeypatch):
    """Starting workers would take most of the time of most commands."""
    if not (request.config.getoption("--thorough") or request.node.get_closest_marker("workers")):
        monkeypatch.setattr(workers, "_Processes", lambda jobs: workers.ThisProcess())


@dataclass
class Result:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture(autouse=True, scope="session")
def own_state(tmp_path_factory):
    """The editor's record of its ports must not go into the user's own folder."""
    os.environ["XDG_STATE_HOME"] = str(tmp_path_factory.mktemp("state"))


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Run a command in an empty folder. It must end with the given status."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0):
        monkeypatch.setattr(sys, "argv", ["segtool", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        result = Result(stop.value.code or 0, *capsys.readouterr())
        assert result.status == status, result.err
        assert "Unexpected" not in result.err
        return result

    return run


@pytest.fixture
def files(tmp_path):
    """Write photo.png, strokes.png and truth.png, and return their arrays."""
    example = disc_example()
    save(tmp_path / "photo.png", example.image)
    save(tmp_path / "strokes.png", example.strokes)
    save(tmp_path / "truth.png", example.truth)
    return example


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """Where everything is installed, as in .ci/run, a skipped test has failed."""
    report = yield
    if report.skipped and os.environ.get("SEGTOOL_NO_SKIPS"):
        report.outcome = "failed"
    return report


@pytest.fixture(params=seeds(4, quick=2))
def rng(request):
    return np.random.default_rng(request.param)
