"""What every stage of an estimate is given."""

from dataclasses import dataclass, replace

from segtool.core.image import Image
from segtool.core.orientation import Orientation
from segtool.core.prompts import Box, Prompts
from segtool.core.settings import Settings
from segtool.features.cache import ImageFeatures
from segtool.interactive.sorting import initial_prompts
from segtool.methods.defaults import REFINEMENT
from segtool.refine.edges import edge_contrast
from segtool.refine.thin import ThinStrokes, find_thin_strokes

# A rough mask whose outline has this many times the contrast of its surroundings is kept as it is.
EDGE_CONTRAST_TO_KEEP = 1.25


@dataclass(frozen=True)
class Context:
    """An image or a window of one, with its prompts sorted by what they do.

    Attributes:
        prompts: All but the thin strokes.
        initial: The same without the corrections: what decides the estimate.
        orientation: How the image was turned.
        thin: Any strokes that are followed at full size.
        keeps_rough: Whether the rough mask is the estimate, as it is.
    """

    features: ImageFeatures
    prompts: Prompts
    initial: Prompts
    settings: Settings
    orientation: Orientation
    thin: ThinStrokes | None
    keeps_rough: bool

    @classmethod
    def of(
        cls,
        features: ImageFeatures,
        prompts: Prompts,
        settings: Settings,
        keeps_rough: bool = False,
    ) -> "Context":
        """Return the context of a whole image."""
        settings = settings.updated(REFINEMENT | dict(settings.values))
        orientation, features = oriented(features, settings)
        prompts = prompts.turned(orientation)
        is_followed = features.image.is_volume and settings.pretrained is not None
        if prompts.rough is not None and not (keeps_rough or is_followed):
            keeps_rough = edge_contrast(prompts.rough, features.pyramid[0]) > EDGE_CONTRAST_TO_KEEP
        if keeps_rough and settings.pretrained is not None:  # SAM has no part in such a mask.
            return cls.of(features, prompts, replace(settings, pretrained=None), True)
        thin = find_thin_strokes(features, prompts)
        if thin is not None:
            prompts = thin.other_prompts()
        initial = initial_prompts(prompts, features, settings, keeps_rough)
        # In this order, neither the turn nor a correction can sway the estimate.
        classes = initial.classes_by_appearance()
        has_corrections = initial is not prompts
        prompts = prompts.among(classes)
        initial = initial.among(classes) if has_corrections else prompts
        return cls(features, prompts, initial, settings, orientation, thin, keeps_rough)

    def crop(self, box: Box) -> "Context":
        """Return the context of a window, which has as many superpixels as a whole image."""
        prompts = self.prompts.crop(box)
        initial = prompts if self.initial is self.prompts else self.initial.crop(box)
        return replace(self, features=self.features.crop(box), prompts=prompts, initial=initial)

    def lacks_background(self) -> bool:
        """Tell whether no initial stroke, thin or not, says what the background is."""
        if self.thin is not None and self.thin.crossed[~self.thin.prompts.classes.objects()].any():
            return False
        return self.initial.lacks_background()


def features_for(image: Image, settings: Settings) -> ImageFeatures:
    """Prepare an image for some settings."""
    return ImageFeatures(image, (REFINEMENT | dict(settings.values))["refine.regions"])


def oriented(features: ImageFeatures, settings: Settings) -> tuple[Orientation, ImageFeatures]:
    """Return the orientation and the features to segment. SAM needs them upright."""
    if settings.refine and settings.pretrained is None:
        return features.in_standard_orientation()
    return Orientation.unchanged(len(features.image.shape)), features
