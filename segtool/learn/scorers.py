"""What a learner returns: a function from (m, d) features to (m, classes) scores."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

from segtool.core.arrays import Floats
from segtool.learn.graph import nearest

Scorer: TypeAlias = Callable[[Floats], Floats]


@dataclass(frozen=True)
class Transductive:
    """Scores for the given samples alone. Any other point takes those of its nearest sample."""

    samples: Floats
    scores: Floats

    def __call__(self, queries: Floats) -> Floats:
        return self.scores[nearest(self.samples.astype(queries.dtype), queries, 1)[0][:, 0]]
