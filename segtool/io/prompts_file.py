"""NAME.prompts.json: a Segmenter's steps in order, with its settings and the image's size."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import MISSING, dataclass, fields
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from segtool.core import steps
from segtool.core.arrays import Array
from segtool.core.errors import InputError, about
from segtool.core.ids import run_starts
from segtool.core.limits import MAX_JSON_BYTES, check_size, size_of
from segtool.io.atomic import write_text
from segtool.io.reading import reading

FORMAT = 1
_TYPES: dict[str, Any] = {
    "click": steps.Click,
    "stroke": steps.Stroke,
    "box": steps.Box,
    "scribbles": steps.Scribbles,
    "rough": steps.Rough,
    "subject": steps.Subject,
    "recompute": steps.Recompute,
    "paint": steps.Paint,
    "instances": steps.Instances,
    "tracked": steps.Tracked,
    "relabel": steps.Relabel,
    "join": steps.Join,
    "split": steps.Split,
    "delete": steps.Delete,
}
# The keywords of `segtool.segment` that a file may hold, with the type of each.
_SETTINGS: dict[str, tuple[type, ...]] = {
    "method": (str,),
    "refine": (bool,),
    "pretrained": (str, type(None)),
    "settings": (dict,),
    "seed": (int,),
    "keep_unmarked_regions": (bool,),
}
_KEYS = ("format", "size", "spacing", "clip", "steps", "editor", *_SETTINGS)
# The editor writes all steps after each one, and an array takes long to turn into runs.
_array_texts = WeakKeyDictionary[steps.Step, str]()


@dataclass(frozen=True)
class PromptsFile:
    """Its steps, and what it states besides.

    Attributes:
        shape: That of the image, as an array has it.
        spacing: A volume's step along each of those axes.
        settings: Keywords of `segtool.segment`.
        editor: What the editor keeps beside the steps. No other command reads it.
        is_clip: Whether the third axis is time.
    """

    steps: Sequence[steps.Step]
    shape: tuple[int, ...] | None
    spacing: Sequence[float] | None
    settings: Mapping[str, Any]
    editor: Mapping[str, Any] | None = None
    is_clip: bool = False

    def check_fits(self, path: Path, shape: tuple[int, ...]) -> None:
        """Refuse an image of another size than the one that the steps were taken on."""
        if self.shape not in (None, shape):
            raise InputError(
                f"{path} is for an image of {size_of(self.shape or ())}, not {size_of(shape)}; "
                "check that they belong together."
            )


def read_prompts(path: Path) -> PromptsFile:
    """Read a file. What depends on the image is checked when each step is taken."""
    with reading(path):
        if path.stat().st_size > MAX_JSON_BYTES:
            raise InputError(f"{path} is larger than the limit of {MAX_JSON_BYTES >> 20} MiB.")
        try:
            document = json.loads(path.read_bytes())
        except ValueError as error:
            raise InputError(f"{path} is not valid JSON ({error}); correct it.") from None
    with about(path):
        if not isinstance(document, dict) or not isinstance(document.get("steps"), list):
            raise InputError('A prompts file is an object with a list of "steps".')
        if document.get("format", FORMAT) != FORMAT:
            raise InputError(
                f"Its format is {document['format']!r}, and not {FORMAT}; upgrade segtool."
            )
        _check_keys(document, _KEYS)
        settings = {key: document[key] for key in _SETTINGS if key in document}
        for key, value in settings.items():
            if type(value) not in _SETTINGS[key]:
                raise InputError(f'"{key}" cannot be {json.dumps(value)}.')
        shape = _shape_in(document)
    found = []
    for number, stored in enumerate(document["steps"], 1):
        with about(f"{path}, step {number}"):
            found.append(step_from(stored, shape))
    spacing, editor, is_clip = map(document.get, ("spacing", "editor", "clip"))
    return PromptsFile(found, shape, spacing, settings, editor, bool(is_clip))


def write_prompts(path: Path, stored: PromptsFile) -> None:
    """Write a file, with a line for each step."""
    assert stored.shape is not None
    header = {"format": FORMAT, "size": stored.shape[::-1], **stored.settings}
    if stored.spacing is not None:
        header["spacing"] = stored.spacing
    if stored.is_clip:
        header["clip"] = True
    lines = [f"  {json.dumps(key)}: {_as_json(value)}," for key, value in header.items()]
    rows = ",\n".join(f"    {text_of(step)}" for step in stored.steps)
    end = "  ]" if stored.editor is None else f'  ],\n  "editor": {_as_json(stored.editor)}'
    text = "\n".join(["{", *lines, '  "steps": [', rows, end, "}", ""])
    if len(text) > MAX_JSON_BYTES:
        raise InputError(f"{path} would be larger than the limit of {MAX_JSON_BYTES >> 20} MiB.")
    write_text(path, text)


def _shape_in(document: Mapping[str, Any]) -> tuple[int, ...] | None:
    size = document.get("size")
    if size is None:
        return None
    if not (_is_list_of_whole_numbers(size) and len(size) in (2, 3) and min(size) > 0):
        raise InputError('"size" is [width, height], or [width, height, slices].')
    check_size("Its image", size[::-1], 1)
    return tuple(size[::-1])


def step_from(stored: Any, shape: tuple[int, ...] | None) -> steps.Step:
    """Return the step that a value of JSON stands for."""
    kind = _TYPES.get(str(stored.get("type"))) if isinstance(stored, dict) else None
    if kind is None:
        raise InputError(f'A step is an object whose "type" is one of {", ".join(_TYPES)}.')
    _check_keys(stored, ["type", *(each.name for each in fields(kind))])
    for each in fields(kind):
        if each.default is MISSING and each.name not in stored:
            raise InputError(f'A {stored["type"]} needs "{each.name}".')
    values = {key: value for key, value in stored.items() if key != "type"}
    if "values" in values:
        values["values"] = array_from(values["values"], shape)
    for key in ("unmarked", "hidden"):
        if not _is_list_of_whole_numbers(values.get(key, [])):
            raise InputError(f'"{key}" is a list of whole numbers.')
    if "instance" in values:
        steps.checked_instance(values["instance"])
    if "label" in values:
        values["label"] = steps.checked_label(values["label"])
    if "labels" in values:
        if not isinstance(values["labels"], list):
            raise InputError('"labels" is a list, with the class of each object.')
        values["labels"] = [*map(steps.checked_label, values["labels"])]
    step: steps.Step = kind(**values)
    return step


def text_of(step: steps.Step) -> str:
    """Return a step as JSON."""
    if hasattr(step, "values") and step in _array_texts:
        return _array_texts[step]
    stored: dict[str, Any] = {"type": next(name for name in _TYPES if type(step) is _TYPES[name])}
    for each in fields(step):
        if getattr(step, each.name) is not None or each.default is MISSING:
            stored[each.name] = getattr(step, each.name)
    if "values" not in stored:
        return _as_json(stored)
    _array_texts[step] = _as_json(stored | {"values": runs_of(stored["values"])})
    return _array_texts[step]


def runs_of(values: Array) -> list[int]:
    """Return each value and then how many pixels in a row have it, in reading order."""
    flat = values.ravel()
    starts = run_starts(flat)
    lengths = np.diff(starts, append=len(flat))
    return list(np.column_stack([flat[starts].astype(np.int64), lengths]).ravel().tolist())


def array_from(runs: Any, shape: tuple[int, ...] | None) -> Array:
    """Read such runs."""
    if shape is None:
        raise InputError('An array needs the file\'s "size".')
    is_list = _is_list_of_whole_numbers(runs) and len(runs) % 2 == 0
    if not is_list or min(runs[1::2], default=0) < 1 or sum(runs[1::2]) != np.prod(shape):
        raise InputError(f'"values" must be pairs of a value and a count, for {size_of(shape)}.')
    values = runs[::2]
    kind = np.result_type(*map(np.min_scalar_type, (min(values), max(values))))
    return np.repeat(np.array(values, kind), runs[1::2]).reshape(shape)


def _check_keys(stored: Mapping[str, Any], known: Sequence[str]) -> None:
    for key in stored:
        if key not in known:
            raise InputError(f"The key {key!r} is unknown; use {', '.join(known)}.")


def _is_list_of_whole_numbers(values: object) -> bool:
    return isinstance(values, list) and all(type(value) is int for value in values)


def _as_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, default=lambda array: np.asarray(array).tolist())
