"""SAM 2.1: encode an image once, and prompt it many times."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from segtool.core.arrays import Array, Floats
from segtool.pretrained.catalogue import KINDS, ONE_MASK_DECODER, THREE_MASK_DECODER
from segtool.pretrained.runtime import Networks, networks_of

GRID = 256  # Masks are this many cells wide and high, whatever the image's aspect.
MAX_LOGIT = 12.0  # Logits past this say no more.
_CORNERS = (2, 3)  # The labels of a box's two points.

Point: TypeAlias = tuple[float, float, bool]  # y and x in cells, and whether it is inside.


@dataclass(frozen=True)
class SamMask:
    """(GRID, GRID) logits, and the IoU that the model expects of them."""

    logits: Floats
    confidence: float


@dataclass(frozen=True)
class Encoding:
    """An image that the model has seen. A prompt then costs only the small decoder."""

    networks: Networks
    embeddings: list[Floats]

    def grids(self) -> dict[str, Floats]:
        """Return the embeddings by the names of the decoders' inputs."""
        return dict(zip(("fine", "middle", "coarse"), self.embeddings, strict=True))

    def masks(
        self, points: Sequence[Point], box: Floats | None = None, previous: Floats | None = None
    ) -> list[SamMask]:
        """Return three masks or, given the `previous` logits, one. A box is two (y, x) corners."""
        corners = [] if box is None else np.column_stack([box, _CORNERS]).tolist()
        rows = np.array([*points, *corners], np.float32)
        inputs = self.grids() | {
            "points": rows[:, 1::-1] * np.float32(KINDS["sam2"].side / GRID),
            "labels": rows[:, 2].astype(np.int64),
            "last": np.zeros((GRID, GRID), np.float32)
            if previous is None
            else previous.astype(np.float32),
        }
        logits, scores = self.networks.run(
            THREE_MASK_DECODER if previous is None else ONE_MASK_DECODER, inputs
        )
        return [SamMask(*pair) for pair in zip(logits, scores.tolist(), strict=True)]


def load(name: str) -> Networks:
    """Return the model, converting it if this is its first use."""
    return networks_of(name, "sam2")


def encode(name: str, rgb: Array) -> Encoding:
    """Run the encoder on (H, W, 3) uint8."""
    return Encoding(load(name), load(name).encode(rgb))
