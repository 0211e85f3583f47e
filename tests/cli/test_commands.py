"""segment, evaluate, methods, and the options that commands share."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import tifffile
from examples import ROOT, iou, load, make_folders, save, three_class_example
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import segtool
from segtool.cli import commands
from segtool.core.settings import SETTINGS
from segtool.methods.table import METHODS

SEGMENT = ["segment", "photo.png", "strokes.png", "-o", "mask.png"]


def test_segment_writes_what_python_returns(run, files):
    result = run(*SEGMENT, "--truth", "truth.png", "--json", "--report", "r.json", "--seed", 3)
    expected = segtool.segment(files.image, files.strokes, seed=3).mask
    assert_array_equal(load("mask.png"), expected * np.uint8(255), strict=True)
    assert result.json["iou"] == pytest.approx(iou(expected, files.truth))
    assert {"pcr", "apcr", "dice", "seconds", "version", "settings"} < set(result.json)
    assert json.loads(Path("r.json").read_text()) == result.json
    assert "object = 1, 108 px; background = 2, 612 px" in result.err
    assert run(*SEGMENT, "-q").err == ""


def test_pictures_and_probabilities(run, files):
    run(*SEGMENT, "--overlay", "o.jpg", "--cutout", "c.png", "--probabilities", "p.npy")
    run(*SEGMENT, "--probabilities", "p.tif")
    mask, cutout, shares = load("mask.png") > 0, load("c.png").astype(int), np.load("p.npy")
    assert load("o.jpg").shape == files.image.shape
    assert_array_equal(cutout[..., 3] > 127, mask)
    edge = (cutout[..., 3] > 0) & (cutout[..., 3] < 255)
    assert edge.sum() > 100
    assert np.abs(cutout[edge, :3] - (210, 160, 60)).max() < 45  # No fringe of the background.
    assert_array_equal(shares.argmax(axis=2) == 0, mask)
    assert_allclose(shares.sum(axis=2), 1, atol=1e-6)
    assert_array_equal(tifffile.imread("p.tif"), np.moveaxis(shares, 2, 0))


def test_more_classes_keep_their_ids_and_are_visible(run):
    image, strokes, truth = three_class_example((4, 5, 9))
    call = ["segment", save("p.png", image), save("s.png", strokes), "-o", "m.png", "--json"]
    assert run(*call, "--truth", save("t.png", truth)).json["iou"] > 0.98
    with Image.open("m.png") as mask:
        assert (mask.mode, np.unique(mask).tolist()) == ("P", [4, 5, 9])
        assert np.array(mask.convert("RGB")).max(axis=2).min() > 100


def test_wide_ids_need_a_tiff(run):
    image, strokes, _ = three_class_example((1, 2, 700))
    call = ["segment", save("p.png", image), save("s.png", strokes), "-o"]
    assert ".tif" in run(*call, "m.png", status=1).err
    run(*call, "m.tif")
    assert np.unique(tifffile.imread("m.tif")).tolist() == [1, 2, 700]


def test_kept_ids_score_like_black_and_white(run, files):
    scores = [
        run(*SEGMENT, "--truth", "truth.png", "--json", *more).json["iou"]
        for more in ([], ["--keep-ids"])
    ]
    assert np.unique(load("mask.png")).tolist() == [1, 2]
    assert scores == [run("evaluate", "mask.png", "truth.png", "--json").json["iou"]] * 2


@pytest.mark.parametrize(
    "arguments, status, cause",
    [
        (["segment", "none.png", "strokes.png", "-o", "mask.png"], 1, "none.png does not exist"),
        (
            ["segment", "photo.png", "truth.png", "-o", "mask.png", "--no-refine"],
            1,
            "background too",
        ),
        (["segment", ".", "strokes.png", "-o", "mask.png"], 1, "is a folder"),
        ([*SEGMENT, "--truth", "photo.png"], 1, "several colours"),
        ([*SEGMENT, "--foreground", "7"], 1, "one of: 1, 2"),
        ([*SEGMENT[:-1], "mask.jpg"], 2, "lossy"),
        ([*SEGMENT[:-1], "./photo.png"], 2, "is an input"),
        ([*SEGMENT[:-1], "photo.png/mask.png"], 2, "is a file"),
        ([*SEGMENT, "--overlay", "mask.png"], 2, "twice"),
        ([*SEGMENT, "--report", "r.txt"], 2, ".json or .csv"),
        ([*SEGMENT, "--method", "magic"], 2, "gt-border"),
        ([*SEGMENT, "--set", "graph.sigma"], 2, "KEY=VALUE"),
        ([*SEGMENT, "--set", "graph.sigma=-1"], 2, "graph.sigma must be"),
        ([*SEGMENT, "--config", "photo.png"], 2, "UTF-8"),
        ([*SEGMENT, "--page", "0"], 2, "--page"),
        (["methods", "magic"], 2, "no method"),
    ],
)
def test_bad_input_gets_one_sentence_and_writes_nothing(run, files, arguments, status, cause):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    result = run(*arguments, status=status)
    assert cause in result.err
    assert (result.out, result.err.count("\n")) == ("", 1)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_link_to_an_input_is_an_input(run, files):
    os.link("photo.png", "mask.png")
    assert "is an input" in run(*SEGMENT, status=2).err


def test_a_full_disk_leaves_the_old_mask(run, files, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    Path("mask.png").write_text("old")
    monkeypatch.setattr(os, "fsync", full)
    assert "No space left" in run(*SEGMENT, status=1).err
    assert Path("mask.png").read_text() == "old"
    assert not list(Path().glob(".*"))


def test_options_overrule_a_settings_file(run, files):
    text = 'method = "lgc"\r\nseed = 4\r\n[graph]\r\nsigma = 0.3\r\nneighbors = 7\r\n'
    Path("s.toml").write_bytes(text.encode("utf-8-sig"))
    report = run(*SEGMENT, "--config", "s.toml", "--set", "graph.sigma=0.5", "--json").json
    assert (report["method"], report["seed"]) == ("lgc", 4)
    assert (report["settings"]["graph.sigma"], report["settings"]["graph.neighbors"]) == (0.5, 7)


def test_evaluate_lists_every_missing_pair(run, tmp_path):
    make_folders(tmp_path, ["a", "b"])
    for name in ("a_mask", "c"):
        save(f"masks/{name}.png", load("truth/a.png"))
    report = run("evaluate", "masks", "truth", "--json", status=1).json
    assert (report["mean"]["iou"], report["unscored"]) == (1, ["c"])
    assert [failure["name"] for failure in report["failed"]] == ["b"]


def test_methods_lists_the_table_that_checks_settings(run):
    text, listing = run("methods", *METHODS).out, run("methods", "--json").json
    assert all(name in text for name in [*METHODS, *SETTINGS])
    for method in listing["methods"]:
        for key, value in (
            item for column in method["defaults"].values() for item in column.items()
        ):
            assert SETTINGS[key].check(key, value) == value


def test_bare_methods_gives_a_line_to_each(run):
    assert [line.split()[0] for line in run("methods").out.splitlines()] == list(METHODS)


@pytest.mark.parametrize("name", commands.commands)
def test_help_lists_the_command_and_ends_with_a_valid_example(run, name):
    assert f"\n  {name}  " in run("--help").out
    title, example = run(name, "--help").out.splitlines()[-2:]
    assert (title, example.split()[:2]) == ("Example:", ["segtool", name])
    commands.commands[name].make_context(name, example.split()[2:])


@pytest.mark.parametrize("name", commands.commands)
def test_help_starts_with_a_few_everyday_options_and_lists_each_option_once(run, name):
    text = run(name, "--help").out
    first = re.search(r"(?ms)^([A-Z][\w -]+):\n(.*?)\n\n", text)
    everyday = re.findall(r"(?m)^  (?:-\w, )?(--[\w-]+)", first[2])
    assert first[1] == "Everyday options" and len(everyday) < 10
    options = [each for each in commands.commands[name].params if each.param_type_name == "option"]
    assert {max(each.opts, key=len) for each in options if each.required} <= set(everyday)
    listed = re.findall(r"(?m)^  (?:-\w, )?(--[\w-]+)", text)
    assert sorted(listed) == sorted(["--help", *(max(each.opts, key=len) for each in options)])


@pytest.mark.parametrize("name", commands.commands)
def test_every_option_has_help_and_is_in_the_manual(run, name):
    manual = "".join(page.read_text("utf-8") for page in (ROOT / "docs").glob("*.md"))
    assert "Usage" in run(name, "--help").out
    for option in commands.commands[name].params:
        if option.param_type_name == "option":
            assert option.help
            assert any(
                f"`{spelling}" in manual or f" {spelling} " in manual for spelling in option.opts
            )


@pytest.mark.parametrize(
    "arguments, unwanted",
    [
        (["--help"], {"numpy", "scipy"}),
        (
            SEGMENT,
            {"torch", "transformers", "sklearn", "skimage", "bottle", "jinja2", "distributed"},
        ),
    ],
)
def test_commands_import_only_what_they_need(run, files, arguments, unwanted):
    call = [sys.executable, "-X", "importtime", "-m", "segtool", *arguments]
    log = subprocess.run(call, capture_output=True, text=True, check=True).stderr
    imported = {line.split("|")[-1].strip() for line in log.splitlines()}
    assert "click" in imported
    assert not imported & unwanted
