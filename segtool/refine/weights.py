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
    "learner": (-2.27, 0.985, 0.698, -0.0795),
    "likeness": (0.872, 4.18, 2.02, 0.292),
    "path": (3.35, -1.78, -2.9, -0.2),
    "gap": (0.523, 2.61, 3.19, 2.7),
    "reach": (0.0986, -0.545, 0.103, -0.157),
    "extent": (-1.78, -1.38, -2.19, -0.682),
    "size": (0.0, 0.0, 0.0, 0.0),
    "detail": (0.0, 0.0, 0.0, 0.0),
    "bias": (0.0, 0.0, 0.0, 0.0),
    "palette": (0.0, 0.282, 1.42, 0.239),
    "local": (0.0, 0.348, 0.581, 0.495),
    "walk": (0.0, 0.99, 1.1, 0.343),
    "entry": (0.0, 0.931, 1.01, 0.395),
    "rim": (0.0, 1.27, 0.885, 0.857),
    "guess": (0.0, -1.49, -0.229, 1.01),
}
# What is added to those weights for the backdrop.
_BACKDROP_CUES = {
    "learner": (-1.5, 0.903, 0.554, 0.19),
    "likeness": (0.457, 0.905, 0.607, 0.548),
    "path": (0.727, 0.132, 0.231, 0.041),
    "gap": (-0.499, 0.551, -0.095, -0.441),
    "reach": (-0.363, 0.741, -0.174, -0.399),
    "extent": (-0.826, -0.649, -0.36, -0.565),
    "size": (0.659, 0.512, 0.249, 0.341),
    "detail": (-0.688, 0.41, -0.232, 0.37),
    "bias": (2.55, -1.49, -2.31, -2.31),
    "palette": (0.0, 1.14, 0.121, -0.33),
    "local": (0.0, 2.09, 0.618, 0.00104),
    "walk": (0.0, 0.441, 0.316, 0.0839),
    "entry": (0.0, 0.313, 0.612, -0.0782),
    "rim": (0.0, 0.451, 0.0493, 0.332),
    "guess": (0.0, -0.844, -1.05, -0.816),
}


@dataclass(frozen=True)
class Weights:
    """Names start with the cue or quantity that they shape; see cues.py and likeness.py."""

    cues: Mapping[str, tuple[float, ...]] = field(default_factory=_CUES.copy)
    backdrop_cues: Mapping[str, tuple[float, ...]] = field(default_factory=_BACKDROP_CUES.copy)
    prices: tuple[float, ...] = (15.8, 10.5, 0.936)
    price_contrast: float = 0.647
    price_power: float = 1.48
    price_floor: float = 0.0025

    lightness: float = 0.305
    surroundings: float = 0.0731
    surroundings_lightness: float = 0.765
    texture: float = 0.0846
    saturation: float = 1.84
    shade_floor: float = 0.0115
    shade_power: float = 0.583
    shade_chroma: float = 0.603

    edge_lightness: float = 2.05
    edge_around_lightness: float = 0.0136
    edge_colour: float = 0.656
    edge_around: float = 0.204
    edge_step: float = 1.05
    edge_texture: float = 0.382
    edge_texture_change: float = 0.479
    edge_learned: float = 0.169

    likeness_floor: float = 0.0101
    extent_floor: float = 0.076
    path_power: float = 1.66
    path_span: float = 0.0767
    path_learned: float = 1.11
    path_floor: float = 0.837

    claim_path: float = 2.67
    claim_likeness: float = 1.49
    backdrop_frame: float = 4.46
    backdrop_joined: float = 2.21
    backdrop_memory: float = 0.647
    backdrop_extent: float = 0.502

    palette_widths: tuple[float, ...] = (0.00166, 0.0146)
    palette_reaches: tuple[float, ...] = (1.58, 0.0738)
    palette_fairness: float = 0.227
    palette_floor: float = 0.00499
    rim_floor: float = 0.00965
    rim_margin: float = 0.699

    walk_frame: float = 16.0
    walk_inset: float = 0.0493
    walk_backdrop: float = 0.0249
    walk_power: float = 2.81
    walk_floor: float = 0.00208
    walk_least: float = 2.38e-05

    entry_doubt: float = 11.6
    entry_fee: float = 0.181
    entry_inset: float = 0.753
    entry_power: float = 0.155
    entry_span: float = 34.5
    entry_learned: float = 2.35
    entry_least: float = 0.149
