"""Prompts in order: the steps of a Segmenter, as plain values.

Positions are (x, y), or (x, y, z) in a volume. `instance` is the number of the step's object, and
`label` names its class. With no instance, as from --point, a step is for the class as a whole.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import TypeAlias

import numpy as np
import PIL.Image
from PIL import ImageDraw

from segtool.core.arrays import Array, Bools, Floats, Ints
from segtool.core.classes import (
    BACKGROUND,
    BACKGROUND_NAME,
    OBJECT,
    ClassMap,
    composed,
    is_background,
)
from segtool.core.errors import InputError
from segtool.core.ids import tally_by_appearance, too_many_classes
from segtool.core.limits import MAX_CLASSES, MAX_COORDINATE, MAX_NUMBER
from segtool.core.points import checked_place
from segtool.core.prompts import Prompts

Label: TypeAlias = int | str | None
UNNAMED = "object"  # The class of an object without a label, beside others that have names.
PLANES = ("xy", "xz", "yz")  # Through each axis of a volume's array.


@dataclass(frozen=True)
class Click:
    """One pixel that lies on the object or, unless `positive`, off it."""

    position: Sequence[float]
    positive: bool = True
    instance: int | None = 1
    label: Label = None

    def pixels(self, shape: tuple[int, ...], _spacing: Floats) -> Ints:
        """Return its (1, axes) place in an array."""
        return np.array([checked_place(self.position, shape)])


@dataclass(frozen=True)
class Line:
    """A line of a round brush.

    In a volume it lies in one `plane`, which is "xy", "xz" or "yz", and by default the first of
    these that holds its points. Its width counts along that plane's finer axis.
    """

    points: Sequence[Sequence[float]]
    width: float = 1
    positive: bool = True
    instance: int | None = 1
    label: Label = None
    plane: str | None = None

    def pixels(self, shape: tuple[int, ...], spacing: Floats) -> Ints:
        """Return the (n, axes) pixels that it covers in an array. It may run off that."""
        if not (isinstance(self.width, Real) and 0 < float(self.width) < MAX_COORDINATE):
            raise InputError(f"A stroke's width is a positive number, not {self.width!r}.")
        places = _places_of(self.points, len(shape))
        axes = self._axes_of(places)
        stretch = spacing[axes] / spacing[axes].min()
        reach = math.ceil(self.width / 2)
        start = (places.min(axis=0) - reach).clip(0)[axes]
        stop = np.minimum(places.max(axis=0) + reach + 1, shape)[axes]
        sides = (stop - start).clip(1)
        corners = places[:, axes] - start
        # The brush is round on square pixels. Each voxel takes the one at its centre.
        covered = _drawn((corners + 0.5) * stretch, np.ceil(sides * stretch), self.width)
        if stretch.max() > 1:
            rows, columns = ((np.arange(sides[k]) + 0.5) * stretch[k] for k in (0, 1))
            covered = covered[rows.astype(int)][:, columns.astype(int)] | _drawn(corners, sides, 1)
        drawn = np.argwhere(covered) + start
        pixels = np.tile(places[0], (len(drawn), 1))
        pixels[:, axes] = drawn
        pixels = pixels[((pixels >= 0) & (pixels < shape)).all(axis=1)]
        if not len(pixels):
            raise InputError("The stroke lies wholly outside the image.")
        return np.asarray(pixels)

    def _axes_of(self, places: Ints) -> list[int]:
        """Return the two axes of the array that it is drawn along."""
        if places.shape[1] == 2:
            return [0, 1]
        for through, plane in enumerate(PLANES):
            if self.plane in (None, plane) and not np.ptp(places[:, through]):
                return [axis for axis in range(3) if axis != through]
        raise InputError(
            f"A stroke in a volume must keep its x, its y or its z, and so lie in its plane: "
            f"{', '.join(PLANES)}."
        )


@dataclass(frozen=True)
class Stroke(Line):
    """A line that lies on the object or, unless `positive`, off it."""


@dataclass(frozen=True)
class Scribbled(Stroke):
    """A stroke from a picture, whose points are all of its pixels."""

    def pixels(self, shape: tuple[int, ...], _spacing: Floats) -> Ints:
        return _places_of(self.points, len(shape))


@dataclass(frozen=True)
class Paint(Line):
    """A line whose very pixels the object gets or, unless `positive`, loses."""


@dataclass(frozen=True)
class Box:
    """What the object lies inside: its least corner, and the opposite one, which is excluded."""

    corners: Sequence[float]
    instance: int = 1
    label: Label = None


@dataclass(frozen=True, eq=False)
class Scribbles:
    """A whole array of strokes, as class ids."""

    values: Array
    unmarked: tuple[int, ...] = (0,)
    instance: int = 1
    label: Label = None


@dataclass(frozen=True, eq=False)
class Rough:
    """A mask to start from, as booleans or class ids."""

    values: Array
    instance: int = 1
    label: Label = None


@dataclass(frozen=True)
class Subject:
    """The photo's subject, as the pretrained models find it, to start from."""

    instance: int | None = 1
    label: Label = None


@dataclass(frozen=True)
class Recompute:
    """Weigh all the prompts so far at once."""


@dataclass(frozen=True, eq=False)
class Picture:
    """What files of strokes and masks say: prompts with no order, whose classes are known.

    With `keeps_rough`, the rough mask is a finished one, which the strokes only correct.
    """

    prompts: Prompts
    keeps_rough: bool = False
    instance: int | None = None


@dataclass(frozen=True, eq=False)
class Instances:
    """Finished objects, in place of all so far: each pixel's number, and the labels of 1, 2..."""

    values: Array
    labels: Sequence[Label]


@dataclass(frozen=True, eq=False)
class Tracked(Instances):
    """The objects that were followed into a frame, with the numbers of those that are `hidden`."""

    hidden: Sequence[int] = ()

    @classmethod
    def of(cls, owners: Array, labels: Mapping[int, Label]) -> "Tracked":
        """Return the step, given the label of each object by its number."""
        listed = [labels.get(number) for number in range(1, max(labels, default=0) + 1)]
        return cls(owners, listed, sorted(labels.keys() - tally_by_appearance(owners).keys()))


@dataclass(frozen=True)
class Relabel:
    """Give an object another class."""

    instance: int
    label: Label


@dataclass(frozen=True)
class Join:
    """Make an object a part of another."""

    instance: int
    into: int


@dataclass(frozen=True)
class Split:
    """Make an object of each of an object's pieces, as --split finds them."""

    instance: int


@dataclass(frozen=True)
class Delete:
    """Remove an object, with its prompts."""

    instance: int


# The steps that say which pixels are which object, and are no prompts themselves.
Regrouping: TypeAlias = Instances | Join | Split | Delete
Prompt: TypeAlias = Click | Stroke | Paint | Box | Scribbles | Rough | Subject | Picture
Step: TypeAlias = Prompt | Recompute | Relabel | Regrouping


def checked_instance(instance: object) -> int:
    """Return an object's number."""
    if (
        isinstance(instance, bool)
        or not isinstance(instance, Integral)
        or not 0 < int(instance) <= MAX_NUMBER
    ):
        raise InputError(f"An instance is a whole number from 1 to {MAX_NUMBER}, not {instance!r}.")
    return int(instance)


def checked_label(label: object) -> Label:
    """Return a class's name or id."""
    if isinstance(label, str) and label.strip() and not is_background(label):
        return composed(label)
    if (
        isinstance(label, Integral)
        and not isinstance(label, bool)
        and 0 <= int(label) <= MAX_NUMBER
    ):
        return int(label)
    if label is None:
        return None
    raise InputError(
        f"A label is the name of an object's class, or an id from 1 to {MAX_NUMBER}; not {label!r}."
    )


def labels_in(step: Step) -> list[Label]:
    """Return those that a step gives its objects."""
    if isinstance(step, Instances):
        return list(step.labels)
    return [step.label] if hasattr(step, "label") else []


def names_among(labels: Iterable[Label]) -> list[str]:
    """Return the names of some labels' classes, sorted."""
    labels = set(labels)
    names = {label for label in labels if isinstance(label, str)}
    return sorted(names | {UNNAMED} if names and None in labels else names)


def classes_of_labels(labels: Iterable[Label], legend: Mapping[str, int] | None = None) -> ClassMap:
    """Return the classes of some objects, and their background.

    Without labels, they are an object and a background, as from strokes. Otherwise the background
    is 0, and names take the free ids in sorted order, unless a batch's `legend` has numbered them.
    """
    labels = set(labels)
    if 0 in labels:
        raise InputError("The label 0 is the background, unless a class list says otherwise.")
    if labels <= {None}:
        return replace(ClassMap.of_ids([OBJECT, BACKGROUND], OBJECT), keep_ids=False)
    names = {label: str(label) for label in labels if isinstance(label, int)}
    for name in names_among(labels):
        class_id = (legend or {}).get(name, OBJECT)
        while class_id in names:
            class_id += 1
        names[class_id] = name
    if None in labels and UNNAMED not in names.values():
        names.setdefault(OBJECT, str(OBJECT))
    if len(names) >= MAX_CLASSES:
        raise too_many_classes("The list of labels")
    ids = sorted(names)
    return ClassMap((0, *ids), (BACKGROUND_NAME, *(names[class_id] for class_id in ids)))


def index_of_label(label: Label, classes: ClassMap) -> int:
    """Return the index of a label's class."""
    class_id = label if isinstance(label, int) else classes.id_named(label or UNNAMED)
    if label is None and class_id is None:
        is_object = classes.objects()
        class_id = min(np.compress(is_object, classes.ids).tolist())
    if class_id not in classes.ids:
        raise InputError(f"The label {label!r} is not in the class list; add it.")
    return classes.ids.index(class_id)


def _drawn(corners: Array, sides: Array, width: float) -> Bools:
    """Return a canvas with a round line through some (y, x)."""
    canvas = PIL.Image.new("1", (int(sides[1]), int(sides[0])))
    pen = ImageDraw.Draw(canvas)
    points = [(x, y) for y, x in np.floor(corners).astype(int).tolist()]
    pen.line(points, 1, max(round(width), 1))
    pen.point(points, 1)
    for point in points if width > 1 else ():
        pen.circle(point, (width - 1) / 2, 1)
    return np.asarray(canvas)


def _places_of(points: Sequence[Sequence[float]], axes: int) -> Ints:
    """Return (n, axes) whole positions, in the order of an array's axes."""
    try:
        positions = np.array(points, float)
    except (TypeError, ValueError):
        positions = np.empty(0)
    if (
        positions.shape[1:] != (axes,)
        or not positions.size
        or not (np.abs(positions) < MAX_COORDINATE).all()
    ):
        form = "(x, y)" if axes == 2 else "(x, y, z)"
        raise InputError(f"A stroke is a list of one or more {form} near the image.")
    return np.asarray(np.floor(positions[:, ::-1]), np.intp)
