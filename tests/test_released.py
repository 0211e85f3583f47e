"""What was released stays: programs keep working, and stored files keep opening.

The files in stored/ were written by the release that they name. Never write them again.
A surface lists what its release added to or changed in the one before.
"""

import inspect
import json
import shutil
from operator import attrgetter
from pathlib import Path
from typing import get_args

import numpy as np
import pytest
from editing import edit, editing
from examples import ROOT, load, make_folders, rows_of
from numpy.testing import assert_array_equal

import segtool
from segtool.cli import commands
from segtool.core.steps import Picture, Step, Tracked
from segtool.io.prompts_file import read_prompts

STORED = ROOT / "tests/stored"
SURFACES = {path.stem: json.loads(path.read_bytes()) for path in sorted(STORED.glob("surface-*"))}
FOLDERS = "photos strokes --truth truth --jobs 1"
REPORTING = {
    "segment": "photos/a.png strokes/a.png -o m.png --truth truth/a.png",
    "batch": f"{FOLDERS} -o out",
    "evaluate": "truth truth",
    "simulate": "photos truth -o made --jobs 1",
    "compare": f"{FOLDERS} --method fcm",
    "tune": f"{FOLDERS} -o s.toml --grid graph.sigma=0.1",
    "classify": "t.csv --label kind --truth-column truth -o filled.csv",
    "train": "photos strokes -o model.npz",
    "predict": "stored.npz photos --truth truth -o out --jobs 1",
    "measure": "truth -o objects.csv --images photos --jobs 1",
    "export": "truth --images photos --format coco -o coco.json --jobs 1",
}


def each(part):
    """Run a test on every name in a part of every release's surface."""
    cases = [
        pytest.param(name, released, id=f"{name}-{release}")
        for release, surface in SURFACES.items()
        for name, released in surface[part].items()
    ]
    return pytest.mark.parametrize(("name", "released"), cases)


def options_of(command):
    return {
        spelling: {"flag": option.is_flag, "repeatable": option.multiple}
        for option in command.params
        if option.param_type_name == "option"
        for spelling in option.opts + option.secondary_opts
    }


def required_of(command):
    return [max(param.opts, key=len) for param in command.params if param.required]


def arguments_of(command):
    return [param.nargs for param in command.params if param.param_type_name == "argument"]


def keys_of(value, prefix=""):
    """Return the path to every value of a report."""
    if isinstance(value, dict):
        return {key for name, part in value.items() for key in keys_of(part, f"{prefix}/{name}")}
    parts = value if isinstance(value, list) else []
    return {prefix}.union(*(keys_of(part, prefix) for part in parts))


def report_of(run, name):
    make_folders(Path(), "ab")
    Path("t.csv").write_text("x,kind,truth\n0,a,a\n1,,a\n9,b,b\n")
    shutil.copy(STORED / "model-1/model.npz", "stored.npz")
    report = run(name, *REPORTING[name].split(), "--json", "--report", "r.csv").json
    return {
        "json": sorted(keys_of(report)),
        "csv": Path("r.csv").read_text().splitlines()[0].split(","),
    }


def signature_of(function):
    return [
        [name, given.kind.name, "required" if given.default is given.empty else given.default]
        for name, given in inspect.signature(function).parameters.items()
    ]


@each("commands")
def test_commands_keep_their_arguments_and_options(name, released):
    command = commands.commands[name]
    assert arguments_of(command) == released["arguments"]
    assert len(required_of(command)) <= len(released["required"])
    for spelling, kind in released["options"].items():
        assert options_of(command)[spelling]["flag"] == kind["flag"]
        assert options_of(command)[spelling]["repeatable"] >= kind["repeatable"]


def test_methods_keep_their_set_keys_and_the_values_that_they_take(run):
    listing = run("methods", "--json").json
    allowed = {key: about["allowed"] for key, about in listing["parameters"].items()}
    defaults = {method["name"]: keys_of(method["defaults"]) for method in listing["methods"]}
    for surface in SURFACES.values():
        assert allowed.items() >= surface["set keys"].items()
        assert all(defaults[name] >= set(keys) for name, keys in surface["methods"].items())


@each("reports")
def test_reports_keep_their_keys(run, name, released):
    for kind, keys in report_of(run, name).items():
        assert set(keys) >= set(released[kind])


def test_python_has_its_names_and_no_others():
    released = [[*surface["functions"], *surface["results"]] for surface in SURFACES.values()]
    assert set(segtool.__all__) == {name.split(".")[0] for names in released for name in names}
    assert all(getattr(segtool, name).__doc__ for name in segtool.__all__)


@each("functions")
def test_functions_keep_their_arguments(name, released):
    now = signature_of(attrgetter(name)(segtool))
    positional = [argument for argument in released if argument[1] != "KEYWORD_ONLY"]
    assert [argument[:2] for argument in now[: len(positional)]] == [own[:2] for own in positional]
    assert all(argument in now for argument in released if argument[2] != "required")
    assert all(argument in released for argument in now if argument[2] == "required")


@each("results")
def test_results_keep_their_attributes(name, released):
    result = getattr(segtool, name)
    assert {*dir(result), *result.__dataclass_fields__} >= set(released)


def test_settings_of_format_1_still_open(run, files):
    call = ["segment", "photo.png", "strokes.png", "-o", "mask.png", "--config"]
    report = run(*call, STORED / "settings-1.toml", "--json").json
    assert (report["refine"], report["settings"]["graph.sigma"]) == (True, 0.125)
    Path("s.toml").write_text("format = 2")
    assert "upgrade" in run(*call, "s.toml", status=2).err


def test_masks_that_name_no_inputs_are_made_again_and_their_strokes_mean_the_same(run):
    for folder in ("images", "scribbles", "masks"):  # Copied in this order, the masks are newest.
        shutil.copytree(STORED / "batch-32ebf2d" / folder, folder, copy_function=shutil.copyfile)
    made = run("batch", "images", "scribbles", "-o", "masks", "--resume", "--json").json["images"]
    assert [image.get("resumed") for image in made] == [None] * 3
    for mask in Path("masks").iterdir():
        assert_array_equal(load(STORED / "batch-32ebf2d/masks" / mask.name), load(mask))


def test_a_batch_of_the_last_release_is_resumed_replaced_and_measured(run):
    for folder in ("images", "scribbles", "masks"):
        shutil.copytree(STORED / "batch-9907040" / folder, folder, copy_function=shutil.copyfile)
    shutil.copy(STORED / "batch-9907040/names.txt", ".")
    table = run("measure", "masks", "-o", "t.csv", "--json").json
    assert list(table["classes"]) == ["crop", "forest", "water"]
    call = ["batch", "images", "scribbles", "-o", "masks", "--classes", "names.txt", "--json"]
    assert run(*call, "--resume").json["images"][0]["resumed"]
    assert "resumed" not in run(*call).json["images"][0]


def test_what_commands_wrote_is_still_known_as_theirs(run):
    shutil.copytree(STORED / "outputs-1", ".", dirs_exist_ok=True)
    run("batch", "images", "scribbles", "-o", "masks", "--overlays", "overlays")
    run("export", "masks", "--images", "images", "--format", "yolo", "-o", "set")
    run("measure", "masks", "-o", "t.csv", "--instances", "labels")


def test_the_editor_opens_the_strokes_of_the_release(run):
    for folder in ("images", "scribbles"):
        shutil.copytree(STORED / "batch-32ebf2d" / folder, folder)
    with editing("images", "--scribbles", "scribbles", "-o", "masks") as editor:
        for number, name in enumerate(editor.names()[:2]):
            editor.save(number)
            assert_array_equal(
                load(f"masks/{name}.png"), load(STORED / f"batch-32ebf2d/masks/{name}.png")
            )


@pytest.mark.parametrize("name", ["editor-1", "editor-2", "editor-3"])
def test_opening_an_editors_folder_changes_no_mask_and_shows_each(run, name):
    shutil.copytree(STORED / name, "in")
    with editing("in", "--no-refine") as editor:
        for number, stem in enumerate(editor.names()):
            mask = load(f"in/masks/{stem}.png") > 0
            assert_array_equal(editor.shown(number) if mask.any() else False, mask)
            editor.finish(number)
    for path in (STORED / name).rglob("*.png"):
        assert Path("in", path.relative_to(STORED / name)).read_bytes() == path.read_bytes()


def test_a_folder_of_the_editors_format_1_opens_whole(run):
    shutil.copytree(STORED / "editor-1", "in")
    mask, strokes = (load(f"in/{role}/a.png") for role in ("masks", "scribbles"))
    with editing("in") as editor:
        assert (editor.states(), editor.request("project")[1]["start"]) == ("ds", 1)
        assert [own["name"] for own in editor.facts()["classes"]] == ["disc"]
        later = editor.facts()["undoable"][1:]
        assert editor.send(*(edit(undo=each) for each in later[::-1])) == []
        editor.save()
    assert np.unique(load("in/scribbles/a.png")).tolist() == [1, 255]
    with editing("in") as editor:
        assert editor.send(*(edit(redo=each) for each in later)) == []
        editor.save()
    assert_array_equal(load("in/masks/a.png"), mask)
    assert_array_equal(load("in/scribbles/a.png"), strokes)


def test_a_folder_of_the_editors_format_2_opens_whole(run):
    shutil.copytree(STORED / "editor-2", "in")
    with editing("in") as editor:
        assert (editor.states(), len(editor.objects())) == ("de", 5)
        assert editor.send(edit(undo="removal")) == []
        assert len(editor.objects()) == 6


def test_a_folder_of_the_editors_format_3_opens_whole(run):
    shutil.copytree(STORED / "editor-3", "in")
    with editing("in") as editor:
        assert (editor.states(), editor.objects()) == ("ds", {1: 1, 2: 2})
        assert editor.ask("open", {})["seen"] == {"position": [30, 40], "window": [10, 200]}
        assert editor.send(edit(redo="join")) == []
        assert editor.objects() == {1: 1}
        facts = editor.facts()
        assert editor.send(*(edit(undo=each) for each in facts["undoable"][:0:-1])) == []
        assert editor.shown().sum() == 1


def test_a_clip_that_the_editor_tracked_opens_whole(run):
    shutil.copytree(STORED / "editor-3-clip", "in")
    masks = [load(path) > 0 for path in sorted(Path("in/clip_frames/masks").iterdir())]
    with editing("in/clip.tif") as editor:
        assert editor.states() == "dss"
        for frame, mask in enumerate(masks):
            assert editor.objects(frame) == {1: None, 2: None}  # The first is hidden in one.
            assert_array_equal(editor.shown(frame), mask)
        assert editor.send(edit(undo=editor.facts(2)["undoable"][-1]), image=2) == []
        assert editor.shown(2).sum() == masks[2].sum() - 1
    run("measure", "in/clip_frames/masks", "-o", "t.csv")
    seen = [(row["frame"], row["number"]) for row in rows_of("t.csv")]
    assert sorted(seen) == [("1", "1"), ("1", "2"), ("2", "2"), ("3", "1"), ("3", "2")]


def test_every_type_of_step_has_a_sample_that_is_still_read():
    stored = [read_prompts(path) for path in STORED.rglob("*.prompts.json")]
    kinds = {type(step) for each in stored for step in each.steps}
    assert kinds == {*get_args(Step), Tracked} - {Picture}  # That one is never written.
    subject, instances, join, delete = read_prompts(STORED / "format-1-objects.prompts.json").steps
    assert (subject.label, list(instances.labels)) == ("cup", ["cup", 7])
    assert (join.instance, join.into, delete.instance) == (2, 1, 1)
    assert instances.values.tolist() == [[0, 1, 1], [2, 2, 0]]


def test_what_masks_record_is_still_read(run):
    shutil.copytree(STORED / "masks-1.2.0", "in")
    run("export", "in/masks", "--images", "in/photos", "--format", "coco", "-o", "out.json")
    (annotation,) = json.loads(Path("out.json").read_bytes())["annotations"]
    assert (annotation["image_id"], annotation["category_id"]) == (71, 900)
    assert run("measure", "in/wide.png", "-o", "t.csv", "--json").json["images"][0]["objects"] == 2


def test_a_volumes_strokes_of_the_editors_format_1_open_whole(run):
    shutil.copytree(STORED / "editor-1-volume", "in")
    with editing("in/a.tif") as editor:
        assert editor.facts()["slices"][0] == [1, 2, 4]
        assert editor.send({"id": "undo", "undo": "third"}) == []
        assert editor.facts()["slices"][0] == [1, 2]
