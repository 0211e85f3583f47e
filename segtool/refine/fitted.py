"""Load what training/ has fitted: the graph cut's weights, and the networks."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from segtool.learn.network import Network

WEIGHTS_FILE = Path(__file__).with_name("weights.json")
NETWORKS_FOLDER = Path(__file__).with_name("networks")


@dataclass(frozen=True)
class Weights:
    """The graph cut's weights. Each name starts with the cue or the term that it shapes.

    A `floor` is added before a logarithm or a division, and a `power` is an exponent. A `learner`
    weighs the change in the learner's scores across a border, and a `distance` the step in space.

    Attributes:
        cues: Each cue's weight before the first cut, and in each round.
        surrounding_cues: What is added to those for the surrounding class.
        smoothness: The factor on the pairwise weights, in each round.
    """

    cues: Mapping[str, Sequence[float]]
    surrounding_cues: Mapping[str, Sequence[float]]
    smoothness: Sequence[float]
    pairwise_contrast: float
    pairwise_power: float
    pairwise_floor: float

    # The appearance of a superpixel.
    lightness: float
    context: float
    context_lightness: float
    texture: float
    saturation: float
    shading_floor: float
    shading_power: float
    shading_chroma: float

    # The contrast of a border.
    edge_lightness: float
    edge_context_lightness: float
    edge_colour: float
    edge_context: float
    edge_step: float
    edge_texture: float
    edge_texture_change: float
    edge_learner: float

    similarity_floor: float
    extent_floor: float
    geodesic_power: float
    geodesic_distance: float
    geodesic_learner: float
    geodesic_floor: float

    surrounding_geodesic: float
    surrounding_similarity: float
    surrounding_frame: float
    surrounding_extent: float
    surrounding_initial: float
    surrounding_joined: float

    # The global and the local appearance model.
    model_colour_widths: Sequence[float]
    model_spatial_widths: Sequence[float]
    model_balance: float
    model_floor: float
    frame_similarity_floor: float
    frame_similarity_margin: float

    walk_frame: float
    walk_inset: float
    walk_surrounding: float
    walk_power: float
    walk_contrast_floor: float
    walk_floor: float

    frame_geodesic_doubt: float
    frame_geodesic_start: float
    frame_geodesic_inset: float
    frame_geodesic_power: float
    frame_geodesic_distance: float
    frame_geodesic_learner: float
    frame_geodesic_floor: float


def read_weights(path: Path) -> Weights:
    """Read a file that training/fit_weights.py wrote."""
    return Weights(**json.loads(path.read_bytes())["weights"])


WEIGHTS = read_weights(WEIGHTS_FILE)


@cache
def network_for(task: str) -> Network:
    """Return the network of "foreground", or "voxels-1" and so on."""
    return Network.read(NETWORKS_FOLDER / f"{task}.json")
