"""--matte beside PyMatting, and on a large photo.

python -m benchmarks.mattes DATA
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import PIL.Image
import pymatting
from scipy import ndimage

import segtool
from benchmarks.measuring import SEGTOOL, measured, print_table, timed
from segtool.core.arrays import Array
from segtool.core.image import Image
from segtool.segmenter.prediction import Prediction
from segtool.workflows.pictures import Style, cutout_of

PILLOW = """
import sys, PIL.Image
PIL.Image.open(sys.argv[1]).convert("RGBA").save(sys.argv[2], compress_level=1)
"""


def by_pymatting(image: Array, found: Prediction) -> Array:
    """Closed-form alpha in a band of 10 pixels each side."""
    mask = found.classes.objects()[found.labels]
    gaps = ndimage.distance_transform_edt(mask) + ndimage.distance_transform_edt(~mask)
    return pymatting.estimate_alpha_cf(image / 255, np.where(gaps <= 10, 0.5, mask))


TOOLS = {
    "The hard mask": lambda _, found: found.classes.objects()[found.labels],
    "The plain cut-out": lambda image, found: cutout_of(Image(image), found)[..., 3] / 255,
    "PyMatting in a 10 px band, alpha alone": by_pymatting,
    "`--matte`, with the colours": lambda image, found: (
        cutout_of(Image(image), found, Style(matte=True))[..., 3] / 255
    ),
}

if __name__ == "__main__":
    folder, runs = Path(sys.argv[1], "mattes"), []
    for path in sorted((folder / "images").iterdir()):
        image, strokes, true = (
            np.array(PIL.Image.open(next((folder / own).glob(f"{path.stem}.*"))))
            for own in ("images", "scribbles", "alpha")
        )
        found = segtool.segment(image, strokes, unmarked=255)._prediction
        each = [timed(tool, image, found) for tool in TOOLS.values()]
        runs.append(
            [(np.abs(255 * own - true.astype(float)).sum() / true.sum(), t) for own, t in each]
        )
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
