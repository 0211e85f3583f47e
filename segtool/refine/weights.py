"""The refinement's fitted weights. training/fit_weights.py writes weights.json; don't edit it."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from segtool.learn.network import Network

FILE = Path(__file__).with_name("weights.json")


@dataclass(frozen=True)
class Weights:
    """Each name starts with the cue or the term that it shapes.

    Attributes:
        cues: Each cue's weight in the first guess, and in each round after it.
        surrounding_cues: What is added to those for the surrounding class.
        smoothness: The factor on the pairwise weights, in each round.
    """

    cues: Mapping[str, Sequence[float]]
    surrounding_cues: Mapping[str, Sequence[float]]
    smoothness: Sequence[float]
    pairwise_contrast: float
    pairwise_power: float
    pairwise_floor: float

    lightness: float
    context: float
    context_lightness: float
    texture: float
    saturation: float
    shade_floor: float
    shade_power: float
    shade_chroma: float

    edge_lightness: float
    edge_context_lightness: float
    edge_colour: float
    edge_context: float
    edge_step: float
    edge_texture: float
    edge_texture_change: float
    edge_learned: float

    likeness_floor: float
    extent_floor: float
    path_power: float
    path_span: float
    path_learned: float
    path_floor: float

    claim_path: float
    claim_likeness: float
    surrounding_frame: float
    surrounding_joined: float
    surrounding_memory: float
    surrounding_extent: float

    palette_widths: Sequence[float]
    palette_reaches: Sequence[float]
    palette_fairness: float
    palette_floor: float
    rim_floor: float
    rim_margin: float

    walk_frame: float
    walk_inset: float
    walk_surrounding: float
    walk_power: float
    walk_floor: float
    walk_least: float

    entry_doubt: float
    entry_fee: float
    entry_inset: float
    entry_power: float
    entry_span: float
    entry_learned: float
    entry_least: float


def read_weights(path: Path) -> Weights:
    """Read a file that the fitter wrote."""
    return Weights(**json.loads(path.read_bytes())["weights"])


FITTED = read_weights(FILE)


@cache
def networks_for(task: str) -> list[Network]:
    """Return a network for each round of "correction", "box", "rough" or "voxels"."""
    rounds = json.loads(FILE.read_bytes())["networks"][task]["rounds"]
    return [Network([np.array(layer, np.float32) for layer in layers]) for layers in rounds]
