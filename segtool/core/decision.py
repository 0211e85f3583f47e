"""The user's say in how a classifier's scores become a mask."""

from dataclasses import dataclass
from numbers import Integral, Real

from segtool.core.classes import ClassMap
from segtool.core.errors import CallError


@dataclass(frozen=True)
class Decision:
    """The options of the same names.

    Attributes:
        threshold: The probability from which a pixel is an object. None takes the likeliest class.
        min_area: In pixels. None takes what the classifier learned.
    """

    threshold: float | None = None
    min_area: int | None = None

    def check(self, classes: ClassMap) -> None:
        """Refuse what cannot be applied to these classes."""
        threshold = self.threshold
        min_area = self.min_area
        if threshold is not None and not (isinstance(threshold, Real) and 0 < threshold < 1):
            raise CallError(f"The threshold must lie between 0 and 1, not at {threshold!r}.")
        if min_area is not None and not (isinstance(min_area, Integral) and min_area >= 0):
            raise CallError(f"The least area is a whole number of pixels, not {min_area!r}.")
        if threshold is not None and classes.objects().all():
            raise CallError(
                "A threshold parts objects from the background, and this model has none; "
                "train it with --foreground."
            )
