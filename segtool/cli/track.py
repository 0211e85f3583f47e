"""segtool track"""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from segtool.cli import options as shared
from segtool.cli.help import command_named
from segtool.cli.options import PATH, file_option, folder_option
from segtool.cli.output import Output, table
from segtool.core.errors import CallError
from segtool.core.settings import USUAL_SAM

if TYPE_CHECKING:
    from segtool.io.annotations.annotation import ReadOptions


@command_named(
    "track",
    "dog.mp4 --point 420,260 -o masks --overlay dog.gif",
    everyday="--output --point --box --frame --overlay",
)
@click.argument("frames", type=PATH)
@click.argument("scribbles", type=PATH, required=False)
@shared.prompting
@click.option(
    "--frame",
    type=click.IntRange(1),
    metavar="N",
    help="The frame of these prompts, from 1. [the one that their file is named like, or 1]",
)
@folder_option("-o", "--output", "target", required=True, help="Where the masks go.")
@file_option("--overlay", help="Write the clip with its objects on it, as MP4, WebM or GIF.")
@click.option("--pretrained", metavar="NAME|FOLDER", help="Another size of SAM. [sam2]")
@click.option("--resume/--no-resume", default=True, help="Keep the masks that still hold. [resume]")
@shared.overwrite
@shared.reading_frames
@shared.reporting()
def command(
    frames: Path,
    scribbles: Path | None,
    points: list[tuple[float, ...]],
    corners: list[tuple[float, ...]],
    rough: Path | None,
    frame: int | None,
    target: Path,
    overlay: Path | None,
    pretrained: str | None,
    resume: bool,
    overwrite: bool,
    options: "ReadOptions",
    output: Output,
) -> int:
    """Follow objects through a video, a TIFF stack or a folder of frames.

    Prompt each object on any one frame, and SAM follows it forwards and backwards. SCRIBBLES is
    strokes or NAME.prompts.json, or a folder of them that are named like their frames. A prompt
    on a later frame corrects that frame, and is carried on from there.
    """
    from segtool.io.clips.read import open_clip
    from segtool.io.clips.write import FILM_SUFFIXES, check_can_write
    from segtool.io.masks import MASK_SUFFIXES, check_suffix
    from segtool.io.names import is_video, suffix_of
    from segtool.methods.defaults import settings_from
    from segtool.workflows.job import Job, Plan
    from segtool.workflows.summary import provenance
    from segtool.workflows.track.prompts import prompts_for
    from segtool.workflows.track.run import track

    has_own_prompts = bool(rough or corners or points or (scribbles and not scribbles.is_dir()))
    if not (has_own_prompts or scribbles):
        raise CallError("Give SCRIBBLES, --point, --box or --rough, to say what to follow.")
    check_suffix(overlay, FILM_SUFFIXES, "an overlay")
    if overlay:
        check_can_write(overlay)
    if not has_own_prompts:
        shared.note_unused("--frame", "the files in a folder are named like their frames")
    if is_video(frames):
        shared.note_unused("--bands", "a video is read in its colours")
    clip = open_clip(frames, options.bands, [scribbles], [target])
    is_stack_file = clip.is_stack and suffix_of(target) in (".tif", ".tiff")
    if suffix_of(target) in (*MASK_SUFFIXES, *FILM_SUFFIXES) and not is_stack_file:
        raise CallError(f"{target} names a file, but each frame gets a mask; name a folder.")
    asked = {"pretrained": pretrained} if pretrained else {}
    settings = settings_from({"pretrained": pretrained or USUAL_SAM})
    plan = Plan(settings, options, resume=resume, overwrite=overwrite, asked=asked)
    given = Job(frames.name, frames, scribbles, rough=rough, corners=corners, points=points)
    prompts = prompts_for(clip, given, None if frame is None else frame - 1, plan)
    other_files = output.reports, shared.option_files()
    objects = track(clip, prompts, plan, target, overlay, other_files, output.progress)

    report = provenance(prompts.settings) | {"frames": len(clip), "objects": objects}
    report["failed"] = [{"name": frames.name, "error": clip.damage}] if clip.damage else []
    columns = ("number", "class", "frames", "first", "last")
    text = table([columns, *([str(row[key]) for key in columns] for row in objects)], 2)
    return output.results(report, objects, f"{text}\nThe masks of {len(clip)} frames are in place.")
