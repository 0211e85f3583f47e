"""The Segmenter's four rules, checked along a random sequence of steps."""

import numpy as np
from examples import ball, painted, scanned
from numpy.testing import assert_array_equal
from scipy import ndimage

import segtool
from segtool.core import steps

KINDS = ("click", "stroke", "box", "rough", "undo", "recompute")
CHANCES = (0.45, 0.2, 0.1, 0.05, 0.15, 0.05)


def three_things(shape):
    """Return an image or a volume in which two like things touch, beside a third."""
    centres = [(0.5, 0.45, 0.25), (0.5, 0.5, 0.52), (0.5, 0.6, 0.85)]
    radii = np.multiply(shape, (0.35, 0.25, 0.15)[-len(shape) :])
    first, second, third = (
        ball(shape, np.multiply(shape, c[-len(shape) :]), radii) for c in centres
    )
    areas = np.where(third, 2, first | second)
    return painted(areas, noise=20) if len(shape) == 2 else scanned(areas)


def walk(shape, rng, count, path, **options):
    """Take so many random steps, check each, and then save them and take them again."""
    image = three_things(shape)
    segmenter = segtool.Segmenter(image, spacing=(2, 1, 1) if len(shape) == 3 else None, **options)
    # After each step: the instances, the objects that have a mask, and each pixel's prompt.
    states = [(segmenter.result.instances.copy(), set(), np.zeros(shape, int))]
    for kind in rng.choice(KINDS, count, p=CHANCES):
        before, made, pins = states[-1]
        number = int(rng.integers(1, 4))
        shown = segmenter.result
        if kind == "undo":
            states = states[:-1] or states
            assert_array_equal(segmenter.undo().instances, states[-1][0])
            continue
        if kind == "recompute":
            after = segmenter.recompute().instances
        elif kind in ("box", "rough"):
            after = _outline(segmenter, kind, number, shape, rng)
            made = made | {number}
        else:
            is_positive = bool(rng.random() < 0.6)
            after, prompt = _mark(segmenter, kind, number, is_positive, shape, rng)
            if number in made or not is_positive:
                _check_correction(before, after, prompt, number, is_positive)
            is_free = prompt & np.isin(pins, (0, number))
            assert ((after[is_free] == number) == is_positive).all()
            pins = np.where(is_free, number * is_positive, pins)
            made = made | {number} if is_positive else made
        if kind != "recompute":
            is_taken = (before != after) & (before != number)
            assert (after[is_taken] == number).all()
        assert_array_equal(after[pins > 0], pins[pins > 0])
        assert_array_equal(shown.instances, before)  # An earlier result stays as it was.
        assert_array_equal(segmenter.result.mask, after > 0)
        states.append((after.copy(), made, pins))
    segmenter.save(path)
    assert_array_equal(segtool.Segmenter.load(path, image).result.instances, states[-1][0])


def _mark(segmenter, kind, number, is_positive, shape, rng):
    start = rng.integers(shape)[::-1]
    if kind == "click":
        step = steps.Click(start)
        result = segmenter.click(*start, positive=is_positive, instance=number)
    else:
        end = start + np.append(rng.integers(-15, 16, 2), [0] * (len(shape) - 2))
        step = steps.Stroke([start, end], int(rng.choice([1, 3])))
        result = segmenter.stroke(
            step.points, width=step.width, positive=is_positive, instance=number
        )
    prompt = np.zeros(shape, bool)
    prompt[*step.pixels(shape, np.ones(len(shape))).T] = True
    return result.instances, prompt


def _outline(segmenter, kind, number, shape, rng):
    start = rng.integers(np.floor_divide(shape, 2))
    stop = start + rng.integers(np.floor_divide(shape, 4), np.floor_divide(shape, 2))
    if kind == "box":
        return segmenter.box([*start[::-1], *stop[::-1]], instance=number).instances
    rough = np.zeros(shape, bool)
    rough[tuple(map(slice, start, stop))] = True
    return segmenter.rough(rough, instance=number).instances


def _check_correction(before, after, prompt, number, is_positive):
    changed = before != after
    if ((before[prompt] == number) == is_positive).all():
        assert not changed.any()
    assert ((after if is_positive else before)[changed] == number).all()
    parts, _ = ndimage.label(changed | prompt)
    assert np.isin(parts[changed], parts[prompt]).all()
