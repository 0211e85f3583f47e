"""--matte beside PyMatting, on everyday photos, and on a large one.

python -m benchmarks.mattes DATA
"""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import PIL.Image
from numpy.random import Generator
from scipy import ndimage
from skimage.morphology import skeletonize

import segtool
from benchmarks import tasks
from benchmarks.measuring import SEGTOOL, measured, print_table, timed
from segtool.core.arrays import Array
from segtool.core.image import Image
from segtool.core.prediction import Prediction
from segtool.workflows.pictures import Style, cutout_of
from training import sets

MARGIN = 8  # Pixels from the edge, past which alpha must be solid or clear.
PILLOW = """
import sys, PIL.Image
PIL.Image.open(sys.argv[1]).convert("RGBA").save(sys.argv[2], compress_level=1)
"""


def by_pymatting(image: Array, prediction: Prediction) -> Array:
    """Closed-form alpha in a band of 10 pixels each side."""
    import pymatting  # It compiles for half a minute, which the floors need not wait for.

    mask = prediction.classes.objects()[prediction.labels]
    gaps = ndimage.distance_transform_edt(mask) + ndimage.distance_transform_edt(~mask)
    return pymatting.estimate_alpha_cf(image / 255, np.where(gaps <= 10, 0.5, mask))


def by_segtool(image: Array, prediction: Prediction) -> Array:
    """The alpha of --matte."""
    return cutout_of(Image(image), prediction, Style(matte=True))[..., 3] / 255


TOOLS = {
    "The hard mask": lambda _, prediction: prediction.classes.objects()[prediction.labels],
    "The plain cut-out": lambda image, prediction: (
        cutout_of(Image(image), prediction)[..., 3] / 255
    ),
    "PyMatting in a 10 px band, alpha alone": by_pymatting,
    "`--matte`, with the colours": by_segtool,
}


def photos(data: Path) -> Iterator[list[Array]]:
    """Yield each photo with its strokes and its true alpha."""
    for path in sorted((data / "mattes/images").iterdir()):
        folders = (path.parents[1] / role for role in ("images", "scribbles", "alpha"))
        yield [np.array(PIL.Image.open(next(each.glob(f"{path.stem}.*")))) for each in folders]


def error_of(alpha: Array, true_alpha: Array) -> float:
    """Return the sum of differences over the true sum. `alpha` is up to 1, and the truth to 255."""
    return float(np.abs(255 * alpha - true_alpha.astype(float)).sum() / true_alpha.sum())


def damage(case: sets.Case, _: Generator) -> tuple[float, float, float]:
    """Return the holes, haze and lost limbs of a matte that is made from the true mask."""
    truth = case.truth == 1
    result = segtool.segment(case.image, rough=truth)
    alpha = 255 * by_segtool(case.image, result._prediction)
    depths = ndimage.distance_transform_edt(result.mask)
    inside = ndimage.distance_transform_edt(result.mask & truth) >= MARGIN
    outside = ndimage.distance_transform_edt(~result.mask & ~truth) >= MARGIN
    limbs = skeletonize(result.mask) & (depths >= 2) & (depths <= MARGIN)
    return (
        (alpha[inside] < 230).sum() / max(inside.sum(), 1),
        (alpha[outside] > 25).sum() / result.mask.sum(),
        (alpha[limbs] < 128).sum() / max(limbs.sum(), 1),
    )


def everyday_photos(data: Path) -> dict[str, list[sets.Case]]:
    """The constants were chosen on grabcut, and on other photos of salient."""
    groups = {name: sets.load(data, name) for name in ("grabcut-1", "voc")}
    groups["weizmann"] = sets.load(data, "weizmann")[::4]
    return groups | {"salient": sets.load_salient(data, test=True)}


def print_damage(data: Path) -> None:
    """Print a row for each set."""
    rows = []
    for name, cases in everyday_photos(data).items():
        holes, haze, limbs = tasks.results_of(damage, cases).T
        shares = holes.mean(), holes.max(), haze.mean(), limbs.mean()
        rows.append([f"{name} ({len(cases)})", *(f"{share:.2%}" for share in shares)])
    print_table(["", "Holes", "On the worst photo", "Haze", "Lost limbs"], rows)


if __name__ == "__main__":
    print_damage(Path(sys.argv[1]))
    runs = []
    for image, strokes, true_alpha in photos(Path(sys.argv[1])):
        result = segtool.segment(image, strokes, unmarked=255)._prediction
        alphas = [timed(tool, image, result) for tool in TOOLS.values()]
        runs.append([(error_of(alpha, true_alpha), seconds) for alpha, seconds in alphas])
    rows = (
        [name, f"{error:.4f}", seconds]
        for name, (error, seconds) in zip(TOOLS, np.median(runs, axis=0), strict=True)
    )
    print_table(["Median", "Error", "Seconds"], rows)
    with tempfile.TemporaryDirectory() as out:
        files = [f"{out}/{name}" for name in ("large.jpg", "strokes.png", "out.png")]
        PIL.Image.fromarray(image).resize((6000, 4000), PIL.Image.Resampling.BICUBIC).save(files[0])
        PIL.Image.fromarray(strokes).resize((6000, 4000), PIL.Image.Resampling.NEAREST).save(
            files[1]
        )
        theirs, _ = measured([sys.executable, "-c", PILLOW, files[0], files[2]])
        seconds, peak = measured(
            [*SEGTOOL, "segment", *files[:2], "--cutout", files[2], "--matte", "-q"]
        )
    print_table(
        ["24 megapixels", "Seconds", "Times Pillow's", "Peak MiB"],
        [["`--matte`", f"{seconds:.1f}", f"{seconds / theirs:.1f}", round(peak)]],
    )
