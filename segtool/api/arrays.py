"""An array as an image."""

import math
import os
from collections.abc import Sequence
from contextlib import suppress

from numpy.typing import ArrayLike

from segtool.core.errors import CallError
from segtool.core.image import Image, Tags, checked_pixels
from segtool.core.settings import USUAL_SAM


def image_of(
    values: ArrayLike, name: str, axes: int, spacing: Sequence[float] | None = None
) -> Image:
    """Return an image of so many axes besides its bands, or say why the array is none."""
    pixels = checked_pixels(values, name, axes)
    if spacing is None:
        return Image(pixels, name)
    with suppress(TypeError, ValueError):
        steps = tuple(map(float, spacing))
        if len(steps) == pixels.ndim - 1 and all(0 < step < math.inf for step in steps):
            return Image(pixels, name, tags=Tags(steps))
    raise CallError(
        f"spacing takes a positive step for each of {pixels.ndim - 1} axes, not {spacing!r}."
    )


def sam_for(pretrained: str | os.PathLike[str] | None, is_needed: bool) -> str | None:
    """Return the model that is named or, if one is needed, the usual one."""
    if pretrained is not None:
        return os.fspath(pretrained)
    return USUAL_SAM if is_needed else None
