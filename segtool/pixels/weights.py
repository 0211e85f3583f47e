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
#   common       how common such regions are within the class; `common_here` counts nearby ones
#   walk         the chance that a random walk from it ends on the class
#   entry        how near a stroke is or, for the backdrop, the frame
#   rim          how much more it looks like the frame than like the backdrop's strokes
#   guess        its share in the round before
_CUES = {
    "learner": (-0.23, 2.07, 1.02, 0.5),
    "likeness": (1.48, 3.58, 2.35, 0.22),
    "path": (2.27, -0.33, -1.89, -0.57),
    "gap": (0.93, 1.6, 1.97, 1.31),
    "reach": (0.39, -0.42, -0.41, -0.39),
    "extent": (-0.79, -1.23, -1.44, -0.86),
    "size": (0.0, 0.0, 0.0, 0.0),
    "detail": (0.0, 0.0, 0.0, 0.0),
    "bias": (0.0, 0.0, 0.0, 0.0),
    "palette": (0.0, 0.16, 1.44, 0.48),
    "local": (0.0, 0.09, 0.65, 0.2),
    "common": (0.0, 0.0, 0.0, 0.0),
    "common_here": (0.0, 0.0, 0.0, 0.0),
    "walk": (0.0, 0.82, 0.86, 0.56),
    "entry": (0.0, 0.87, 0.74, 0.21),
    "rim": (0.0, 1.06, 0.99, 0.65),
    "guess": (0.0, -0.23, -0.02, 0.85),
}
# What is added to those weights for the backdrop.
_BACKDROP_CUES = {
    "learner": (-0.56, 1.1, 0.38, 0.25),
    "likeness": (-0.12, 0.38, 0.22, 0.27),
    "path": (0.24, 0.34, 0.23, 0.2),
    "gap": (-0.65, 0.08, -0.06, -0.27),
    "reach": (0.31, 1.14, 0.3, 0.12),
    "extent": (-0.56, -0.19, -0.07, -0.26),
    "size": (0.0, 0.0, 0.0, 0.0),
    "detail": (0.0, 0.0, 0.0, 0.0),
    "bias": (2.91, -1.19, -1.84, -1.68),
    "palette": (0.0, 0.41, 0.23, -0.15),
    "local": (0.0, 0.85, 0.36, -0.02),
    "common": (0.0, 0.0, 0.0, 0.0),
    "common_here": (0.0, 0.0, 0.0, 0.0),
    "walk": (0.0, 0.26, -0.02, -0.26),
    "entry": (0.0, 0.18, 0.3, 0.0),
    "rim": (0.0, 0.16, 0.1, 0.07),
    "guess": (0.0, -0.25, -0.69, -0.18),
}


@dataclass(frozen=True)
class Weights:
    """Names start with the cue or quantity that they shape; see cues.py and likeness.py."""

    cues: Mapping[str, tuple[float, ...]] = field(default_factory=_CUES.copy)
    backdrop_cues: Mapping[str, tuple[float, ...]] = field(default_factory=_BACKDROP_CUES.copy)
    prices: tuple[float, ...] = (10.8, 10.0, 1.23)
    price_contrast: float = 0.691
    price_power: float = 1.89
    price_floor: float = 0.00422

    lightness: float = 0.266
    surroundings: float = 0.0569
    surroundings_lightness: float = 0.489
    texture: float = 0.0934
    saturation: float = 2.43
    shade_floor: float = 0.036
    shade_power: float = 0.611
    shade_chroma: float = 0.476

    edge_lightness: float = 1.22
    edge_around_lightness: float = 0.0346
    edge_colour: float = 0.747
    edge_around: float = 0.193
    edge_step: float = 0.98
    edge_texture: float = 0.55
    edge_texture_change: float = 0.469
    edge_learned: float = 0.26

    likeness_floor: float = 0.0336
    extent_floor: float = 0.016
    path_power: float = 1.87
    path_span: float = 0.306
    path_learned: float = 2.13
    path_floor: float = 0.641

    claim_path: float = 1.06
    claim_likeness: float = 2.37
    backdrop_frame: float = 4.0
    backdrop_joined: float = 2.0
    backdrop_memory: float = 0.5
    backdrop_extent: float = 0.55

    palette_widths: tuple[float, ...] = (0.01, 0.03)
    palette_reaches: tuple[float, ...] = (2.2, 0.1)
    palette_fairness: float = 0.25
    palette_floor: float = 0.04
    common_floor: float = 1.0
    rim_floor: float = 0.00815
    rim_margin: float = 0.647

    walk_frame: float = 5.66
    walk_inset: float = 0.051
    walk_backdrop: float = 0.0149
    walk_guess: float = 0.000617
    walk_power: float = 2.51
    walk_floor: float = 0.00496
    walk_least: float = 0.000397

    entry_doubt: float = 6.94
    entry_fee: float = 0.19
    entry_inset: float = 1.1
    entry_power: float = 0.271
    entry_span: float = 19.5
    entry_learned: float = 5.36
    entry_least: float = 0.34
