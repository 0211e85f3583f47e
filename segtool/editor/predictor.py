"""An open image's features, and its newest prediction at each size."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, replace

from segtool.core.image import Image
from segtool.core.notes import NoEffect, collecting
from segtool.core.prediction import Prediction
from segtool.core.settings import Settings
from segtool.core.steps import Picture
from segtool.interactive.backends import backend_for
from segtool.interactive.context import features_for, oriented
from segtool.interactive.segmenter import segmented

# A larger image is previewed at a coarser level of its pyramid, so that a stroke is answered at
# once.
_MAX_PREVIEW_PIXELS = 1_000_000


@dataclass(frozen=True)
class Solution:
    """A prediction, what it follows from, and a sentence on any option that had no effect on it."""

    key: object
    prediction: Prediction
    hint: str


class Predictor:
    """Any thread may call it.

    Attributes:
        is_encoded: Whether SAM has seen the image, or is not wanted. Until then, it is left out.
    """

    def __init__(self, image: Image, settings: Settings) -> None:
        self.features = features_for(image, settings)
        self.is_encoded = settings.pretrained is None
        # A volume's time goes into its supervoxels, so a coarser preview would save little.
        pyramid = [] if image.is_volume else oriented(self.features, settings)[1].pyramid
        self.preview_level = sum(levels[0].size > _MAX_PREVIEW_PIXELS for levels in pyramid[:-1])
        self._settings = settings
        self._warming = threading.Lock()
        self._encoding = threading.Lock()
        # One for each level, so that a preview never waits for a mask at full size.
        self._solving = {level: threading.Lock() for level in (0, self.preview_level)}
        self._solutions: dict[int, Solution] = {}

    def warm_up(self) -> None:
        """Do all that the next preview needs, and that does not depend on the prompts."""
        with self._warming:
            backend_for(self.features, self._settings_for(self.is_encoded)).warm_up()

    def encode(self) -> None:
        """Show the image to SAM, if that is wanted. It takes seconds."""
        with self._encoding:
            try:
                if not self.is_encoded:
                    backend_for(self.features, self._settings).warm_up()
            finally:  # After a failure, the next preview tries again and says what is wrong.
                self.is_encoded = True

    def solve(self, key: object, make_picture: Callable[[], Picture], level: int) -> Solution:
        """Segment at a level, unless the last solution there was for an equal key."""
        with self._solving[level]:
            is_encoded = self.is_encoded
            last = self._solutions.get(level)
            if last is not None and last.key == (key, is_encoded):
                return last
            picture = make_picture()
            self.warm_up()
            settings = self._settings_for(is_encoded)
            with collecting() as notes:
                prediction = segmented(
                    self.features, settings, [picture], picture.prompts.classes, level
                )
            hint = " ".join(sentence for sentence in notes if isinstance(sentence, NoEffect))
            self._solutions[level] = Solution((key, is_encoded), prediction, hint)
            return self._solutions[level]

    def is_solving(self) -> bool:
        """Tell whether a preview is being made."""
        return self._solving[self.preview_level].locked()

    def last_preview(self) -> Prediction | None:
        """Return the newest preview without waiting, whichever prompts it is of."""
        last = self._solutions.get(self.preview_level)
        return last.prediction if last else None

    def _settings_for(self, is_encoded: bool) -> Settings:
        return self._settings if is_encoded else replace(self._settings, pretrained=None)
