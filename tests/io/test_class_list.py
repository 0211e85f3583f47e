"""--classes: the list, and strokes, masks and truth read through it."""

from pathlib import Path

import numpy as np
import PIL.Image
import pytest
from examples import load, make_folders, save, three_class_example
from numpy.testing import assert_array_equal

from segtool.core.errors import InputError
from segtool.io.class_list import read_class_list, write_class_list

LABELMAP = (
    "# label:color_rgb:parts:actions\nbackground:0,0,0::\nzebra:250,50,83::\nball:36,179,83::\n"
)
COLOURS = np.uint8([(0, 0, 0), (250, 50, 83), (36, 179, 83)])
IMAGE, DRAWN, AREAS = three_class_example()
TRUTH, SCRIBBLES = AREAS - 1, DRAWN - np.uint8(1)  # 255 is unmarked.
MISTYPED = b"cat:128,0:: cat:128,0,0,0:: cat;128,0,0:: cat:128.0.0:: cat:12o,0,0::".split()
SEGMENT = ["segment", "p.png", "s.png", "-o", "m.png", "--classes", "labelmap.txt", "--json"]


@pytest.fixture
def listed(run):
    Path("labelmap.txt").write_text(LABELMAP)
    save("p.png", IMAGE)


@pytest.mark.parametrize(
    "text, names, background",
    [
        (LABELMAP, ("background", "zebra", "ball"), 0),
        ("\ufeff" + LABELMAP.replace("\n", " \r\n\r\n"), ("background", "zebra", "ball"), 0),
        ("a:1,2,3::\nBackground:::\n", ("a", "Background"), 1),
        ("__ignore__\n_background_\ncat\n", ("_background_", "cat"), 0),
        ("person: adult\ntraffic light", ("background", "person: adult", "traffic light"), 0),
    ],
)
def test_ids_follow_the_lines(tmp_path, text, names, background):
    (tmp_path / "a.txt").write_bytes(text.encode())
    found = read_class_list(tmp_path / "a.txt")
    assert (found.names, found.background, len(set(found.palette))) == (
        names,
        background,
        len(names),
    )
    write_class_list(tmp_path / "b.txt", found)
    assert read_class_list(tmp_path / "b.txt") == found


@pytest.mark.parametrize(
    "text",
    [
        '# ITK-SNAP\n 0  0 0 0  0 0 0  "Clear Label"\n 3  255 9 0  0.5 1 1  "left lung"',
        "# Color table file\n3 left lung 255 9 0 255\n0 Air 0 0 0 0",
        "LabelValue,Name,Color_R,Color_G,Color_B,Color_A\r\n3,left lung,255,9,0,255",
    ],
    ids=["ITK-SNAP", "Slicer", "Slicer's CSV"],
)
def test_a_label_table_states_its_ids(tmp_path, text):
    (tmp_path / "a.txt").write_text(text)
    found = read_class_list(tmp_path / "a.txt")
    assert (found.background, found.names[3], found.palette[3]) == (0, "left lung", (255, 9, 0))


@pytest.mark.parametrize(
    "content, cause",
    [
        (b"", "from 2 to 255"),
        (b"a\na", "twice"),
        *((b"a:0,0,0::\n" + line, "line 2") for line in MISTYPED),
        (b'1 9 9 9 1 1 1 "a"\n2 9 9 1 1 1 "b"', "line 2"),
        (b"LabelValue,Name,Color_R,Color_G,Color_B\n#VALUE!,a,9,9,9", "line 2"),
        (b"1 a 9 9 9 255\n1 b 9 9 9 255", "id 1 twice"),
        (b"1000 cortex 9 9 9 255", "end at 254"),
        (b"a:0,0,0::\nb:300,0,0::", "up to 255"),
        ("größe".encode("cp1252"), "UTF-8"),
    ],
)
def test_a_bad_list_names_its_cause(tmp_path, content, cause):
    (tmp_path / "a.txt").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        read_class_list(tmp_path / "a.txt")


@pytest.mark.parametrize("form", ["ids", "colours", "reindexed"])
def test_strokes_and_truth_are_read_through_the_list(run, listed, form):
    save("s.png", SCRIBBLES if form == "ids" else np.uint8([(255, 255, 255), *COLOURS])[DRAWN])
    save("t.png", TRUTH if form == "ids" else COLOURS[TRUTH])
    for name in ("s.png", "t.png") if form == "reindexed" else ():
        PIL.Image.fromarray(load(name)).quantize(4).save(name)
    report = run(
        *SEGMENT, "--truth", "t.png", *["--unmarked", "white"] * (form == "reindexed")
    ).json
    assert report["classes"] == {"0": "background", "1": "zebra", "2": "ball"}
    assert list(report["class_iou"]) == ["background", "zebra", "ball"]
    assert report["iou"] == pytest.approx(np.mean(list(report["class_iou"].values())))
    assert report["iou"] > 0.97
    with PIL.Image.open("m.png") as mask:
        assert_array_equal(mask.convert("RGB"), COLOURS[np.array(mask)])
    run(*SEGMENT, "--foreground", "Ball", *["--unmarked", "white"] * (form == "reindexed"))
    assert ((load("m.png") == 255) == (TRUTH == 2)).mean() > 0.99


def test_two_classes_keep_their_ids_and_are_not_scored_as_any_object(run, listed):
    save("s.png", np.where(SCRIBBLES == 1, 255, SCRIBBLES))
    run(*SEGMENT)
    assert np.unique(load("m.png")).tolist() == [0, 2]
    call = ["evaluate", "m.png", save("t.png", load("m.png") // 2), "--classes", "labelmap.txt"]
    assert run(*call, "--json").json["class_iou"] == {"background": 1, "zebra": 0, "ball": 0}
    assert "zebra" in run(*call).out


@pytest.mark.parametrize(
    "values", [[0, 2, 1, 0], [128, 0, 255, 128], [(0, 0, 0), (255, 0, 0), (0, 255, 0), (0, 0, 0)]]
)
def test_an_object_and_its_background_stay_so(run, listed, values):
    save("s.png", np.uint8(values)[DRAWN])
    assert run(*SEGMENT).json["classes"] == {"0": "background", "1": "zebra"}
    assert load("m.png")[[26, 53], [22, 30]].tolist() == [1, 0]


def test_what_is_not_in_the_list_is_named(run, listed):
    save("s.png", np.uint8([255, 0, 1, 7])[DRAWN])
    assert "strokes of 7, which is not in the class list" in run(*SEGMENT, status=1).err
    save("s.png", SCRIBBLES)
    save("t.png", np.uint8([(0, 0, 0), (250, 50, 83), (1, 2, 3)])[TRUTH])
    assert "#010203" in run(*SEGMENT, "--truth", "t.png", status=1).err
    Path("labelmap.txt").rename("list.csv")
    assert (
        "is an input"
        in run(*SEGMENT, "--classes", "list.csv", "--report", "list.csv", status=2).err
    )


def test_the_folder_commands_take_the_list(run, listed, tmp_path):
    make_folders(tmp_path, "ab")
    for name, own in (("a", 1), ("b", 2)):
        save(f"truth/{name}.png", COLOURS[own * (load(f"truth/{name}.png") > 0)])
    shared = ["--classes", "labelmap.txt", "--jobs", 1, "--json"]
    run("simulate", "photos", "truth", "-o", "made", *shared)
    shared += ["photos", "made", "--truth", "truth"]
    assert min(run("batch", *shared, "-o", "out").json["mean"]["class_iou"].values()) > 0.95
    assert run("compare", *shared, "--method", "fcm").json["mean"]["fcm"]["iou"] > 0.95
    tuned = run("tune", *shared, "-o", "s.toml", "--grid", "graph.sigma=0.1").json
    assert tuned["held_out"]["after"]["iou"] > 0.95
