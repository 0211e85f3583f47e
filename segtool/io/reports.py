"""Write a command's results as JSON or CSV."""

import csv
import io
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from segtool.io.atomic import write_text

FORMAT = 1
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def as_json(report: Mapping[str, Any]) -> str:
    """Return the text that --json prints and a .json report holds."""
    return json.dumps(report, indent=2, allow_nan=False)


def write_report(path: Path, report: Mapping[str, Any], rows: Sequence[Mapping[str, Any]]) -> None:
    """Write the whole report as JSON, or its rows as CSV, as the name asks."""
    if path.suffix.lower() == ".json":
        write_text(path, as_json(report) + "\n")
        return
    write_rows(path, rows)


def write_rows(path: Path, rows: Sequence[Mapping[str, Any]], first: Sequence[str] = ()) -> None:
    """Write CSV, with a column for each key of any row."""
    text = io.StringIO()
    columns = dict.fromkeys(first) | dict.fromkeys(key for row in rows for key in row)
    writer = csv.DictWriter(text, list(columns))
    writer.writeheader()
    writer.writerows({key: _cell(value) for key, value in row.items()} for row in rows)
    write_text(path, text.getvalue())


def _cell(value: object) -> object:
    if isinstance(value, dict | list | tuple | bool):
        return json.dumps(value, ensure_ascii=False)
    # A spreadsheet would run such text as a formula. After an apostrophe, it stays text.
    if isinstance(value, str) and (value.startswith(_FORMULA_STARTS) or value.lstrip()[:1] == "="):
        return "'" + value
    return value
