"""Check a user's choices, and fill in each method's defaults."""

import difflib
from collections.abc import Mapping
from numbers import Integral
from typing import Any

from segtool.core.errors import CallError
from segtool.core.settings import SETTINGS, Settings
from segtool.methods.table import ARRAYS, METHODS, REFINED, SERIES

DEFAULT_METHOD = "gt-border"
REFINEMENT: dict[str, Any] = {"refine.regions": 2600, "refine.smoothness": 1.0}


def image_settings(
    method: str = DEFAULT_METHOD,
    refine: bool = True,
    values: Mapping[str, Any] | None = None,
    seed: int = 0,
    keep_unmarked_regions: bool = False,
    pretrained: str | None = None,
) -> Settings:
    """Check a user's choices for segmenting, and fill in the defaults."""
    if pretrained is not None and not refine:
        raise CallError("A pretrained model is part of refinement; leave out --no-refine.")
    chosen = overridden(
        image_defaults(method, refine), values, method if refine else f"{method}, unrefined"
    )
    return Settings(method, refine, chosen, _checked_seed(seed), keep_unmarked_regions, pretrained)


def settings_from(keywords: Mapping[str, Any]) -> Settings:
    """Do the same for any of the keywords of `segtool.segment`, as reports and files hold them."""
    others = {key: value for key, value in keywords.items() if key != "settings"}
    return image_settings(values=keywords.get("settings"), **others)


def array_settings(method: str, values: Mapping[str, Any] | None, seed: int) -> Settings:
    """Check a user's choices for classifying plain arrays, and fill in the defaults."""
    chosen = overridden(array_defaults(method), values, f"{method} on a table")
    return Settings(method, False, chosen, _checked_seed(seed))


def series_settings(
    method: str = DEFAULT_METHOD,
    values: Mapping[str, Any] | None = None,
    seed: int = 0,
    pretrained: str | None = None,
) -> Settings:
    """Check a user's choices for training on a series, and fill in the defaults."""
    published = image_defaults(method, False).items()
    defaults = {key: SERIES.get(key, value) for key, value in published if "features." not in key}
    defaults |= (
        {"laprls.landmarks": SERIES["laprls.landmarks"]} if "laprls.gamma1" in defaults else {}
    )
    chosen = overridden(defaults, values, f"{method} in training")
    return Settings(method, False, chosen, _checked_seed(seed), pretrained=pretrained)


def keywords_of(settings: Settings) -> dict[str, Any]:
    """Return an image's settings as keywords, with only the values that are not the defaults."""
    return settings.as_report() | {"settings": changed_values(settings)}


def changed_values(settings: Settings) -> dict[str, Any]:
    """Return those of an image's settings that are not the defaults."""
    defaults = image_defaults(settings.method, settings.refine) | REFINEMENT
    return {key: value for key, value in settings.values.items() if value != defaults[key]}


def image_defaults(method: str, refine: bool) -> dict[str, Any]:
    """Return a method's defaults for images."""
    if method not in METHODS:
        raise CallError(f"There is no method {method!r}; choose one of {', '.join(METHODS)}.")
    published = dict(METHODS[method].published)
    if not refine:
        return published
    return {key: REFINED.get(key, value) for key, value in published.items()} | REFINEMENT


def array_defaults(method: str) -> dict[str, Any]:
    """Return a method's defaults for plain arrays."""
    published = image_defaults(method, False).items()
    defaults = {key: ARRAYS.get(key, value) for key, value in published if "features." not in key}
    return {"features.scale": "none", **defaults, **METHODS[method].arrays}


def overridden(
    defaults: Mapping[str, Any], overrides: Mapping[str, Any] | None, user: str
) -> dict[str, Any]:
    """Return the defaults with checked overrides. A key that would do nothing is refused."""
    values = dict(defaults)
    for key, value in (overrides or {}).items():
        if key not in SETTINGS:
            close = difflib.get_close_matches(str(key), SETTINGS, 1)
            advice = f"did you mean {close[0]}?" if close else "`segtool methods NAME` lists them."
            raise CallError(f"There is no setting {key!r}; {advice}")
        if key not in defaults:
            raise CallError(f"{key} is no setting of {user}; `segtool methods NAME` lists its own.")
        values[key] = SETTINGS[key].check(key, value)
    return values


def _checked_seed(seed: object) -> int:
    if not isinstance(seed, Integral) or int(seed) < 0:
        raise CallError(f"The seed must be a whole number from 0, not {seed!r}.")
    return int(seed)
