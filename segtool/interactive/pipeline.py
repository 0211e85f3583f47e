"""From an image or a volume, and its prompts, to a mask. docs/refinement.md follows these steps."""

from segtool.core.prediction import Prediction
from segtool.core.prompts import Prompts
from segtool.core.settings import Settings
from segtool.core.threads import serial_blas
from segtool.features.cache import ImageFeatures
from segtool.interactive.context import Context
from segtool.interactive.corrections import apply_corrections
from segtool.interactive.edges import follow_thin_strokes
from segtool.interactive.evidence import initial_estimate
from segtool.interactive.options import check_options, report_unused_options
from segtool.methods.published import classify_pixels


def segment(
    features: ImageFeatures, prompts: Prompts, settings: Settings, level: int = 0
) -> Prediction:
    """Give every pixel a class. Above level 0 of the image's pyramid, the result is a preview."""
    check_options(features.image, prompts, settings)
    with serial_blas():
        if not (settings.refine or prompts.is_exact):
            result = classify_pixels(features, prompts, settings, level)
        else:
            result = _segment_marked_objects(features, prompts, settings, level)
        if settings.refine and settings.keep_unmarked_regions:
            from segtool.interactive.look_alikes import add_look_alikes  # Slow to import.

            result = add_look_alikes(result, features, prompts, settings, level, segment)
    return result.inside_box(prompts.box, level).where_valid(features.image.valid, level)


def _segment_marked_objects(
    features: ImageFeatures, prompts: Prompts, settings: Settings, level: int
) -> Prediction:
    context = Context.of(features, prompts, settings, level)
    report_unused_options(settings, context)
    estimate = initial_estimate(context)
    result = apply_corrections(estimate, context)
    return follow_thin_strokes(result, context).turned(context.orientation.inverse())
