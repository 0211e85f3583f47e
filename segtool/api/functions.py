"""The functions of the Python interface: `segment`, `train`, `load_model` and `classify`."""

import logging
import os
import warnings
from collections.abc import Iterable, Mapping, Sequence, Sized
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import numpy as np
from numpy.typing import ArrayLike

from segtool.api.arrays import image_of, sam_for
from segtool.api.segmentation import Segmentation, segmentation_of
from segtool.core.arrays import Array, Floats
from segtool.core.classes import BACKGROUND, OBJECT, ClassMap, one_spelling, spelled_alike
from segtool.core.decision import Decision
from segtool.core.errors import CallError, InputError
from segtool.core.ids import (
    as_ids,
    conventional_object,
    distinct,
    ids_for,
    recode,
    too_many_classes,
)
from segtool.core.image import Image
from segtool.core.limits import MAX_BANDS, MAX_CLASSES
from segtool.core.outlines import prompts_of_arrays, shows_object, steps_of
from segtool.core.points import checked_points
from segtool.core.prompts import Prompts
from segtool.core.settings import USUAL_SAM
from segtool.interactive.context import features_for
from segtool.interactive.segmenter import segmented
from segtool.io.annotations.annotation import ReadOptions
from segtool.learn.labels import UNLABELLED
from segtool.methods.defaults import (
    DEFAULT_METHOD,
    array_settings,
    image_settings,
    series_settings,
)
from segtool.methods.rows import row_probabilities

if TYPE_CHECKING:
    from segtool.classifier.model import PixelClassifier

_USUAL_BANDS = 4  # A last axis of up to this length holds bands, however small the image is.


@dataclass(frozen=True, eq=False)
class Classification:
    """What `classify` returns.

    Attributes:
        labels: (n,), each sample's class. Given labels are kept.
        classes: The classes, in sorted order.
        probabilities: (n, classes), each row summing to 1.
    """

    labels: Array
    classes: tuple[object, ...]
    probabilities: Floats = field(repr=False)


@dataclass(frozen=True, eq=False)
class Model:
    """What `train` and `load_model` return."""

    _classifier: "PixelClassifier" = field(repr=False)
    _read: ReadOptions = field(default_factory=ReadOptions, repr=False)

    @property
    def classes(self) -> tuple[int, ...]:
        """The ids, ascending."""
        return tuple(sorted(self._classifier.classes.ids))

    def predict(
        self,
        image: ArrayLike,
        *,
        threshold: float | None = None,
        min_area: int | None = None,
        sharpen: bool = False,
    ) -> Segmentation:
        """Segment an image or a volume with the same bands as in training.

        A model that was trained with --bands picks those bands, as the command does. An image that
        lacks some of them, but has as many as the model, is taken to hold just those.

        Args:
            image: (H, W) or (H, W, bands). A volume has one more axis in front.
            threshold: The probability from which a pixel is an object. Without it, each pixel
                gets its likeliest class.
            min_area: Objects of fewer pixels are removed. Without it, a model that learned from
                full masks removes what is far smaller than their objects; 0 keeps everything.
            sharpen: Have SAM redraw each object of a photo. It needs the `onnx` extra.
        """
        from segtool.interactive.trained import predict_and_correct

        bands = self._classifier.feature_config.bands
        picked = np.array(self._read.bands, int) - 1
        axes = _axes_of(image, bands, max(self._read.bands, default=0))
        checked = image_of(image, "The image", axes)
        if len(picked) and picked.max() < checked.bands:
            checked = replace(checked, pixels=checked.pixels[..., picked])
        features = features_for(checked, self._classifier.settings)
        sam = USUAL_SAM if sharpen else None
        result = predict_and_correct(
            self._classifier, Decision(threshold, min_area), features, sam=sam
        )
        return segmentation_of(result, checked)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the file that `load_model` and `segtool predict` read."""
        from segtool.workflows.train import save_model

        save_model(Path(path), self._classifier, self._read)


def segment(
    image: ArrayLike,
    scribbles: ArrayLike | None = None,
    *,
    points: Iterable[Sequence[float]] | None = None,
    box: Sequence[float] | None = None,
    rough: ArrayLike | None = None,
    subject: bool = False,
    spacing: Sequence[float] | None = None,
    method: str = DEFAULT_METHOD,
    refine: bool = True,
    pretrained: str | os.PathLike[str] | None = None,
    settings: Mapping[str, object] | None = None,
    seed: int = 0,
    unmarked: int | Iterable[int] = 0,
    foreground: int | None = None,
    keep_unmarked_regions: bool = False,
) -> Segmentation:
    """Give every pixel of an image one of the classes drawn on it.

    Args:
        image: (H, W) or (H, W, bands), of any depth. Three bands are taken as RGB.
        scribbles: (H, W) class ids. With the object alone drawn, the rest is the background.
            (Z, H, W) ids make the image a volume, of (Z, H, W) or (Z, H, W, bands).
        points: Clicks in order, each (x, y) on the object or (x, y, id). Id 2 is the background.
            In a volume, z follows y. Each corrects the mask of all that came before.
        box: (x0, y0, x1, y1) that the object lies inside; x1 and y1 are excluded.
            (x0, y0, z0, x1, y1, z1) makes the image a volume.
        rough: (H, W) or (Z, H, W) booleans or class ids that are about right.
        subject: Find the photo's subject, which any scribbles and points then correct. It needs
            the `onnx` extra. A photo that has none raises ValueError.
        spacing: A volume's step along Z, H and W, in any one unit. Without it, voxels are cubes.
            Give it to make the image a volume if points are the only prompt.
        method: The learner; `segtool methods` lists them.
        refine: Whether to add the spatial stage. Without it, the method runs as published.
        pretrained: "sam2", another size of it, or a folder. It needs the `onnx` extra.
        settings: Values that replace the method's defaults, such as {"graph.sigma": 0.1}.
        seed: The same inputs and seed give the same result.
        unmarked: The value, or values, of `scribbles` where nothing is drawn.
        foreground: The id that `.mask` shows.
        keep_unmarked_regions: Also keep regions that look like a class but hold no stroke.

    Raises:
        ValueError: An input or an option cannot be used. The message says why.
    """
    model = sam_for(pretrained, subject)
    chosen = image_settings(method, refine, settings, seed, keep_unmarked_regions, model)
    checked = image_of(image, "The image", _axes_shown(scribbles, rough, box, spacing), spacing)
    drawn = None if scribbles is None else ids_for(scribbles, checked.shape, "The scribbles array")
    blank = set(unmarked) if isinstance(unmarked, Iterable) else {unmarked}
    coarse = None if rough is None else ids_for(rough, checked.shape, "The rough mask")
    clicks = checked_points(() if points is None else points, checked.shape)
    prompts = prompts_of_arrays(checked.shape, drawn, blank, coarse, box, clicks, foreground)
    classes = prompts.classes
    ids = sorted(prompts.classes.ids)
    if foreground is not None:
        if foreground not in ids:
            raise CallError(f"foreground is {foreground!r}, which is none of the classes {ids}.")
        prompts = replace(
            prompts, classes=replace(classes, foreground=classes.ids.index(foreground))
        )
    if not (subject or shows_object(prompts, clicks)):
        held = "the background only" if prompts.scribbles.any() or clicks else "no strokes"
        raise InputError(
            f"The prompts hold {held}; draw on the object, give points=, box= or subject=, or "
            "name the unmarked value with unmarked=."
        )
    taken = steps_of(prompts, points=clicks, subject=subject)
    result = segmented(features_for(checked, chosen), chosen, taken, prompts.classes)
    dtype = np.dtype(np.uint8) if drawn is None else drawn.dtype
    if not np.array_equal(np.array(ids).astype(dtype), ids) or prompts.is_outlined():
        dtype = np.result_type(dtype, replace(result.classes, keep_ids=True).mask_values())
    return segmentation_of(result, checked, dtype)


def _axes_shown(
    scribbles: ArrayLike | None,
    rough: ArrayLike | None,
    box: Sequence[float] | None,
    spacing: Sequence[float] | None,
) -> int:
    """Return 3 if the prompts are for a volume, since its array may look like an image's."""
    if scribbles is not None:
        return as_ids(scribbles, "The scribbles array").ndim
    if rough is not None:
        return as_ids(rough, "The rough mask").ndim
    is_volume = spacing is not None if box is None else isinstance(box, Sized) and len(box) == 6
    return 3 if is_volume else 2


def train(
    images: Sequence[ArrayLike],
    scribbles: Sequence[ArrayLike | None],
    *,
    method: str = DEFAULT_METHOD,
    pretrained: str | os.PathLike[str] | None = None,
    settings: Mapping[str, object] | None = None,
    seed: int = 0,
    unmarked: int | Iterable[int] = 0,
    foreground: int | None = None,
    exposure: Literal["auto", "same", "varies"] = "auto",
) -> Model:
    """Learn from scribbles on a few images, and from unlabelled samples of all.

    The logger "segtool" warns of a class that is not learned, and of images unlike the drawn ones.

    Args:
        images: Each (H, W) or (H, W, bands), of any size but with the same bands.
        scribbles: For each image, (H, W) class ids or None. Booleans are a full mask.
            (Z, H, W) ids make it a volume.
        method: The learner; `segtool methods` lists them.
        pretrained: "dinov2" or a folder. It needs the `onnx` extra.
        settings: Values that replace the method's defaults, such as {"laprls.landmarks": 600}.
        seed: The same inputs and seed give the same model.
        unmarked: The value, or values, where nothing is drawn. For full masks of ids, pass ().
        foreground: The id that a result's `.mask` shows.
        exposure: "varies" levels each image by its own black and white, and "same" takes the
            values as they are. "auto" chooses whichever suits the series.

    Raises:
        ValueError: An input or an option cannot be used. The message says why.
    """
    from segtool.interactive.trained import train_classifier

    chosen = series_settings(
        method, settings, seed, None if pretrained is None else os.fspath(pretrained)
    )
    if exposure not in ("auto", "same", "varies"):
        raise CallError(f'exposure is "auto", "same" or "varies", not {exposure!r}.')
    if len(images) != len(scribbles):
        raise InputError(
            f"There are {len(images)} images and {len(scribbles)} scribbles; give a list of each, "
            "with None for an image without strokes."
        )
    blank = set(unmarked) if isinstance(unmarked, Iterable) else {unmarked}

    def image(k: int) -> Image:
        if (drawing := scribbles[k]) is None:
            return image_of(images[k], f"Image {k}", _axes_of(images[k], bands))
        return image_of(images[k], f"Image {k}", as_ids(drawing, f"Scribbles {k}").ndim)

    def values(k: int) -> Array:
        drawing = np.asarray(scribbles[k])
        if drawing.dtype == bool:  # In the ids of an object and its background.
            drawing = np.where(drawing, OBJECT, BACKGROUND if 0 in blank else 0)
        return ids_for(drawing, image(k).shape, f"Scribbles {k}")

    shown = {
        k: distinct(values(k), f"Scribbles {k}")
        for k, drawing in enumerate(scribbles)
        if drawing is not None
    }
    ids = sorted(set[int]().union(*shown.values()) - blank)
    if len(ids) > MAX_CLASSES:
        raise too_many_classes("The scribbles")
    if len(ids) < 2:
        raise InputError("The scribbles hold fewer than two classes; draw on the background too.")
    if foreground not in (None, *ids):
        raise CallError(f"foreground is {foreground!r}, which is none of the classes {ids}.")
    object_id = conventional_object(ids) if foreground is None else foreground
    classes = ClassMap.of_ids(ids, object_id)
    classes = replace(classes, keep_ids=object_id is None, background=0 if 0 in ids else BACKGROUND)

    def labelled(k: int) -> tuple[Image, Prompts]:
        table = {value: ids.index(value) + 1 if value in ids else 0 for value in shown[k]}
        return image(k), Prompts(recode(values(k), table), classes)

    with_strokes = [k for k in shown if set(shown[k]) - blank]
    bands = image(with_strokes[0]).bands
    without_strokes = [k for k in range(len(images)) if k not in with_strokes]
    others = [partial(image, k) for k in without_strokes]
    drawn = [partial(labelled, k) for k in with_strokes]
    trained = train_classifier(drawn, others, chosen, exposure)
    sentences = trained.confusion.warnings(classes.names)
    if unlike := ", ".join(str(without_strokes[place]) for place in trained.unlike):
        sentences.append(f"These images look unlike every one with scribbles: {unlike}.")
    for sentence in sentences:
        logging.getLogger("segtool").warning(sentence)
    return Model(trained.classifier)


def load_model(path: str | os.PathLike[str]) -> Model:
    """Read a model file. One that cannot be used raises ValueError, with the reason."""
    from segtool.workflows import train as files

    return Model(*files.load_model(Path(path)))


def _axes_of(values: ArrayLike, bands: int, last_band: int = 0) -> int:
    """Tell a volume without scribbles by the bands that it should have. No slice is very narrow."""
    shape = np.shape(values)
    if len(shape) != 3:
        return 3 if len(shape) == 4 else 2
    most_bands = max(min(min(shape[:2]) / 2, MAX_BANDS), _USUAL_BANDS, last_band)
    return 3 if bands == 1 and shape[2] > most_bands else 2


def classify(
    X: ArrayLike,  # noqa: N803 (as in scikit-learn)
    y: ArrayLike,
    *,
    method: str = DEFAULT_METHOD,
    settings: Mapping[str, object] | None = None,
    seed: int = 0,
    unlabelled: object = -1,
) -> Classification:
    """Give every row of X a class, learning from the few rows that have one.

    Args:
        X: (n, features) numbers.
        y: (n,) classes, numbers or text.
        method: The learner; `segtool methods` lists them.
        settings: Values that replace the method's defaults, such as {"graph.neighbors": 5}.
        seed: The same inputs and seed give the same result.
        unlabelled: The value of `y` that means no label. None, NaN and "" always do, also as text.

    Raises:
        ValueError: An input or an option cannot be used. The message says why.
    """
    chosen = array_settings(method, settings, seed)
    samples = np.asarray(X, np.float64)
    given = np.asarray(y, object)
    if samples.ndim != 2 or not samples.size or given.shape != samples.shape[:1]:
        raise InputError(
            f"X must be (n, features) and y (n,), not {samples.shape} and {given.shape}."
        )
    if not np.isfinite(samples).all():
        raise InputError("X holds NaN or infinite values; replace them with numbers.")
    blank = {unlabelled, None, "", str(unlabelled), "nan", "None"}  # NumPy makes text of them all.
    known = np.array([value not in blank and value == value for value in given])
    classes, indices = np.unique(one_spelling(given[known].tolist()), return_inverse=True)
    if warning := spelled_alike(name for name in classes.tolist() if isinstance(name, str)):
        warnings.warn(warning, stacklevel=2)
    labels = np.full(len(given), UNLABELLED)
    labels[known] = indices
    probabilities = row_probabilities(samples, labels, chosen)
    return Classification(
        classes[probabilities.argmax(axis=1)], tuple(classes.tolist()), probabilities
    )
