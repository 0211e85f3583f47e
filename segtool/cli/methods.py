"""segtool methods"""

import json

import click

from segtool.cli.help import command_named
from segtool.cli.output import table


@command_named("methods", "gt-border", everyday="--json")
@click.argument("names", nargs=-1, metavar="[NAME]...")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object, not tables.")
def command(names: tuple[str, ...], as_json: bool) -> None:
    """List the methods or, given their names, their settings.

    Each setting has up to four defaults: with refinement, as published (--no-refine), on a table
    (classify), and on a series (train).
    """
    from segtool.core.settings import SETTINGS
    from segtool.methods.defaults import array_defaults, image_defaults, series_settings
    from segtool.methods.table import METHODS

    defaults = {
        name: {
            "refined": image_defaults(name, True),
            "published": image_defaults(name, False),
            "table": array_defaults(name),
            "series": dict(series_settings(name).values),
        }
        for name in names or METHODS
    }
    keys = {
        name: [key for key in SETTINGS if any(key in column for column in columns.values())]
        for name, columns in defaults.items()
    }
    parameters = {
        key: {"meaning": setting.meaning, "allowed": setting.allowed()}
        for key, setting in SETTINGS.items()
        if any(key in method_keys for method_keys in keys.values())
    }
    if as_json:
        methods = [
            {"name": name, "summary": METHODS[name].summary, "source": METHODS[name].source}
            | {"defaults": columns}
            for name, columns in defaults.items()
        ]
        click.echo(json.dumps({"methods": methods, "parameters": parameters}, indent=2))
        return
    if not names:
        click.echo(
            table([[name, about.summary, about.source] for name, about in METHODS.items()], left=3)
        )
        click.echo("`segtool methods NAME` shows a method's settings.", err=True)
        return
    for name, columns in defaults.items():
        click.echo(f"{name}: {METHODS[name].summary} ({METHODS[name].source})")
        rows = [
            [f"  {key}", *(str(c.get(key, "-")) for c in columns.values())] for key in keys[name]
        ]
        click.echo(table([["", *columns], *rows]) + "\n")
    click.echo("Settings, for --set KEY=VALUE and --config:")
    for key, about in parameters.items():
        click.echo(f"  {key}: {about['meaning']}.\n      Takes {about['allowed']}.")
