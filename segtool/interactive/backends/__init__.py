"""The back ends: each makes an estimate from prompts, and says how far a correction reaches.

graph_cut.py  photos without a model, by strokes_cut.py and foreground.py
volume.py     volumes, which start from that, in the contrast of contrast.py
sam.py        --pretrained, which starts from that too
slices.py     --pretrained on a volume, which follows objects through its slices
"""

from typing import Protocol

from segtool.core.arrays import Floats
from segtool.core.prompts import Box
from segtool.core.resample import Span
from segtool.core.settings import Settings
from segtool.features.cache import ImageFeatures
from segtool.interactive.context import Context
from segtool.interactive.estimate import Estimate
from segtool.refine.corrector import Correction


class Backend(Protocol):
    """What is worked out about an image stays in its features, so a back end has no state."""

    def warm_up(self) -> None:
        """Do now what depends on the image alone, so that the first prompt is answered quickly."""

    def prepared(self, context: Context) -> Context:
        """Return the context in which to estimate, and to find the edges."""

    def estimate(self, context: Context) -> Estimate:
        """Weigh the initial prompts together."""

    def correct(self, correction: Correction, window: Box | None) -> tuple[Span, Floats]:
        """Return a box, and the log-odds there of the correction's side.

        `window` is that of the estimate which is being corrected, if there was one.
        """


def backend_for(features: ImageFeatures, settings: Settings) -> Backend:
    """Pick the back end. Those that are not needed are not imported, since that is slow."""
    if settings.pretrained is not None and features.image.is_volume:
        from segtool.interactive.backends.slices import Slices

        return Slices(features, settings)
    if settings.pretrained is not None:
        from segtool.interactive.backends.sam import Sam

        return Sam(features, settings)
    if features.image.is_volume:
        from segtool.interactive.backends.volume import Volume

        return Volume(features, settings)
    from segtool.interactive.backends.graph_cut import GraphCut

    return GraphCut(features, settings)
