"""Paint, and the steps that join, split, delete and replace objects."""

import json
from pathlib import Path

import numpy as np
import pytest
from examples import disc, iou, load, painted, rows_of, save
from numpy.testing import assert_array_equal

from segtool.core import steps
from segtool.core.errors import InputError
from segtool.core.image import Image
from segtool.core.threads import StaleError, cancelled_when
from segtool.interactive.context import features_for
from segtool.interactive.segmenter import Segmenter
from segtool.methods.defaults import image_settings

SHAPE = (90, 150)
LEFT, MIDDLE, RIGHT = disc(SHAPE, 45, 30, 22), disc(SHAPE, 45, 68, 20), disc(SHAPE, 45, 125, 16)
ALL = LEFT | MIDDLE | RIGHT
IMAGE = painted(ALL)


def segmenter_after(*taken):
    settings = image_settings()
    segmenter = Segmenter(features_for(Image(IMAGE), settings), settings)
    for step in taken:
        segmenter.add(step)
    return segmenter


def given(*masks, labels=None):
    values = np.select(masks, range(1, len(masks) + 1)).astype(np.uint8)
    return steps.Instances(values, labels or [None] * len(masks))


def test_paint_changes_its_own_pixels_and_no_others():
    line = steps.Paint([(30, 45), (125, 45)], 5, instance=2)
    covered = np.zeros(SHAPE, bool)
    covered[*line.pixels(SHAPE, np.ones(2)).T] = True
    segmenter = segmenter_after(given(LEFT, RIGHT), line)
    assert_array_equal(segmenter.owners, np.where(covered | RIGHT, 2, LEFT))
    segmenter.add(steps.Paint(line.points, 5, False, 2))
    assert_array_equal(segmenter.owners, LEFT + 2 * (RIGHT & ~covered))


def test_a_split_parts_what_touches_and_keeps_the_class_and_the_specks():
    speck = disc(SHAPE, 5, 5, 1.2)
    segmenter = segmenter_after(given(ALL | speck, labels=["cell"]), steps.Split(1))
    assert segmenter.labels() == {1: "cell", 2: "cell", 3: "cell"}
    pieces = LEFT | speck, MIDDLE, RIGHT
    assert min(iou(segmenter.owners == k, piece) for k, piece in enumerate(pieces, 1)) > 0.95
    segmenter.add(steps.Join(3, 1))
    assert segmenter.labels().keys() == {1, 2} and (segmenter.owners[RIGHT] == 1).all()


def test_prompts_go_with_their_pixels_and_a_deleted_objects_hold_nothing_back():
    clicks = steps.Click((30, 45)), steps.Click((125, 45))
    segmenter = segmenter_after(*clicks, given(LEFT, RIGHT))
    assert [list(each.labels) for each in segmenter.history] == [[1], [2]]
    segmenter.add(steps.Delete(2))
    segmenter.add(clicks[1])
    assert iou(segmenter.owners == 1, LEFT | RIGHT) > 0.9


def test_recompute_leaves_given_and_painted_objects_as_they_are():
    square = np.pad(np.ones((10, 10), bool), [(0, 80), (0, 140)])
    segmenter = segmenter_after(
        given(square), steps.Paint([(10, 5)]), steps.Click((125, 45), True, 2)
    )
    segmenter.add(steps.Recompute())
    assert np.count_nonzero(segmenter.owners == 1) == 101
    assert iou(segmenter.owners == 2, RIGHT) > 0.9


def random_step(rng, numbers):
    x, y = rng.integers(SHAPE[::-1]).tolist()
    number = int(rng.integers(1, 4))
    choices = [
        steps.Click((x, y), bool(rng.integers(2)), number),
        steps.Paint([(x, y), (75, 45)], 7, bool(rng.integers(2)), number),
        steps.Box((x // 2, y // 2, x // 2 + 60, y // 2 + 40), number),
        steps.Delete(number),
        steps.Recompute(),
        given(LEFT, MIDDLE | RIGHT),
    ]
    if numbers:
        one, other = rng.choice(numbers, 2).tolist()
        choices += [steps.Join(one, other), steps.Split(one), steps.Relabel(one, 5)]
    return choices[rng.integers(len(choices))]


@pytest.mark.parametrize("seed", range(3))
def test_outcomes_give_the_same_objects_and_undo_is_exact(seed):
    rng = np.random.default_rng(seed)
    worked, copied, before = segmenter_after(), segmenter_after(), []

    def state(segmenter):
        prompts = [(each.step, dict(each.labels)) for each in segmenter.history]
        return segmenter.owners.tolist(), segmenter.labels(), prompts

    for _ in range(25):
        before.append(state(worked))
        step = random_step(rng, list(worked.labels()))
        worked.add(step)
        copied.add(step, worked.outcome())
        assert state(copied) == state(worked)
        assert set(np.unique(worked.owners)) <= {0, *worked.labels()}
        if rng.integers(2):  # What was copied goes on as if it had been worked out.
            worked, copied = copied, worked
    while before:
        for segmenter in (worked, copied):
            segmenter.undo()
            assert state(segmenter) == before[-1]
        before.pop()


def test_stale_work_stops_and_changes_nothing():
    segmenter = segmenter_after()
    with pytest.raises(StaleError), cancelled_when(lambda: True):
        segmenter.add(steps.Click((30, 45)))
    assert not (segmenter.taken or segmenter.labels() or segmenter.owners.any())


@pytest.mark.parametrize("plane, axes", [("xy", (1, 2)), ("xz", (0, 2)), ("yz", (0, 1))])
def test_a_brush_is_round_in_its_plane_of_oblong_voxels(plane, axes):
    spacing = np.array([3.0, 1, 1])
    pixels = steps.Paint([(20, 20, 10)], 15, plane=plane).pixels((21, 41, 41), spacing)
    sides = (np.ptp(pixels, axis=0) + 1) * spacing
    assert sides[list(axes)].tolist() == [15, 15] and len(set(pixels[:, 3 - sum(axes)])) == 1
    with pytest.raises(InputError, match="lie in its plane"):
        steps.Stroke([(1, 1, 1), (5, 5, 5)], plane=plane).pixels((21, 41, 41), spacing)


def test_a_prompts_file_takes_these_steps(run):
    taken = [
        {"type": "box", "corners": [5, 20, 92, 70], "label": "cell"},
        {"type": "split", "instance": 1},
        {"type": "relabel", "instance": 2, "label": "bud"},
        {"type": "paint", "points": [[125, 45]], "width": 9, "instance": 3, "label": "bud"},
    ]
    Path("a.prompts.json").write_text(json.dumps({"steps": taken}))
    run("segment", save("a.png", IMAGE), "a.prompts.json", "-o", "m.png")
    run("measure", "m.png", "-o", "t.csv")
    assert sorted(row["class"] for row in rows_of("t.csv")) == ["bud", "bud", "cell"]
    assert load("m.png")[45, [30, 68, 125]].tolist() == [2, 1, 1]
    Path("a.prompts.json").write_text(json.dumps({"steps": taken[1:]}))
    assert "no object 1" in run("segment", "a.png", "a.prompts.json", "-o", "m.png", status=1).err
