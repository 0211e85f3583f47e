"""train and predict beside the ilastik recipe, and what each stage adds. It needs segtool[deep].

python -m benchmarks.series DATA [--only accuracy|dinov2|ablation|drawn|memory]
"""

import argparse
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import PIL.Image
from scipy.stats import spearmanr
from skimage import feature, future
from sklearn.ensemble import RandomForestClassifier

import segtool
from benchmarks.measuring import SEGTOOL, measured, print_table, timed
from benchmarks.tasks import series_iou, trained
from segtool.core.arrays import Array
from training import sets
from training.sets import Case

Predictor = Callable[[Array], Array]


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
    parts = ["accuracy", "dinov2", "ablation", "drawn", "memory"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", choices=parts, action="append")
    given = parser.parse_args()
    parts = given.only or parts
    series = {name: sets.load_series(given.data, name) for name in sets.SERIES}
    if "accuracy" in parts:
        print_runs(series, {"Forest": forest, "segtool": ours()})
    if "dinov2" in parts:
        print_runs(series, {"`--pretrained dinov2`": ours(pretrained="dinov2")})
    if "ablation" in parts:
        without = {
            "The images without strokes": ours(alone=True),
            "The border: random samples": ours(method="gt-random"),
            "Any propagated samples": ours(settings={"preselect.samples": 0}),
            "Those and the Laplacian": ours(settings={"preselect.samples": 0, "laprls.gamma2": 0}),
        }
        print_runs(series, without)
    if "drawn" in parts:
        print_drawn(series)
    if "memory" in parts:
        print_memory(given.data)
