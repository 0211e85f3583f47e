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
_EVERYDAY = "Everyday options"
_OTHERS = "More options"
# The groups of the options that commands share, unless a command names them as everyday ones.
_GROUPS = {
    "Cut-outs": "--cutout --cutouts --cutout-format --matte --background --crop",
    "The method": "--method --refine --keep-unmarked-regions --pretrained --set --config --seed",
    "Reading files": "--classes --foreground --unmarked --keep-ids --labels --ignore --page "
    "--bands --unrotated-strokes",
    "Folders": "--recursive --jobs --resume --overwrite --mask-format --scheduler",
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

    def __init__(self, *args: Any, everyday: str, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.everyday = everyday.split()

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        records = {
            max(option.opts, key=len): record
            for option in self.get_params(ctx)
            if isinstance(option, click.Option) and (record := _help_record(option, ctx))
        }
        titles = {name: title for title, names in _GROUPS.items() for name in names.split()}
        sections = {_EVERYDAY: [records.pop(name) for name in self.everyday]}
        sections |= {title: [] for title in (_OTHERS, *_GROUPS)}
        for name, record in records.items():
            sections[titles.get(name, _OTHERS)].append(record)
        for title, section in sections.items():
            if section:
                with formatter.section(title):
                    formatter.write_dl(section)

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        formatter.write(f"\nExample:\n  segtool {self.name} {self.epilog}\n")


def command_named(
    name: str, example: str, everyday: str
) -> Callable[[Callable[..., Any]], Command]:
    """Return the decorator of a command, given its example's arguments and its everyday options."""
    return click.command(name, cls=Command, epilog=example, everyday=everyday)


def _help_record(option: click.Option, ctx: click.Context) -> tuple[str, str] | None:
    """Return an option's spellings and help, without its range, which any refusal states."""
    record = option.get_help_record(ctx)
    return record and (record[0], f"{option.help}{' [required]' * option.required}")
