"""The five benchmark sets, and harder variations made from them."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.random import Generator
from scipy import ndimage

from segtool.core.arrays import Array
from segtool.core.ids import recode
from segtool.core.metrics import match, score
from segtool.io.annotations.annotation import ReadOptions
from segtool.segmenter.defaults import make_recipe
from segtool.workflows.batch import Folders, paired
from segtool.workflows.job import Plan, read_inputs
from segtool.workflows.strokes import simulated_marks

FOLDERS = {
    "weizmann": ("weizmann/rgb", "weizmann/scribbles", "weizmann/figure_ground"),
    "grabcut-1": ("grabcut/images", "grabcut/scribbles-1", "grabcut/truth"),
    "grabcut-2": ("grabcut/images", "grabcut/scribbles-2", "grabcut/truth"),
    "voc": ("voc/images", "voc/scribbles", "voc/truth"),
    "graz": ("graz/images", "graz/scribbles", "graz/truth"),
}
FOUR_HORSES = ("horse074", "horse238", "horse288", "horse322")  # Those of the first paper.
HALVES = {"tuning": slice(0, None, 2), "held-out": slice(1, None, 2), "all": slice(None)}


@dataclass(frozen=True)
class Case:
    """A photo with marks and truth that number classes from 1. Of two, 1 is the object.

    0 is unmarked in `marks`, and not scored in `truth`.
    """

    name: str
    photo: Array
    marks: Array
    truth: Array

    def iou(self, labels: Array) -> float:
        """Score labels that are numbered like the marks."""
        return score(labels, self.truth, ignore=0).iou


def load(data: Path, name: str, half: str = "all") -> list[Case]:
    """Read a set. In name order, every second photo is tuned on and the rest are held out."""
    jobs, _ = paired(Folders(*(data / folder for folder in FOLDERS[name])), False)
    cases = []
    for job in jobs[HALVES[half]]:
        photo, strokes, truth = read_inputs(job, Plan(make_recipe(), ReadOptions()))
        assert truth is not None
        values = strokes.mask_values()
        matched = match(values[np.maximum(strokes.marks, 1) - 1], truth, None)
        marks = strokes.marks
        if strokes.foreground is None:
            numbers = {int(value): mark for mark, value in enumerate(values, 1)}
            for value in np.unique(truth).tolist():  # A class with no stroke still counts.
                numbers.setdefault(value, len(numbers) + 1)
            numbered = recode(matched.truth, numbers)
        else:
            marks = np.array([0, 2, 1], np.uint8)[marks] if strokes.foreground else marks
            numbered = np.where(matched.truth, 1, 2).astype(np.uint8)
        cases.append(Case(job.name, photo.rgb, marks, numbered * matched.scored))
    return cases


def grey(case: Case) -> Case:
    """Take the colour away."""
    return replace(case, photo=np.rint(case.photo @ [[0.299], [0.587], [0.114]]).astype(np.uint8))


def redrawn(case: Case, rng: Generator) -> Case:
    """Replace the strokes with a few simulated ones."""
    classes = np.unique(case.truth[case.truth > 0]).tolist()
    strokes = {mark: int(rng.integers(1, 3 if mark == 1 else 5)) for mark in classes}
    return replace(case, marks=simulated_marks(case.truth, strokes, rng))


def cropped(case: Case, rng: Generator) -> Case:
    """Crop so that the object runs off the frame on one to three sides, and draw again."""
    ends = [0, case.truth.shape[0], 0, case.truth.shape[1]]
    spread = np.percentile(np.nonzero(case.truth == 1), [20, 80], axis=1).T.ravel()
    for side in rng.choice(4, rng.integers(1, 4), replace=False):
        ends[side] = int(spread[side]) + side % 2
    box = np.s_[ends[0] : ends[1], ends[2] : ends[3]]
    return redrawn(replace(case, photo=case.photo[box], truth=case.truth[box]), rng)


def corrected(case: Case, labels: Array, rng: Generator) -> tuple[Case, Array]:
    """Add a stroke on the largest wrong area. Return the new case, and that area."""
    wrong = np.where((labels != case.truth) & (case.marks == 0), case.truth, 0)
    best, mark = np.zeros(wrong.shape, bool), 0
    for k in range(1, int(case.marks.max()) + 1):
        parts = ndimage.label(ndimage.binary_opening(wrong == k, iterations=2))[0]
        if parts.any():
            part = parts == np.bincount(parts[parts > 0]).argmax()
            best, mark = (part, k) if part.sum() > best.sum() else (best, mark)
    if not mark:
        return case, best
    added = simulated_marks(best.astype(np.uint8) * mark, {mark: 1}, rng)
    return replace(case, marks=np.maximum(case.marks, added)), best


def phantom(rng: Generator) -> Case:
    """Make up a grey scan: an organ among others in a body, with blur, shading and noise."""
    size = int(rng.integers(220, 420))

    def field(scale: float) -> Array:
        values = ndimage.gaussian_filter(rng.normal(size=(size, size)), scale * size, mode="wrap")
        return np.asarray((values - values.mean()) / values.std())

    y, x = np.indices((size, size)) / size + 0.02 * np.array([field(0.06), field(0.06)])

    def blob(radius: float, scatter: float) -> Array:
        (down, across), (tall, wide) = (
            rng.uniform(-1, 1, 2) * scatter + 0.5,
            rng.uniform(0.7, 1.3, 2),
        )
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
    photo = np.rint(255 * image.clip(0, 1)).astype(np.uint8)[..., None]
    # People draw the background near the organ, not out in the air.
    near = ndimage.distance_transform_edt(~organ) < rng.uniform(0.12, 0.7) * size
    case = redrawn(
        Case("phantom", photo, photo, np.where(organ, 1, 2 * near).astype(np.uint8)), rng
    )
    return replace(case, truth=np.where(organ, 1, 2).astype(np.uint8))


def clicked(case: Case, rng: Generator) -> Case:
    """Keep only a short dab of each stroke."""
    marks = np.zeros_like(case.marks)
    for mark in range(1, int(case.marks.max()) + 1):
        strokes, count = ndimage.label(case.marks == mark, np.ones((3, 3)))
        for number in range(1, count + 1):
            places = np.argwhere(strokes == number)
            gaps = np.hypot(*(places - places[rng.integers(len(places))]).T)
            marks[tuple(places[gaps <= rng.choice([0, 0.01, 0.04]) * marks.size**0.5].T)] = mark
    return replace(case, marks=marks)


def plain(rng: Generator) -> Case:
    """Make up two clear colours in any layout, where no habit of photos may beat the obvious."""
    shape = tuple(rng.integers(120, 260, 2))
    ground = ndimage.gaussian_filter(rng.normal(size=shape), rng.uniform(12, 90), mode="reflect")
    inside = ground > np.percentile(ground, rng.uniform(30, 95))
    parts = ndimage.label(inside)[0]
    inside = np.bincount(parts[inside])[parts] >= 0.2 * inside.sum()
    inside = inside if inside.any() else parts == 1
    first, step = rng.uniform(0, 255, 3), rng.normal(size=3)
    first, step = (first[:1], step[:1]) if rng.random() < 0.4 else (first, step)
    step *= rng.uniform(35, 150) / np.abs(step).max()
    second = first + np.where((first + step < 0) | (first + step > 255), -step, step)
    photo = np.where(inside[..., None], first, second)
    photo += rng.normal(0, rng.uniform(0, 0.2) * np.abs(step).max(), photo.shape)
    truth = (2 - inside).astype(np.uint8)
    case = redrawn(Case("plain", photo.clip(0, 255).astype(np.uint8), truth, truth), rng)
    return clicked(case, rng) if rng.random() < 0.7 else case
