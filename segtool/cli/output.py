"""All printing: results to standard output; progress, notes and errors to standard error."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import click

_Item = TypeVar("_Item")
HEADINGS = {"pcr": "PCR", "apcr": "APCR", "iou": "IoU", "dice": "Dice", "seconds": "seconds"}
# The table also shows these, if a run has them, with so many decimals. Distances end in a unit.
_DECIMALS = {"confidence": 3, "f1": 4, "mean_f1": 4, "hd95": 2, "assd": 2}
_COUNTS = ("objects", "true_objects", "splits", "merges")
# What each row of a CSV report repeats, so that it can be read alone.
_RUN_KEYS = (
    "format",
    "version",
    "method",
    "refine",
    "pretrained",
    "keep_unmarked_regions",
    "seed",
    "settings",
)
_MAX_NAMES = 10
_MAX_NOTES = 20


@dataclass(frozen=True)
class Output:
    """Where a command's results go."""

    reports: tuple[Path, ...] = ()
    as_json: bool = False
    quiet: bool = False
    notes: Sequence[str] = ()  # Those that the stages leave while the command runs.

    def note(self, *sentences: str) -> None:
        """Say something that is no result."""
        for sentence in () if self.quiet else sentences:
            click.echo(printable(sentence), err=True)

    def progress(self, items: Iterable[_Item], total: int) -> Iterable[_Item]:
        """Show a bar while going through images. In a log, it is drawn rarely."""
        from tqdm import tqdm

        interval = 0.1 if sys.stderr.isatty() else 30
        bar: Iterable[_Item] = tqdm(
            items, total=total, unit="image", disable=self.quiet, mininterval=interval
        )
        return bar

    def results(self, report: dict[str, Any], rows: Sequence[Mapping[str, Any]], text: str) -> int:
        """Print the results, write any report, list any failures, and return the exit status."""
        from segtool.io.reports import as_json, write_report

        notes = list(dict.fromkeys(self.notes))
        self.note(
            *notes[:_MAX_NOTES],
            *[f"And {len(notes) - _MAX_NOTES} more notes."] * (len(notes) > _MAX_NOTES),
        )
        click.echo(as_json(report) if self.as_json else text)
        if unscored := report.get("unscored"):
            self.note(f"No truth, so not in the mean scores: {listed(unscored)}.")
        for failure in report.get("failed", ()):
            complain(failure["error"])
        for path in (path for path in self.reports if path.suffix.lower() != ".html"):
            run = {key: report[key] for key in _RUN_KEYS if key in report}
            first = dict.fromkeys(k for k in ("name", *HEADINGS) if any(k in row for row in rows))
            write_report(path, report, [first | {**row, **run, **row} for row in rows])
        return 1 if report.get("failed") else 0

    def folder_results(self, report: dict[str, Any]) -> int:
        """Show a folder's images, with their mean in the last row."""
        images = report["images"]
        mean = report["mean"]
        counted = sum("pcr" in image for image in images) or len(images)
        shown = [*images, {"name": f"mean of {counted}", **mean}] if mean else images
        text = score_table(shown)
        if len(doubted := report.get("least_certain", ())) > 1:
            names = [f"{image['name']} ({image['confidence']:.2f})" for image in doubted]
            text += "\n" + printable(f"Check the least certain first: {listed(names)}.")
        if report["failed"]:
            text += f"\n{len(report['failed'])} failed, {len(images)} done"
        return self.results(report, [*images, *report["failed"]], text)


def complain(sentence: str) -> None:
    """Show an error."""
    click.echo(f"Error: {printable(sentence)}", err=True)


def printable(text: str) -> str:
    """Escape what would steer a terminal, since file names may hold anything."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def listed(names: Sequence[str]) -> str:
    """Join the first few names, and count the rest."""
    rest = len(names) - _MAX_NAMES
    return ", ".join(names[:_MAX_NAMES]) + (f" and {rest} more" if rest > 0 else "")


def score_table(entries: Sequence[Mapping[str, Any]]) -> str:
    """Lay out names with whichever figures they have."""
    present = dict.fromkeys(key for entry in entries for key in entry)
    keys = [key for key in HEADINGS if key in present]
    keys += [key for key in present if key.startswith(tuple(_DECIMALS)) or key in _COUNTS]

    def cell(entry: Mapping[str, Any], key: str) -> str:
        if key == "seconds" and "resumed" in entry:
            return "resumed"
        if key not in entry:
            return "-"
        if key in _COUNTS:
            return f"{round(entry[key], 1):.10g}"
        decimals = 3 if key == "seconds" else _DECIMALS.get(key.partition("_")[0], 4)
        return f"{entry[key]:.{decimals}f}"

    rows = [[entry["name"], *(cell(entry, key) for key in keys)] for entry in entries]
    text = table([["name", *(HEADINGS.get(key, key) for key in keys)], *rows])
    if entries and (named := entries[-1].get("class_iou")):
        text += "\n\n" + table([["class", "IoU"], *([n, f"{v:.4f}"] for n, v in named.items())])
    return text


def table(rows: Sequence[Sequence[str]], left: int = 1) -> str:
    """Align cells in columns: the first `left` to the left, and the others to the right."""
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join(
        "  ".join(
            cell.ljust(widths[k]) if k < left else cell.rjust(widths[k])
            for k, cell in enumerate(row)
        ).rstrip()
        for row in cells
    )
