"""segtool classify"""

import time
from pathlib import Path

import click

from segtool.cli import options as shared
from segtool.cli.help import command_named
from segtool.cli.options import PATH, Choices, file_option
from segtool.cli.output import Output, listed


@command_named(
    "classify", "flowers.csv --label species -o filled.csv", everyday="--label --output --exclude"
)
@click.argument("source", type=PATH, metavar="TABLE")
@click.option("--label", required=True, metavar="COLUMN", help="The column to fill in.")
@file_option("-o", "--output", "target", required=True, help="The CSV file to write.")
@click.option("--truth-column", metavar="COLUMN", help="True classes, to score the filled cells.")
@click.option(
    "--exclude", metavar="COLUMN", multiple=True, help="A column not to learn from; repeatable."
)
@click.option(
    "--unlabelled",
    metavar="TEXT",
    multiple=True,
    help="A label that counts as empty, such as NA; repeatable.",
)
@shared.classifying
@shared.reporting()
def command(
    source: Path,
    label: str,
    target: Path,
    truth_column: str | None,
    exclude: tuple[str, ...],
    unlabelled: tuple[str, ...],
    choices: Choices,
    output: Output,
) -> int:
    """Fill the empty cells of a CSV's label column from its numeric columns.

    TABLE is UTF-8, with a row of column names. Every other cell stays as it is.
    """
    from segtool.io.atomic import check_outputs
    from segtool.io.tables import read_table, write_table
    from segtool.methods.defaults import DEFAULT_METHOD, array_settings
    from segtool.workflows.classify import accuracy_of, fill
    from segtool.workflows.summary import provenance

    settings = array_settings((*choices.methods, DEFAULT_METHOD)[0], choices.values, choices.seed)
    check_outputs([target, *output.reports], [source, *shared.option_files()])
    table = read_table(source, label)
    start = time.perf_counter()
    filled = fill(table, label, [*exclude, *filter(None, [truth_column])], unlabelled, settings)
    result = {"rows": len(table.records), "filled": len(filled.cells)}
    details = {"classes": filled.classes, "columns": filled.columns}
    entry = {**result, **details, "seconds": time.perf_counter() - start}
    text = f"Filled {result['filled']} of {result['rows']} rows."
    if truth_column:
        entry["accuracy"], entry["scored"] = accuracy, scored = accuracy_of(
            filled, table, truth_column
        )
        text += f" Accuracy {accuracy:.4f} on {scored} of them." if scored else " None has a truth."
    write_table(target, table, table.place_of(label), filled.cells)
    output.note(
        f"Columns: {listed(filled.columns)}. Classes: {listed(filled.classes)}.", *filled.notes
    )
    return output.results(entry | provenance(settings), [entry], text)
