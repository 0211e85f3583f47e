"""Which files of two folders belong together."""

import shutil
from pathlib import Path

import pytest
from examples import disc_example, make_folders, save

from segtool.io.pairing import partners


@pytest.mark.parametrize(
    "leaders, others, expected",
    [
        (
            "a b",
            "a_Simple+Segmentation b-Object+Predictions",
            "a_Simple+Segmentation b-Object+Predictions",
        ),
        ("a_Simple+Segmentation b_x", "a b", "a b"),
        ("a_pred b_mask", "a_gt b_truth", "a_gt b_truth"),
        ("21_training 22_training", "21_manual1 22_manual1", "21_manual1 22_manual1"),
        ("x_1_leftImg8bit", "x_1_gtFine_labelIds", "x_1_gtFine_labelIds"),
        ("a a_b", "a_b_out a_out", "a_out a_b_out"),
        ("bottle bottle_label", "bottle_label", "- bottle_label"),
        ("img img_1 img_10", "img_2 img_10_out", "- - img_10_out"),
        ("cat_black dog_old", "cat_white dog_old", "- dog_old"),
        ("a b", "a a_old b_scribbles b_mask", "a b_mask"),
        ("a b", "a_x a_y b", "? b"),
        ("a_x a_y b_x", "a b", "? ? b"),
        ("cafe\u0301", "caf\u00e9_gt", "caf\u00e9_gt"),
    ],
)
def test_files_pair_by_the_start_of_their_names(tmp_path, leaders, others, expected):
    leaders, others, expected = (
        [n.replace("+", " ") for n in t.split()] for t in (leaders, others, expected)
    )
    for name in others:
        (tmp_path / f"{name}.png").touch()
    pairing = partners({name: Path(f"{name}.jpg") for name in leaders}, tmp_path, False)
    found = {name: path.stem for name, path in pairing.found.items()} | dict.fromkeys(
        pairing.doubts, "?"
    )
    assert [found.get(name, "-") for name in leaders] == expected


def test_two_images_of_one_stem_stop_nobody_else(run, tmp_path):
    make_folders(tmp_path, "ab")
    save("photos/a.jpg", disc_example().image)
    call = ["batch", "photos", "strokes", "-o", "out", "--json", "--jobs", 1]
    result = run(*call, status=1)
    assert [image["name"] for image in result.json["images"]] == ["b"]
    assert "name it a.jpg.png" in result.err
    shutil.copy("strokes/a.png", "strokes/a.jpg.png")
    Path("strokes/a.png").rename("strokes/a.png.png")
    run(*call)
    assert sorted(path.name for path in Path("out").iterdir()) == [
        "a.jpg.png",
        "a.png.png",
        "b.png",
    ]


def test_masks_among_the_images_are_not_taken_for_images(run):
    image, strokes, _ = disc_example()
    for name in ("face.jpg", "face_mask.png"):
        save(f"in/{name}", image)
    save("strokes/face.png", strokes)
    save("strokes/face_mask.png", strokes)
    assert (
        len(run("batch", "in", "strokes", "-o", "out", "--json", "--jobs", 1).json["images"]) == 2
    )
    Path("in/face_mask.png").unlink()
    Path("strokes/face_mask.png").unlink()
    for _ in range(2):
        report = run("batch", "in", "strokes", "-o", "in", "--json", "--jobs", 1).json
        assert [image["name"] for image in report["images"]] == ["face"]
