"""The scans that are fitted and measured on."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

import segtool
from segtool.core.arrays import Array
from segtool.core.classes import ClassMap
from segtool.core.image import Image, Tags
from segtool.core.prompts import Prompts

HELD_OUT = ("patient041", "patient057", "patient073", "patient089")
SPACING = (10.0, 1.5, 1.5)


@dataclass(frozen=True)
class Stack:
    """A volume whose scribbles and truth number classes from 1, the background. 0 is unmarked."""

    name: str
    image: Array
    scribbles: Array
    truth: Array
    spacing: tuple[float, ...] = SPACING

    def classes(self) -> ClassMap:
        """Return those of the truth."""
        return replace(ClassMap.of_ids(range(1, int(self.truth.max()) + 1)), background=1)

    def prompts(self) -> Prompts:
        """Return the scribbles as the segmenter takes them."""
        return Prompts.of(self.scribbles, self.classes(), keeps_classes=True)

    def as_image(self) -> Image:
        """Return the volume as the segmenter takes it."""
        return Image(self.image[..., None], tags=Tags(self.spacing))

    def segmented(self, **options: Any) -> Array:
        """Return the labels from its strokes."""
        return segtool.segment(self.image, self.scribbles, spacing=self.spacing, **options).labels

    def size(self, labels: Array) -> float:
        """Return the objects' volume over their true volume."""
        return float(np.count_nonzero(labels > 1) / np.count_nonzero(self.truth > 1))

    def iou(self, labels: Array, slices: slice | Array = slice(None)) -> float:
        """Return the mean over the classes other than the background."""
        predicted = labels[slices]
        truth = self.truth[slices]
        pairs = [(predicted == k, truth == k) for k in np.unique(truth)[1:]]
        return float(np.mean([(mask & true).sum() / (mask | true).sum() for mask, true in pairs]))


def hearts(data: Path, held_out: bool) -> list[Stack]:
    """Read the patients that are held out, or the others."""
    stacks = []
    for path in sorted((data / "volumes/images").iterdir()):
        if (path.stem in HELD_OUT) == held_out:
            scribbles, truth = (
                tifffile.imread(data / "volumes" / role / path.name) + np.uint8(1)
                for role in ("scribbles", "truth")
            )
            stacks.append(Stack(path.stem, tifffile.imread(path), scribbles, truth))
    return stacks


def organs(data: Path, name: str) -> list[Stack]:
    """Read "hippocampus" or "abdomen", whose voxels are cubes."""
    stacks = []
    for path in sorted((data / name / "images").iterdir()):
        scribbles = tifffile.imread(data / name / "scribbles" / path.name) + np.uint8(1)
        truth = tifffile.imread(data / name / "truth" / path.name) + np.uint8(1)
        stacks.append(Stack(path.stem, tifffile.imread(path), scribbles, truth, (1.0, 1.0, 1.0)))
    return stacks


def unseen(data: Path) -> dict[str, list[Stack]]:
    """Return the real scans that nothing was fitted on."""
    return {
        "hearts": hearts(data, held_out=True),
        "hippocampus": organs(data, "hippocampus")[1::2],
        "abdomen": organs(data, "abdomen"),
    }
