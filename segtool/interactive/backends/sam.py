"""The back end of --pretrained: SAM's masks, weighed together with the graph cut's."""

import numpy as np

from segtool.core.arrays import Floats
from segtool.core.prompts import Box, slices_of
from segtool.core.resample import Span, resize_ids
from segtool.core.scores import sigmoid
from segtool.interactive.backends.graph_cut import GraphCut, superpixel_estimate
from segtool.interactive.context import Context
from segtool.interactive.corrections import joined_gain
from segtool.interactive.estimate import Estimate
from segtool.interactive.windows import window_for_sam
from segtool.pretrained.fusion import add_sam, corrected_logits, encoding_of
from segtool.refine.corrector import OWN, RIVAL, Correction

# On a good mask, a background click at times makes SAM drop most of the object. The corrector's
# mean belief in such a change is far below this.
_MIN_BELIEF = 0.1
# SAM's grid is too coarse for small errors. The corrector has seen one from these log-odds on.
_SURE_ODDS = 2.5


class Sam(GraphCut):
    """See `Backend`."""

    def warm_up(self) -> None:
        super().warm_up()
        encoding_of(self.features, str(self.settings.pretrained))

    def estimate(self, context: Context) -> Estimate:
        graph = superpixel_estimate(context)
        window = window_for_sam(graph.window, context.features)
        context = context.crop(window.box)
        planes = graph.in_box(window.box, context.features.working_shape)
        planes = add_sam(planes, context.features, context.initial, str(self.settings.pretrained))
        return Estimate(planes, window)

    def correct(self, correction: Correction, window: Box | None) -> tuple[Span, Floats]:
        """Take SAM's change, unless the corrector rules it out or is sure of a larger one."""
        decoded = self._decoded(correction, window)
        gained = np.zeros(correction.held.shape, bool)
        span, gain = joined_gain(correction, *decoded)
        gained[span] = gain
        span, odds = super().correct(correction, window)
        beliefs = sigmoid(odds[resize_ids(gained[span], odds.shape)])
        is_sure = (odds > _SURE_ODDS) & ~resize_ids(correction.held[span], odds.shape)
        if len(beliefs) <= np.count_nonzero(is_sure) or beliefs.mean() < _MIN_BELIEF:
            return span, odds
        return decoded

    def _decoded(self, correction: Correction, window: Box | None) -> tuple[Span, Floats]:
        """Ask SAM in the estimate's window or, if the prompt leaves that, in the whole image."""
        for box in (window, self.features.whole_box):
            span = slices_of(box or self.features.whole_box)
            start, stop = ([getattr(side, end) for side in span] for end in ("start", "stop"))
            if ((correction.contradicted >= start) & (correction.contradicted < stop)).all():
                break
        features = self.features.crop(box or self.features.whole_box)
        encoding = encoding_of(features, str(self.settings.pretrained))
        marks = correction.marks[span]
        inside, outside = (OWN, RIVAL) if correction.is_object else (RIVAL, OWN)
        logits = corrected_logits(
            encoding,
            correction.held[span] == correction.is_object,
            marks == inside,
            marks == outside,
            correction.contradicted - start,
            correction.is_object,
        )
        return span, logits if correction.is_object else -logits
