"""Strokes as pixels."""

import numpy as np
from numpy.testing import assert_array_equal

from segtool.editor.canvas import Canvas, Stroke

SHAPE = (90, 120)


def blank():
    return Canvas(np.zeros(SHAPE, np.uint8), 0)


def wandering(rng, value):
    points = rng.integers(-10, 130, (int(rng.integers(1, 6)), 2))
    return Stroke(value, int(rng.integers(1, 20)), tuple(map(tuple, points.tolist())))


def test_undoing_any_strokes_leaves_what_the_others_would_have_drawn(rng):
    strokes = {str(k): wandering(rng, rng.choice([None, 1, 2, 3])) for k in range(25)}
    canvas, expected = blank(), blank()
    for name, stroke in strokes.items():
        canvas.draw(name, stroke)
    for name in rng.choice(list(strokes), 12, replace=False):
        canvas.undo(name)
        del strokes[name]
    for name, stroke in strokes.items():
        expected.draw(name, stroke)
    assert_array_equal(canvas.ids, expected.ids)
    assert canvas.drawn() == np.unique(canvas.ids)[1:].tolist()


def test_erasing_along_a_stroke_by_a_shaky_hand_leaves_nothing_and_spares_its_neighbour(rng):
    for _ in range(20):
        canvas, stroke = blank(), wandering(rng, 1)
        canvas.draw("a", stroke)
        shaken = np.add(stroke.points, rng.integers(-1, 2, (len(stroke.points), 2)))
        canvas.draw("b", Stroke(None, stroke.width, tuple(map(tuple, shaken.tolist()))))
        assert canvas.drawn() == []
    canvas.draw("c", Stroke(2, 1, ((40, 46),)))
    canvas.draw("d", Stroke(None, 9, ((10, 40), (80, 40))))
    assert canvas.drawn() == [2]


def test_the_history_is_bounded():
    canvas = blank()
    for k in range(520):
        canvas.draw(str(k), Stroke(1, 1, ((k % 100, k // 100),)))
    assert [canvas.history[k].id for k in (0, -1)] == ["20", "519"]
