"""--subject and predict --sharpen, beside what a user could do instead. It needs segtool[onnx].

    python -m benchmarks.subject DATA --cache FOLDER [--only PART]

The parts share each image's encodings through the cache (8 GB). Times are taken without it.
"""

import tempfile
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
from numpy.random import Generator
from scipy.stats import spearmanr

import segtool
from benchmarks import tasks
from benchmarks.measuring import SEGTOOL, cached_run, measured, print_table, timed
from segtool.core.errors import NoSubjectError
from segtool.core.resample import resize_plane
from segtool.pretrained import dinov2, sam
from segtool.pretrained.subject_head import subject_head
from training import series, sets
from training.encodings import cached_encoder, cached_patches
from training.sets import Case
from training.subject_photos import Photo, background_of


def backgrounds(cases: list[Case]) -> list[Photo]:
    """Return squares from beside the photos' subjects. A few show something else."""
    pieces = (background_of(Photo(case.name, case.image, case.truth == 1)) for case in cases)
    return [piece for piece in pieces if piece is not None]


def finds_one(photo: Photo, _: Generator) -> bool:
    """Tell whether a photo is given a subject."""
    try:
        return bool(segtool.segment(photo.image, subject=True).mask.any())
    except NoSubjectError:
        return False


def side_by_side(case: Case, _: Generator) -> list[float]:
    """Return the IoU of a click in the middle, the head and --subject, and its confidence."""
    height, width = case.truth.shape
    clicked = tasks.object_iou(case, points=[(width // 2, height // 2)], pretrained="sam2")
    odds = subject_head()(dinov2.encode("dinov2", case.image))
    head = case.iou(2 - (resize_plane(odds, case.truth.shape) > 0))
    try:
        result = segtool.segment(case.image, subject=True)
    except NoSubjectError:
        return [clicked, head, 0, 0]
    return [clicked, head, case.iou(2 - result.mask), result.confidence]


def print_accuracy(data: Path) -> None:
    """Print a row for each set, and how often a background is given a subject."""
    salient = sets.load_salient(data, test=True)
    groups = {"salient": salient, "weizmann": sets.load(data, "weizmann", "held-out")}
    groups |= {name: sets.load(data, name) for name in ("grabcut-1", "voc")}
    rows = []
    for name, cases in groups.items():
        clicked, head, ious, confidences = tasks.results_of(side_by_side, cases).T
        means = clicked.mean(), head.mean(), ious.mean()
        correlation = f"{spearmanr(ious, confidences).statistic:.2f}"
        rows.append([f"{name} ({len(cases)})", *means, np.median(ious), correlation])
    columns = ["A click in the middle", "The head", "`--subject`", "Its median", "Rank correlation"]
    print_table(["", *columns], rows)
    found = tasks.results_of(finds_one, backgrounds(salient))
    print(f"{found.sum()} of {len(found)} backgrounds are given a subject.")


def print_sharpened(data: Path) -> None:
    """Print the IoU on the horses, with and without DINOv2."""
    horses = series.load(data, "horses")

    def row(pretrained: str | None, rng: Generator) -> list[float]:
        task = partial(tasks.after_training, horses, rng, pretrained=pretrained)
        return [task(), task(sharpen=True)]

    plain, with_patches = tasks.results_of(row, [None, "dinov2"])
    print_table(["", "`predict`", "`--sharpen`"], [["Plain", *plain], ["DINOv2", *with_patches]])


def print_speed(data: Path) -> None:
    """Time both in turn on the same photos, and take a batch's peak memory at two sizes."""
    seconds = []
    for case in sets.load_salient(data, test=True)[1:13]:
        _, click = timed(partial(tasks.from_one_click, pretrained="sam2"), case, None)
        seconds.append((click, timed(tasks.from_subject, case, None)[1]))
    click, subject = np.median(seconds[1:], axis=0)
    print(f"One click takes {click:.2f} s, and --subject {subject / click:.2f} times as long.")
    paths = sorted((data / "weizmann/rgb").iterdir())
    for count in (6, 36):
        with tempfile.TemporaryDirectory() as photos, tempfile.TemporaryDirectory() as out:
            for path in paths[:count]:
                Path(photos, path.name).symlink_to(path.absolute())
            _, peak = measured([*SEGTOOL, "batch", photos, "--subject", "--cutouts", out, "-q"])
        print(f"A batch of {count} peaks at {peak:.0f} MiB in any process.")


if __name__ == "__main__":
    given, parts = cached_run(__doc__, ["accuracy", "sharpen", "speed"])
    with (
        patch.object(sam, "encode", cached_encoder(given.cache)),
        patch.object(dinov2, "encode", partial(cached_patches, given.cache)),
    ):
        if "accuracy" in parts:
            print_accuracy(given.data)
        if "sharpen" in parts:
            print_sharpened(given.data)
    if "speed" in parts:
        print_speed(given.data)
