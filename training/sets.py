"""The sets of flat images that are fitted and measured on."""

import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import segtool
from segtool.core.arrays import Array
from segtool.core.classes import ClassMap
from segtool.core.ids import recode
from segtool.core.image import Image
from segtool.core.metrics import Mask, match, score
from segtool.core.prompts import Prompts
from segtool.io.annotations.annotation import ReadOptions
from segtool.io.annotations.masks import read_mask
from segtool.io.images.read import read_image
from segtool.methods.defaults import image_settings
from segtool.workflows.batch import Folders, paired
from segtool.workflows.job import Plan, read_inputs

FOLDERS = {
    "weizmann": ("weizmann/rgb", "weizmann/scribbles", "weizmann/figure_ground"),
    "grabcut-1": ("grabcut/images", "grabcut/scribbles-1", "grabcut/truth"),
    "grabcut-2": ("grabcut/images", "grabcut/scribbles-2", "grabcut/truth"),
    "voc": ("voc/images", "voc/scribbles", "voc/truth"),
    "graz": ("graz/images", "graz/scribbles", "graz/truth"),
}
MORE_FOLDERS = {
    "voc-fit": ("voc-fit/images", "voc-fit/scribbles", "voc-fit/truth"),
    "heart": ("heart/images", "heart/scribbles", "heart/truth"),
}
FOUR_HORSES = ("horse074", "horse238", "horse288", "horse322")  # Those of the first paper.
HALVES = {"tuning": slice(0, None, 2), "held-out": slice(1, None, 2), "all": slice(None)}


@dataclass(frozen=True)
class Case:
    """An image with scribbles and truth that number classes from 1. Of two, 1 is the object.

    0 is unmarked in `scribbles`, and not scored in `truth`.
    """

    name: str
    image: Array
    scribbles: Array
    truth: Array

    def classes(self) -> ClassMap:
        """Return those that are scribbled, and at least an object and its background."""
        ids = range(1, max(int(self.scribbles.max()), 2) + 1)
        return ClassMap.of_ids(ids, 1 if len(ids) == 2 else None)

    def prompts(self) -> Prompts:
        """Return the scribbles as the segmenter takes them."""
        return Prompts.of(self.scribbles, self.classes())

    def as_image(self) -> Image:
        """Return the image as the segmenter takes it."""
        return Image(self.image)

    def segmented(self) -> Array:
        """Return the default's labels, numbered like the scribbles."""
        return segtool.segment(self.image, self.scribbles).labels

    def iou(self, labels: Array) -> float:
        """Score labels that are numbered like the scribbles."""
        return score(labels, self.truth, ignore=0).iou


def load(data: Path, name: str, half: str = "all") -> list[Case]:
    """Read a set. In name order, every second image is tuned on and the rest are held out."""
    jobs, _ = paired(Folders(*(data / folder for folder in (FOLDERS | MORE_FOLDERS)[name])), False)
    jobs.sort(key=lambda job: job.name)  # Letter by letter: the weights were fitted on that half.
    cases = []
    for job in jobs[HALVES[half]]:
        image, prompts, truth = read_inputs(job, Plan(image_settings(), ReadOptions()))
        assert truth is not None
        classes = prompts.classes
        matched = match(Mask(classes.mask_of(np.maximum(prompts.scribbles, 1) - 1)), truth, None)
        if classes.foreground is None:
            numbers = {value: number for number, value in enumerate(sorted(classes.ids), 1)}
            for value in np.unique(truth.ids).tolist():  # A class with no stroke still counts.
                numbers.setdefault(value, len(numbers) + 1)
            numbered = recode(matched.truth, numbers)
            class_numbers = [numbers[k] for k in classes.ids]
        else:
            numbered = np.where(matched.truth, 1, 2).astype(np.uint8)
            class_numbers = [2, 1] if classes.foreground else [1, 2]
        scribbles = np.array([0, *class_numbers], np.uint8)[prompts.scribbles]
        cases.append(Case(job.name, image.rgb, scribbles, numbered * matched.scored))
    return cases


def load_more(data: Path, name: str, test: bool) -> list[Case]:
    """Read voc-fit, heart or objects: the fifth that is kept for a last test, or the rest.

    The objects have no strokes. Those of one photo, and one patient's slices, stay together.
    """

    def wanted(stem: str) -> bool:
        group = stem.split("_")[-1] if name == "objects" else stem.split("-")[0]
        return (zlib.crc32(group.encode()) % 5 == 0) == test

    if name != "objects":
        return [case for case in load(data, name) if wanted(case.name)]
    paths = sorted((data / "objects/images").iterdir())
    return [_without_strokes(path) for path in paths if wanted(path.stem)]


def load_salient(data: Path, test: bool) -> list[Case]:
    """Read every fifth of the salient photos, which is kept for a test, or the rest. No strokes."""
    paths = sorted((data / "salient/images").iterdir())
    return [_without_strokes(path) for k, path in enumerate(paths) if (k % 5 == 0) == test]


def _without_strokes(path: Path) -> Case:
    truth = np.uint8(2) - (read_mask(path.parents[1] / f"truth/{path.stem}.png").ids > 0)
    return Case(path.stem, read_image(path).rgb, np.zeros_like(truth), truth)
