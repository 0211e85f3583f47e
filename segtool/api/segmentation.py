"""A mask, and what can be made of it."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from segtool.core.arrays import Array, Bools, Floats
from segtool.core.errors import CallError
from segtool.core.image import Depth, Image, check_flat
from segtool.core.prediction import Prediction

if TYPE_CHECKING:
    from segtool.workflows.objects import Found


@dataclass(frozen=True, eq=False)
class Segmentation:
    """What `segment`, `Model.predict` and each step of a `Segmenter` return.

    Attributes:
        labels: (H, W) or (Z, H, W), each pixel's class as the prompts' own id.
        classes: The ids, ascending.
    """

    labels: Array
    classes: tuple[int, ...]
    _prediction: Prediction = field(repr=False)
    _image: Image = field(repr=False)

    @property
    def mask(self) -> Bools:
        """(H, W), true on the objects: `foreground`, else 1 beside 2, else the id beside 0."""
        prediction = self._prediction
        if prediction.classes.foreground is None and prediction.instances is None:
            raise CallError(
                f"No convention says which of the classes {self.classes} is the object; "
                "pass foreground= to segment, or use .labels."
            )
        return np.asarray(prediction.classes.objects()[prediction.labels])

    @property
    def confidence(self) -> float | None:
        """The IoU that is expected of a subject or of a model's mask. Check the lowest first."""
        return self._prediction.confidence

    @property
    def names(self) -> dict[int, str]:
        """The name of each class, by its id."""
        classes = self._prediction.classes
        return {classes.ids[k]: classes.names[k] for k in classes.by_id()}

    @cached_property
    def instances(self) -> Array:
        """(H, W), each pixel's object or 0. Where no prompt numbers them, each part is one."""
        numbered = self._prediction.instances
        if numbered is not None and np.array_equal(numbered > 0, self.mask):
            return numbered
        found = self._found(split=False, min_area=0)
        return np.asarray(np.array([0, *found.numbers()], np.int32)[found.objects.numbers])

    @cached_property
    def probabilities(self) -> Floats:
        """(H, W, classes) float32 that sum to 1 and agree with `labels`. Made on first use."""
        return self._prediction.probabilities()

    def cutout(
        self, *, matte: bool = False, background: str | None = None, crop: bool = False
    ) -> Array:
        """Return the objects alone, as uint8 RGBA or, over a background, RGB.

        Args:
            matte: Give hair, fur and blur their true transparency.
            background: A colour such as "white" or "#336699".
            crop: Crop to the objects.
        """
        from segtool.workflows.pictures import Style, cutout_of

        check_flat(self._image, "A cut-out")
        if self._prediction.classes.objects().all():
            raise CallError("No class is the background; pass foreground= to segment.")
        return cutout_of(self._image, self._prediction, Style.of(matte, background, crop))

    def overlay(self) -> Array:
        """Return uint8 RGB: the mask and the prompts on the image, or on a volume's slices."""
        from segtool.workflows.overlays import overlay_of

        return overlay_of(self._image, self._prediction)

    def measure(self, *, split: bool = False, min_area: float = 0) -> list[dict[str, Any]]:
        """Return a row for each object, with the columns of `segtool measure`.

        Args:
            split: Part round objects that touch, unless they are numbered.
            min_area: Drop objects of fewer pixels.
        """
        from segtool.workflows.measure import measure_found

        if self._image.tags.depth is Depth.TIME:
            frames = enumerate(map(self._frame, range(self._image.depth)), 1)
            return [
                {"frame": number} | row
                for number, frame in frames
                for row in frame.measure(split=split, min_area=min_area)
            ]
        rows = measure_found(self._found(split, min_area), "").rows
        # As Python's own numbers, which json and the like can write.
        return [
            {key: np.asarray(value).item() for key, value in row.items() if key != "image"}
            for row in rows
        ]

    def _frame(self, z: int) -> "Segmentation":
        whole = self._prediction
        instances = None if whole.instances is None else whole.instances[z]
        flat = Prediction.given(whole.labels[z], whole.classes, instances)
        return segmentation_of(flat, self._image.crop(z))

    def _found(self, split: bool, min_area: float) -> "Found":
        from segtool.workflows.objects import found_in

        return found_in(self._prediction, self._image, split, min_area)


def segmentation_of(
    prediction: Prediction, image: Image, dtype: np.typing.DTypeLike | None = None
) -> Segmentation:
    """Return a prediction in the ids of its classes."""
    ids = replace(prediction.classes, keep_ids=True).mask_of(prediction.labels, dtype)
    return Segmentation(ids, tuple(sorted(prediction.classes.ids)), prediction, image)
