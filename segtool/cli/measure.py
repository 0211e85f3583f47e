"""segtool measure"""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from segtool.cli import options as shared
from segtool.cli.help import command_named
from segtool.cli.options import PATH, file_option, folder_option
from segtool.cli.output import Output, table

if TYPE_CHECKING:
    from segtool.io.annotations.annotation import ReadOptions


@command_named(
    "measure",
    "masks -o objects.csv --images images --split --min-area 20",
    everyday="--output --images --summary --split --min-area",
)
@click.argument("masks", type=PATH)
@file_option("-o", "--output", "target", required=True, help="The CSV table to write.")
@folder_option("--images", help="The images, for each band's mean and the pixel size.")
@folder_option("--instances", help="Also write label images here, with a number for each object.")
@file_option("--summary", help="Also write a CSV table with a row for each image and class.")
@shared.finding_objects
@shared.reporting()
def command(
    masks: Path,
    target: Path,
    images: Path | None,
    instances: Path | None,
    summary: Path | None,
    split: bool,
    min_area: float,
    recursive: bool,
    jobs: int | None,
    overwrite: bool,
    options: "ReadOptions",
    output: Output,
) -> int:
    """Write a row of measures for each object in some masks.

    MASKS is a mask, a labelme file, or a folder of them. An object is a connected part of a class,
    or a number in a label image of instances.
    """
    from segtool.io.masks import check_suffix
    from segtool.workflows.batch import check_jobs, finished
    from segtool.workflows.frames import by_frames
    from segtool.workflows.measure import (
        label_image_name,
        measure_image,
        totals_of,
        write_summary,
        write_table,
    )
    from segtool.workflows.objects import finder_for, jobs_for
    from segtool.workflows.summary import objects_report

    check_suffix(target, (".csv",), "a table")
    check_suffix(summary, (".csv",), "a table")
    shared.note_unused_finders(masks, images)
    todo, failures = jobs_for(masks, images, recursive, [instances], options.page)
    todo = by_frames(todo, options.page)
    todo = [replace(job, mask=instances and instances / label_image_name(job)) for job in todo]
    check_jobs(todo, [target, summary, *output.reports], shared.option_files())
    finder = replace(finder_for(todo, options, split, min_area), is_calibrated=True)
    work = partial(measure_image, finder=finder, overwrite=overwrite)
    measured = finished(work, todo, jobs, output.progress, failures)
    if measured:
        write_table(target, measured)
    if measured and summary:
        write_summary(summary, measured, finder.options.classes)
    totals = totals_of(measured)
    report = objects_report(totals, {image.name: len(image.rows) for image in measured}, failures)
    has_millilitres = any("volume_ml" in total for total in totals.values())
    rows = [["class", "count", "share", "mL"] if has_millilitres else ["class", "count", "area"]]
    for name, total in totals.items():
        rows.append([name, f"{total['count']}", f"{total['area_share']:.2%}"])
        if has_millilitres:
            rows[-1].append(f"{total['volume_ml']:.6g}")
    return output.results(report, report["images"] + report["failed"], table(rows))
