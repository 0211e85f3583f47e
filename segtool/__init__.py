"""A clean mask from an image and a few strokes. docs/python.md describes these names.

They are all that is public. They load on first use, so that the command line starts quickly.
"""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING as _TYPE_CHECKING

if _TYPE_CHECKING:
    from segtool.api import (
        Classification,
        Model,
        Segmentation,
        Segmenter,
        classify,
        load_model,
        segment,
        train,
    )
    from segtool.core.metrics import Scores, score

__version__ = "1.3.0"
__all__ = [
    "Classification",
    "Model",
    "Scores",
    "Segmentation",
    "Segmenter",
    "classify",
    "load_model",
    "score",
    "segment",
    "train",
]


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module 'segtool' has no attribute {name!r}")
    home = "core.metrics" if name in ("score", "Scores") else "api"
    return getattr(_import_module(f"segtool.{home}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
