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
    from segtool.editor.masks import MaskKeeper
    from segtool.io.annotations.annotation import ReadOptions


@command_named("draw", "photo.jpg")
@click.argument("image", type=PATH)
@click.option(
    "--scribbles",
    type=PATH,
    help="The strokes to load and save. [IMAGE_scribbles.png, or FOLDER/scribbles]",
)
@click.option(
    "-o", "--output", "mask", type=PATH, help="The mask to save. [IMAGE_mask.png, or FOLDER/masks]"
)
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
    rough: Path | None,
    truth: Path | None,
    port: int | None,
    no_browser: bool,
    recursive: bool,
    choices: Choices,
    options: "ReadOptions",
    quiet: bool,
) -> int:
    """Paint strokes in your browser, and watch the mask follow.

    IMAGE is an image, a volume or a folder of them; with a folder, the other paths are folders too.
    Strokes and masks are saved as you draw. Stop with Ctrl-C.
    """
    import threading
    import webbrowser

    from segtool.core.threads import find_blas
    from segtool.editor.folder import Folder
    from segtool.editor.masks import MaskKeeper
    from segtool.editor.ports import listeners_for, port_of
    from segtool.editor.project import project_of
    from segtool.editor.routes import Routes
    from segtool.editor.server import Server
    from segtool.io.images.read import is_folder_of_images
    from segtool.workflows.job import Plan

    given = shared.option_files()
    project = project_of(image, scribbles, mask, truth, recursive, given, rough, options.page)
    folder = Folder(project, Plan(choices.settings(), options))
    output = Output(quiet=quiet)
    if choices.pretrained is not None:
        from segtool.pretrained.sam import load

        load(choices.pretrained)
    folder.progress()  # A damaged one is refused now, not written over.
    if options.classes not in (None, folder.classes()):
        output.note(f"The folder has its own class list, {folder.labelmap}, which is used instead.")
    if not is_folder_of_images(image, scribbles):
        # Refuse bad input here. In a folder, the page reports it.
        (entry,) = project.entries
        document = folder.document(entry)
        stored = document.strokes.read(folder.classes())
        if rough and document.has_prompts(stored):
            document.picture(stored)
        output.note(f"Strokes go to {stored.path}, and the mask to {entry.place().masks[0]}.")
    notes = project.notes()
    keeper = MaskKeeper(folder)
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


def _finish(keeper: "MaskKeeper", output: Output) -> list[str]:
    """Make the masks that are due, also when the terminal is gone. Return why any failed."""
    if hasattr(signal, "SIGHUP"):  # The terminal sends one, and then its shell another.
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
    due = keeper.stop()
    with suppress(OSError):
        output.note(
            *[f"Saving {len(due)} masks. Ctrl-C leaves them for next time."] * (len(due) > 1)
        )
    failures = [status.message for status in map(keeper.make, due) if status.mask == "failed"]
    with suppress(OSError):
        for failure in failures:
            complain(failure)
    return failures
