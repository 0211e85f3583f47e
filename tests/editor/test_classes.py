"""A folder's class list."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from editing import click, editing, line, step
from examples import disc_example, load, make_folders, save
from numpy.testing import assert_array_equal

TRUTH = disc_example().truth


def dab(x, y, **values):
    return step("paint", points=[(x, y)], width=7, **values)


def lines_of(path):
    return Path(path).read_text("utf-8").splitlines()[1:]


def test_a_first_class_gives_all_masks_one_encoding_and_old_strokes_their_meaning(run, tmp_path):
    make_folders(tmp_path, "abcde")
    shutil.copytree("strokes", "photos/scribbles")
    for name in "de":
        third = np.maximum(load(f"strokes/{name}.png"), 3 * np.eye(60, 80, 70, np.uint8))
        save(f"photos/scribbles/{name}.png", third)
    with editing("photos") as editor:
        editor.send(dab(55, 10, instance=9, label=3), image=4)
        for number in (0, 3, 4):
            editor.save(number)
        assert [load(f"photos/masks/{name}.png").max() for name in "ade"] == [255, 3, 3]
        editor.change(label=None, name="pferd ä")
        ball = editor.change(name="=ball", colour="#102030")["label"]
        editor.send(dab(9, 9, instance=2, label=ball), image=2)
        editor.process.terminate()
        editor.process.join()
    assert lines_of("photos/labelmap.txt") == [
        "background:0,0,0::",
        "pferd ä:0,200,80::",
        "class 3:40,110,255::",
        "=ball:16,32,48::",
    ]
    run("batch", "photos", "photos/scribbles", "-o", "out", "--classes", "photos/labelmap.txt")
    for name, ids in zip("abcde", [[], [], [3], [2], [2]], strict=True):
        mask = load(f"photos/masks/{name}.png")
        assert (np.unique(mask).tolist(), mask[26, 30], mask[53, 30]) == ([0, 1, *ids], 1, 0)
        assert_array_equal(load(f"out/{name}.png"), mask)
    assert np.unique(load("photos/scribbles/c.png")).tolist() == [0, 1, 3, 255]


def test_ids_stay_fixed_and_bad_changes_are_refused(run, tmp_path):
    make_folders(tmp_path, "ab")
    Path("names.txt").write_text("cat\ndog\nbird\n")
    with editing("photos", "--classes", "names.txt") as editor:
        editor.send(line((30, 26), label=3), line((8, 53), (70, 53), positive=False), image=1)
        assert len(editor.send(click(5, 5, label=0), click(5, 5, label=9))) == 2
        for change, cause in [
            ({"label": 3, "remove": True}, "objects on b"),
            ({"label": 0, "name": "sky"}, "stays so"),
            ({"label": 1, "name": "DOG"}, "already"),
            ({"label": 1, "name": "a:b"}, "no colon"),
            ({"label": 1, "name": "a\nb"}, "no colon"),
            ({"label": 1, "colour": "black"}, "that colour"),
            ({}, "A name has"),
        ]:
            assert cause in editor.change(**change)["error"]
        editor.change(label=2, remove=True)
        editor.change(name="fish")
        assert [own["label"] for own in editor.facts()["classes"]] == [1, 3, 4]
        editor.save(1)
    assert Path("names.txt").read_text() == "cat\ndog\nbird\n"
    run("segment", "photos/b.png", "photos/scribbles/b.png", "-o", "m.png")  # Without the list.
    assert np.unique(load("m.png")).tolist() == [0, 3]
    assert np.unique(load("photos/masks/b.png")).tolist() == [0, 3]


def test_a_list_whose_background_is_not_0_has_objects_of_class_0(run, files):
    Path("list.txt").write_text("cat:200,0,0::\ndog:0,0,200::\n")
    with editing("photo.png", "--classes", "list.txt") as editor:
        editor.send(click(30, 26, label=0), dab(70, 50, instance=2, label=1))
        editor.save()
    assert load("photo_mask.png")[[26, 50, 5], [30, 70, 5]].tolist() == [0, 1, 2]
    run("segment", "photo.png", "photo.prompts.json", "-o", "m.png", "--classes", "list.txt")
    assert_array_equal(load("m.png"), load("photo_mask.png"))


def test_an_image_that_is_opened_alone_knows_who_shares_its_classes(run):
    make_folders(Path(), "ab")
    with editing("photos/a.png") as editor:
        editor.send(click(30, 26, label=editor.change(name="liver")["label"]))
        editor.save()
    with editing("photos/b.png") as editor:
        assert editor.ask("users", {"label": 2}) == {"names": ["a"]}
        assert "objects on a" in editor.change(label=2, remove=True)["error"]


@pytest.mark.parametrize("class_comes_first", [False, True])
@pytest.mark.slow
def test_accepted_black_and_white_masks_are_exported_beside_a_second_class(run, class_comes_first):
    make_folders(Path(), "ab")
    speck = np.zeros_like(TRUTH)
    speck[2, 2:4] = True
    before = save("photos/masks/a.png", TRUTH | speck).read_bytes()
    with editing("photos") as editor:
        if not class_comes_first:
            editor.finish()
        editor.send(click(30, 26, label=editor.change(name="ball")["label"]), image=1)
        if class_comes_first:
            editor.finish()
        editor.finish(1)
        assert "failed" not in editor.export("coco")
        assert "3 objects" in editor.export("table", minArea=0)
    coco = json.loads(Path("photos/exports/coco/annotations.json").read_bytes())
    assert [each["category_id"] for each in coco["annotations"]] == [1, 2]
    assert_array_equal(load("photos/masks/a.png"), TRUTH | speck)
    assert Path("photos/masks/replaced/a.png").read_bytes() == before


@pytest.mark.parametrize("is_edited", [False, True])
def test_labelme_names_join_the_first_list(run, tmp_path, is_edited):
    make_folders(tmp_path, "a")
    points = {"zebra": [30, 26], "ant": [70, 8], "_background_": [70, 50]}
    shapes = [{"label": k, "shape_type": "point", "points": [v]} for k, v in points.items()]
    Path("strokes/a.png").unlink()
    Path("strokes/a.json").write_text(json.dumps({"shapes": shapes}))
    with editing("photos", "--scribbles", "strokes") as editor:
        editor.send(*[click(5, 55, positive=False)] * is_edited)
        editor.save()
        editor.change(name="cow")
        names = {own["label"]: own["name"] for own in editor.facts()["classes"]}
        editor.save()
    assert names[load("photos/masks/a.png")[26, 30]] == "zebra"
