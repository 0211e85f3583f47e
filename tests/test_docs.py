"""The manual's examples run, and its links lead somewhere."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from editing import editing
from examples import ROOT, sample, save

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


TASKS = (ROOT / "docs/tasks.md").read_text("utf-8").split("\n## ")[1:]


@pytest.fixture
def samples(run):
    for folder in ("sample_images", "scribbles", "ground_truth", "sample_series", "sample_jobs"):
        shutil.copytree(ROOT / folder, folder)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            titles = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8").lower())
            assert anchor in [re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in titles]


def test_the_manual_stays_short():
    assert sum(len(page.read_text("utf-8").split()) for page in PAGES) < 15_000


def test_the_python_example_runs(samples, capsys):
    text = (ROOT / "docs/python.md").read_text("utf-8")
    exec("".join(re.findall(r"(?s)```python\n(.*?)```", text)), {})
    iou, labels, objects = capsys.readouterr().out.splitlines()
    assert objects == "['cup', 'spoon']"
    assert (float(iou) > 0.95, labels) == (True, "['low' 'low' 'high' 'high']")


@pytest.mark.slow
def test_the_command_examples_run(samples, run):
    for name in ("camera.jpg", "coins.png"):  # They have no truth, and would only take time.
        Path("sample_images", name).unlink()
    text = (ROOT / "docs/commands.md").read_text("utf-8").replace("\\\n", "")
    calls = re.findall(r"(?m)^segtool ((?:segment|evaluate|simulate|batch sample|tune).*)", text)
    assert len(calls) == 7
    for call in calls:
        expected = "Wrote" if "simulate" in call else "IoU" if "truth" in call else "seconds"
        assert expected in run(*shlex.split(call)).out


def stand_in_for_the_download(folder):
    image, _, truth = sample("horse")
    save(f"{folder}/weizmann_horse_db/rgb/horse002.jpg", image)
    save(f"{folder}/weizmann_horse_db/figure_ground/horse002.jpg", truth[1::2, 1::2])


@pytest.mark.skipif(os.name != "posix", reason="needs a POSIX shell")
@pytest.mark.parametrize("task", TASKS, ids=lambda task: task.splitlines()[0])
def test_the_tasks_run(samples, run, task):
    for extra, module in (("maps", "rasterio"), ("medical", "nibabel")):
        if f".[{extra}]" in task:
            pytest.importorskip(module)
    printed = ""
    for line in "".join(re.findall(r"(?s)```sh\n(.*?)```", task)).splitlines():
        words = shlex.split(line)
        if words[:2] == ["git", "clone"]:
            stand_in_for_the_download(words[-1])
        elif words[:2] == ["segtool", "draw"]:
            with editing(*words[2:]) as editor:
                assert editor.request("")[0] == 200
        elif words[0] == "segtool":
            printed = run(*words[1:]).out
        else:
            line = re.sub("^python", shlex.quote(sys.executable), line)
            printed = subprocess.check_output(line, shell=True, text=True)
    assert printed
    for promised in re.findall(r"That prints ([\d.]+\d)", task):
        assert promised in printed.split()
