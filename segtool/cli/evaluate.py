"""segtool evaluate"""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from segtool.cli import options as shared
from segtool.cli.help import command_named
from segtool.cli.options import PATH
from segtool.cli.output import Output, score_table

if TYPE_CHECKING:
    from segtool.io.annotations.annotation import ReadOptions


@command_named(
    "evaluate", "masks truth --report scores.csv", everyday="--report --labels --distances"
)
@click.argument("predicted", type=PATH)
@click.argument("truth", type=PATH)
@click.option("--distances", is_flag=True, help="Add the 95% Hausdorff and mean surface distances.")
@shared.reading_masks
@shared.recursive
@shared.reporting()
def command(
    predicted: Path,
    truth: Path,
    distances: bool,
    options: "ReadOptions",
    recursive: bool,
    output: Output,
) -> int:
    """Score masks against their truth: two files, or two folders."""
    from segtool.io.atomic import check_outputs
    from segtool.io.names import stem_of
    from segtool.workflows.evaluate import evaluate_folders, evaluate_pair
    from segtool.workflows.summary import entry_of, folder_report, notes_of, provenance

    check_outputs([*output.reports], [predicted, truth, *shared.option_files()])
    if predicted.is_dir():
        records = evaluate_folders(predicted, truth, recursive, options, distances)
        output.note(*notes_of(records))
        return output.folder_results(provenance(None) | folder_report(records, True))
    shared.note_unused("--recursive", "there is no folder")
    record = evaluate_pair(stem_of(predicted), predicted, truth, options, distances)
    output.note(*notes_of([record]))
    entry = entry_of(record)
    return output.results(entry | provenance(None), [entry], score_table([entry]))
