"""A trained model as plain values: a header for JSON, and named arrays. This is format 1."""

from collections.abc import Mapping
from dataclasses import asdict, fields
from typing import Any

import numpy as np

from segtool.core.arrays import Array
from segtool.core.classes import ClassMap
from segtool.core.errors import InputError
from segtool.core.limits import MAX_BANDS, MAX_CLASSES
from segtool.core.settings import Settings
from segtool.features.filters import layout
from segtool.learn.fuzzy import Memberships
from segtool.learn.laprls import KernelMachine
from segtool.learn.scorers import Transductive
from segtool.segmenter.model import Model
from segtool.segmenter.recipe import Recipe

_SCORERS: Mapping[str, Any] = {
    "kernel": KernelMachine,
    "nearest": Transductive,
    "centres": Memberships,
}
_BANK = 1  # Changing what features/filters.py computes needs another number, and the old code.
_ARRAYS = ("weights", "projection", "leanings")
_MOST_SMOOTHING = 64


def as_stored(model: Model) -> tuple[dict[str, Any], dict[str, Array]]:
    """Return the header and the arrays."""
    recipe = model.recipe
    assert recipe is not None
    own = {"bank": _BANK, "bands": recipe.bands, "smoothing": recipe.smoothing, "edge": recipe.edge}
    header = {
        "classes": asdict(model.classes),
        "recipe": own,
        "scorer": next(name for name, kind in _SCORERS.items() if type(model.scorer) is kind),
        **model.settings.as_report(),
    }
    arrays = {name: getattr(recipe, name) for name in _ARRAYS} | vars(model.scorer)
    return header, {name: np.asarray(values) for name, values in arrays.items()}


def from_stored(header: Mapping[str, Any], arrays: Mapping[str, Array], name: object) -> Model:
    """Return the model, once it has been tried on a sample."""
    try:
        with np.errstate(all="raise", under="ignore"):
            return _checked(_built(header, arrays))
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
        raise InputError(f"{name} is a damaged model ({error}); copy or train it again.") from error


def _built(header: Mapping[str, Any], arrays: Mapping[str, Array]) -> Model:
    own, listed, kind = header["recipe"], header["classes"], _SCORERS[header["scorer"]]
    if own["bank"] != _BANK or not all(np.isfinite(each).all() for each in arrays.values()):
        raise ValueError("its features are unknown, or not numbers")
    classes = ClassMap(
        tuple(map(int, listed["ids"])),
        tuple(map(str, listed["names"])),
        listed["foreground"],
        bool(listed["keep_ids"]),
        int(listed["background"]),
        tuple((int(r), int(g), int(b)) for r, g, b in listed["palette"]),
    )
    weights, projection, leanings = (arrays[name].astype(np.float32) for name in _ARRAYS)
    recipe = Recipe(
        int(own["bands"]), weights, projection, leanings, float(own["edge"]), int(own["smoothing"])
    )
    values = [arrays[field.name] for field in fields(kind)]
    scorer = kind(*(each if each.ndim else float(each) for each in values))
    pretrained = None if header["pretrained"] is None else str(header["pretrained"])
    settings = Settings(
        str(header["method"]),
        False,
        dict(header["settings"]),
        int(header["seed"]),
        False,
        pretrained,
    )
    return Model(scorer, settings, classes, recipe)


def _checked(model: Model) -> Model:
    recipe, count = model.recipe, len(model.classes)
    assert recipe is not None
    if not (
        0 < recipe.bands <= MAX_BANDS
        and 0 <= recipe.smoothing <= _MOST_SMOOTHING
        and 2 <= count == len(model.classes.names) <= MAX_CLASSES
        and model.classes.foreground in (None, *range(count))
        and recipe.weights.shape == (len(layout(recipe.bands)[0]) + recipe.projection.shape[1],)
        and bool(recipe.projection.size) == (model.settings.pretrained is not None)
        and model.scorer(recipe.samples(recipe.weights[None]))[0].shape == (count,)
        and recipe.leanings.shape == (count,)
    ):
        raise ValueError("its parts do not fit each other")
    return model
