"""The command line. Commands import what they need when they run, so that --help is quick."""

import atexit
import gc
import io
import os
import sys

import click

from segtool import __version__
from segtool.cli import (
    batch,
    classify,
    compare,
    draw,
    evaluate,
    export,
    measure,
    methods,
    predict,
    segment,
    simulate,
    track,
    train,
    tune,
)
from segtool.cli.help import Commands
from segtool.cli.output import complain
from segtool.core.errors import CallError, sentence_for


@click.group(
    cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100}
)
@click.version_option(__version__, prog_name="segtool")
def commands() -> None:
    """Turn an image and a few strokes or clicks into a mask.

    New here? `segtool draw IMAGE` lets you click on its objects in your browser.
    """


for _module in (
    segment,
    batch,
    draw,
    track,
    train,
    predict,
    measure,
    export,
    evaluate,
    simulate,
    compare,
    tune,
    classify,
    methods,
):
    commands.add_command(_module.command)


def main() -> None:
    """Run a command. Exit 1 if an input failed, 2 for a wrong call, and 130 on Ctrl-C."""
    # BLAS is held to one thread anyway, and starting its pool takes time.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    atexit.register(gc.freeze)  # Python's last search for garbage would take a twentieth of a run.
    if isinstance(sys.stdout, io.TextIOWrapper):  # A file's name need not be valid text.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        sys.exit(commands.main(prog_name="segtool", standalone_mode=False))
    except click.ClickException as error:
        error.show()
        sys.exit(error.exit_code)
    except click.Abort:
        complain("Stopped. Finished files are whole; a batch goes on from there with --resume.")
        sys.exit(130)
    except Exception as error:
        complain(sentence_for(error))
        sys.exit(2 if isinstance(error, CallError) else 1)
