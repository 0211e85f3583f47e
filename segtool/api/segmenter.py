"""The loop: click, look, correct, next object."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from segtool.api.arrays import image_of, sam_for
from segtool.api.segmentation import Segmentation, segmentation_of
from segtool.core import steps
from segtool.core.ids import as_ids
from segtool.core.image import Depth
from segtool.interactive import segmenter
from segtool.interactive.context import features_for
from segtool.io.prompts_file import PromptsFile, read_prompts, write_prompts
from segtool.methods.defaults import DEFAULT_METHOD, image_settings, keywords_of

if TYPE_CHECKING:
    from segtool.interactive.clips.segmenter import ClipSegmenter


class Segmenter:
    """One image, to which prompts are added one by one. Each step returns the result so far.

    An object's first prompt makes its mask, and a box or a rough mask makes it anew. A later click
    or stroke changes only pixels that are joined to it, and only towards its own side.

    Positions are (x, y), or (x, y, z) in a volume. Every prompt takes `instance`, the number of its
    object, and `label`, the name or the id of that object's class. A prompt that cannot be used
    raises ValueError, and changes nothing.

    Args:
        image: (H, W) or (H, W, bands), of any depth. Three bands are taken as RGB.
        spacing: The step along Z, H and W of a volume. It says that the array is one.
        method: The learner; `segtool methods` lists them.
        refine: Without it, the method runs as published on all prompts, after each step.
        pretrained: "sam2", another size of it, or a folder. The image is encoded once.
        settings: Values that replace the method's defaults, such as {"graph.sigma": 0.1}.
        seed: The same steps and seed give the same result.
        keep_unmarked_regions: A mask that is made anew also has the object's look-alikes.
        subject: Take `subject()` as the first step, and use SAM for the later ones.
        clip: The array is (frames, H, W) or (frames, H, W, bands), and z is the frame, from 0.
            SAM follows the objects through it, as `segtool track` does.
    """

    def __init__(
        self,
        image: ArrayLike,
        *,
        spacing: Sequence[float] | None = None,
        method: str = DEFAULT_METHOD,
        refine: bool = True,
        pretrained: str | os.PathLike[str] | None = None,
        settings: Mapping[str, object] | None = None,
        seed: int = 0,
        keep_unmarked_regions: bool = False,
        subject: bool = False,
        clip: bool = False,
    ) -> None:
        model = sam_for(pretrained, subject or clip)
        self._settings = image_settings(
            method, refine, settings, seed, keep_unmarked_regions, model
        )
        # It is a copy, since what is worked out from the image is kept for later steps.
        axes = 3 if clip or spacing is not None else 2
        self._image = image_of(np.array(image), "The image", axes, spacing)
        if clip:
            self._image = replace(self._image, tags=replace(self._image.tags, depth=Depth.TIME))
        features = features_for(self._image, self._settings)
        self._engine: segmenter.Segmenter | ClipSegmenter
        if clip:
            from segtool.interactive.clips import segmenter as clips  # Slow to import.

            self._engine = clips.ClipSegmenter(features, self._settings)
        else:
            self._engine = segmenter.Segmenter(features, self._settings)
        self._result: Segmentation | None = None
        if subject:
            self.subject()

    @property
    def result(self) -> Segmentation:
        """The mask of the steps so far."""
        if self._result is None:
            self._result = segmentation_of(self._engine.result(), self._image)
        return self._result

    def click(
        self,
        x: float,
        y: float,
        z: float | None = None,
        *,
        positive: bool = True,
        instance: int = 1,
        label: int | str | None = None,
    ) -> Segmentation:
        """Say that a pixel lies on an object or, unless `positive`, off it."""
        position = (x, y) if z is None else (x, y, z)
        return self._add(steps.Click(position, positive, steps.checked_instance(instance), label))

    def stroke(
        self,
        points: Iterable[Sequence[float]],
        *,
        width: float = 1,
        positive: bool = True,
        instance: int = 1,
        label: int | str | None = None,
    ) -> Segmentation:
        """Say the same of a line through some points. In a volume, it lies in one plane."""
        corners = [np.asarray(point).tolist() for point in points]
        return self._add(
            steps.Stroke(corners, width, positive, steps.checked_instance(instance), label)
        )

    def box(
        self, corners: Sequence[float], *, instance: int = 1, label: int | str | None = None
    ) -> Segmentation:
        """Say that an object lies inside (x0, y0, x1, y1), or (x0, y0, z0, x1, y1, z1)."""
        return self._add(steps.Box(np.asarray(corners).tolist(), instance, label))

    def scribbles(
        self,
        array: ArrayLike,
        *,
        unmarked: int | Iterable[int] = 0,
        instance: int = 1,
        label: int | str | None = None,
    ) -> Segmentation:
        """Add an array of strokes, as `segment` takes it. Of several classes, each is an object."""
        blank = tuple(unmarked) if isinstance(unmarked, Iterable) else (unmarked,)
        values = as_ids(array, "The scribbles array").copy()
        return self._add(steps.Scribbles(values, blank, instance, label))

    def rough(
        self, mask: ArrayLike, *, instance: int = 1, label: int | str | None = None
    ) -> Segmentation:
        """Start an object from a mask that is about right."""
        return self._add(steps.Rough(as_ids(mask, "The rough mask").copy(), instance, label))

    def subject(self, *, instance: int = 1, label: int | str | None = None) -> Segmentation:
        """Start an object from the photo's subject, if it has one. It needs the `onnx` extra."""
        return self._add(steps.Subject(steps.checked_instance(instance), label))

    def recompute(self) -> Segmentation:
        """Weigh all prompts at once, as `segment` does a strokes file. It is a step too."""
        return self._add(steps.Recompute())

    def undo(self) -> Segmentation:
        """Take back the last step, if there is one."""
        if self._engine.taken:
            self._engine.undo()
            self._result = None
        return self.result

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the steps and the settings. The commands know the file by the end .prompts.json."""
        keywords = keywords_of(self._settings)
        spacing = self._image.tags.spacing
        stored = PromptsFile(self._engine.taken, self._image.shape, spacing, keywords)
        write_prompts(Path(path), replace(stored, is_clip=self._image.tags.depth is Depth.TIME))

    @classmethod
    def load(cls, path: str | os.PathLike[str], image: ArrayLike, **keywords: Any) -> "Segmenter":
        """Take a file's steps on its image. Any keywords of `Segmenter` overrule its settings."""
        stored = read_prompts(Path(path))
        spacing = stored.spacing
        if spacing is None and len(stored.shape or ()) == 3:
            spacing = (1, 1, 1)
        stated: dict[str, Any] = {"spacing": spacing, "clip": stored.is_clip, **stored.settings}
        loaded = cls(image, **stated | keywords)
        stored.check_fits(Path(path), loaded._image.shape)
        loaded._engine.add_all(stored.steps, path)
        loaded._result = None
        return loaded

    def _add(self, step: steps.Step) -> Segmentation:
        self._engine.add(step)
        self._result = None
        return self.result
