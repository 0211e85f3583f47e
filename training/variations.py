"""Harder forms of a case, and made-up ones, so that weights do not lean on one set's habits."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator
from scipy import ndimage

from segtool.core.arrays import EIGHT_NEIGHBOURS, Array
from segtool.workflows.strokes import simulated_scribbles
from training.sets import Case


def grey(case: Case) -> Case:
    """Take the colour away."""
    return replace(case, image=np.rint(case.image @ [[0.299], [0.587], [0.114]]).astype(np.uint8))


def redrawn(case: Case, rng: Generator) -> Case:
    """Replace the strokes with a few simulated ones."""
    classes = np.unique(case.truth[case.truth > 0]).tolist()
    strokes = {value: int(rng.integers(1, 3 if value == 1 else 5)) for value in classes}
    return replace(case, scribbles=simulated_scribbles(case.truth, strokes, rng))


def all_redrawn(cases: list[Case]) -> list[Case]:
    """Give each case simulated strokes, which are the same in every run."""
    rng = np.random.default_rng(0)
    return [redrawn(case, rng) for case in cases]


def cropped(case: Case, rng: Generator) -> Case:
    """Crop so that the object runs off the frame on one to three sides, and draw again."""
    ends = [0, case.truth.shape[0], 0, case.truth.shape[1]]
    spread = np.percentile(np.nonzero(case.truth == 1), [20, 80], axis=1).T.ravel()
    for side in rng.choice(4, rng.integers(1, 4), replace=False):
        ends[side] = int(spread[side]) + side % 2
    box = np.s_[ends[0] : ends[1], ends[2] : ends[3]]
    return redrawn(replace(case, image=case.image[box], truth=case.truth[box]), rng)


def corrected(case: Case, labels: Array, rng: Generator) -> tuple[Case, Array]:
    """Add a stroke on the largest wrong area. Return the new case, and that area."""
    wrong = np.where((labels != case.truth) & (case.scribbles == 0), case.truth, 0)
    best = np.zeros(wrong.shape, bool)
    value = 0
    for k in range(1, int(case.scribbles.max()) + 1):
        parts = ndimage.label(ndimage.binary_opening(wrong == k, iterations=2))[0]
        if parts.any():
            part = parts == np.bincount(parts[parts > 0]).argmax()
            best, value = (part, k) if part.sum() > best.sum() else (best, value)
    if not value:
        return case, best
    added = simulated_scribbles(best.astype(np.uint8) * value, {value: 1}, rng)
    return replace(case, scribbles=np.maximum(case.scribbles, added)), best


def phantom(rng: Generator) -> Case:
    """Make up a grey scan: an organ among others in a body, with blur, shading and noise."""
    size = int(rng.integers(220, 420))

    def field(scale: float) -> Array:
        values = ndimage.gaussian_filter(rng.normal(size=(size, size)), scale * size, mode="wrap")
        return np.asarray((values - values.mean()) / values.std())

    y, x = np.indices((size, size)) / size + 0.02 * np.array([field(0.06), field(0.06)])

    def blob(radius: float, scatter: float) -> Array:
        (down, across) = rng.uniform(-1, 1, 2) * scatter + 0.5
        (tall, wide) = rng.uniform(0.7, 1.3, 2)
        return np.asarray(np.hypot((y - down) / tall, (x - across) / wide) < radius)

    body = blob(rng.uniform(0.42, 0.8), 0)
    image = np.where(body, rng.uniform(0.25, 0.55) + rng.uniform(0, 0.07) * field(0.012), 0.02)
    for _ in range(rng.integers(4, 14)):
        image[blob(rng.uniform(0.02, 0.14), 0.33) & body] = rng.uniform(0.05, 0.95)
    organ = blob(rng.uniform(0.04, 0.22), 0.2) & body
    around = np.median(image[ndimage.binary_dilation(organ, iterations=6) & ~organ])
    level = np.clip(around + rng.choice([-1, 1]) * rng.uniform(0.1, 0.3), 0.03, 0.97)
    image[organ] = (level + rng.uniform(0, 0.035) * field(0.015))[organ]
    image = ndimage.gaussian_filter(image, rng.uniform(0.6, 2.2)) * (1 + 0.07 * field(0.2))
    image += field(rng.uniform(0.3, 1.3) / size) * rng.uniform(0.02, 0.2) * (image + 0.05)
    image = np.rint(255 * image.clip(0, 1)).astype(np.uint8)[..., None]
    # People draw the background near the organ, not out in the air.
    near = ndimage.distance_transform_edt(~organ) < rng.uniform(0.12, 0.7) * size
    case = redrawn(
        Case("phantom", image, image, np.where(organ, 1, 2 * near).astype(np.uint8)), rng
    )
    return replace(case, truth=np.where(organ, 1, 2).astype(np.uint8))


def clicked(case: Case, rng: Generator) -> Case:
    """Keep only a short click of each stroke."""
    return shortened(case, rng, 0, 0.01, 0.04)


def shortened(case: Case, rng: Generator, *reaches: float) -> Case:
    """Keep of each stroke what lies within a reach, of the image's side, of one of its points."""
    scribbles = np.zeros_like(case.scribbles)
    for value in range(1, int(case.scribbles.max()) + 1):
        strokes, count = ndimage.label(case.scribbles == value, EIGHT_NEIGHBOURS)
        for number in range(1, count + 1):
            places = np.argwhere(strokes == number)
            gaps = np.hypot(*(places - places[rng.integers(len(places))]).T)
            scribbles[tuple(places[gaps <= rng.choice(reaches) * scribbles.size**0.5].T)] = value
    return replace(case, scribbles=scribbles)


def plain(rng: Generator) -> Case:
    """Make up two clear colours in any layout, where no habit of images may beat the obvious."""
    shape = tuple(rng.integers(120, 260, 2))
    ground = ndimage.gaussian_filter(rng.normal(size=shape), rng.uniform(12, 90), mode="reflect")
    inside = ground > np.percentile(ground, rng.uniform(30, 95))
    parts = ndimage.label(inside)[0]
    inside = np.bincount(parts[inside])[parts] >= 0.2 * inside.sum()
    inside = inside if inside.any() else parts == 1
    first = rng.uniform(0, 255, 3)
    step = rng.normal(size=3)
    first, step = (first[:1], step[:1]) if rng.random() < 0.4 else (first, step)
    step *= rng.uniform(35, 150) / np.abs(step).max()
    second = first + np.where((first + step < 0) | (first + step > 255), -step, step)
    image = np.where(inside[..., None], first, second)
    image += rng.normal(0, rng.uniform(0, 0.2) * np.abs(step).max(), image.shape)
    truth = (2 - inside).astype(np.uint8)
    case = redrawn(Case("plain", image.clip(0, 255).astype(np.uint8), truth, truth), rng)
    return clicked(case, rng) if rng.random() < 0.7 else case
