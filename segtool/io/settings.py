"""Settings files: TOML that --config reads and `tune` writes."""

import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import tomli_w

from segtool.core.errors import CallError
from segtool.io.atomic import write_text

FORMAT = 1
_MOST_BYTES = 1 << 20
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
        if path.stat().st_size > _MOST_BYTES:
            raise CallError(f"{path} is larger than the limit of 1 MiB for a settings file.")
        document = tomllib.loads(path.read_text("utf-8-sig"))
    except OSError as error:
        raise CallError(f"{path} cannot be read ({error.strerror}); check the path.") from None
    except UnicodeDecodeError:
        raise CallError(f"{path} is not UTF-8 text; save it with that encoding.") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise CallError(f"{path} is not valid TOML ({error}); mend that line.") from None
    settings = {key.removeprefix("settings."): value for key, value in _flattened(document)}
    choices = {key: settings.pop(key) for key in _CHOICES if key in settings}
    for key, value in choices.items():
        if type(value) is not _CHOICES[key]:
            raise CallError(f"{path}: {key} must be {_KINDS[_CHOICES[key]]}, not {value!r}.")
    if (found := choices.pop("format", FORMAT)) != FORMAT:
        raise CallError(f"{path} has format {found}, and this segtool reads {FORMAT}; upgrade it.")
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
