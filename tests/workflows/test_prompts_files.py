"""NAME.prompts.json, --point and --box: the shell takes the steps that Python takes."""

import json
from pathlib import Path

import numpy as np
import pytest
import tifffile
from examples import ROOT, ball_example, disc, iou, load, painted, rows_of, save, save_stack
from numpy.testing import assert_array_equal

import segtool

SHAPE = (120, 200)
MARE = disc(SHAPE, 60, 60, 38)
FOAL = disc(SHAPE, 70, 120, 26) & ~MARE
IMAGE = painted(MARE | FOAL)
MARE_BOX = [20, 20, 100, 100]
FOAL_BOX = [93, 42, 148, 98]
CLICK = {"type": "click", "position": [60, 60]}
CALL = ["segment", "a.png", "a.prompts.json", "-o", "m.png"]


@pytest.fixture(autouse=True)
def photo(run):
    save("a.png", IMAGE)


def write(path, *steps, **header):
    Path(path).parent.mkdir(exist_ok=True)
    Path(path).write_text(json.dumps({"steps": steps, **header}), "utf-8-sig")


def numbers_in(run, mask):
    run("measure", mask, "-o", "t.csv", "--instances", "labels")
    return load(f"labels/{Path(mask).stem}.tif")


def test_the_shell_gives_pythons_objects_to_tables_exports_and_scores(run):
    segmenter = segtool.Segmenter(IMAGE, seed=3)
    segmenter.rough(np.roll(MARE, 4, 0), label="mare")
    segmenter.box(FOAL_BOX, instance=5, label="foal")
    segmenter.stroke([(50, 60), (70, 65)], width=5)
    result = segmenter.click(60, 100, positive=False)
    segmenter.save("a.prompts.json")
    assert run(*CALL, "--json").json["seed"] == 3
    assert_array_equal(load("m.png"), result.labels)
    assert_array_equal(numbers_in(run, "m.png"), result.instances)
    assert [(row["class"], row["number"]) for row in rows_of("t.csv")] == [
        ("mare", "1"),
        ("foal", "5"),
    ]
    run("export", "m.png", "--images", "a.png", "--format", "coco", "-o", "c.json")
    assert len(json.loads(Path("c.json").read_bytes())["annotations"]) == 2
    truth = save("truth.png", np.uint8(MARE + 2 * FOAL))
    for call in (
        ["evaluate", "m.png", truth],
        ["evaluate", "m.png", "m.png"],
        [*CALL, "--truth", truth],
    ):
        assert run(*call, "--labels", "instances", "--json").json["f1"] == 1


def test_a_volumes_steps_give_the_same_mask_in_the_shell(run):
    image, strokes, _ = ball_example()
    segmenter = segtool.Segmenter(image, spacing=(2, 0.5, 0.5))
    segmenter.scribbles(strokes)
    result = segmenter.stroke([(20, 12, 6), (20, 12, 8)], positive=False)
    segmenter.save("scan.prompts.json")
    save_stack("scan.tif", image)
    run("segment", "scan.tif", "scan.prompts.json", "-o", "m.tif")
    assert_array_equal(tifffile.imread("m.tif") > 0, result.mask)


def test_each_box_is_an_object_and_points_correct_the_one_that_they_are_at(run):
    boxes = [f"--box={','.join(map(str, box))}" for box in (MARE_BOX, FOAL_BOX)]
    run("segment", "a.png", *boxes, "--point", "150,70", "--point", "30,60,2", "-o", "m.png")
    numbers = numbers_in(run, "m.png")
    assert (numbers[70, 120], numbers[70, 150], numbers[60, 30]) == (2, 2, 0)
    strokes = np.zeros(SHAPE, np.uint8)
    strokes[60:63, 35:85] = strokes[70:73, 105:140] = 1
    strokes[110:113] = 2
    run("segment", "a.png", save("s.png", strokes), *boxes, "-o", "m.png")
    numbers = numbers_in(run, "m.png")
    assert min(iou(numbers == 1, MARE), iou(numbers == 2, FOAL)) > 0.9


def test_points_count_in_order_as_a_segmenters_clicks_do(run):
    segmenter = segtool.Segmenter(IMAGE)
    segmenter.click(60, 60)
    segmenter.click(120, 70, positive=False)
    mask = segmenter.click(120, 70).mask
    points = [(60, 60), (120, 70, 2), (120, 70)]
    assert_array_equal(segtool.segment(IMAGE, points=points).mask, mask)
    run("segment", "a.png", *(f"--point={','.join(map(str, p))}" for p in points), "-o", "m.png")
    assert_array_equal(load("m.png") > 0, mask)


def test_a_batch_prefers_prompts_numbers_their_names_alike_and_resumes(run):
    for name, label in (("a", "zebra"), ("b", "horse")):
        save(f"photos/{name}.png", IMAGE)
        write(f"prompts/{name}.prompts.json", CLICK | {"label": label})
    Path("prompts/a.png").write_text("It is not read.")
    call = ["batch", "photos", "prompts", "-o", "out", "--jobs", 1, "--resume", "--json"]
    run(*call)
    assert (load("out/a.png").max(), load("out/b.png").max()) == (2, 1)
    write("prompts/b.prompts.json", {"type": "box", "corners": FOAL_BOX, "label": "horse"})
    assert ["resumed" in image for image in run(*call).json["images"]] == [True, False]


def test_options_overrule_a_files_settings_and_a_class_list_gives_the_ids(run):
    write("a.prompts.json", CLICK | {"label": "Horse"}, method="gfhf", seed=4)
    Path("list.txt").write_text("cow\nhorse")
    report = run(*CALL, "--seed", 0, "--classes", "list.txt", "--json").json
    assert (report["method"], report["seed"], load("m.png").max()) == ("gfhf", 0, 2)
    Path("list.txt").write_text("cow")
    assert "step 1: The label 'Horse'" in run(*CALL, "--classes", "list.txt", status=1).err


@pytest.mark.parametrize(
    ("step", "said"),
    [
        ("click", '"type"'),
        ({"type": "dab"}, '"type"'),
        ({"type": "click"}, '"position"'),
        (CLICK | {"postive": False}, "'postive'"),
        (CLICK | {"positive": "no"}, "positive"),
        (CLICK | {"position": [900, 1]}, "outside"),
        (CLICK | {"position": None}, "X,Y"),
        (CLICK | {"instance": None}, "instance"),
        (CLICK | {"label": ["a"]}, "label"),
        ({"type": "stroke", "points": [1, 2]}, "list of"),
        ({"type": "box", "corners": [1, 2]}, "four numbers"),
        ({"type": "rough", "values": [1, 5]}, "pairs"),
    ],
)
def test_a_faulty_step_is_named(run, step, said):
    write("a.prompts.json", {"type": "recompute"}, step, size=SHAPE[::-1])
    error = run(*CALL, status=1).err
    assert "a.prompts.json, step 2: " in error and said in error
    with pytest.raises(ValueError, match="step 2"):
        segtool.Segmenter.load("a.prompts.json", IMAGE)


@pytest.mark.parametrize(
    ("header", "said"),
    [
        ({"size": [100, 60]}, "100 x 60"),
        ({"format": 2}, "upgrade"),
        ({"method": "best"}, "no method"),
        ({"refine": "yes"}, '"refine"'),
    ],
)
def test_a_faulty_header_is_named(run, header, said):
    write("a.prompts.json", CLICK, **header)
    assert said in run(*CALL, status=1).err


def test_a_file_of_format_1_still_opens():
    result = segtool.Segmenter.load(ROOT / "tests/stored/format-1.prompts.json", IMAGE).result
    assert result.names == {0: "background", 1: "foal", 2: "mare"}
    assert set(result.instances[5:15, 185:195].flat) - {0} == {9}
    assert min(iou(result.instances == 1, MARE), iou(result.instances == 5, FOAL)) > 0.7
