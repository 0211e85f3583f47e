"""Run a method on plain rows of numbers."""

import numpy as np

from segtool.core.arrays import Floats, Ints
from segtool.core.errors import InputError
from segtool.core.limits import MAX_TABLE_CLASSES
from segtool.core.threads import serial_blas
from segtool.learn.labels import UNLABELLED, as_shares, one_hot, training_rows
from segtool.learn.models import Transductive
from segtool.segmenter.defaults import Recipe
from segtool.segmenter.methods import METHODS


def class_shares(samples: Floats, labels: Ints, recipe: Recipe) -> Floats:
    """Return (n, classes) shares. Labelled rows keep their class."""
    classes, settings = int(labels.max()) + 1, recipe.settings
    if not 2 <= classes <= MAX_TABLE_CLASSES:
        raise InputError(
            f"The labels name {classes} {'class' if classes == 1 else 'classes'}; "
            f"label rows of at least 2 classes and at most {MAX_TABLE_CLASSES}."
        )
    if settings["features.scale"] == "standard":
        spreads = samples.std(axis=0)
        samples = (samples - samples.mean(axis=0)) / np.where(spreads > 0, spreads, 1)
    rng = np.random.default_rng(recipe.seed)
    most = settings["sample.per_class"], settings["sample.unlabelled"]
    rows = np.sort(training_rows(labels, *most, rng))
    shares, open_rows = one_hot(labels), labels == UNLABELLED
    if not open_rows.any():
        return shares
    with serial_blas():
        model = METHODS[recipe.method].fit(samples[rows], labels[rows], settings, rng)
        scores = shares.copy()
        if isinstance(model, Transductive):  # Its own samples need no search for the nearest.
            scores[rows], open_rows[rows] = model.scores, False
        if open_rows.any():
            scores[open_rows] = model(samples[open_rows])
    return np.where(labels[:, None] == UNLABELLED, as_shares(scores), shares)
