"""Fail if accuracy or reading has moved from its recorded figure. .ci/run calls this.

    python -m benchmarks.floors DATA [--only PART]

The headline figures are measured whole. The others are measured on fixed subsets, so that all of
this fits into CI; the other benchmarks have them on the whole sets.
"""

import argparse
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import imagecodecs
import numpy as np
from numpy.random import Generator

import segtool
from benchmarks import loop, mattes, objects, subject, tasks, tracking
from segtool.io.images.read import decode
from segtool.pretrained import sam
from training import series, sets, variations, volumes
from training.encodings import cached_encoder

# The docs round to three places, so a floor lies within 0.005 of its figure.
SLACK = 0.004
# In a small subset, rounding on another processor can move one image enough to show in the mean.
SUBSET_SLACK = 0.008
# Training draws its samples, and on another processor one rounding changes all later draws. That
# moves a series as another seed does, by about 0.01, so several seeds are averaged.
TRAINING_SEEDS = 3
TRAINING_SLACK = 0.012
ORGAN_SLACK = 0.02  # Rounding can have one of six organs end a slice later.
BOXED_ORGAN_SLACK = 0.035  # With AVX-512's rounding, one of six falls from 0.55 to 0.37.
MATTE_SLACK = 0.0003

HELD_OUT_IOU = {
    "weizmann": 0.881,
    "grabcut-1": 0.877,
    "grabcut-2": 0.955,
    "voc": 0.685,
    "graz": 0.879,
}
PUBLISHED_PCR = {"horse074": 0.977, "horse238": 0.982, "horse288": 0.991, "horse322": 0.974}
SERIES_IOU = {
    "nuclei": 0.887,
    "stained": 0.754,
    "blood": 0.824,
    "membranes": 0.563,
    "cracks": 0.388,
    "vessels": 0.597,
    "horses": 0.503,
}
WITH_BOX_IOU = {"weizmann": 0.884, "grabcut-1": 0.911, "voc": 0.783}
AFTER_EIGHT_CLICKS = {"salient": 0.931, "objects": 0.918}
VOLUME_IOU = {"hearts": 0.784, "hippocampus": 0.791, "abdomen": 0.808}
INSTANCE_F1 = {"nuclei": 0.902, "stained": 0.664}
LOOK_ALIKES_IOU = {"blood": 0.924, "membranes": 0.607}


@dataclass(frozen=True)
class Figure:
    """What was measured, beside what is recorded."""

    name: str
    measured: float
    recorded: float
    slack: float = SLACK

    def has_moved(self) -> bool:
        """A gain counts too, or the floor would drift away from the figure."""
        return not abs(self.measured - self.recorded) <= self.slack


class Ceiling(Figure):
    """A share of damage, beside the most that is allowed."""

    def has_moved(self) -> bool:
        """Less is always welcome."""
        return not self.measured <= self.recorded


def strokes(data: Path) -> Iterator[Figure]:
    """The default, on the held-out half of each set."""
    for name, recorded in HELD_OUT_IOU.items():
        ious = tasks.results_of(tasks.from_strokes, sets.load(data, name, "held-out"))
        yield Figure(name, ious.mean(), recorded)


def published(data: Path) -> Iterator[Figure]:
    """The first paper's method, without refinement."""
    horses = sets.load(data, "weizmann")
    pcr, apcr = tasks.results_of(_pcr_and_apcr, horses).T
    yield Figure("PCR", pcr.mean(), 0.924)
    yield Figure("APCR", apcr.mean(), 0.905)
    names = [case.name for case in horses]
    for name, recorded in PUBLISHED_PCR.items():
        yield Figure(f"PCR on {name}", pcr[names.index(name)], recorded)


def corrections(data: Path) -> Iterator[Figure]:
    """One to five clicks on the largest error."""
    grabcut = sets.load(data, "grabcut-1", "held-out")
    yield _on_subset("grabcut-1", tasks.after_clicks, grabcut, 0.949)
    yield _on_subset("voc", tasks.after_clicks, sets.load(data, "voc", "held-out"), 0.801)


def in_order(data: Path) -> Iterator[Figure]:
    """A Segmenter's loop: clicks alone, and strokes one at a time."""
    groups = {"salient": sets.load_salient(data, test=True)}
    groups["objects"] = sets.load_more(data, "objects", True)
    for name, recorded in AFTER_EIGHT_CLICKS.items():
        ious = tasks.results_of(loop.clicks_alone, groups[name])
        yield Figure(f"8 clicks, {name}", ious[:, 7].mean(), recorded, SUBSET_SLACK)
        harmful, very_harmful = loop.harms(ious, 8)
        yield Ceiling(f"clicks that cost over 0.03, {name}", harmful, 0.02)
        yield Ceiling(f"clicks that cost over 0.1, {name}", very_harmful, 0.01)
    ious = tasks.results_of(loop.strokes_in_turn, sets.load(data, "grabcut-1", "held-out"))
    yield Figure("strokes one at a time", ious[:, 0].mean(), 0.876, SUBSET_SLACK)


def outlines(data: Path) -> Iterator[Figure]:
    """Boxes and rough masks."""
    cases = sets.load(data, "grabcut-1", "held-out") + sets.load_salient(data, test=True)[::6]
    yield _on_subset("a box", tasks.from_box, cases, 0.869)
    yield _on_subset("a rough mask", tasks.from_rough_mask, cases, 0.928)
    yield _on_subset("the true mask", tasks.from_true_mask, cases, 1.0)
    for name, recorded in WITH_BOX_IOU.items():
        cases = sets.load(data, name, "held-out")
        yield _on_subset(f"strokes and a box, {name}", tasks.from_strokes_and_box, cases, recorded)


def object_alone(data: Path) -> Iterator[Figure]:
    """One click, and strokes with no background."""
    salient = sets.load_salient(data, test=True)
    yield Figure("one click", tasks.results_of(tasks.from_one_click, salient).mean(), 0.714)
    cases = sets.load(data, "grabcut-1", "held-out") + sets.load(data, "weizmann", "held-out")[::3]
    yield _on_subset("object strokes", tasks.from_object_strokes, cases, 0.857)


def scans(data: Path) -> Iterator[Figure]:
    """Volumes."""
    groups = volumes.unseen(data)
    for name, recorded in VOLUME_IOU.items():
        yield _on_subset(name, tasks.from_slices, groups[name], recorded)
    yield _on_subset("hippocampus, size", tasks.volume_size, groups["hippocampus"], 0.994)
    yield _on_subset("hearts after clicks", tasks.volume_after_clicks, groups["hearts"], 0.792)
    boxed = tasks.results_of(tasks.volume_from_box, groups["abdomen"])
    yield Figure("abdomen from a box", boxed.mean(), 0.559, BOXED_ORGAN_SLACK)


def training(data: Path) -> Iterator[Figure]:
    """`train` and `predict`, and --keep-unmarked-regions."""
    for label, task, recorded in (
        ("trained", _trained_with_several_seeds, SERIES_IOU),
        ("look-alikes", tasks.with_look_alikes, LOOK_ALIKES_IOU),
    ):
        ious = tasks.results_of(task, [series.load(data, name) for name in recorded])
        for name, iou in zip(recorded, ious, strict=True):
            yield Figure(f"{name}, {label}", iou, recorded[name], TRAINING_SLACK)
    gained = [series.with_gains(series.load(data, "nuclei"), burns_out=True)]
    yield _on_subset("nuclei, with gains", tasks.after_training, gained, 0.884)
    finished = [series.with_full_masks(series.load(data, "blood"))]
    yield _on_subset("blood, from full masks", tasks.after_training, finished, 0.848)


def counting(data: Path) -> Iterator[Figure]:
    """A model that is trained on instances."""
    groups = objects.nuclei(data, unseen=False)
    for name, f1 in zip(
        groups, tasks.results_of(objects.trained_f1, [*groups.values()]), strict=True
    ):
        yield Figure(name, f1, INSTANCE_F1[name], SUBSET_SLACK)


def matte(data: Path) -> Iterator[Figure]:
    """The error of --matte, and what it damages in everyday photos."""
    errors = tasks.results_of(_matte_error, list(mattes.photos(data)))
    yield Figure("median error", float(np.median(errors)), 0.0182, MATTE_SLACK)
    grabcut = sets.load(data, "grabcut-1", "held-out")
    for name, cases in (("grabcut", grabcut), ("salient", sets.load_salient(data, True)[::5])):
        holes, haze, limbs = tasks.results_of(mattes.damage, cases).T
        yield Ceiling(f"holes, {name}", holes.mean(), 0.01)
        yield Ceiling(f"holes on the worst photo, {name}", holes.max(), 0.05)
        yield Ceiling(f"haze, {name}", haze.mean(), 0.02)
        yield Ceiling(f"lost limbs, {name}", limbs.mean(), 0.05)


def pretrained(data: Path) -> Iterator[Figure]:
    """SAM 2.1. Each image is encoded once for all prompts."""
    redrawn = variations.all_redrawn(sets.load_more(data, "objects", True)[::20])
    cases = sets.load(data, "grabcut-1", "held-out")[::4] + redrawn
    with (
        tempfile.TemporaryDirectory() as folder,
        patch.object(sam, "encode", cached_encoder(Path(folder))),
    ):
        for name, task, recorded in (
            ("strokes", tasks.from_strokes, 0.916),
            ("a click of each stroke", partial(tasks.from_short_strokes, reach=0.01), 0.903),
            ("one click", tasks.from_one_click, 0.873),
            ("a box", tasks.from_box, 0.927),
            ("a rough mask", tasks.from_rough_mask, 0.934),
        ):
            yield _on_subset(name, partial(task, pretrained="sam2"), cases, recorded)
        corrected = partial(tasks.after_clicks, pretrained="sam2")
        yield _on_subset("corrections", corrected, cases[::2], 0.949)
        clicks = partial(loop.clicks_alone, count=5, pretrained="sam2")
        yield Figure("5 clicks", tasks.results_of(clicks, cases)[:, 4].mean(), 0.957, SUBSET_SLACK)


def without_prompts(data: Path) -> Iterator[Figure]:
    """--subject and predict --sharpen."""
    salient = sets.load_salient(data, test=True)
    for name, cases, recorded in (
        ("salient", salient[1::8], 0.952),
        ("weizmann", sets.load(data, "weizmann")[::20], 0.944),
        ("grabcut", sets.load(data, "grabcut-1")[::5], 0.874),
    ):
        yield _on_subset(f"subject, {name}", tasks.from_subject, cases, recorded)
    invented = tasks.results_of(subject.finds_one, subject.backgrounds(salient)[:12])
    yield Ceiling("subjects in backgrounds", invented.mean(), 0.1)
    sharpened = partial(tasks.after_training, sharpen=True, pretrained="dinov2")
    horses = series.load(data, "horses")
    ious = tasks.results_of(sharpened, [horses[:12], horses[:5] + horses[-7:]])
    yield Figure("sharpened horses", ious.mean(), 0.919, TRAINING_SLACK)


def following(data: Path) -> Iterator[Figure]:
    """`track`, and one click in a scan. The organs of one scan share its slices' encodings."""
    yield _on_subset("clips", tracking.tracked, tracking.load_clips(data)[1::4], 0.955)
    with (
        tempfile.TemporaryDirectory() as folder,
        patch.object(sam, "encode", cached_encoder(Path(folder))),
    ):
        clicked = partial(tasks.volume_from_one_slice, pretrained="sam2")
        ious = tasks.results_of(clicked, volumes.organs(data, "abdomen"))
    yield Figure("abdomen from a click", ious.mean(), 0.776, ORGAN_SLACK)


def formats(data: Path) -> Iterator[Figure]:
    """The share of sample files that are read right."""
    files = sorted((data / "formats/pngsuite").rglob("*.png"))
    yield Figure(f"{len(files)} PNG kinds", np.mean([*map(_reads_as_libpng, files)]), 1)
    turned = [decode(path).pixels for path in sorted((data / "formats/exif").glob("*.jpg"))]
    upright = [np.abs(pixels.astype(int) - turned[0]).mean() < 5 for pixels in turned]
    yield Figure(f"{len(turned)} orientations", np.mean(upright), 1)


def _on_subset(
    name: str, task: Callable[..., float], cases: Sequence[Any], recorded: float
) -> Figure:
    return Figure(name, tasks.results_of(task, cases).mean(), recorded, SUBSET_SLACK)


def _trained_with_several_seeds(cases: list[sets.Case], rng: Generator) -> float:
    return np.mean([tasks.after_training(cases, rng, seed=seed) for seed in range(TRAINING_SEEDS)])


def _pcr_and_apcr(case: sets.Case, _: Generator) -> tuple[float, float]:
    mask = segtool.segment(case.image, case.scribbles, refine=False).mask
    scores = segtool.score(mask, case.truth)
    return scores.pcr, scores.apcr


def _matte_error(photo: list[np.ndarray], _: Generator) -> float:
    image, scribbles, true_alpha = photo
    result = segtool.segment(image, scribbles, unmarked=255)._prediction
    return mattes.error_of(mattes.by_segtool(image, result), true_alpha)


def _reads_as_libpng(path: Path) -> bool:
    ours = decode(path)
    theirs = np.atleast_3d(imagecodecs.png_decode(path.read_bytes()))
    bands = ours.colours().shape[2]
    lost_alpha = (theirs[..., bands:] == 0).any() and ours.alpha is None
    return np.array_equal(ours.colours(), theirs[..., :bands]) and not lost_alpha


_PARTS = (
    strokes,
    published,
    corrections,
    in_order,
    outlines,
    object_alone,
    scans,
    training,
    counting,
    matte,
    pretrained,
    without_prompts,
    following,
    formats,
)
PARTS = {part.__name__: part for part in _PARTS}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", choices=PARTS, action="append")
    given = parser.parse_args()
    moved = 0
    for part in given.only or PARTS:
        for figure in PARTS[part](given.data):
            moved += figure.has_moved()
            verdict = "  MOVED: fix it, or record it here and in the docs" * figure.has_moved()
            line = f"{part}, {figure.name}: {figure.measured:.4f} (recorded {figure.recorded})"
            print(line + verdict, flush=True)
    sys.exit(bool(moved))
