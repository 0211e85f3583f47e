"""What the fitter learns from: cases reduced to superpixels."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.random import Generator

from segtool.core.arrays import Array
from segtool.core.image import Image
from segtool.core.prompts import Prompts
from segtool.features.superpixels import Superpixels
from segtool.interactive.context import features_for
from segtool.methods.defaults import image_settings
from segtool.methods.fitting import Problem
from segtool.methods.samples import superpixel_samples
from training import sets, variations
from training.parallel import parallel_map


@dataclass(frozen=True)
class Reduced:
    """All of a case that does not depend on the weights. The arrays are (classes, n).

    Attributes:
        counts: The scribbled pixels in each superpixel.
        learner_scores: The learner's scores.
        truth: Each class's share of the image that lies in each superpixel.
        to_correct: Likewise, of the area that a correcting stroke was drawn for.
    """

    superpixels: Superpixels
    counts: Array
    learner_scores: Array
    truth: Array
    to_correct: Array


def reduced(case: sets.Case, to_correct: Array | None = None) -> Reduced:
    """Run the stages before refinement. Classes come in the order of their ids."""
    settings = image_settings()
    prompts = case.prompts()
    features = features_for(Image(case.image), settings)
    superpixels = features.superpixels()
    by_id = prompts.classes.by_id()
    scorer = Problem.of_image(features, prompts, settings).fit()
    learner_scores = scorer(superpixel_samples(features, settings))
    truth = np.where(case.truth > len(by_id), 0, case.truth)
    wrong = np.zeros_like(truth) if to_correct is None else truth * to_correct
    counts, *areas = (
        Prompts(ids, prompts.classes.reordered(by_id)).counts_in(superpixels.ids, superpixels.count)
        for ids in (case.scribbles, truth, wrong)
    )
    shares = ((area / max(area.sum(), 1)).astype(np.float32) for area in areas)
    return Reduced(superpixels, counts, learner_scores.T[by_id].astype(np.float32), *shares)


def examples_of(data: Path, rng: Generator) -> dict[str, list[Reduced]]:
    """Return the tuning half of each set, and variations of it, by kind."""
    cases = {name: sets.load(data, name, "tuning") for name in sets.FOLDERS}
    objects = cases["weizmann"][::3] + 2 * cases["grabcut-1"] + cases["voc"]
    drawn = cases["weizmann"][::3] + cases["grabcut-1"] + cases["voc"] + cases["graz"]
    cases["redrawn"] = [variations.redrawn(case, rng) for case in 2 * (objects + cases["graz"])]
    cases["cropped"] = [variations.cropped(case, rng) for case in 2 * objects]
    cases["grey"] = [variations.grey(case) for case in drawn + cases["grabcut-2"]]
    cases["phantom"] = [variations.phantom(rng) for _ in range(120)]
    cases["clicked"] = [variations.clicked(case, rng) for case in drawn]
    cases["plain"] = [variations.plain(rng) for _ in range(200)]
    examples = {name: parallel_map(_as_drawn, group, rng) for name, group in cases.items()}
    imperfect = drawn + cases["redrawn"][: len(objects)] + cases["phantom"][:20]
    return examples | {"corrected": parallel_map(_with_correction, imperfect, rng)}


def _as_drawn(case: sets.Case, _: Generator) -> Reduced:
    return reduced(case)


def _with_correction(case: sets.Case, rng: Generator) -> Reduced:
    return reduced(*variations.corrected(case, case.segmented(), rng))
