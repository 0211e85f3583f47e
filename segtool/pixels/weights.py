"""The spatial stage's constants, as benchmarks/fit_weights.py found them."""

from collections.abc import Mapping
from dataclasses import dataclass, field

# Each cue's weight in the first guess and in the three rounds after it. For a class at a region:
#   learner      the method's own score
#   likeness     how like its most similar stroke the region looks
#   path         how few edges lie between it and a stroke
#   gap, reach   how far the nearest stroke is, by itself and relative to the strokes' extent
#   extent       how widely the strokes spread
#   size, detail the region's own area and texture, which tell only through the backdrop's weights
#   palette      the share of look-alike regions that the class holds; `local` counts nearby ones
#   walk         the chance that a random walk from it ends on the class
#   entry        how near a stroke is or, for the backdrop, the frame
#   rim          how much more it looks like the frame than like the backdrop's strokes
#   guess        its share in the round before
_CUES = {
    "learner": (-1.98, 1.28, 0.99, 0.00149),
    "likeness": (0.984, 4.31, 2.12, 0.299),
    "path": (3.42, -1.35, -2.63, -0.297),
    "gap": (0.434, 2.39, 2.99, 2.39),
    "reach": (0.104, -0.572, 0.175, -0.0319),
    "extent": (-1.75, -1.45, -2.03, -0.891),
    "size": (0.0, 0.0, 0.0, 0.0),
    "detail": (0.0, 0.0, 0.0, 0.0),
    "bias": (0.0, 0.0, 0.0, 0.0),
    "palette": (0.0, 0.301, 1.55, 0.462),
    "local": (0.0, 0.286, 0.746, 0.636),
    "walk": (0.0, 1.03, 1.08, 0.442),
    "entry": (0.0, 1.11, 0.989, 0.465),
    "rim": (0.0, 1.2, 0.936, 0.736),
    "guess": (0.0, -1.42, -0.389, 0.89),
}
# What is added to those weights for the backdrop.
_BACKDROP_CUES = {
    "learner": (-1.28, 0.982, 0.7, 0.282),
    "likeness": (0.397, 0.794, 0.567, 0.529),
    "path": (0.638, 0.222, 0.187, 0.0242),
    "gap": (-0.546, 0.461, -0.114, -0.463),
    "reach": (-0.322, 0.713, -0.168, -0.428),
    "extent": (-0.888, -0.526, -0.261, -0.424),
    "size": (0.678, 0.373, 0.0823, 0.176),
    "detail": (-0.581, 0.387, -0.358, 0.247),
    "bias": (2.59, -1.51, -2.2, -2.2),
    "palette": (0.0, 1.11, 0.129, -0.392),
    "local": (0.0, 1.98, 0.666, -0.0219),
    "walk": (0.0, 0.572, 0.127, 0.0523),
    "entry": (0.0, 0.393, 0.525, -0.0703),
    "rim": (0.0, 0.396, 0.0924, 0.195),
    "guess": (0.0, -0.852, -1.06, -0.808),
}


@dataclass(frozen=True)
class Weights:
    """Names start with the cue or quantity that they shape; see cues.py and likeness.py."""

    cues: Mapping[str, tuple[float, ...]] = field(default_factory=_CUES.copy)
    backdrop_cues: Mapping[str, tuple[float, ...]] = field(default_factory=_BACKDROP_CUES.copy)
    prices: tuple[float, ...] = (13.1, 11.7, 0.853)
    price_contrast: float = 0.662
    price_power: float = 1.65
    price_floor: float = 0.00234

    lightness: float = 0.295
    surroundings: float = 0.0933
    surroundings_lightness: float = 0.947
    texture: float = 0.0774
    saturation: float = 1.94
    shade_floor: float = 0.016
    shade_power: float = 0.752
    shade_chroma: float = 0.619

    edge_lightness: float = 1.99
    edge_around_lightness: float = 0.02
    edge_colour: float = 0.625
    edge_around: float = 0.18
    edge_step: float = 1.16
    edge_texture: float = 0.422
    edge_texture_change: float = 0.687
    edge_learned: float = 0.206

    likeness_floor: float = 0.0115
    extent_floor: float = 0.061
    path_power: float = 1.64
    path_span: float = 0.0956
    path_learned: float = 1.24
    path_floor: float = 0.727

    claim_path: float = 3.25
    claim_likeness: float = 1.89
    backdrop_frame: float = 4.04
    backdrop_joined: float = 2.73
    backdrop_memory: float = 0.771
    backdrop_extent: float = 0.59

    palette_widths: tuple[float, ...] = (0.00198, 0.0156)
    palette_reaches: tuple[float, ...] = (1.6, 0.0762)
    palette_fairness: float = 0.248
    palette_floor: float = 0.00793
    rim_floor: float = 0.0078
    rim_margin: float = 0.636

    walk_frame: float = 15.6
    walk_inset: float = 0.0447
    walk_backdrop: float = 0.0234
    walk_power: float = 2.46
    walk_floor: float = 0.00279
    walk_least: float = 2.67e-05

    entry_doubt: float = 11.4
    entry_fee: float = 0.169
    entry_inset: float = 0.719
    entry_power: float = 0.156
    entry_span: float = 33.1
    entry_learned: float = 2.39
    entry_least: float = 0.158
