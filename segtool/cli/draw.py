"""segtool draw"""

import signal
from pathlib import Path
from typing import TYPE_CHECKING

import click

from segtool.cli import options as shared
from segtool.cli.help import command_named
from segtool.cli.options import PATH, Choices
from segtool.cli.output import Output

if TYPE_CHECKING:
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
@click.option("--truth", type=PATH, help="A true mask, for live scores.")
@click.option(
    "--port", type=click.IntRange(0, 65535), metavar="N", help="The port. [8631, or any free one]"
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
    truth: Path | None,
    port: int | None,
    no_browser: bool,
    recursive: bool,
    choices: Choices,
    options: "ReadOptions",
    quiet: bool,
) -> None:
    """Paint strokes in your browser, and watch the mask follow.

    IMAGE is an image or a folder of images; with a folder, the other paths are folders too. Strokes
    and masks are saved as you draw. Stop with Ctrl-C.
    """
    import threading
    import webbrowser

    from segtool.editor.album import album_of
    from segtool.editor.routes import Editor
    from segtool.editor.server import Server
    from segtool.workflows.job import Plan

    jobs = album_of(image, scribbles, mask, truth, recursive, choices.config)
    editor, output = Editor(jobs, Plan(choices.settings(), options)), Output(quiet=quiet)
    if choices.pretrained is not None:
        from segtool.pretrained.sam import load

        load(choices.pretrained)
    if not image.is_dir():  # Refuse bad input here. In a folder, the page reports it.
        output.note(f"Strokes go to {editor.open(0).strokes_path}, and the mask to {jobs[0].mask}.")
    server = Server(editor.application(), port)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    click.echo(server.address)
    output.note("Open that address to draw. Stop with Ctrl-C.")
    if not no_browser:  # A text-mode browser would not return.
        threading.Thread(target=webbrowser.open, args=[server.address], daemon=True).start()
    try:
        server.run()
    finally:
        editor.close()
