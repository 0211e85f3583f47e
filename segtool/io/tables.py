"""CSV tables, read so that they can be written back with only some cells changed."""

import codecs
import csv
import io
import itertools
import math
import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from segtool.core.arrays import Floats
from segtool.core.errors import InputError
from segtool.core.limits import MAX_TABLE_BYTES, MAX_TABLE_ROWS
from segtool.core.notes import note
from segtool.io.atomic import replacing
from segtool.io.reading import reading

_DELIMITERS = ",;\t|"
_MAX_TITLE_ROWS = 30
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
_NUMBER_LIKE = re.compile(r"[-+−(]?[$€£]? ?\d[\d.,'\s]*[%$€£)]?")  # noqa: RUF001 (a minus sign)
_TOTAL = re.compile(r"(grand )?totals?:?|sum:?|mean:?|average:?", re.IGNORECASE)
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
# A total may be off by this share, since it is often rounded.
_TOTAL_TOLERANCE = 1e-3
# Fewer cells than this may add up by chance.
_MIN_SUMMED_CELLS = 6


@dataclass(frozen=True)
class Table:
    """A file's rows of text, header included, and the `texts` that spell them.

    `records` are the places of the rows that hold data: those below the header that are not blank.
    """

    path: Path
    rows: list[list[str]]
    texts: list[str]
    names: list[str]
    records: list[int]
    delimiter: str
    encoding: str

    def place_of(self, name: str) -> int:
        """Return where a column is."""
        places = [k for k, heading in enumerate(self.names) if heading == name.strip()]
        places = places or [k for k, heading in enumerate(self.names) if _same(heading, name)]
        if len(places) != 1:
            raise InputError(
                f"{self.path} has {'several columns' if places else 'no column'} named {name!r}; "
                f"its header holds {', '.join(map(repr, self.names[:20]))}."
            )
        return places[0]

    def column(self, place: int) -> list[str]:
        """Return a column's cells, without the spaces around them."""
        return ["".join(self.rows[k][place : place + 1]).strip() for k in self.records]

    def without_totals(self, label: int) -> "Table":
        """Leave out a last row that is called a total, or that sums the rows above it."""
        last = [cell.strip() for cell in self.rows[self.records[-1]]]
        above = replace(self, records=self.records[:-1])
        sums = []
        for place, cell in enumerate(last):
            if place != label and _NUMBER.fullmatch(text := cell.replace(",", ".")):
                with suppress(InputError):
                    total = math.fsum(above._numbers_in(place) or [math.nan])
                    sums.append(
                        math.isclose(float(text), total, rel_tol=_TOTAL_TOLERANCE) and total != 0
                    )
        adds_up = sum(sums) > len(sums) / 2 and sum(sums) * len(above.records) >= _MIN_SUMMED_CELLS
        new_cells = [(k, cell) for k, cell in enumerate(last) if cell not in above.column(k)]
        if not (adds_up or any(_TOTAL.fullmatch(cell) for _, cell in new_cells)):
            return self
        note(f"Row {self.records[-1] + 1} holds totals, so it was left as it is.")
        return above

    def numbers(self, skipped: Collection[int]) -> tuple[list[str], Floats]:
        """Return the names and (records, columns) values of the named columns of numbers."""
        numbers = [
            (name, values)
            for place, name in enumerate(self.names)
            if name and place not in skipped and (values := self._numbers_in(place))
        ]
        if not numbers:
            raise InputError(f"{self.path} has no column of numbers to learn from; add some.")
        return [name for name, _ in numbers], np.array([values for _, values in numbers]).T

    def _numbers_in(self, place: int) -> list[float] | None:
        """Return None for a column of text. A column of numbers with a flaw is refused."""
        cells = self.column(place)
        name = self.names[place]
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
                    "correct it, or leave the column out with --exclude."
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
    csv.field_size_limit(MAX_TABLE_BYTES)
    top, delimiter, names = _header(path, text, known_column)
    rows: list[list[str]] = []
    lines = io.StringIO(text, newline="")
    ends = [0]
    reader = csv.reader(iter(lines.readline, ""), delimiter=delimiter, strict=True)
    try:
        for row in reader:
            rows.append(row)
            ends.append(lines.tell())
            if len(rows) > MAX_TABLE_ROWS + 1:
                raise InputError(f"{path} is past the limit of {MAX_TABLE_ROWS:,} rows; split it.")
            if len(rows) > top and any(cell.strip() for cell in row[len(names) :]):
                raise InputError(
                    f"{path}: row {len(rows)} has more cells than the header, split at "
                    f"{delimiter!r}; put quotes around cells that hold one."
                )
    except csv.Error as error:
        raise InputError(
            f"{path}: line {reader.line_num} is not CSV ({error}); correct it."
        ) from None
    records = [k for k, row in enumerate(rows) if k > top and "".join(row).strip()]
    if not records:
        raise InputError(f"{path} has no rows below its header; check the file.")
    texts = [text[start:end] for start, end in itertools.pairwise(ends)]
    encoding = "utf-8-sig" if content.startswith(codecs.BOM_UTF8) else "utf-8"
    table = Table(path, rows, texts, names, records, delimiter, encoding)
    return table.without_totals(table.place_of(known_column))


def write_table(path: Path, table: Table, place: int, cells: Mapping[int, str]) -> None:
    """Write the table letter for letter, but for new cells in one column of some rows."""
    delimiter = table.delimiter
    texts = table.texts.copy()
    cell_pattern = re.compile(rf'"(?:[^"]++|"")*+"|[^{delimiter}\r\n]*')
    for row, cell in cells.items():
        text = texts[row]
        start = 0
        end = -1
        for _ in range(min(place + 1, len(table.rows[row]))):
            start, end = next(cell_pattern.finditer(text, end + 1)).span()
        missing = place + 1 - len(table.rows[row])
        if re.search(rf'["\r\n{delimiter}]', cell) or (missing <= 0 and text[start:end] == '""'):
            cell = '"{}"'.format(cell.replace('"', '""'))
        texts[row] = (
            text[: start if missing <= 0 else end] + delimiter * missing + cell + text[end:]
        )
    with replacing(path) as file:
        file.write("".join(texts).encode(table.encoding))


def _header(path: Path, text: str, known_column: str) -> tuple[int, str, list[str]]:
    """Return the header's row, its delimiter and its names. Titles may stand above it."""
    choices = []
    for delimiter in _DELIMITERS:
        rows = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter)
        with suppress(csv.Error):  # The wrong delimiter can make nonsense of quotes.
            for place, row in enumerate(itertools.islice(rows, _MAX_TITLE_ROWS)):
                names = [cell.strip() for cell in row]
                known = any(_same(name, known_column) for name in names)
                choices.append(((known, sum(map(bool, names)), -place), (place, delimiter, names)))
    if not choices:
        raise InputError(f"{path} has no rows of CSV; check the file.")
    return max(choices)[1]


def _same(name: str, other: str) -> bool:
    return name.strip().casefold() == other.strip().casefold()
