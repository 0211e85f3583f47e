"""segtool segment"""

from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING

import click

from segtool.cli import options as shared
from segtool.cli.help import command_named
from segtool.cli.options import PATH, Choices, file_option
from segtool.cli.output import Output, score_table
from segtool.core.errors import CallError

if TYPE_CHECKING:
    from segtool.io.annotations.annotation import ReadOptions
    from segtool.workflows.job import Job, Plan
    from segtool.workflows.pictures import Style


@command_named(
    "segment",
    "photo.jpg strokes.png -o mask.png --cutout object.png",
    everyday="--output --point --box --subject --pretrained --cutout --overlay --truth --refine",
)
@click.argument("image", type=PATH)
@click.argument("scribbles", type=PATH, required=False)
@shared.subject
@shared.prompting
@file_option("-o", "--output", "mask", help="The mask to write: PNG, TIFF, NIfTI or NRRD.")
@file_option("--truth", help="A true mask to score against.")
@file_option("--overlay", help="Write the image with the result and the strokes on it.")
@file_option("--cutout", help="Write the object alone, as PNG, WebP or JPEG.")
@file_option("--probabilities", help="Write a plane for each class, as float TIFF or .npy.")
@file_option("--stages", help="Write the first paper's stages side by side, as a picture.")
@shared.styling
@shared.segmenting
@shared.reading
@shared.reporting()
def command(
    image: Path,
    scribbles: Path | None,
    subject: bool,
    points: list[tuple[float, ...]],
    corners: list[tuple[float, ...]],
    rough: Path | None,
    mask: Path | None,
    truth: Path | None,
    overlay: Path | None,
    cutout: Path | None,
    probabilities: Path | None,
    stages: Path | None,
    style: "Style",
    choices: Choices,
    options: "ReadOptions",
    output: Output,
) -> int:
    """Make the mask of one image from strokes, a click, a box, a rough mask or its subject.

    SCRIBBLES is a label image (1 object, 2 background, 0 unmarked), a picture painted green on
    the object and red on the background, a trimap, or labelme JSON. More colours are more classes.
    With the object alone drawn, the rest is the background. It may also be NAME.prompts.json,
    which lists prompts in order, for each object.

    IMAGE may be a volume: a TIFF stack, NIfTI, NRRD, or a folder of slices. Strokes and a rough
    mask are then stacks too, a box is X0,Y0,Z0,X1,Y1,Z1, and a point is X,Y,Z[,ID].
    """
    if subject:
        if corners or rough:
            raise CallError("A box or a rough mask says what to segment; leave out --subject.")
        choices = choices.for_subject()
    if choices.pretrained is not None:
        from segtool.pretrained.runtime import load_ahead

        load_ahead(choices.pretrained, "sam2")
    from segtool.io.names import stem_of
    from segtool.workflows.job import Job, Plan

    plan = Plan(choices.settings(), options, style=style, asked=choices.asked, subject=subject)
    outputs = (mask, overlay, cutout, probabilities)
    job = Job(
        stem_of(image),
        image,
        scribbles,
        truth,
        *outputs,
        rough,
        corners,
        points=points,
        stages=stages,
    )
    if not (scribbles or rough or corners or points or subject):
        from segtool.workflows.batch import how_to_simulate

        advice = f" {how_to_simulate(image, truth)}" if truth else ""
        raise CallError(
            f"Give SCRIBBLES, --point, --box, --rough or --subject, to say what to segment.{advice}"
        )
    return run_image(job, plan, output, named=job.outputs())


def run_image(job: "Job", plan: "Plan", output: Output, named: Collection[Path | None]) -> int:
    """Check one image's outputs, run it, and report. Those that are not `named` lie in folders."""
    from segtool.io import masks
    from segtool.io.atomic import check_outputs
    from segtool.workflows.outputs import run_into_folders
    from segtool.workflows.summary import entry_of, method_in_words, notes_of, provenance

    masks.check_suffix(job.mask, masks.MASK_SUFFIXES, "a mask")
    masks.check_suffix(job.overlay, masks.PICTURE_SUFFIXES, "an overlay")
    masks.check_suffix(job.stages, masks.PICTURE_SUFFIXES, "the stages")
    plan.style.check(job.cutout)
    masks.check_suffix(job.probabilities, masks.PROBABILITY_SUFFIXES, "probabilities")
    if not job.outputs():
        raise CallError("Name an output: -o, --cutout, --overlay, --probabilities or --stages.")
    check_outputs([*job.outputs(), *output.reports], [*job.inputs(), *shared.option_files()])
    shared.note_unused_readers(*map(bool, (job.scribbles, job.rough, job.truth)))
    record = run_into_folders(job, plan, named)
    entry = entry_of(record)
    entry |= provenance(plan.settings) | entry  # A prompts file may have settings of its own.
    if job.scribbles and entry["strokes"]:  # Only a file can be misread.
        output.note(f"Strokes: {entry['strokes']}.")
    if plan.model is None:
        output.note(method_in_words(entry))
    output.note(*notes_of([record]))
    return output.results(entry, [entry], score_table([entry]))
