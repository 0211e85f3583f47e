"""Every key that --set and --config accept, with its meaning and its range."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any, TypeAlias

from segtool.core.errors import CallError

Settings: TypeAlias = Mapping[str, Any]
AUTO = "auto"


@dataclass(frozen=True)
class Parameter:
    """A value is one of `words`, or a number (with `listed`, several) from `low` to `high`."""

    meaning: str
    low: float | None = None
    high: float = 1e12
    whole: bool = False
    words: tuple[str, ...] = ()
    listed: bool = False

    def allowed(self) -> str:
        """Say in words what the value may be."""
        choices = [f'"{word}"' for word in self.words]
        if self.low is not None:
            kind = "numbers" if self.listed else "a whole number" if self.whole else "a number"
            choices.append(f"{kind} from {self.low:g} to {self.high:g}")
        return " or ".join(choices)

    def check(self, key: str, value: object) -> Any:
        """Return the value in its own type, whether it comes as text or not."""
        if isinstance(value, str) and value in self.words:
            return value
        try:
            if not self.listed:
                return self._number(value)
            parts: Any = value.strip("[]").split(",") if isinstance(value, str) else value
            return tuple(self._number(part) for part in parts)
        except (TypeError, ValueError, OverflowError):
            raise CallError(f"{key} must be {self.allowed()}, not {value!r}.") from None

    def _number(self, value: object) -> float:
        if isinstance(value, bool) or not isinstance(value, str | Real) or self.low is None:
            raise TypeError
        number = float(value)
        if not self.low <= number <= self.high or (self.whole and number != math.floor(number)):
            raise ValueError
        return int(number) if self.whole else number


PARAMETERS = {
    "features.set": Parameter(
        "What describes a pixel: its colour, or a bank of colour and texture at four scales",
        words=("colour", "bank"),
    ),
    "features.position": Parameter("Weight of x and y beside colour", 0, 100),
    "features.scale": Parameter(
        "Whether columns are left as they are, or brought to unit variance",
        words=("none", "standard"),
    ),
    "sample.per_class": Parameter("Most labelled samples learned from, a class", 1, 20000, True),
    "sample.unlabelled": Parameter("Most unlabelled samples learned from", 0, 200000, True),
    "preselect.samples": Parameter("Samples chosen for propagation (M)", 0, 2000, True),
    "preselect.clustering": Parameter(
        "The clustering that guides the choice", words=("fcm", "sfcm", "ssfcm")
    ),
    "fcm.restarts": Parameter("Random starts, of which the best is kept", 1, 100, True),
    "fcm.iterations": Parameter("Most iterations", 1, 10000, True),
    "fcm.tolerance": Parameter("Stop when no centre moves farther than this", 0, 1000),
    "fcm.alpha": Parameter("Weight of the labels; auto is n / l", 0, words=(AUTO,)),
    "graph.neighbors": Parameter("Nearest neighbours of each sample (k)", 1, 100, True),
    "graph.sigma": Parameter(
        "Bandwidth of edges and kernel; auto is the mean distance", 1e-12, words=(AUTO,)
    ),
    "propagate.labels": Parameter(
        "Whether LapRLS learns propagated classes or their scores", words=("hard", "soft")
    ),
    "laprls.gamma1": Parameter("Weight of the kernel norm", 1e-12),
    "laprls.gamma2": Parameter("Weight of smoothness along the graph", 0),
    "laprls.unlabelled": Parameter("Unlabelled samples in the Laplacian term", 0, 3000, True),
    "lgc.alpha": Parameter("Share of a score that comes from neighbours", 1e-6, 0.999999),
    "lnp.alpha": Parameter("Share of a score that comes from neighbours", 1e-6, 0.999999),
    "lnp.ridge": Parameter("Ridge on each Gram matrix, relative to its trace", 1e-9, 1000),
    "rmgt.priors": Parameter(
        "Class proportions, such as 0.2,0.8, in the order of the class ids",
        1e-9,
        words=("equal", "labelled"),
        listed=True,
    ),
    "sda.alpha": Parameter("Weight of smoothness along the graph", 0),
    "sda.beta": Parameter("Ridge", 1e-12),
    "ensemble.members": Parameter("Random subspaces that vote (T)", 1, 1000, True),
    "ensemble.features": Parameter(
        "Features in each subspace (p); auto is twice the classes", 1, 100000, True, (AUTO,)
    ),
    "refine.regions": Parameter(
        "Regions that the photo is divided into; more find smaller objects", 100, 50000, True
    ),
    "refine.smoothness": Parameter("Price of boundary length", 0, 1000),
}
