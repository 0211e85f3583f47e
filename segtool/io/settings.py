"""Settings files: TOML that --config reads and `tune` writes."""

import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import tomli_w

from segtool.core.errors import CallError, InputError
from segtool.io.atomic import write_text
from segtool.io.reading import read_small_text

FORMAT = 1
_CHOICES = {"format": int, "method": str, "refine": bool, "seed": int}
_KINDS = {int: "a whole number", str: "text in quotes", bool: "true or false"}


@dataclass(frozen=True)
class SettingsFile:
    """A file's choices (method, refine, seed) and its settings, by dotted key."""

    choices: dict[str, Any] = field(default_factory=dict)
    values: dict[str, Any] = field(default_factory=dict)


def read_settings(path: Path) -> SettingsFile:
    """Read a settings file. The values of its settings are checked where they are used."""
    try:
        document = tomllib.loads(read_small_text(path))
    except InputError as error:
        raise CallError(str(error)) from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise CallError(f"{path} is not valid TOML ({error}); correct that line.") from None
    settings = {key.removeprefix("settings."): value for key, value in _flattened(document)}
    choices = {key: settings.pop(key) for key in _CHOICES if key in settings}
    for key, value in choices.items():
        if type(value) is not _CHOICES[key]:
            raise CallError(f"{path}: {key} must be {_KINDS[_CHOICES[key]]}, not {value!r}.")
    if (version := choices.pop("format", FORMAT)) != FORMAT:
        raise CallError(
            f"{path} has format {version}, and this segtool reads {FORMAT}; upgrade it."
        )
    return SettingsFile(choices, settings)


def write_settings(path: Path, stored: SettingsFile, comment: str) -> None:
    """Write a settings file, with a table for each group of keys."""
    groups: dict[str, dict[str, Any]] = {}
    for key, value in sorted(stored.values.items()):
        group, name = key.split(".")
        groups.setdefault(group, {})[name] = value
    document = tomli_w.dumps({"format": FORMAT, **stored.choices, "settings": groups})
    write_text(path, f"# {comment}\n{document}")


def _flattened(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value
