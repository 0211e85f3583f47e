"""A folder's class list."""

import json
import shutil
from pathlib import Path

import numpy as np
from editing import editing, line, undo
from examples import load, make_folders, save
from numpy.testing import assert_array_equal

OBJECT, BACKGROUND = line(1, (24, 26), (36, 26)), line(2, (8, 53), (70, 53), (70, 8))


def lines_of(path):
    return Path(path).read_text("utf-8").splitlines()[1:]


def test_a_first_class_gives_all_masks_one_encoding_and_old_strokes_their_meaning(run, tmp_path):
    make_folders(tmp_path, "abcd")
    shutil.copytree("strokes", "photos/scribbles")
    third = line(3, (55, 10))
    save(
        "photos/scribbles/d.png",
        np.maximum(load("strokes/d.png"), 3 * np.eye(60, 80, 70, np.uint8)),
    )
    with editing("photos") as editor:
        editor.send(third, image=1)
        assert (editor.save(), load("photos/masks/a.png").max()) == ("saved", 255)
        editor.change(id=1, listed=False, name="pferd ä")
        editor.change()
        editor.change(id=3, name="=ball", colour="#102030")
        editor.send(line(3, (9, 9), listed=True), line(2, (60, 40)), image=2)
        editor.process.terminate()
        editor.process.wait()
    assert lines_of("photos/labelmap.txt") == [
        "background:0,0,0::",
        "pferd ä:0,200,80::",
        "class 3:40,110,255::",
        "=ball:16,32,48::",
    ]
    call = ["batch", "photos", "photos/scribbles", "-o", "out", "--classes", "photos/labelmap.txt"]
    assert run(*call, "--json").json["images"][2]["classes"] == {
        "0": "background",
        "1": "pferd ä",
        "3": "=ball",
    }
    for name, ids in {"a": [0, 1], "b": [0, 1, 2], "c": [0, 1, 3], "d": [0, 1, 2]}.items():
        mask = load(f"photos/masks/{name}.png")
        assert (np.unique(mask).tolist(), mask[26, 30], mask[53, 30]) == (ids, 1, 0)
        assert_array_equal(load(f"out/{name}.png"), mask)
    with editing("photos") as editor:
        assert editor.send(undo(third), image=1) == []
    assert_array_equal(load("photos/scribbles/b.png"), np.uint8([255, 1, 0])[load("strokes/b.png")])


def test_ids_stay_fixed_and_bad_changes_are_refused(run, tmp_path):
    make_folders(tmp_path, "ab")
    Path("names.txt").write_text("cat\ndog\nbird\n")
    with editing("photos", "--classes", "names.txt") as editor:
        editor.send(
            line(0, (8, 53), (70, 53), listed=True), line(3, (30, 26), listed=True), image=1
        )
        for change, cause in [
            ({"id": 3, "remove": True}, "objects on b"),
            ({"id": 0, "remove": True}, "needs its background"),
            ({"id": 1, "name": "DOG"}, "already"),
            ({"id": 1, "name": "a:b"}, "no colon"),
            ({"id": 1, "name": "a\nb"}, "no colon"),
            ({"id": 1, "colour": "black"}, "that colour"),
        ]:
            assert cause in editor.change(**change)["error"]
        editor.change(id=2, remove=True)
        assert [own["id"] for own in editor.change()["classes"] if not own["removed"]] == [
            0,
            1,
            3,
            4,
        ]
        editor.save(1)
    assert Path("names.txt").read_text() == "cat\ndog\nbird\n"
    assert lines_of("photos/labelmap.txt")[3].startswith("bird:")
    run(
        "segment", "photos/b.png", "photos/scribbles/b.png", "-o", "m.png"
    )  # Even without the list.
    assert (
        np.unique(load("m.png")).tolist()
        == np.unique(load("photos/masks/b.png")).tolist()
        == [0, 3]
    )


def test_a_class_of_an_accepted_mask_cannot_be_removed(run, files):
    Path("names.txt").write_text("cat\ndog\nbird\n")
    rough = save("rough.png", np.uint8(3 * files.truth))
    with editing("photo.png", "--classes", "names.txt", "--rough", rough) as editor:
        editor.finish()
        assert "objects on photo" in editor.change(id=3, remove=True)["error"]


def test_labelme_names_join_the_first_list(run, tmp_path):
    make_folders(tmp_path, "a")
    shapes = [
        {"label": label, "shape_type": "point", "points": [point]}
        for label, point in [("zebra", [30, 26]), ("_background_", [70, 50])]
    ]
    Path("strokes/a.png").unlink()
    Path("strokes/a.json").write_text(json.dumps({"shapes": shapes}))
    with editing("photos", "--scribbles", "strokes") as editor:
        names = [own["name"] for own in editor.change()["classes"]]
        editor.save()
    assert names[load("photos/masks/a.png")[26, 30]] == "zebra"
