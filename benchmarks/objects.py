"""Counting nuclei, the time for many objects, and polygons drawn as YOLO and labelme do.

python -m benchmarks.objects DATA
"""

import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import PIL.Image
import PIL.ImageDraw
from numpy.random import Generator
from scipy import ndimage
from skimage import draw, feature, filters, measure, segmentation

from benchmarks import tasks
from benchmarks.measuring import SEGTOOL, measured, print_table
from segtool.classifier.model import PixelClassifier
from segtool.core.arrays import Array
from segtool.io.annotations.annotation import ReadOptions
from segtool.io.images.read import read_image
from segtool.methods.defaults import series_settings
from segtool.objects.finding import objects_of
from segtool.objects.matching import object_scores
from segtool.objects.polygons import polygon_of, polygons_of
from segtool.workflows.job import Job
from segtool.workflows.train import trained_on
from training import sets

TRAINED_ON = 3  # The first images of a series.
MIN_AREA = 15  # Pixels, where no model has learned one.
COUNTERS = (
    "Otsu and a watershed",
    "Strokes and `--split`",
    "Trained on instances",
    "The true mask and `--split`",
)


def nuclei(data: Path, unseen: bool) -> dict[str, list[Path]]:
    """Return the images of each series. No default was chosen on the `unseen` ones."""
    if not unseen:
        return {
            name: sorted((data / "series" / name / "images").iterdir())
            for name in ("nuclei", "stained")
        }
    paths = sorted((data / "nuclei-fit/images").iterdir())
    grey = [path for path in paths if read_image(path).bands == 1]
    colour = [path for path in paths if path not in grey]
    return {"grey 2": grey[1::2], "colour 2": colour[1::2]}


def trained_f1(images: list[Path], _: Generator) -> float:
    """Train on the first label images, and return the mean F1 on the other images."""
    model = _trained(images, "instances", ReadOptions(labels="instances"))
    return _mean_f1(images, lambda path: model.predict(read_image(path)).instances)


def every_f1(images: list[Path], rng: Generator) -> list[float]:
    """Return the F1 of each of the COUNTERS."""

    def split(mask: Array) -> Array:
        return objects_of(np.uint8(mask), None, True, MIN_AREA).numbers

    from_strokes = np.nan
    if _beside(images[0], "scribbles").exists():
        model = _trained(images, "scribbles", ReadOptions())
        from_strokes = _mean_f1(
            images, lambda path: split(model.predict(read_image(path)).mask() > 0)
        )
    from_truth = _mean_f1(images, lambda path: split(_instances_of(path) > 0))
    return [_mean_f1(images, _by_otsu), from_strokes, trained_f1(images, rng), from_truth]


def _trained(images: list[Path], role: str, options: ReadOptions) -> PixelClassifier:
    jobs = [
        Job(path.stem, path, _beside(path, role) if place < TRAINED_ON else None)
        for place, path in enumerate(images)
    ]
    return trained_on(jobs, series_settings(), options)[0].classifier


def _by_otsu(path: Path) -> Array:
    grey = ndimage.gaussian_filter(read_image(path).pixels.mean(axis=2), 1)
    mask = grey > filters.threshold_otsu(grey)
    mask = ~mask if mask.mean() > 0.5 else mask
    depth = ndimage.gaussian_filter(ndimage.distance_transform_edt(mask), 1)
    peaks = np.zeros(mask.shape, bool)
    peaks[tuple(feature.peak_local_max(depth, 5, exclude_border=False).T)] = True
    pieces = segmentation.watershed(-depth, measure.label(peaks), mask=mask)
    return objects_of(np.uint8(pieces > 0), pieces, False, MIN_AREA).numbers


def _mean_f1(images: list[Path], count: Callable[[Path], Array]) -> float:
    scores = [object_scores(count(path), _instances_of(path)) for path in images[TRAINED_ON:]]
    return float(np.mean([each["f1"] for each in scores]))


def _instances_of(image: Path) -> Array:
    numbers = np.array(PIL.Image.open(_beside(image, "instances")))
    return objects_of(np.uint8(numbers > 0), numbers, False, 0).numbers


def _beside(image: Path, role: str) -> Path:
    return image.parents[1] / role / f"{image.stem}.png"


def discs(count: int, rng: Generator) -> Array:
    """Return a mask of discs of radius 6 to 12, of which a third lie in pairs that overlap."""
    side = int((count * 5 / 6) ** 0.5) + 1
    mask = np.zeros((48 * side, 48 * side), np.uint8)
    radii = rng.uniform(6, 12, count).tolist()
    for k, cell in enumerate(np.ndindex(side, side)):
        together = [radii.pop() for _ in range(min(1 + (k % 5 == 0), len(radii)))]
        turn = rng.uniform(0, 7)
        step = sum(together) * rng.uniform(0.35, 0.5) * np.array([np.sin(turn), np.cos(turn)])
        for radius, way in zip(together, (1, -1), strict=False):
            mask[draw.disk(48 * np.array(cell) + 24 + way * step, radius)] = 255
    return mask


def redrawn(inside: Array) -> list[float]:
    """Return the IoU of a mask with its polygons, drawn by OpenCV and by Pillow."""
    import cv2  # The floors do without it.

    yolo = np.zeros(inside.shape, np.uint8)
    labelme = PIL.Image.new("1", inside.shape[::-1])
    for _, shape, (rows, columns) in objects_of(np.uint8(inside), None, False, 0):
        start = np.array([columns.start, rows.start])
        cv2.fillPoly(yolo, [np.int32(polygon_of(shape) + start)], 1)
        for corners in polygons_of(shape):
            PIL.ImageDraw.Draw(labelme).polygon((corners + start).ravel().tolist(), 1, 1)
    return [(mask & inside).sum() / (mask | inside).sum() for mask in (yolo > 0, np.array(labelme))]


if __name__ == "__main__":
    groups = nuclei(Path(sys.argv[1]), False) | nuclei(Path(sys.argv[1]), True)
    f1 = tasks.results_of(every_f1, list(groups.values())).T
    print_table(["F1", *groups], ([name, *row] for name, row in zip(COUNTERS, f1, strict=True)))
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        mask = Path(scratch, "mask.png")
        table = Path(scratch, "table.csv")
        calls = [["measure", mask, "-o", table], ["measure", mask, "-o", table, "--split"]]
        for kind in ("coco", "geojson", "imagej"):
            calls.append(["export", mask, "--images", mask, "--format", kind, "-o", scratch])
        for count in (10_000, 100_000):
            PIL.Image.fromarray(discs(count, np.random.default_rng(count))).save(mask)
            milliseconds = [1000 * measured([*SEGTOOL, *call, "-q"])[0] / count for call in calls]
            counted = len(table.read_text().splitlines()) - 1
            rows.append([count, counted, *(f"{each:.2f}" for each in milliseconds)])
    print_table(["Discs", "Counted", "`measure`", "`--split`", "COCO", "GeoJSON", "ImageJ"], rows)
    ious = np.array(
        [redrawn(case.truth == 1) for case in sets.load(Path(sys.argv[1]), "grabcut-1")]
    )
    print_table(
        ["grabcut's truth", "YOLO", "labelme"],
        [["Mean", *ious.mean(axis=0)], ["Worst", *ious.min(axis=0)]],
    )
