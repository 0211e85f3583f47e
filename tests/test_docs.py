"""The manual's examples run, and its links lead somewhere."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
from examples import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.fixture
def samples(run):
    for folder in ("sample_images", "scribbles", "ground_truth"):
        Path(folder).mkdir()
        for name in ("coffee", "horse"):
            shutil.copy(next((ROOT / folder).glob(f"{name}.*")), folder)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            titles = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8").lower())
            assert anchor in [re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in titles]


def test_the_python_example_runs(samples, capsys):
    exec(re.search(r"(?s)```python\n(.*?)```", (ROOT / "docs/python.md").read_text("utf-8"))[1])
    iou, labels = capsys.readouterr().out.splitlines()
    assert (float(iou) > 0.95, labels) == (True, "['low' 'low' 'high' 'high']")


def test_the_command_examples_run(samples, run):
    text = (ROOT / "docs/commands.md").read_text("utf-8").replace("\\\n", "")
    calls = re.findall(r"(?m)^segtool ((?:segment|evaluate|batch sample|tune).*)", text)
    assert len(calls) == 4
    for call in calls:
        assert ("IoU" if "truth" in call else "seconds") in run(*shlex.split(call)).out
