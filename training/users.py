"""The photos that the networks are fitted on, and the prompts of a simulated user."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.random import Generator
from scipy import ndimage

from segtool.core.arrays import Array
from segtool.core.ids import recode
from segtool.core.prompts import Prompts, slices_of
from segtool.core.resample import resize_ids, resize_plane
from segtool.core.settings import Settings
from segtool.interactive.backends import backend_for
from segtool.interactive.context import Context, features_for
from segtool.methods.defaults import image_settings
from training import protocols, sets, variations
from training.sets import Case
from training.volumes import Stack

SOURCES = (
    "objects, voc-fit, heart and salient without their test fifth; the tuning half of weizmann, "
    "grabcut and graz; made-up shapes"
)
_MADE_UP_SHAPES = 80
# In pixels. A smaller object cannot be told from the errors of its truth.
_MIN_OBJECT_AREA = 50


def fitting_cases(data: Path, rng: Generator) -> list[Case]:
    """Return all that is fitted on. voc is left out whole, to check on."""
    cases = sets.load_salient(data, test=False)
    for name in ("objects", "voc-fit", "heart"):
        cases += sets.load_more(data, name, test=False)
    # People drew grabcut-1's sparse strokes, and there are few of them, so they count three times.
    for name in ("grabcut-1", "grabcut-1", "grabcut-1", "grabcut-2", "graz", "weizmann"):
        cases += sets.load(data, name, "tuning")
    cases += [variations.plain(rng) for _ in range(_MADE_UP_SHAPES)]
    cases += [variations.phantom(rng) for _ in range(_MADE_UP_SHAPES // 2)]
    return [case for case in cases if shows_object(case)]


def shows_object(case: Case) -> bool:
    """Tell whether there is enough of an object, and something else."""
    return bool((case.truth == 1).sum() > _MIN_OBJECT_AREA and (case.truth == 2).any())


def objects_in(case: Case | Stack, labels: Array) -> Array:
    """Tell which of a case's truth, scribbles or labels are objects."""
    return np.append(False, case.classes().objects())[labels]


def prompts_of(case: Case | Stack, kind: str, rng: Generator) -> Prompts:
    """Return prompts of a kind such as "box and strokes". Its parts are those below."""
    parts = kind.split(" and ")
    scribbles = np.zeros_like(case.truth)
    if "strokes" in parts:
        scribbles = case.scribbles
    if "object strokes" in parts:
        scribbles = case.scribbles * objects_in(case, case.scribbles)
    if "clicks" in parts:
        scribbles = _clicks(case, rng)
    box = _loose_box(case, rng) if "box" in parts else None
    rough = _rough_mask(case, rng) if "rough mask" in parts else None
    return Prompts.of(scribbles, case.classes(), None, box, rough, keeps_classes=True)


def _clicks(case: Case | Stack, rng: Generator) -> Array:
    """Click on each object: in its middle or anywhere well inside, and at times once more."""
    case = replace(case, scribbles=np.zeros_like(case.truth))
    radius = rng.choice([0, 0, rng.uniform(1, 7)])
    for value in np.compress(case.classes().objects(), case.classes().ids):
        depth = ndimage.distance_transform_edt(np.pad(case.truth == value, 1))
        for number in range(rng.choice([1, 1, 1, 1, 2, 3])):
            least_share = 1 if not number and rng.random() < 0.55 else rng.uniform(0.2, 0.8)
            place = rng.choice(np.argwhere(depth >= least_share * depth.max())) - 1
            case = protocols.with_click(case, tuple(place), radius)
    return case.scribbles


def _loose_box(case: Case | Stack, rng: Generator) -> tuple[int, ...]:
    """Return a box that is up to 12% too large on each side."""
    looseness = rng.uniform(0, 0.09) + rng.uniform(0, 0.03, 2 * case.truth.ndim)
    return protocols.box_around(objects_in(case, case.truth), looseness)


def _rough_mask(case: Case | Stack, rng: Generator) -> Array:
    """Return a mask that is blocky, as a detector's is, or wavy, as a hurried hand's is."""
    classes = case.classes()
    rough = np.full_like(case.truth, classes.ids[classes.objects().argmin()])
    is_blocky = rng.random() < 0.6
    cells = int(rng.choice([6, 8, 8, 8, 10, 14, 28]))
    waviness = rng.uniform(0, 0.05)
    for value in np.compress(classes.objects(), classes.ids):
        inside = case.truth == value
        if is_blocky:
            shown = protocols.coarsened(inside, cells, rng.uniform(0.3, 0.55))
        else:
            steps = case.as_image().spacing
            coarse = rng.normal(rng.normal(0, 0.7), 1, (7,) * inside.ndim).astype(np.float32)
            depth = ndimage.distance_transform_edt(inside, steps)
            depth -= ndimage.distance_transform_edt(~inside, steps)
            side = (inside.sum() * steps.prod()) ** (1 / inside.ndim)
            shown = depth + waviness * side * resize_plane(coarse, inside.shape) > 0
        rough[shown if shown.any() else inside] = value
    return rough


def context_of(
    case: Case | Stack, prompts: Prompts, settings: Settings | None = None
) -> tuple[Context, Array]:
    """Return the context, and the truth as it would have it: turned, and coded like scribbles."""
    settings = settings or image_settings()
    features = features_for(case.as_image(), settings)
    context = backend_for(features, settings).prepared(Context.of(features, prompts, settings))
    numbers = {class_id: k for k, class_id in enumerate(context.prompts.classes.ids, 1)}
    truth = recode(case.truth, dict.fromkeys(range(256), 0) | numbers)
    return context, np.ascontiguousarray(context.orientation.turn(truth))


def true_shares(context: Context, truth: Array, box: tuple[int, ...]) -> Array:
    """Return (classes, n): the share that each class has of each of a window's superpixels."""
    superpixels = context.features.crop(box).superpixels()
    small = resize_ids(truth[slices_of(box)], superpixels.ids.shape)
    return superpixels.means(np.equal.outer(np.arange(len(context.prompts.classes)) + 1, small))
