"""Prompts in order, for each object."""

from unittest.mock import patch

import numpy as np
import pytest
import rules
from examples import disc, iou, load, painted, rows_of, sample, save, seeds
from numpy.testing import assert_array_equal
from PIL import Image

import segtool
from segtool.pretrained import sam

SHAPE = (120, 200)
MARE = disc(SHAPE, 60, 60, 38)
FOAL = disc(SHAPE, 70, 120, 26) & ~MARE
IMAGE = painted(MARE | FOAL)
MARE_BOX = (20, 20, 100, 100)
FOAL_BOX = (93, 42, 148, 98)


class WildSam:
    """A stand-in whose masks have nothing to do with their prompts, so only the rules hold them."""

    def masks(self, points, box=None, previous=None):
        seed = int(sum(y + 3 * x for y, x, _ in points))
        logits = np.random.default_rng(seed).normal(0, 9, (8, 8)).astype(np.float32)
        logits = np.asarray(Image.fromarray(logits).resize((sam.GRID,) * 2))
        return [sam.SamMask(logits, 0.9)] * (3 if previous is None else 1)


def test_the_four_rules_hold_on_an_image(rng, tmp_path):
    rules.walk((70, 110), rng, 20, tmp_path / "a.prompts.json")


@pytest.mark.parametrize("seed", seeds(2, quick=1))
def test_the_four_rules_hold_in_a_volume(seed, tmp_path):
    rules.walk((12, 30, 44), np.random.default_rng(seed), 12, tmp_path / "a.prompts.json")


@pytest.mark.parametrize("seed", seeds(2, quick=1))
def test_the_four_rules_hold_whatever_sam_answers_and_it_encodes_once(seed, tmp_path):
    with patch.object(sam, "encode", return_value=WildSam()) as encode:
        rules.walk(
            (70, 110), np.random.default_rng(seed), 16, tmp_path / "a.json", pretrained="sam2"
        )
    assert encode.call_count == 2  # The second is for the file that is loaded.


def test_touching_objects_of_one_class_stay_apart():
    segmenter = segtool.Segmenter(IMAGE)
    segmenter.box(MARE_BOX, label="horse")
    result = segmenter.box(FOAL_BOX, instance=7, label="horse")
    assert min(iou(result.instances == 1, MARE), iou(result.instances == 7, FOAL)) > 0.9
    assert (result.classes, result.names[1]) == ((0, 1), "horse")
    assert [(row["class"], row["number"]) for row in result.measure()] == [
        ("horse", 1),
        ("horse", 7),
    ]


def test_a_click_for_a_second_object_takes_it_from_the_first_and_can_give_it_back():
    segmenter = segtool.Segmenter(IMAGE)
    both = segmenter.click(60, 60).mask
    assert iou(both, MARE | FOAL) > 0.95
    parted = segmenter.click(122, 70, instance=2).instances
    assert min(iou(parted == 1, MARE), iou(parted == 2, FOAL)) > 0.75
    assert segmenter.click(130, 70, positive=False, instance=2).instances[70, 130] == 1


def test_a_small_object_stays_on_top_of_a_larger_one_in_either_order():
    cup = disc(SHAPE, 60, 60, 12)
    boxes = {1: MARE_BOX, 2: (47, 47, 74, 74)}
    for order in ([1, 2], [2, 1]):
        segmenter = segtool.Segmenter(painted(np.where(cup, 2, MARE)))
        for number in order:
            segmenter.box(boxes[number], instance=number)
        assert iou(segmenter.result.instances == 2, cup) > 0.9


def test_an_array_of_strokes_and_recompute_give_the_mask_of_segment():
    image, strokes, _ = sample("horse")
    at_once = segtool.segment(image, strokes)
    assert_array_equal(segtool.Segmenter(image).scribbles(strokes).labels, at_once.labels)
    segmenter = segtool.Segmenter(IMAGE)
    segmenter.stroke([(40, 60), (80, 60)])
    segmenter.stroke([(10, 110), (190, 110)], positive=False)
    drawn = np.zeros(SHAPE, np.uint8)
    drawn[60, 40:81] = 1
    drawn[110, 10:191] = 2
    assert_array_equal(segmenter.recompute().mask, segtool.segment(IMAGE, drawn).mask)


def test_without_refinement_each_step_runs_the_papers_method_on_all_prompts():
    segmenter = segtool.Segmenter(IMAGE, refine=False)
    assert segmenter.click(60, 60).mask.sum() == 1
    drawn = np.zeros(SHAPE, np.uint8)
    drawn[60, 60] = 1
    drawn[5, 5] = 2
    published = segtool.segment(IMAGE, drawn, refine=False).mask
    assert_array_equal(segmenter.click(5, 5, positive=False).mask, published)


@pytest.mark.parametrize(
    ("step", "said"),
    [
        (lambda s: s.click(200, 5), "outside"),
        (lambda s: s.click(5, 5, 5), "X,Y"),
        (lambda s: s.click(5, 5, instance=0), "instance"),
        (lambda s: s.click(5, 5, label="background"), "label"),
        (lambda s: s.click(5, 5, positive="no"), "positive"),
        (lambda s: s.stroke([]), "one or more"),
        (lambda s: s.stroke([(-9, -9), (-5, -5)]), "outside"),
        (lambda s: s.stroke([(5, 5)], width=0), "width"),
        (lambda s: s.box((9, 9, 5, 5), label="foal"), "no area"),
        (lambda s: s.rough(MARE[1:]), "same size"),
        (lambda s: s.scribbles(np.arange(SHAPE[0] * SHAPE[1]).reshape(SHAPE)), "limit"),
    ],
)
def test_a_bad_step_is_refused_and_changes_nothing(step, said):
    segmenter = segtool.Segmenter(IMAGE)
    with pytest.raises(ValueError, match=said):
        step(segmenter)
    assert (segmenter.result.mask.any(), segmenter.undo().classes) == (False, (1, 2))


def test_a_click_on_a_small_thing_in_a_large_photo_finds_just_that():
    thing = disc((1500, 2000), 900, 1300, 20)
    assert iou(segtool.Segmenter(painted(thing)).click(1300, 900).mask, thing) > 0.9


def test_a_result_gives_what_the_commands_write(run):
    result = segtool.segment(IMAGE, points=[(60, 60), (10, 10, 2)])
    style = ["--matte", "--crop", "--background", "white"]
    points = ["--point", "60,60", "--point", "10,10,2"]
    outputs = ["-o", "m.png", "--cutout", "c.png", "--overlay", "o.png"]
    run("segment", save("a.png", IMAGE), *points, *outputs, *style)
    assert_array_equal(result.cutout(matte=True, crop=True, background="white"), load("c.png"))
    assert_array_equal(result.overlay(), load("o.png"))
    run("measure", "m.png", "--images", "a.png", "--split", "-o", "t.csv")
    ours = [[str(value).lower() for value in row.values()] for row in result.measure(split=True)]
    assert (len(ours), ours) == (2, [[*row.values()][1:] for row in rows_of("t.csv")])


def test_an_overlay_shows_clicks_and_names_and_leaves_the_rest_as_bright_as_it_was():
    segmenter = segtool.Segmenter(IMAGE)
    segmenter.box(MARE_BOX)
    plain = segmenter.click(180, 100, positive=False).overlay()
    assert_array_equal(plain[:15], IMAGE[:15])
    assert plain[101, 181].tolist() == [235, 45, 45]
    named = segmenter.click(60, 60, label="mare").overlay()
    assert (named[4:20, 24:60] == 255).all(axis=2).any()


@pytest.mark.filterwarnings("error")
def test_an_option_is_said_to_have_no_effect_only_if_no_step_used_it(run):
    save("a.png", painted(disc((60, 80), 30, 30, 15)))
    segmenter = segtool.Segmenter(load("a.png"), seed=3)
    segmenter.box((10, 10, 50, 50))
    segmenter.save("box.prompts.json")
    segmenter.click(70, 50, instance=2)
    segmenter.save("both.prompts.json")
    assert "--seed has no effect" in run("segment", "a.png", "box.prompts.json", "-o", "m.png").err
    assert "no effect" not in run("segment", "a.png", "both.prompts.json", "-o", "m.png").err
