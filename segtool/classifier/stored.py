"""A classifier as plain values: a header for JSON, and named arrays. This is format 3.

The format calls the feature config and the smoothing its "recipe", and the class priors "leanings".
Format 2 has no classes of lines. Format 1 also lacks levelling, snapping, least areas, examples and
parting.
"""

from collections.abc import Mapping
from dataclasses import asdict, fields
from typing import Any

import numpy as np

from segtool.classifier.exposure import Levelling
from segtool.classifier.familiarity import Familiarity
from segtool.classifier.features import FeatureConfig
from segtool.classifier.model import PixelClassifier
from segtool.classifier.parting import Parting
from segtool.classifier.tiles import Smoothing
from segtool.core.arrays import Array
from segtool.core.classes import ClassMap
from segtool.core.errors import InputError
from segtool.core.limits import MAX_BANDS, MAX_CLASSES
from segtool.core.settings import Settings
from segtool.features.filters import layout
from segtool.learn.fuzzy import Memberships
from segtool.learn.laprls import KernelMachine
from segtool.learn.scorers import Scorer, Transductive

_SCORERS: Mapping[str, Any] = {
    "kernel": KernelMachine,
    "nearest": Transductive,
    "centres": Memberships,
}
_CORES = "cores_"  # What the names of the second scorer's arrays begin with.
# Changing what features/filters.py computes needs another number here, and the old code.
_FILTER_BANK_VERSION = 1
# In pixels. Training never chooses so much, and a file that asks for more would only waste time.
_MAX_SMOOTHING_RADIUS = 64


def as_stored(classifier: PixelClassifier) -> tuple[dict[str, Any], dict[str, Array]]:
    """Return the header and the arrays."""
    config = classifier.feature_config
    header = {
        "classes": asdict(classifier.classes),
        "recipe": {
            "bank": _FILTER_BANK_VERSION,
            "bands": config.bands,
            "smoothing": classifier.smoothing.radius,
            "edge": classifier.smoothing.edge,
            "snaps": classifier.smoothing.snaps,
            "lines": classifier.smoothing.lines,
            "exposure": "same" if config.levelling is None else "varies",
            "least_areas": classifier.least_areas.tolist(),
        },
        "scorer": _name_of(classifier.scorer),
        **classifier.settings.as_report(),
    }
    arrays = {
        "weights": config.weights,
        "projection": config.projection,
        "leanings": classifier.class_priors,
        "examples": classifier.familiarity.examples,
        **vars(classifier.scorer),
        **({} if config.levelling is None else vars(config.levelling)),
    }
    if (parting := classifier.parting) is not None:
        header["parting"] = {
            "scorer": _name_of(parting.cores),
            "neck": parting.neck,
            "power": parting.power,
        }
        arrays |= {_CORES + name: values for name, values in vars(parting.cores).items()}
    return header, {name: np.asarray(values) for name, values in arrays.items()}


def from_stored(
    header: Mapping[str, Any], arrays: Mapping[str, Array], name: object
) -> PixelClassifier:
    """Return the classifier, once it has been tried on a sample."""
    try:
        with np.errstate(all="raise", under="ignore"):
            classifier = _built(header, arrays)
            _check(classifier)
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
        raise InputError(f"{name} is a damaged model ({error}); copy or train it again.") from error
    return classifier


def _built(header: Mapping[str, Any], arrays: Mapping[str, Array]) -> PixelClassifier:
    classes = _classes_from(header["classes"])
    recipe = {"lines": (), **header["recipe"]}
    if header["format"] == 1:
        recipe = recipe | {"snaps": False, "exposure": "same", "least_areas": [0] * len(classes)}
        arrays = {**arrays, "examples": np.zeros((0, np.count_nonzero(arrays["weights"])))}
    is_finite = all(np.isfinite(values).all() for values in arrays.values())
    if recipe["bank"] != _FILTER_BANK_VERSION or not is_finite:
        raise ValueError("its features are unknown, or not numbers")
    parting = None
    if "parting" in header:
        stored = header["parting"]
        cores = _scorer_from(stored["scorer"], arrays, _CORES)
        parting = Parting(cores, float(stored["neck"]), float(stored["power"]))
    levelling = None
    if recipe["exposure"] != "same":
        levelling = Levelling(*(arrays[field.name] for field in fields(Levelling)))
    return PixelClassifier(
        _scorer_from(header["scorer"], arrays, ""),
        FeatureConfig(
            int(recipe["bands"]),
            arrays["weights"].astype(np.float32),
            arrays["projection"].astype(np.float32),
            levelling,
        ),
        arrays["leanings"].astype(np.float32),
        Smoothing(
            int(recipe["smoothing"]),
            float(recipe["edge"]),
            bool(recipe["snaps"]),
            tuple(map(int, recipe["lines"])),
        ),
        np.array(recipe["least_areas"], np.intp),
        Familiarity(arrays["examples"].astype(np.float32)),
        classes,
        Settings(
            method=str(header["method"]),
            refine=False,
            values=dict(header["settings"]),
            seed=int(header["seed"]),
            pretrained=None if header["pretrained"] is None else str(header["pretrained"]),
        ),
        parting,
    )


def _name_of(scorer: Scorer) -> str:
    return next(name for name, kind in _SCORERS.items() if type(scorer) is kind)


def _scorer_from(name: str, arrays: Mapping[str, Array], prefix: str) -> Scorer:
    stored = [arrays[prefix + field.name] for field in fields(_SCORERS[name])]
    scorer: Scorer = _SCORERS[name](
        *(values if values.ndim else float(values) for values in stored)
    )
    return scorer


def _classes_from(stored: Mapping[str, Any]) -> ClassMap:
    return ClassMap(
        tuple(map(int, stored["ids"])),
        tuple(map(str, stored["names"])),
        stored["foreground"],
        bool(stored["keep_ids"]),
        int(stored["background"]),
        tuple((int(red), int(green), int(blue)) for red, green, blue in stored["palette"]),
    )


def _check(classifier: PixelClassifier) -> None:
    config = classifier.feature_config
    count = len(classifier.classes)
    parting = classifier.parting
    if not (
        0 < config.bands <= MAX_BANDS
        and 0 <= classifier.smoothing.radius <= _MAX_SMOOTHING_RADIUS
        and 2 <= count == len(classifier.classes.names) <= MAX_CLASSES
        and set(classifier.smoothing.lines) <= set(range(count))
        and classifier.classes.foreground in (None, *range(count))
        and config.weights.shape == (len(layout(config.bands)[0]) + config.projection.shape[1],)
        and bool(config.projection.size) == (classifier.settings.pretrained is not None)
        and classifier.scorer(config.samples(config.weights[None]))[0].shape == (count,)
        and classifier.class_priors.shape == classifier.least_areas.shape == (count,)
        and classifier.familiarity.examples.shape[1:] == config.used.shape
        and (config.levelling is None or _fits(config.levelling, config.bands))
        and (parting is None or (0 <= parting.neck <= 1 and 0 <= parting.power <= 1))
        and (parting is None or parting.cores(config.samples(config.weights[None])).size == 2)
    ):
        raise ValueError("its parts do not fit each other")


def _fits(levelling: Levelling, bands: int) -> bool:
    shapes = {values.shape for values in vars(levelling).values()}
    return shapes == {(bands,)} and bool((levelling.min_span > 0).all())
