"""A checked choice of method, settings and seed: all that decides a mask besides its inputs."""

import difflib
from dataclasses import dataclass
from numbers import Integral
from typing import Any

from segtool.core.errors import CallError
from segtool.core.settings import PARAMETERS, Settings
from segtool.segmenter.methods import ARRAYS, METHODS, REFINED

DEFAULT_METHOD = "gt-border"
REFINEMENT = {"refine.regions": 2600, "refine.smoothness": 1.0}


@dataclass(frozen=True)
class Recipe:
    """`settings` holds every key that applies, defaults included."""

    method: str
    refine: bool
    settings: Settings
    seed: int
    keep_unmarked_regions: bool = False
    pretrained: str | None = None


def make_recipe(
    method: str = DEFAULT_METHOD,
    refine: bool = True,
    settings: Settings | None = None,
    seed: int = 0,
    keep_unmarked_regions: bool = False,
    pretrained: str | None = None,
) -> Recipe:
    """Check a user's choices for segmenting, and fill in the defaults."""
    if pretrained is not None and not refine:
        raise CallError("A pretrained model is part of refinement; leave out --no-refine.")
    chosen = overridden(
        image_defaults(method, refine), settings, method if refine else f"{method}, unrefined"
    )
    return Recipe(method, refine, chosen, _checked_seed(seed), keep_unmarked_regions, pretrained)


def array_recipe(method: str, settings: Settings | None, seed: int) -> Recipe:
    """Check a user's choices for classifying plain arrays, and fill in the defaults."""
    chosen = overridden(array_defaults(method), settings, f"{method} on a table")
    return Recipe(method, False, chosen, _checked_seed(seed))


def image_defaults(method: str, refine: bool) -> dict[str, Any]:
    """Return a method's defaults for photos."""
    if method not in METHODS:
        raise CallError(f"There is no method {method!r}; choose one of {', '.join(METHODS)}.")
    published = dict(METHODS[method].published)
    if not refine:
        return published
    return {key: REFINED.get(key, value) for key, value in published.items()} | REFINEMENT


def array_defaults(method: str) -> dict[str, Any]:
    """Return a method's defaults for plain arrays."""
    published = image_defaults(method, False).items()
    own = {key: ARRAYS.get(key, value) for key, value in published if "features." not in key}
    return {"features.scale": "none", **own, **METHODS[method].arrays}


def overridden(defaults: Settings, overrides: Settings | None, user: str) -> dict[str, Any]:
    """Return the defaults with checked overrides. A key that would do nothing is refused."""
    settings = dict(defaults)
    for key, value in (overrides or {}).items():
        if key not in PARAMETERS:
            close = difflib.get_close_matches(str(key), PARAMETERS, 1)
            advice = f"did you mean {close[0]}?" if close else "`segtool methods` lists them."
            raise CallError(f"There is no setting {key!r}; {advice}")
        if key not in defaults:
            raise CallError(f"{key} is no setting of {user}; `segtool methods` lists its own.")
        settings[key] = PARAMETERS[key].check(key, value)
    return settings


def _checked_seed(seed: object) -> int:
    if not isinstance(seed, Integral) or int(seed) < 0:
        raise CallError(f"The seed must be a whole number from 0, not {seed!r}.")
    return int(seed)
