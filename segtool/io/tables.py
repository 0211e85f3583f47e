"""CSV tables, read so that they can be written back with only some cells changed."""

import codecs
import csv
import io
import itertools
import math
import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from segtool.core.arrays import Floats
from segtool.core.errors import InputError
from segtool.core.limits import MAX_TABLE_BYTES, MAX_TABLE_ROWS
from segtool.io.atomic import replacing
from segtool.io.reading import reading

_DELIMITERS = ",;\t|"
_MOST_TITLE_ROWS = 30
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
_NUMBER_LIKE = re.compile(r"[-+−(]?[$€£]? ?\d[\d.,'\s]*[%$€£)]?")  # noqa: RUF001 (a minus sign)
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")


@dataclass(frozen=True)
class Table:
    """A file's rows of text, header included, and how they were spelled.

    `records` are the places of the rows that hold data: those below the header that are not blank.
    """

    path: Path
    rows: list[list[str]]
    names: list[str]
    records: list[int]
    delimiter: str
    newline: str
    encoding: str

    def place_of(self, name: str) -> int:
        """Return where a column is."""
        places = [k for k, own in enumerate(self.names) if own == name.strip()]
        places = places or [k for k, own in enumerate(self.names) if _same(own, name)]
        if len(places) != 1:
            raise InputError(
                f"{self.path} has {'several columns' if places else 'no column'} named {name!r}; "
                f"its header holds {', '.join(map(repr, self.names[:20]))}."
            )
        return places[0]

    def column(self, place: int) -> list[str]:
        """Return a column's cells, without the spaces around them."""
        return ["".join(self.rows[k][place : place + 1]).strip() for k in self.records]

    def numbers(self, skipped: Collection[int]) -> tuple[list[str], Floats]:
        """Return the names and (records, columns) values of the named columns of numbers."""
        found = [
            (name, values)
            for place, name in enumerate(self.names)
            if name and place not in skipped and (values := self._numbers_in(place))
        ]
        if not found:
            raise InputError(f"{self.path} has no column of numbers to learn from; add some.")
        return [name for name, _ in found], np.array([values for _, values in found]).T

    def _numbers_in(self, place: int) -> list[float] | None:
        """Return None for a column of text. A column of numbers with a flaw is refused."""
        cells, name = self.column(place), self.names[place]
        filled = [cell for cell in cells if cell]
        plausible = sum(bool(_NUMBER.fullmatch(c) or _NUMBER_LIKE.fullmatch(c)) for c in filled)
        if 2 * plausible <= len(filled):
            return None
        commas = [cell for cell in filled if "," in cell]
        if commas and all(_THOUSANDS.fullmatch(cell) for cell in commas):
            raise InputError(
                f"{self.path}: in column {name!r}, the comma of {commas[0]!r} may mark decimals or "
                "thousands; save the numbers with a decimal point and no separators."
            )
        decimal_comma = commas and not any("." in cell for cell in filled)
        values = []
        for row, cell in zip(self.records, cells, strict=True):
            text = cell.replace(",", ".") if decimal_comma else cell
            if not (_NUMBER.fullmatch(text) and math.isfinite(float(text))):
                raise InputError(
                    f"{self.path}: row {row + 1} of column {name!r} is "
                    f"{repr(cell) + ', not a plain number' if cell else 'empty'}; "
                    "mend it, or leave the column out with --exclude."
                )
            values.append(float(text))
        return values


def read_table(path: Path, known_column: str) -> Table:
    """Read UTF-8 CSV. The row that names a known column is the header, and shows the delimiter."""
    with reading(path):
        if path.stat().st_size > MAX_TABLE_BYTES:
            raise InputError(f"{path} is past the limit of {MAX_TABLE_BYTES >> 20} MiB; split it.")
        content = path.read_bytes()
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text; save it as 'CSV UTF-8'.") from None
    if "\0" in text:
        raise InputError(f"{path} holds NUL bytes, as UTF-16 does; save it as 'CSV UTF-8'.")
    top, delimiter, names = _header(path, text, known_column)
    rows: list[list[str]] = []
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, strict=True)
    try:
        for row in reader:
            rows.append(row)
            if len(rows) > MAX_TABLE_ROWS + 1:
                raise InputError(f"{path} is past the limit of {MAX_TABLE_ROWS:,} rows; split it.")
            if len(rows) > top and any(cell.strip() for cell in row[len(names) :]):
                raise InputError(
                    f"{path}: row {len(rows)} has more cells than the header, split at "
                    f"{delimiter!r}; put quotes around cells that hold one."
                )
    except csv.Error as error:
        raise InputError(f"{path}: line {reader.line_num} is not CSV ({error}); mend it.") from None
    records = [k for k, row in enumerate(rows) if k > top and "".join(row).strip()]
    if not records:
        raise InputError(f"{path} has no rows below its header; check the file.")
    newline = re.search(r"\r\n|\r|\n", text)
    encoding = "utf-8-sig" if content.startswith(codecs.BOM_UTF8) else "utf-8"
    return Table(path, rows, names, records, delimiter, newline[0] if newline else "\n", encoding)


def write_table(path: Path, table: Table, place: int, cells: Mapping[int, str]) -> None:
    """Write the table as it was spelled, with new cells in one column of some rows."""
    text = io.StringIO()
    writer = csv.writer(text, delimiter=table.delimiter, lineterminator=table.newline)
    for k, row in enumerate(table.rows):
        padding = [""] * (place - len(row))
        writer.writerow(
            [*row[:place], *padding, cells[k], *row[place + 1 :]] if k in cells else row
        )
    with replacing(path) as file:
        file.write(text.getvalue().encode(table.encoding))


def _header(path: Path, text: str, known_column: str) -> tuple[int, str, list[str]]:
    """Return the header's row, its delimiter and its names. Titles may stand above it."""
    choices = []
    for delimiter in _DELIMITERS:
        rows = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter)
        with suppress(csv.Error):  # The wrong delimiter can make nonsense of quotes.
            for place, row in enumerate(itertools.islice(rows, _MOST_TITLE_ROWS)):
                names = [cell.strip() for cell in row]
                known = any(_same(name, known_column) for name in names)
                choices.append(((known, sum(map(bool, names)), -place), (place, delimiter, names)))
    if not choices:
        raise InputError(f"{path} has no rows of CSV; check the file.")
    return max(choices)[1]


def _same(name: str, other: str) -> bool:
    return name.strip().casefold() == other.strip().casefold()
