"""train and predict beside Otsu's threshold and the ilastik recipe. DINOv2 needs segtool[onnx].

python -m benchmarks.series DATA [--only PART]
"""

import argparse
import json
import subprocess
import tempfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import numpy as np
import PIL.Image
import tifffile
from numpy.random import Generator
from scipy import ndimage
from scipy.stats import spearmanr
from skimage import feature, filters, future
from sklearn.ensemble import RandomForestClassifier

import segtool
from benchmarks import tasks
from benchmarks.measuring import SEGTOOL, measured, print_table, timed
from benchmarks.tasks import series_iou, trained
from segtool.core.arrays import Array
from segtool.io.images.read import read_image
from training import series as all_series
from training.sets import Case

Predictor = Callable[[Array], Array]


def otsu(_: list[Case]) -> Predictor:
    """A threshold on each image's grey, blurred by a pixel. The smaller side is the object."""

    def predictor(image: Array) -> Array:
        grey = ndimage.gaussian_filter(image.mean(axis=2), 1)
        is_bright = grey > filters.threshold_otsu(grey)
        return 1 + (is_bright == (is_bright.mean() < 0.5))

    return predictor


def forest(cases: list[Case]) -> Predictor:
    """The ilastik recipe: scikit-image's filter bank, and 50 trees of depth 10."""

    def bank(image: Array) -> Array:
        return feature.multiscale_basic_features(image, sigma_min=1, sigma_max=8, channel_axis=-1)

    drawn = [case for case in cases if case.scribbles.any()]
    trees = RandomForestClassifier(50, max_depth=10, n_jobs=-1, random_state=0).fit(
        np.vstack([bank(case.image)[case.scribbles > 0] for case in drawn]),
        np.concatenate([case.scribbles[case.scribbles > 0] for case in drawn]),
    )
    return lambda image: future.predict_segmenter(bank(image), trees)


def ours(alone: bool = False, **options: object) -> Callable[[list[Case]], Predictor]:
    """Return a trainer. If `alone`, it never sees the images without strokes."""

    def trainer(cases: list[Case]) -> Predictor:
        seen = [case for case in cases if case.scribbles.any() or not alone]
        model = trained(seen, **options)

        def predictor(image: Array) -> Array:
            result = model.predict(image)
            predictor.confidences.append(result._prediction.confidence)
            return result.labels + 1

        predictor.confidences = []
        return predictor

    return trainer


def print_runs(
    series: dict[str, list[Case]], trainers: dict[str, Callable[..., Predictor]]
) -> None:
    """Print IoU on the images without strokes, and seconds to train and for the median image."""

    def column(cases: list[Case]) -> Iterator[str]:
        predictors = [timed(trainer, cases) for trainer in trainers.values()]
        others = [case for case in cases if not case.scribbles.any()]
        # Each image in turn under each tool, so that a slow moment hits them alike.
        runs = [[timed(predictor, case.image) for predictor, _ in predictors] for case in others]
        for (predictor, training), timings in zip(predictors, zip(*runs, strict=True), strict=True):
            labels, seconds = zip(*timings, strict=True)
            ious = list(map(series_iou, others, labels))
            text = f"{np.mean(ious):.3f}; {training:.1f} s, {np.median(seconds):.3f} s"
            if hasattr(predictor, "confidences"):
                text += f"; rho {spearmanr(ious, predictor.confidences).statistic:.2f}"
            yield text

    print_table(["", *series], zip(trainers, *map(column, series.values()), strict=True))


def forest_iou(cases: list[Case], _: Generator) -> float:
    """Return the forest's mean IoU on the images without strokes."""
    predictor = forest(cases)
    others = [case for case in cases if not case.scribbles.any()]
    return float(np.mean([series_iou(case, predictor(case.image)) for case in others]))


def print_harder(series: dict[str, list[Case]]) -> None:
    """Print IoU with other images drawn on, with gains, and from full masks."""
    plain = list(series.values())
    redrawn = [all_series.drawn_elsewhere(each, choice) for choice in (1, 2, 3) for each in plain]
    finished = [*map(all_series.with_full_masks, plain)]

    def ious(
        varied: Iterable[list[Case]], task: Callable[..., float] = tasks.after_training
    ) -> Array:
        return tasks.results_of(task, [*varied]).reshape(-1, len(plain))

    elsewhere = ious(redrawn)
    rows = {
        "Three other choices of the drawn images: mean": elsewhere.mean(axis=0),
        "Their worst": elsewhere.min(axis=0),
        "The forest's mean on those": ious(redrawn, forest_iou).mean(axis=0),
        "Gains": ious(all_series.with_gains(each, burns_out=False) for each in plain)[0],
        "Gains that burn out": ious(all_series.with_gains(each, burns_out=True) for each in plain)[
            0
        ],
        "Full masks": ious(finished)[0],
        "Full masks of the other choices": ious(map(all_series.with_full_masks, redrawn)).mean(
            axis=0
        ),
        "Area over the truth's": tasks.results_of(tasks.area_and_count, plain)[:, 0],
        "Count over the truth's, from masks": tasks.results_of(tasks.area_and_count, finished)[
            :, 1
        ],
    }
    print_table(["", *series], ([name, *figures] for name, figures in rows.items()))


def print_landsat(data: Path) -> None:
    """Print the share of the scored pixels that is right, beside what `train` prints."""

    def row(folder: Path) -> list[object]:
        with tempfile.TemporaryDirectory() as out:
            call = [
                "train",
                folder / "images",
                folder / "scribbles",
                "-o",
                f"{out}/m.npz",
                "--json",
            ]
            printed = json.loads(subprocess.check_output([*SEGTOOL, *call, "-q"]))["accuracy"]
            model = segtool.load_model(f"{out}/m.npz")
        are_right = []
        for path in (folder / "images").iterdir():
            truth = tifffile.imread(folder / "truth" / path.name)
            are_right += (model.predict(read_image(path).pixels).labels == truth)[
                truth < 255
            ].tolist()
        return [folder.name, np.mean(are_right), printed]

    print_table(["", "Right", "Printed"], (row(data / "landsat" / k) for k in ("whole", "tiles")))


def print_drawn(series: dict[str, list[Case]]) -> None:
    """Print IoU on the images with strokes, each by itself."""
    tools = {
        "Forest": lambda case: forest([case])(case.image),
        "`segment`": lambda case: segtool.segment(case.image, case.scribbles).labels,
        "`--keep-unmarked-regions`": lambda case: (
            segtool.segment(case.image, case.scribbles, keep_unmarked_regions=True).labels
        ),
    }
    rows = (
        [
            name,
            *(
                np.mean([series_iou(c, tool(c)) for c in cases if c.scribbles.any()])
                for cases in series.values()
            ),
        ]
        for name, tool in tools.items()
    )
    print_table(["", *series], rows)


def print_memory(data: Path) -> None:
    """Train on the blood images once and 20 times over, and predict a mosaic of 100 megapixels."""
    blood = data / "series/blood"
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch)
        (out / "many").mkdir()
        for path in (blood / "images").iterdir():
            for k in range(20):
                (out / f"many/{k or ''}{path.name}").symlink_to(path.absolute())
        for name, images in (("train, 34 images", blood / "images"), ("train, 680", out / "many")):
            call = ["train", images, blood / "scribbles", "-o", out / "model.npz", "-q"]
            rows.append([name, *measured([*SEGTOOL, *call])])
        mosaic = np.tile(PIL.Image.open(blood / "images/001.png"), (34, 33, 1))
        PIL.Image.fromarray(mosaic).save(out / "large.jpg", quality=95)
        call = ["predict", out / "model.npz", out / "large.jpg", "-o", out / "mask.png", "-q"]
        rows.append(["predict, 101 megapixels", *measured([*SEGTOOL, *call])])
    print_table(["", "Seconds", "Peak MiB"], ([n, f"{s:.1f}", round(peak)] for n, s, peak in rows))


if __name__ == "__main__":
    parts = ["accuracy", "harder", "unseen", "landsat", "dinov2", "drawn", "memory"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", choices=parts, action="append")
    given = parser.parse_args()
    parts = given.only or parts
    series = {name: all_series.load(given.data, name) for name in all_series.NAMES}
    tools = {"Otsu": otsu, "Forest": forest, "segtool": ours()}
    if "accuracy" in parts:
        print_runs(series, tools | {"Without the unlabelled images": ours(alone=True)})
    if "harder" in parts:
        print_harder(series)
    if "unseen" in parts:
        print_runs(all_series.load_unseen(given.data), tools)
    if "landsat" in parts:
        print_landsat(given.data)
    if "dinov2" in parts:
        print_runs(series, {"`--pretrained dinov2`": ours(pretrained="dinov2")})
    if "drawn" in parts:
        print_drawn(series)
    if "memory" in parts:
        print_memory(given.data)
