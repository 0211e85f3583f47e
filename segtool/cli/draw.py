"""segtool draw"""

import signal
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import click

from segtool.cli import options as shared
from segtool.cli.help import command_named
from segtool.cli.options import PATH, Choices
from segtool.cli.output import Output, complain

if TYPE_CHECKING:
    from segtool.editor.keeper import Keeper
    from segtool.io.annotations.annotation import ReadOptions


@command_named(
    "draw", "photo.jpg", everyday="--scribbles --output --classes --pretrained --subject"
)
@click.argument("image", type=PATH)
@click.option(
    "--scribbles",
    type=PATH,
    help="The strokes to load and save. [IMAGE_scribbles.png, or FOLDER/scribbles]",
)
@click.option(
    "-o", "--output", "mask", type=PATH, help="The mask to save. [IMAGE_mask.png, or FOLDER/masks]"
)
@shared.subject
@click.option("--rough", type=PATH, help="A coarse mask to start from, and correct.")
@click.option("--truth", type=PATH, help="A true mask, for live scores.")
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    metavar="N",
    help="The port. [the last one, 8631, or any free one]",
)
@click.option("--no-browser", is_flag=True, help="Only print the address.")
@shared.recursive
@shared.segmenting
@shared.reading
@shared.quiet
def command(
    image: Path,
    scribbles: Path | None,
    mask: Path | None,
    subject: bool,
    rough: Path | None,
    truth: Path | None,
    port: int | None,
    no_browser: bool,
    recursive: bool,
    choices: Choices,
    options: "ReadOptions",
    quiet: bool,
) -> int:
    """Click on objects in your browser, and correct their masks.

    IMAGE is an image, a volume, a folder of them, or a video. With a folder or a video, the other
    paths are folders too. Prompts and masks are saved as you go. Stop with Ctrl-C.
    """
    import threading
    import webbrowser

    from segtool.core.errors import CallError, InputError
    from segtool.core.threads import find_blas
    from segtool.editor.clips import folder_of_frames, opens_by_frames
    from segtool.editor.folder import Folder
    from segtool.editor.keeper import Keeper
    from segtool.editor.ports import listeners_for, port_of
    from segtool.editor.project import project_of
    from segtool.editor.routes import Routes
    from segtool.editor.server import Server
    from segtool.io.clips.read import open_clip
    from segtool.io.images.read import is_folder_of_images
    from segtool.workflows.task import load_models

    if subject:
        if rough:
            raise CallError("A rough mask says what to segment; leave out --subject.")
        choices = choices.for_subject()
    given = shared.option_files()
    if opens_by_frames(image, [scribbles, mask, rough, truth], options.page):
        image = folder_of_frames(open_clip(image))
    project = project_of(image, scribbles, mask, truth, recursive, given, rough, options.page)
    folder = Folder(project, choices.settings(), options, subject)
    output = Output(quiet=quiet)
    remembered = folder.progress().pretrained  # A damaged record is refused now, not written over.
    if options.classes not in (None, folder.classes()):
        output.note(f"The folder has its own class list, {folder.labelmap}, which is used instead.")
    is_single = not is_folder_of_images(image, scribbles)
    if choices.pretrained is not None:
        load_models(choices.settings(), subject)
        folder.model.load(choices.pretrained)
    elif remembered is not None:
        output.note(f"This project uses the model {remembered}. The page can turn it off.")
        folder.model.try_to_load(str(remembered))
    if is_single:  # Refuse bad input here. In a folder, the page reports it.
        (entry,) = project.entries
        document = folder.document(entry)
        document.offer(document.read(folder.classes()))
        if document.problem and not entry.mask().exists():
            raise InputError(document.problem)
        place = entry.place()
        output.note(f"Prompts go to {place.prompts}, and the mask to {place.masks[0]}.")
    notes = project.notes()
    keeper = Keeper(folder)
    output.note(*notes[:5], *[f"The page lists {len(notes) - 5} more."] * (len(notes) > 5))
    listeners = listeners_for(project.home, port)
    routes = Routes(folder, keeper, [port_of(listener) for listener in listeners])
    server = Server(routes.application(), listeners)
    for name in ("SIGTERM", "SIGHUP"):
        if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) != signal.SIG_IGN:
            signal.signal(getattr(signal, name), signal.default_int_handler)
    try:
        find_blas()
        keeper.start()
        click.echo(server.address)
        output.note("Open that address to draw. Stop with Ctrl-C.")
        if not no_browser:  # A text-mode browser would not return.
            threading.Thread(target=webbrowser.open, args=[server.address], daemon=True).start()
        server.run()
    finally:
        failures = _finish(keeper, output)
    return int(bool(failures))


def _finish(keeper: "Keeper", output: Output) -> list[str]:
    """Make the masks that are due, also when the terminal is gone. Return why any failed."""
    if hasattr(signal, "SIGHUP"):  # The terminal sends one, and then its shell another.
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
    due = keeper.stop()
    with suppress(OSError):
        output.note(
            *[f"Saving {len(due)} masks. Ctrl-C leaves them for next time."] * (len(due) > 1)
        )
    failures = [status.failure for status in map(keeper.save, due) if status.failure]
    with suppress(OSError):
        for failure in failures:
            complain(failure)
    return failures
