"""Run a method on plain rows of numbers."""

import numpy as np

from segtool.core.arrays import Floats, Ints
from segtool.core.errors import InputError
from segtool.core.limits import MAX_TABLE_CLASSES
from segtool.core.settings import Settings
from segtool.core.threads import serial_blas
from segtool.learn.labels import UNLABELLED, as_probabilities, one_hot, training_rows
from segtool.learn.scorers import Transductive
from segtool.methods.table import METHODS


def row_probabilities(samples: Floats, labels: Ints, settings: Settings) -> Floats:
    """Return (n, classes) probabilities. Labelled rows keep their class."""
    classes = int(labels.max()) + 1
    if not 2 <= classes <= MAX_TABLE_CLASSES:
        raise InputError(
            f"The labels name {classes} {'class' if classes == 1 else 'classes'}; "
            f"label rows of at least 2 classes and at most {MAX_TABLE_CLASSES}."
        )
    if settings["features.scale"] == "standard":
        spreads = samples.std(axis=0)
        samples = (samples - samples.mean(axis=0)) / np.where(spreads > 0, spreads, 1)
    rng = np.random.default_rng(settings.seed)
    most = settings["sample.per_class"], settings["sample.unlabelled"]
    rows = np.sort(training_rows(labels, *most, rng))
    probabilities = one_hot(labels)
    open_rows = labels == UNLABELLED
    if not open_rows.any():
        return probabilities
    with serial_blas():
        scorer = METHODS[settings.method].fit(samples[rows], labels[rows], settings, rng)
        scores = probabilities.copy()
        if isinstance(scorer, Transductive):  # Its own samples need no search for the nearest.
            scores[rows] = scorer.scores
            open_rows[rows] = False
        if open_rows.any():
            scores[open_rows] = scorer(samples[open_rows])
    return np.where(labels[:, None] == UNLABELLED, as_probabilities(scores), probabilities)
