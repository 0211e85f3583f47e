"""Segment one image from its own prompts: fit, predict, refine."""

from segtool.core.image import Image
from segtool.core.prompts import Prompts
from segtool.core.settings import Settings
from segtool.core.threads import serial_blas
from segtool.features.cache import ImageFeatures
from segtool.refine.edges import EdgeRules, enlarge
from segtool.refine.rounds import refined_scores
from segtool.refine.weights import FITTED, Weights
from segtool.segmenter.defaults import REFINEMENT
from segtool.segmenter.model import fit, predict
from segtool.segmenter.prediction import Prediction, Softened
from segtool.segmenter.samples import superpixel_samples


def features_for(image: Image, settings: Settings) -> ImageFeatures:
    """Prepare an image for some settings."""
    return ImageFeatures(image, settings.values.get("refine.regions", REFINEMENT["refine.regions"]))


def warm_up(features: ImageFeatures, settings: Settings) -> None:
    """Do now what depends on the image alone, so that the first strokes are answered quickly."""
    if settings.refine:
        with serial_blas():
            features.superpixels()
    if settings.pretrained is not None:
        from segtool.pretrained.fusion import encoding_of

        encoding_of(features, settings.pretrained)


def segment_image(
    features: ImageFeatures,
    prompts: Prompts,
    settings: Settings,
    level: int = 0,
    weights: Weights = FITTED,
    rules: EdgeRules = EdgeRules(),
) -> Prediction:
    """Segment an image whose prompts show each of their classes.

    Above level 0 of the pyramid, the result is a preview. Benchmarks vary `weights` and `rules`.
    """
    with serial_blas():
        model = fit([(features, prompts)], settings)
        if not settings.refine:
            return predict(model, features, prompts, level)
        superpixels = features.superpixels()
        counts = prompts.counts_in(superpixels.ids, superpixels.count)
        learned = model.scorer(superpixel_samples(features, settings)).T
        scores = refined_scores(superpixels, counts, learned, settings, weights)
        planes = scores.take(superpixels.ids, axis=1)
        if settings.pretrained is not None:
            from segtool.pretrained.fusion import with_model  # The default imports none of it.

            planes = with_model(features, prompts, planes, settings)
        scribbles = prompts.at_level(level)
        labels = enlarge(planes, features.pyramid[level:], scribbles, rules)
    found = Prediction(labels, prompts.classes, scribbles, Softened(planes, labels.shape))
    return found.within(features.image.valid, level)
