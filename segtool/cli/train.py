"""segtool train"""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from segtool.cli import options as shared
from segtool.cli.help import command_named
from segtool.cli.options import PATH, Choices, file_option
from segtool.cli.output import Output, listed, printable

if TYPE_CHECKING:
    from segtool.classifier.exposure import Exposure
    from segtool.io.annotations.annotation import ReadOptions

_EXPOSURES = {
    "same": "Exposure: the same, so values are taken as they are.",
    "varies": "Exposure: it varies, so each image is levelled by its own black and white.",
}


@command_named(
    "train", "images scribbles -o model.npz", everyday="--output --labels --classes --pretrained"
)
@click.argument("images", type=PATH)
@click.argument("scribbles", type=PATH)
@file_option("-o", "--output", "model", required=True, help="The model to write, as .npz.")
@click.option(
    "--exposure",
    type=click.Choice(["auto", "same", "varies"]),
    default="auto",
    help="Whether to level each image by its own black and white (varies) or not (same). [auto]",
)
@shared.recursive
@shared.training
@shared.reading
@shared.reporting()
def command(
    images: Path,
    scribbles: Path,
    model: Path,
    exposure: "Exposure",
    recursive: bool,
    choices: Choices,
    options: "ReadOptions",
    output: Output,
) -> int:
    """Learn from strokes on a few images, so that `predict` can do the rest.

    IMAGES and SCRIBBLES are two folders or two files. Full masks count as strokes, and an image may
    show only some classes. From label images of instances, it learns to part objects that touch.
    Images without strokes supply unlabelled samples.
    """
    from tqdm import tqdm

    from segtool.io.images.read import is_folder_of_images
    from segtool.io.masks import check_suffix
    from segtool.io.names import stem_of
    from segtool.methods.defaults import DEFAULT_METHOD, series_settings
    from segtool.workflows.batch import Folders, check_jobs, paired
    from segtool.workflows.job import Job
    from segtool.workflows.train import save_model, trained_on

    method = (*choices.methods, DEFAULT_METHOD)[0]
    settings = series_settings(method, choices.values, choices.seed, choices.pretrained)
    check_suffix(model, (".npz",), "a model")
    jobs = [Job(stem_of(images), images, scribbles)]
    if scribbles.is_dir() or is_folder_of_images(images, scribbles):
        jobs, doubts = paired(
            Folders(images, scribbles), recursive, all_images=True, page=options.page
        )
        output.note(*(f"Left out: {doubt.error}" for doubt in doubts))
    else:
        shared.note_unused("--recursive", "there is one image")
    check_jobs(jobs, [model, *output.reports], [*shared.option_files()])
    with tqdm(unit=" images sampled", leave=False, disable=output.quiet or None) as bar:
        trained, report = trained_on(jobs, settings, options, exposure, bar.update)
    save_model(model, trained.classifier, options)
    return output.results(report, [report], _text_of(report))


def _text_of(report: dict[str, Any]) -> str:
    classes = [
        class_id if class_id == name else f"{class_id} = {name}"
        for class_id, name in report["classes"].items()
    ]
    source = "strokes and their masks" if report["chosen"]["from_masks"] else "strokes"
    source = "instances" if report["chosen"]["instances"] else source
    names = report["classes"]
    accuracies = [f"{names[k]} at {share:.0%}" for k, share in report["class_accuracy"].items()]
    lines = [
        f"Classes: {listed(classes)}.",
        f"Images: {report['drawn']} with {source}, and {report['undrawn']} unlabelled.",
        _EXPOSURES[report["chosen"]["exposure"]],
        f"Accuracy on strokes left out in turn: {report['accuracy']:.0%}. Edges are harder.",
        f"By class: {', '.join(accuracies)}.",
    ]
    if thin := [names[k] for k in report["chosen"]["lines"]]:
        lines.append(f"These are made of lines, and are smoothed along them: {listed(thin)}.")
    if flattered := [names[k] for k in report["one_stroke"]]:
        lines.append(f"These have only one stroke, so their figures flatter: {listed(flattered)}.")
    if report["unlike"]:
        lines.append(f"These look unlike every drawn image: {listed(report['unlike'])}.")
    if doubted := [f"{image['name']} ({image['confidence']:.2f})" for image in report["draw_next"]]:
        lines.append(f"Draw next on those with the least confidence: {listed(doubted)}.")
    return "\n".join(map(printable, lines))
