"""Fill the empty cells of a table's label column."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from segtool.core.classes import composed, one_spelling, spelled_alike
from segtool.core.errors import InputError, about
from segtool.core.settings import Settings
from segtool.io.tables import Table
from segtool.learn.labels import UNLABELLED
from segtool.methods.rows import row_probabilities

_STAND_INS = {"na", "n/a", "#n/a", "nan", "null", "?"}  # What programs write for an empty cell.
_UNEVEN = 30  # Columns whose spreads differ this much are likely in different units.


@dataclass(frozen=True)
class Filled:
    """The new cells by row, and what they were learned from."""

    cells: dict[int, str]
    classes: list[str]
    columns: list[str]
    notes: list[str]


def fill(
    table: Table, label: str, skipped: Sequence[str], blanks: Sequence[str], settings: Settings
) -> Filled:
    """Classify the rows whose label is empty or one of `blanks`, from all other numeric columns."""
    given = one_spelling(table.column(table.place_of(label)))
    classes = sorted(set(given) - {"", *blanks})
    for name in classes if not blanks else ():
        if name.lower() in _STAND_INS or (name == "-1" and any(map(str.isalpha, "".join(classes)))):
            raise InputError(
                f"{table.path}: the label {name!r} may be a class or mean none; pass "
                f"--unlabelled {name!r} to fill it in, or --unlabelled '' to keep it as a class."
            )
    columns, samples = table.numbers({table.place_of(name) for name in (label, *skipped)})
    numbers = {name: k for k, name in enumerate(classes)}
    labels = np.array([numbers.get(name, UNLABELLED) for name in given])
    with about(table.path):
        predicted = row_probabilities(samples, labels, settings).argmax(axis=1)
    cells = {table.records[k]: classes[predicted[k]] for k in np.flatnonzero(labels == UNLABELLED)}
    notes = list(filter(None, [spelled_alike(classes)]))
    spreads = samples.std(axis=0)
    if settings["features.scale"] == "none" and spreads.max() > _UNEVEN * np.median(spreads):
        notes.append(
            f"Column {columns[spreads.argmax()]!r} varies far more than the others and outweighs "
            "them; consider --set features.scale=standard, or --exclude."
        )
    return Filled(cells, classes, columns, notes)


def accuracy_of(filled: Filled, table: Table, truth_column: str) -> tuple[float | None, int]:
    """Return the share of filled cells that equal their truth, and how many have one."""
    truth = dict(zip(table.records, table.column(table.place_of(truth_column)), strict=True))
    hits = [
        composed(name) == composed(truth[row]) for row, name in filled.cells.items() if truth[row]
    ]
    return sum(hits) / len(hits) if hits else None, len(hits)
