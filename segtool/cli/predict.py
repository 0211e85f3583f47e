"""segtool predict"""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from segtool.cli import options as shared
from segtool.cli.batch import folder_options, run_folder
from segtool.cli.help import command_named
from segtool.cli.options import PATH, folder_option
from segtool.cli.output import Output
from segtool.cli.segment import run_image

if TYPE_CHECKING:
    from segtool.io.annotations.annotation import ReadOptions
    from segtool.workflows.pictures import Style


@command_named(
    "predict",
    "model.npz images -o masks --overlays overlays --report report.csv",
    everyday="--output --overlays --min-area --threshold --truth --report",
)
@click.argument("trained", metavar="MODEL", type=PATH)
@click.argument("images", type=PATH)
@click.option("-o", "--output", "masks", type=PATH, help="Where the masks go.")
@click.option("--scribbles", type=PATH, help="Strokes that correct the images that have them.")
@click.option(
    "--pretrained", metavar="FOLDER", help="Where the model's DINOv2 is, if it has moved."
)
@click.option("--sharpen", is_flag=True, help="Have SAM redraw each object. For photos.")
@click.option(
    "--threshold",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    metavar="P",
    help="The probability from which a pixel is an object. [the likeliest class]",
)
@click.option(
    "--min-area",
    type=click.IntRange(0),
    metavar="N",
    help="Remove objects of fewer pixels. [as learned from full masks, or 0]",
)
@folder_option("--probabilities", help="Also write a plane for each class here, as float TIFF.")
@folder_options
@shared.reading_corrections
@shared.reporting()
def command(
    trained: Path,
    images: Path,
    masks: Path | None,
    scribbles: Path | None,
    pretrained: str | None,
    sharpen: bool,
    threshold: float | None,
    min_area: int | None,
    probabilities: Path | None,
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
    options: "ReadOptions",
    output: Output,
) -> int:
    """Make masks with a model from `train`.

    IMAGES is a folder or, with files in place of the other folders, one image. Check those with the
    least confidence first.
    """
    from segtool.core.decision import Decision
    from segtool.io.images.read import is_folder_of_images, mask_suffix
    from segtool.io.names import is_named_for, stem_of
    from segtool.workflows.batch import Folders
    from segtool.workflows.job import Job
    from segtool.workflows.train import plan_for

    decision = Decision(threshold, min_area)
    plan = plan_for(trained, pretrained, decision, options, resume)
    plan = replace(plan, style=style, overwrite=overwrite, sharpen=sharpen)
    if is_folder_of_images(images, scribbles):
        folders = Folders(
            images, scribbles, truth, masks, overlays, cutouts, mask_format=mask_format
        )
        folders = replace(folders, cutout_suffix=f".{cutout_format}", probabilities=probabilities)
        return run_folder(folders, plan, recursive, jobs, scheduler, output)
    outputs = (
        path / f"{stem_of(images)}.{kind}" if path and (path.is_dir() or not path.suffix) else path
        for path, kind in (
            (masks, mask_suffix(images, scribbles, plan.options.page, mask_format)[1:]),
            (overlays, "png"),
            (cutouts, cutout_format),
            (probabilities, "tif"),
        )
    )
    mask, overlay, cutout, planes = outputs
    shared.note_unused("--recursive --jobs --scheduler", "there is one image")
    for option, path, wanted in (
        ("--mask-format", mask, mask_format),
        ("--cutout-format", cutout, cutout_format),
    ):
        if path is None:
            shared.note_unused(option, "there is no such output")
        elif not is_named_for(path, wanted):
            shared.note_unused(option, f"the format is that of {path}")
    job = Job(stem_of(images), images, scribbles, truth, mask, overlay, cutout, planes)
    return run_image(job, plan, output, named=(masks, overlays, cutouts, probabilities))
