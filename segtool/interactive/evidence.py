"""The initial estimate: what the prompts say together, before any correction."""

from segtool.core.resample import resize_ids
from segtool.interactive.context import Context
from segtool.interactive.cut import stroke_scores
from segtool.interactive.edges import refine_edges
from segtool.interactive.estimate import Estimate, Scores, Window, odds_of_labels
from segtool.interactive.windows import MAX_SHARE_WITH_SAM, window_on_outline


def initial_estimate(context: Context) -> Estimate:
    """Return it. It is kept, so that a correction costs only its own time."""
    # SAM is asked again for each correction.
    prompts = context.initial if context.settings.pretrained is None else context.prompts
    key = prompts.fingerprint(), repr(context.settings), context.lacks_background()
    return context.features.recent(("estimate", context.level), key, lambda: _estimate(context))


def superpixel_scores(context: Context) -> Scores:
    """Cut from the strokes and, unless they show the background too, find the foreground."""
    scores = stroke_scores(context)
    if context.initial.is_outlined() or context.lacks_background():
        from segtool.interactive.foreground import foreground_scores  # Slow to import.

        scores = foreground_scores(scores, context)
    return scores


def _estimate(context: Context) -> Estimate:
    if context.initial.is_exact:
        return _as_given(context)
    scores = superpixel_scores(context)
    if context.features.image.is_volume:
        from segtool.interactive.volumes import VoxelGrid  # Slow to import.

        scores = VoxelGrid.of(scores, context).scores()
    if context.settings.pretrained is not None:
        scores = _with_sam(scores, context, context.settings.pretrained)
    return refine_edges(scores, context)


def _as_given(context: Context) -> Estimate:
    mask = context.initial.rough
    assert mask is not None
    features = context.features
    planes = odds_of_labels(resize_ids(mask, features.working_shape), len(context.initial.classes))
    step = 1 << context.level
    scores = Scores(planes, Window(features.whole_box))
    return Estimate(scores, mask[..., ::step, ::step], context.level, is_exact=True)


def _with_sam(scores: Scores, context: Context, name: str) -> Scores:
    from segtool.pretrained.fusion import add_sam  # Slow to import.

    window = window_on_outline(context, MAX_SHARE_WITH_SAM)
    context = context.crop(window.box)
    planes = scores.in_box(window.box, context.features.working_shape)
    planes = add_sam(planes, context.features, context.initial, context.corrections(), name)
    return Scores(planes, window)
