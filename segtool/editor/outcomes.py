"""What each step did to the pixels, under a key that stands for all steps up to it."""

import base64
import hashlib
import math
import zlib
from collections.abc import Container, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from segtool.core import steps
from segtool.core.arrays import Array
from segtool.editor.record import Edit
from segtool.interactive.layers import Patch
from segtool.interactive.state import Extent, Outcome


class Planned(NamedTuple):
    """A step. One that `is_skipped` counts as a prompt, but its own mask is not worked out."""

    key: str
    step: steps.Step
    is_skipped: bool


def planned(edits: Sequence[Edit], known: Container[str]) -> list[Planned]:
    """Return the edits' steps. A stale one is skipped, unless its outcome is `known`."""
    taken = [step for edit in edits for step in edit.steps]
    checksums = [checksum for edit in edits for checksum in edit.checksums]
    found = []
    key = ""
    for step, checksum, is_stale in zip(taken, checksums, _stale(taken), strict=True):
        key = hashlib.sha256(f"{key} {checksum}".encode()).hexdigest()[:16]
        is_skipped = is_stale and key not in known
        if is_skipped:
            key += "-skipped"
        found.append(Planned(key, step, is_skipped))
    return found


def _stale(taken: Sequence[steps.Step]) -> list[bool]:
    """Tell which prompts are followed at once by a step that replaces their object's mask."""
    stale = []
    later: steps.Step | None = None
    for step in reversed(taken):
        if isinstance(step, steps.Click | steps.Stroke | steps.Box):
            is_remade = (
                isinstance(later, steps.Box | steps.Delete) and later.instance == step.instance
            )
            stale.append(is_remade or isinstance(later, steps.Instances))
        else:
            stale.append(isinstance(step, steps.Scribbles) and isinstance(later, steps.Instances))
        if not stale[-1]:
            later = step
    return stale[::-1]


def encoded(outcome: Outcome) -> dict[str, Any]:
    """Return an outcome as JSON."""
    extents = [[number, each.size, each.window] for number, each in outcome.extents.items()]
    if outcome.patch is None:
        return {"extents": extents}
    return {
        "extents": extents,
        "span": [[side.start, side.stop] for side in outcome.patch.span],
        "owners": _packed(outcome.patch.owners),
        "beneath": _packed(outcome.patch.beneath),
    }


def decoded(stored: Mapping[str, Any]) -> Outcome:
    """Read such JSON."""
    extents = {n: Extent(size, window and tuple(window)) for n, size, window in stored["extents"]}
    if "span" not in stored:
        return Outcome(None, extents)
    shape = [stop - start for start, stop in stored["span"]]
    span = tuple(slice(*side) for side in stored["span"])
    owners, beneath = (_unpacked(stored[key], shape) for key in ("owners", "beneath"))
    return Outcome(Patch(span, owners, beneath), extents)


def _packed(numbers: Array) -> str:
    """Return bytes or, past 255 objects, pairs of them. Nothing but zeros is an empty text."""
    if not numbers.ndim:
        return ""
    little_endian = np.ascontiguousarray(numbers, numbers.dtype.newbyteorder("<"))

    return base64.b64encode(zlib.compress(little_endian.data, 3)).decode()


def _unpacked(text: str, shape: Sequence[int]) -> Array:
    if not text:
        return np.zeros((), np.uint8)
    count = math.prod(shape)
    content = zlib.decompressobj().decompress(base64.b64decode(text), 2 * count)
    return np.frombuffer(content, f"<u{len(content) // count}").reshape(shape)
