"""--help, grouped by purpose and ending in an example."""

from collections.abc import Callable
from typing import Any

import click

_COMMANDS = {
    "Make masks": ("draw", "segment", "batch", "track", "train", "predict"),
    "Use masks": ("measure", "export"),
    "Score and improve": ("evaluate", "simulate", "compare", "tune", "methods"),
    "Tables": ("classify",),
}
# The options that commands share. A command's own come before them.
_OPTIONS = {
    "Cut-outs": "--cutout --cutouts --cutout-format --matte --background --crop",
    "The method": "--method --refine --keep-unmarked-regions --pretrained --set --config --seed",
    "Reading files": "--classes --foreground --unmarked --keep-ids --ignore --page "
    "--bands --unrotated-strokes",
    "Folders": "--recursive --jobs --resume --overwrite --scheduler",
    "Printing": "--report --json --quiet --help",
}


class Commands(click.Group):
    """Lists its commands by purpose."""

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, names in _COMMANDS.items():
            with formatter.section(title):
                formatter.write_dl([(n, self.commands[n].get_short_help_str(80)) for n in names])


class Command(click.Command):
    """Lists its options by purpose, and takes its epilog as an example to print unwrapped."""

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        titles = {name: title for title, names in _OPTIONS.items() for name in names.split()}
        sections: dict[str, list[tuple[str, str]]] = {title: [] for title in ("Options", *_OPTIONS)}
        for option in self.get_params(ctx):
            if isinstance(option, click.Option) and (record := option.get_help_record(ctx)):
                sections[titles.get(max(option.opts, key=len), "Options")].append(record)
        for title, records in sections.items():
            if records:
                with formatter.section(title):
                    formatter.write_dl(records)

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        formatter.write(f"\nExample:\n  segtool {self.name} {self.epilog}\n")


def command_named(name: str, example: str) -> Callable[[Callable[..., Any]], Command]:
    """Return the decorator of a command, whose help ends with these arguments as an example."""
    return click.command(name, cls=Command, epilog=example)
