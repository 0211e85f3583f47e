from dataclasses import dataclass, field
from collections.abc import Mapping
CUES = {
 "learner": (0.3,1.37,1.5,1.5), "likeness": (1.9,2.8,2.8,2.0), "path": (1.5,-.68,-.7,-.5), "nearness": (-1.46,-1.35,-1.4,-1.0),
 "reach": (0.,.68,.7,.6), "extent": (0.,-.5,-.5,-.4), "bias": (0.,0.,0.,0.),
 "palette": (0.,0.,.8,.8), "local": (0.,0.,.5,.5), "walk": (0.,.3,.4,.5), "far_walk": (0.,.64,.7,.7), "entry": (0.,.92,1.,.8), "rim": (0.,.9,.9,.7),
 "group": (0.,0.,.2,.2), "large_group": (0.,0.,.1,.1), "guess": (0.,0.,0.,0.),
}
BACK = {k:(0.,0.,0.,0.) for k in CUES} | {"bias": (2.85,-1.,-1.6,-1.6), "reach": (0.,-.68,-.7,-.6), "extent": (0.,.5,.5,.4)}
@dataclass(frozen=True)
class Weights:
    cues: Mapping[str, tuple[float, ...]] = field(default_factory=CUES.copy)
    backdrop_cues: Mapping[str, tuple[float, ...]] = field(default_factory=BACK.copy)
    prices: tuple[float, ...] = (7.0, 5.0, 4.6)
    lightness: float = .34
    surroundings: float = .13
    surroundings_lightness: float = .6
    texture: float = .06
    saturation: float = 1.0
    shade_floor: float = .3
    shade_power: float = .9
    shade_chroma: float = .1
    within_floor: float = .05
    within_power: float = .1
    overall_power: float = .1
    edge_lightness: float = .42
    edge_around_lightness: float = .1
    edge_colour: float = .89
    edge_around: float = .22
    edge_step: float = 1.06
    edge_texture: float = .75
    edge_texture_change: float = .1
    edge_group: float = .1
    edge_large_group: float = .1
    edge_size: float = .05
    likeness_floor: float = .03
    path_power: float = 1.09
    path_span: float = 1.35
    path_learned: float = 2.0
    path_floor: float = .6
    nearness_floor: float = .175
    reach_floor: float = .015
    claim_path: float = 2.7
    claim_likeness: float = .6
    backdrop_power: float = 2.9
    palette_width: float = .03
    palette_reach: float = 1.5
    local_width: float = .06
    local_reach: float = .25
    density_fairness: float = .52
    density_floor: float = .005
    rim_floor: float = .025
    rim_margin: float = .6
    contrast_palette: float = .3
    contrast_learned: float = .2
    walk_frame: float = 11.
    walk_backdrop: float = .0047
    walk_guess: float = .0022
    walk_length: float = .63
    walk_power: float = 3.5
    walk_floor: float = .013
    walk_least: float = .003
    entry_doubt: float = 6.9
    entry_floor: float = .2
    entry_power: float = .34
    entry_span: float = 7.6
    entry_palette: float = 1.
    entry_learned: float = 7.
    entry_least: float = .52
    price_contrast: float = 1.35
    price_power: float = 2.
    price_floor: float = .01
    claim_nearness: float = 1.
    backdrop_extent: float = 1.
    backdrop_nearness: float = 2.
    walk_inset: float = .05
    entry_inset: float = 2.
