"""The photos that the networks are fitted on, and the prompts of a simulated user."""

from pathlib import Path

import numpy as np
from numpy.random import Generator
from scipy import ndimage

from segtool.core.arrays import Array
from segtool.core.classes import ClassMap
from segtool.core.image import Image
from segtool.core.prompts import Prompts, slices_of
from segtool.core.settings import Settings
from segtool.features.superpixels import Superpixels
from segtool.interactive.context import Context, features_for
from segtool.interactive.windows import region_of_interest
from segtool.methods.defaults import image_settings
from training import protocols, sets, variations
from training.sets import Case

SOURCES = (
    "objects, voc-fit and heart without their test fifth; the tuning half of weizmann, grabcut and "
    "graz; made-up shapes"
)
_MADE_UP_SHAPES = 50
# In pixels. A smaller object cannot be told from the errors of its truth.
_MIN_OBJECT_AREA = 50


def fitting_cases(data: Path, rng: Generator) -> list[Case]:
    """Return all that is fitted on. voc and salient are left out whole, to check on."""
    cases = []
    for name in ("objects", "voc-fit", "heart"):
        cases += sets.load_more(data, name, test=False)
    # People drew grabcut-1's sparse strokes, and there are few of them, so they count three times.
    for name in ("grabcut-1", "grabcut-1", "grabcut-1", "grabcut-2", "graz"):
        cases += sets.load(data, name, "tuning")
    cases += sets.load(data, "weizmann", "tuning")[::2]
    cases += [variations.plain(rng) for _ in range(_MADE_UP_SHAPES)]
    return [
        case
        for case in cases
        if (case.truth == 1).sum() > _MIN_OBJECT_AREA and (case.truth == 2).any()
    ]


def loose_box(case: Case, rng: Generator) -> Prompts:
    """Return a box that is up to 12% too large on each side."""
    looseness = rng.uniform(0, 0.09) + rng.uniform(0, 0.03, 4)
    box = protocols.box_around(case.truth == 1, looseness)
    return Prompts.of(np.zeros_like(case.truth), ClassMap.of_ids([1, 2], 1), box=box)


def rough_mask(case: Case, rng: Generator) -> Prompts:
    """Return a mask that is blocky, as a detector's is, or wavy, as a hurried hand's is."""
    inside = case.truth == 1
    if rng.random() < 0.65:
        cells = int(rng.choice([6, 8, 8, 8, 10, 14, 28]))
        rough = protocols.coarsened(inside, cells, rng.uniform(0.3, 0.55))
    else:
        waves = ndimage.zoom(rng.normal(size=(7, 7)), np.divide(inside.shape, 7), order=1)
        depth = ndimage.distance_transform_edt(inside) - ndimage.distance_transform_edt(~inside)
        amplitude = inside.sum() ** 0.5 * rng.uniform(0, 0.05)
        rough = depth + amplitude * (waves + rng.normal(0, 0.7)) > 0
    ids = np.uint8(2) - (rough if rough.any() else inside)
    return Prompts.of(np.zeros_like(case.truth), ClassMap.of_ids([1, 2], 1), rough=ids)


def window_of(
    case: Case, prompts: Prompts, settings: Settings | None = None
) -> tuple[Context, Array]:
    """Return the context of the region of interest, and the truth there, as scribbles."""
    settings = settings or image_settings()
    context = Context.of(features_for(Image(case.image), settings), prompts, settings)
    window = region_of_interest(context)
    numbers = np.zeros(256, np.uint8)
    numbers[list(context.prompts.classes.ids)] = np.arange(len(prompts.classes)) + 1
    truth = np.rot90(numbers[case.truth], context.turns)
    return context.crop(window), np.ascontiguousarray(truth[slices_of(window.box)])


def class_shares(superpixels: Superpixels, truth: Array, classes: ClassMap) -> Array:
    """Return (classes, n): the share of the image that each class has in each superpixel."""
    return Prompts(truth, classes).counts_in(superpixels.ids, superpixels.count) / truth.size
