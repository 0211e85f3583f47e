"""The series that `train` is measured on, and harder forms of them.

In all of them, class 1 is the background, and only the first few images have strokes.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np
import PIL.Image

from segtool.workflows.strokes import simulated_scribbles
from training import sets
from training.sets import Case

NAMES = ("nuclei", "stained", "blood", "membranes", "cracks", "vessels", "horses")
_DRAWN_HORSES = 5
_DRAWN_UNSEEN = 3
_STROKES_PER_CLASS = 6
# Each image's gain lies within so much of 1, and each band's within so much of the image's.
_GAIN_RANGE = 0.4
_BAND_GAIN_RANGE = 0.1


def load(data: Path, name: str) -> list[Case]:
    """Read one of the series that the defaults were chosen on."""
    if name != "horses":
        return _read(data / "series" / name)
    swapped = np.array([0, 2, 1], np.uint8)
    horses = [
        replace(case, scribbles=swapped[case.scribbles], truth=swapped[case.truth])
        for case in sets.load(data, "weizmann")[::4]
    ]
    return _drawn_only(horses, _DRAWN_HORSES)


def load_unseen(data: Path) -> dict[str, list[Case]]:
    """Read the series that no default was chosen on."""
    nuclei = _read(data / "nuclei-fit")
    grey = [case for case in nuclei if case.image.shape[2] == 1]
    colour = [case for case in nuclei if case.image.shape[2] == 3]
    return {
        "grey 1": drawn_on(grey[::2], range(_DRAWN_UNSEEN)),
        "grey 2": drawn_on(grey[1::2], range(_DRAWN_UNSEEN)),
        "colour 1": drawn_on(colour[::2], range(_DRAWN_UNSEEN)),
        "colour 2": drawn_on(colour[1::2], range(_DRAWN_UNSEEN)),
        "heart": _drawn_only(_read(data / "heart"), _DRAWN_UNSEEN),
    }


def drawn_on(series: list[Case], places: range) -> list[Case]:
    """Give the images at these places simulated strokes, and the others none."""
    rng = np.random.default_rng(0)

    def strokes(case: Case) -> np.ndarray:
        counts = dict.fromkeys(np.unique(case.truth[case.truth > 0]).tolist(), _STROKES_PER_CLASS)
        return simulated_scribbles(case.truth, counts, rng)

    return [
        replace(case, scribbles=strokes(case) if place in places else 0 * case.truth)
        for place, case in enumerate(series)
    ]


def drawn_elsewhere(series: list[Case], choice: int) -> list[Case]:
    """Move the strokes to as many other images: the next ones for choice 1, and so on."""
    count = sum(case.scribbles.any() for case in series)
    return drawn_on(series, range(choice * count, (choice + 1) * count))


def with_full_masks(series: list[Case]) -> list[Case]:
    """Replace the strokes with the whole truth."""
    return [replace(case, scribbles=case.truth * case.scribbles.any()) for case in series]


def with_gains(series: list[Case], burns_out: bool) -> list[Case]:
    """Vary each image's gain. If it `burns_out`, what passes 255 is lost, as in a camera."""
    rng = np.random.default_rng(0)

    def gained(image: np.ndarray) -> np.ndarray:
        gain = 1 + rng.uniform(-_GAIN_RANGE, _GAIN_RANGE)
        band_gains = 1 + rng.uniform(-_BAND_GAIN_RANGE, _BAND_GAIN_RANGE, image.shape[2])
        if not burns_out:
            gain /= (1 + _GAIN_RANGE) * (1 + _BAND_GAIN_RANGE)
        return np.rint(image * gain * band_gains).clip(0, 255).astype(np.uint8)

    return [replace(case, image=gained(case.image)) for case in series]


def _drawn_only(series: list[Case], count: int) -> list[Case]:
    return [replace(case, scribbles=case.scribbles * (k < count)) for k, case in enumerate(series)]


def _read(folder: Path) -> list[Case]:
    cases = []
    for path in sorted((folder / "images").iterdir()):
        truth = np.array(PIL.Image.open(folder / f"truth/{path.stem}.png"), np.uint8) + 1
        strokes = folder / f"scribbles/{path.stem}.png"
        scribbles = np.array(PIL.Image.open(strokes)) + 1 if strokes.exists() else 0 * truth
        cases.append(Case(path.stem, np.atleast_3d(PIL.Image.open(path)), scribbles, truth))
    return cases
