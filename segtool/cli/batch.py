"""segtool batch"""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from segtool.cli import options as shared
from segtool.cli.help import command_named
from segtool.cli.options import PATH, Choices, folder_option
from segtool.cli.output import Output, listed
from segtool.core.errors import CallError

if TYPE_CHECKING:
    from segtool.io.annotations.annotation import ReadOptions
    from segtool.workflows.batch import Folders
    from segtool.workflows.job import Plan
    from segtool.workflows.pictures import Style

folder_options = shared.together(
    click.option(
        "--mask-format",
        type=click.Choice(["png", "tif"]),
        default="png",
        help="That of flat images' masks. Both keep an image's place on a map. [png]",
    ),
    folder_option("--truth", help="True masks to score against."),
    folder_option("--overlays", help="Also write overlays here."),
    folder_option("--cutouts", help="Also write cut-outs here."),
    click.option(
        "--cutout-format",
        type=click.Choice(["png", "webp", "jpg"]),
        default="png",
        help="Their format. [png]",
    ),
    shared.styling,
    shared.recursive,
    shared.jobs,
    click.option(
        "--resume", is_flag=True, help="Keep masks that are up to date, and make the rest."
    ),
    shared.overwrite,
    click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster, not locally."),
)


@command_named(
    "batch",
    "images scribbles -o masks --truth truth --report scores.csv",
    everyday="--output --subject --pretrained --cutouts --overlays --truth --resume --refine",
)
@click.argument("images", type=PATH)
@click.argument("scribbles", type=PATH, required=False)
@shared.subject
@folder_option("--rough", help="Coarse masks to snap to the edges.")
@click.option(
    "--boxes",
    type=PATH,
    metavar="COCO.json|FOLDER",
    help="A detection set, COCO or YOLO. Each box is one object.",
)
@click.option(
    "--min-score",
    type=click.FloatRange(0),
    default=0.25,  # Ultralytics shows a box from this confidence.
    metavar="P",
    help="Leave out the --boxes that score less. [0.25]",
)
@folder_option("-o", "--output", "masks", help="Where the masks go.")
@folder_options
@shared.segmenting
@shared.reading
@shared.reporting()
def command(
    images: Path,
    scribbles: Path | None,
    subject: bool,
    rough: Path | None,
    boxes: Path | None,
    min_score: float,
    masks: Path | None,
    mask_format: str,
    truth: Path | None,
    overlays: Path | None,
    cutouts: Path | None,
    cutout_format: str,
    style: "Style",
    recursive: bool,
    jobs: int | None,
    resume: bool,
    overwrite: bool,
    scheduler: str | None,
    choices: Choices,
    options: "ReadOptions",
    output: Output,
) -> int:
    """Make the masks of a folder of images.

    Files pair by name: horse1.jpg goes with horse1.png, horse1-anno.png or horse1.json, and
    horse1.prompts.json wins over those. An image that fails is reported, and the others go on.
    """
    from segtool.workflows.batch import Folders, how_to_simulate
    from segtool.workflows.job import Plan

    if subject:
        if boxes or rough:
            raise CallError("A box or a rough mask says what to segment; leave out --subject.")
        choices = choices.for_subject()
    elif not (scribbles or rough or boxes):
        advice = f" {how_to_simulate(images, truth)}" if truth else ""
        raise CallError(
            f"Give SCRIBBLES, --rough, --boxes or --subject, to say what to segment.{advice}"
        )
    if boxes and (scribbles or rough):
        raise CallError("Give SCRIBBLES or --rough, or else --boxes, to say what to segment.")
    if boxes and not choices.refine:
        raise CallError("With --no-refine, only strokes count; leave it out to use --boxes.")
    if boxes:
        shared.note_unused("--foreground --keep-ids", "masks from --boxes hold every class's id")
    else:
        shared.note_unused("--min-score", "there are no --boxes")
    folders = Folders(
        images,
        scribbles,
        truth,
        masks,
        overlays,
        cutouts,
        rough,
        boxes,
        f".{cutout_format}",
        mask_format=mask_format,
        min_score=min_score,
        subject=subject,
    )
    plan = Plan(
        choices.settings(),
        options,
        None,
        resume,
        style=style,
        overwrite=overwrite,
        asked=choices.asked,
        subject=subject,
    )
    return run_folder(folders, plan, recursive, jobs, scheduler, output)


def run_folder(
    folders: "Folders",
    plan: "Plan",
    recursive: bool,
    jobs: int | None,
    scheduler: str | None,
    output: Output,
) -> int:
    """Run every image of a folder, and report."""
    from segtool.core.colours import describe
    from segtool.workflows.batch import (
        check_jobs,
        paired,
        run_batch,
        surveyed,
        with_boxes,
        workers_for,
    )
    from segtool.workflows.outputs import without_outdated_results
    from segtool.workflows.resume import with_weights_digest
    from segtool.workflows.summary import (
        folder_report,
        least_certain,
        method_in_words,
        notes_of,
        provenance,
    )

    if not any(folders.outputs()):
        raise CallError("Name an output: -o, --cutouts or --overlays.")
    plan.style.check(folders.cutouts and Path(f"name{folders.cutout_suffix}"))
    shared.note_unused_readers(*map(bool, (folders.scribbles, folders.rough, folders.truth)))
    if not folders.cutouts:
        shared.note_unused("--cutout-format", "there is no --cutouts")
    if scheduler:
        shared.note_unused("--jobs", "the cluster's workers do the work")
    # A cluster's workers have working directories of their own.
    folders = folders.absolute() if scheduler else folders
    todo, failures = paired(
        folders,
        recursive,
        all_images=bool(plan.model or folders.boxes or plan.subject),
        page=plan.options.page,
        in_order=plan.model is None,
    )
    if folders.boxes:
        todo, lacking, plan = with_boxes(todo, folders, plan, shared.class_list_file())
        failures += lacking
    check_jobs(todo, [*output.reports], shared.option_files())
    plan = with_weights_digest(plan)
    with workers_for(todo, plan, jobs, scheduler) as workers:
        todo, plan = surveyed(todo, plan, workers)
        check_jobs(todo, [*output.reports], shared.option_files())  # Wide ids need a TIFF.
        if not any(job.mask and job.mask.suffix == f".{folders.mask_format}" for job in todo):
            reason = "these masks need another format" if folders.masks else "there is no -o"
            shared.note_unused("--mask-format", reason)
        running = run_batch(todo, plan, workers)
        records = [*output.progress(running, len(todo)), *failures]
    inputs = [path for job in todo for path in job.inputs()]
    records = [without_outdated_results(record, plan, inputs) for record in records]
    report = provenance(plan.settings) | folder_report(records, folders.truth is not None)
    if plan.subject:
        report["least_certain"] = least_certain(report["images"])
    first = next((entry for entry in report["images"] if entry["strokes"]), None)
    if first and folders.scribbles:
        output.note(f"Strokes of {first['name']}: {first['strokes']}.")
    if plan.model is None:
        output.note(*dict.fromkeys(method_in_words(report | entry) for entry in report["images"]))
    legend = plan.legend or {}
    if len(legend) > 2:
        names = [f"{k} = {describe(v) if isinstance(v, tuple) else v}" for v, k in legend.items()]
        output.note(f"Class ids: {listed(names)}.")
    if ids := [str(class_id) for class_id in plan.options.shared_ids]:
        output.note(f"The strokes show the ids {listed(ids)}, so each means the same everywhere.")
    output.note(*notes_of(records))
    return output.folder_results(report)
