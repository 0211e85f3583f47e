"""The settings of a run, and every key that --set and --config accept."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from numbers import Real
from typing import Any

from segtool.core.errors import CallError

AUTO = "auto"
USUAL_SAM = "sam2"  # The model of the options that need SAM, unless one is named.


@dataclass(frozen=True)
class Settings:
    """All that decides a mask besides its inputs. `values` holds every key that applies."""

    method: str
    refine: bool
    values: Mapping[str, Any]
    seed: int
    keep_unmarked_regions: bool = False
    pretrained: str | None = None

    def __getitem__(self, key: str) -> Any:
        return self.values[key]

    def updated(self, values: Mapping[str, Any]) -> "Settings":
        """Return the settings with some values changed."""
        return replace(self, values={**self.values, **values})

    def as_report(self) -> dict[str, Any]:
        """Return them under the keys that reports and resume stamps use."""
        return {"settings" if key == "values" else key: v for key, v in asdict(self).items()}


@dataclass(frozen=True)
class Setting:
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


SETTINGS = {
    "features.set": Setting(
        "What describes a pixel: its colour, or a bank of colour and texture at four scales",
        words=("colour", "bank"),
    ),
    "features.position": Setting("Weight of x and y beside colour", 0, 100),
    "features.scale": Setting(
        "Whether columns are left as they are, or brought to unit variance",
        words=("none", "standard"),
    ),
    "sample.per_class": Setting("Most labelled samples learned from, a class", 1, 20000, True),
    "sample.unlabelled": Setting("Most unlabelled samples learned from", 0, 200000, True),
    "preselect.samples": Setting("Samples chosen for propagation (M)", 0, 2000, True),
    "preselect.clustering": Setting(
        "The clustering that guides the choice", words=("fcm", "sfcm", "ssfcm")
    ),
    "fcm.restarts": Setting("Random starts, of which the best is kept", 1, 100, True),
    "fcm.iterations": Setting("Most iterations", 1, 10000, True),
    "fcm.tolerance": Setting("Stop when no centre moves farther than this", 0, 1000),
    "fcm.alpha": Setting("Weight of the labels; auto is n / l", 0, words=(AUTO,)),
    "graph.neighbors": Setting("Nearest neighbours of each sample (k)", 1, 100, True),
    "graph.sigma": Setting(
        "Bandwidth of edges and kernel; auto is the mean distance", 1e-12, words=(AUTO,)
    ),
    "propagate.labels": Setting(
        "Whether LapRLS learns propagated classes or their scores", words=("hard", "soft")
    ),
    "laprls.gamma1": Setting("Weight of the kernel norm", 1e-12),
    "laprls.gamma2": Setting("Weight of smoothness along the graph", 0),
    "laprls.unlabelled": Setting("Unlabelled samples in the Laplacian term", 0, 3000, True),
    "laprls.landmarks": Setting(
        "Samples that a trained model keeps, and 2.5 times as many for lines; more are slower",
        2,
        3000,
        True,
    ),
    "lgc.alpha": Setting("Share of a score that comes from neighbours", 1e-6, 0.999999),
    "lnp.alpha": Setting("Share of a score that comes from neighbours", 1e-6, 0.999999),
    "lnp.ridge": Setting("Ridge on each Gram matrix, relative to its trace", 1e-9, 1000),
    "rmgt.priors": Setting(
        "Class proportions, such as 0.2,0.8, in the order of the class ids",
        1e-9,
        words=("equal", "labelled"),
        listed=True,
    ),
    "sda.alpha": Setting("Weight of smoothness along the graph", 0),
    "sda.beta": Setting("Ridge", 1e-12),
    "ensemble.members": Setting("Random subspaces that vote (T)", 1, 1000, True),
    "ensemble.features": Setting(
        "Features in each subspace (p); auto is twice the classes", 1, 100000, True, (AUTO,)
    ),
    "refine.regions": Setting(
        "Regions that the photo is divided into; more find smaller objects", 100, 50000, True
    ),
    "refine.smoothness": Setting("Price of boundary length", 0, 1000),
}
