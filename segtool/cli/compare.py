"""segtool compare"""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from segtool.cli import options as shared
from segtool.cli.help import command_named
from segtool.cli.options import PATH, Choices, folder_option
from segtool.cli.output import HEADINGS, Output, table

if TYPE_CHECKING:
    from segtool.io.annotations.annotation import ReadOptions


@command_named(
    "compare",
    "images scribbles --truth truth --no-refine --report page.html",
    everyday="--truth --method --refine --report",
)
@click.argument("images", type=PATH)
@click.argument("scribbles", type=PATH, required=False, metavar="SCRIBBLES")
@folder_option("--truth", required=True, help="True masks to score against.")
@click.option(
    "--repeats",
    type=click.IntRange(1, 1000),
    default=1,
    metavar="N",
    help="Run with this many seeds, and show their spread. [1]",
)
@click.option(
    "--fraction",
    type=click.FloatRange(0, 1, min_open=True),
    default=1.0,
    metavar="F",
    help="Use only this share of the stroke pixels, drawn at random. [1]",
)
@shared.recursive
@shared.jobs
@shared.comparing
@shared.reading
@shared.reporting(".html")
def command(
    images: Path,
    scribbles: Path | None,
    truth: Path,
    repeats: int,
    fraction: float,
    recursive: bool,
    jobs: int | None,
    choices: Choices,
    options: "ReadOptions",
    output: Output,
) -> int:
    """Run several methods over a folder, and compare their scores and times.

    An .html report shows every image's masks side by side. An image that fails under one method is
    left out for all, so that the means compare.
    """
    from segtool.workflows.batch import (
        Folders,
        check_jobs,
        paired,
        results_for,
        surveyed,
        workers_for,
    )
    from segtool.workflows.compare.trial import FIRST_PAPER, Trial, compare_image, comparison_report
    from segtool.workflows.job import Plan, Record
    from segtool.workflows.summary import notes_of

    variants = choices.for_each_method(FIRST_PAPER)
    pages = [path for path in output.reports if path.suffix.lower() == ".html"]
    image_jobs, failures = paired(Folders(images, scribbles, truth), recursive)
    check_jobs(image_jobs, [*output.reports], [*shared.option_files()])
    todo = [job for job in image_jobs if job.truth]
    plan = Plan(variants[0], options)
    with workers_for(image_jobs, plan, jobs) as workers:
        _, plan = surveyed(image_jobs, plan, workers)
        trial = Trial(plan, variants, repeats, fraction, bool(pages))
        running = results_for(partial(compare_image, trial=trial), todo, workers)
        results = list(output.progress(running, len(todo)))
    compared = [result for result in results if not isinstance(result, Record)]
    failures += [result for result in results if isinstance(result, Record)]
    report = comparison_report(
        trial, compared, failures, [j.name for j in image_jobs if not j.truth]
    )
    output.note(*notes_of(image.runs[plan.settings.method][0] for image in compared))
    if plan.settings.refine and len(variants) > 1:
        output.note("Refinement makes the methods nearly tie; --no-refine separates them.")
    used = {settings["method"]: settings for settings in report["methods"]}
    rows = [image | used[image["method"]] for image in report["images"]] + report["failed"]
    status = output.results(report, rows, _table(report))
    for page in pages if compared else ():
        from segtool.workflows.compare.page import write_page

        write_page(page, report, compared)
    return status


def _table(report: dict[str, Any]) -> str:
    def cell(method: str, key: str) -> str:
        spread = f" ± {report['spread'][method][key]:.4f}" if report["repeats"] > 1 else ""
        return f"{report['mean'][method][key]:.4f}{spread}"

    rows = [[method, *(cell(method, key) for key in HEADINGS)] for method in report["mean"]]
    return table([["method", *HEADINGS.values()], *rows])
