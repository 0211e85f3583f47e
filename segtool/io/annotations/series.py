"""Annotations that share one set of classes, though each file may show only some of them."""

from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from segtool.core.arrays import Bools
from segtool.core.classes import OBJECT, ClassMap
from segtool.core.colours import default_colour, describe, family
from segtool.core.errors import InputError
from segtool.core.ids import distinct, recode, too_many_classes
from segtool.core.image import Image
from segtool.core.limits import MAX_CLASSES, size_of
from segtool.core.notes import note
from segtool.core.prompts import Prompts
from segtool.core.resample import box_blur, resize_ids, shape_within
from segtool.io.annotations.annotation import Annotation, Key, Numbering, ReadOptions
from segtool.io.annotations.conventions import conventional_place, listed_ids, lone_id
from segtool.io.annotations.masks import read_mask, read_rough
from segtool.io.annotations.meaning import legend_of, listed_classes, unlisted_classes
from segtool.io.annotations.read import read_annotation
from segtool.io.stamps import read_stamp

_BLACK_AND_WHITE = {0, 255}
# Filled shapes cover over this share of an image, which few people's strokes do,
_MIN_FILLED_SHARE = 0.04
# and this share of them is deep: farther from their edge than this share of the side, or 4 pixels.
_MIN_DEEP_SHARE = 0.3
_DEPTH = 1 / 45
# In a volume, this share of them is inside along all three axes.
_MIN_SOLID_SHARE = 0.2


def read_example(path: Path, image: Image, options: ReadOptions) -> Annotation:
    """Read strokes, or a full mask as strokes on every pixel."""
    try:
        annotation = read_annotation(path, image, options)
    except InputError:
        with suppress(InputError):
            mask = _as_mask(path, image, options)
            if not options.unmarked and _is_filled(mask.values != min(mask.drawn)):
                return mask
        raise
    if not options.unmarked and _may_be_a_mask(annotation):
        drawn = np.isin(annotation.values, list(annotation.drawn))
        if annotation.keys == (255,) or "run" in read_stamp(path) or _is_filled(drawn):
            with suppress(InputError):
                annotation = _as_mask(path, image, options)
                note("Files with filled shapes were read as full masks; --unmarked overrules that.")
    return annotation.within(image.valid).sharing(options.shared_ids)


def read_instances(path: Path, image: Image, options: ReadOptions) -> Annotation:
    """Read a label image as a full mask of one class, with its objects as groups from 1."""
    mask = read_mask(path, options, image.grid)
    if mask.ids.shape != image.shape:
        raise InputError(
            f"{path} is {size_of(mask.ids.shape)} but {image.name} is {size_of(image.shape)}; "
            "check that they belong together."
        )
    is_object = mask.ids > 0
    groups = None
    if mask.instances is not None:
        groups = np.zeros(image.shape, np.int32)
        groups[is_object] = np.unique(mask.instances[is_object], return_inverse=True)[1] + 1
    annotation = Annotation.numbered(is_object + np.uint8(1), (0, 255))
    return replace(annotation, groups=groups).within(mask.within(image.valid).valid)


def classes_of(annotations: Mapping[Path, Annotation], options: ReadOptions) -> ClassMap:
    """Return the classes of all files together. Only their keys are looked at."""
    path = next(iter(annotations))
    if options.classes is not None:
        ids = [listed_ids(*each, options.classes).values() for each in annotations.items()]
        classes = listed_classes(path.parent, set().union(*ids), options)
        if len(classes) < 2:
            raise InputError(
                f"The strokes in {path.parent} hold fewer than two classes; draw on the background "
                "too."
            )
        return classes
    # Files of different forms name classes differently, so the form with the most classes decides.
    forms = defaultdict[object, list[Annotation]](list)
    for annotation in annotations.values():
        # Our own palette's green and red are ids, to which another file may add a third.
        is_ours = annotation.indexed and annotation.palette == tuple(
            map(default_colour, annotation.drawn)
        )
        keys = tuple(annotation.drawn if is_ours else annotation.drawn.values())
        forms[set(keys) == _BLACK_AND_WHITE or type(keys[0])].append(replace(annotation, keys=keys))
    legends = [
        legend_of((annotation.keys, annotation.blended) for annotation in form)
        for form in forms.values()
    ]
    unions = [
        list(legend) or sorted({key for annotation in form for key in annotation.keys}, key=str)
        for form, legend in zip(forms.values(), legends, strict=True)
    ]
    most = max(map(len, unions), default=0)
    if most < 2:
        raise InputError(
            f"The strokes beside {path} show {'one class only' if most else 'nothing'}; draw on "
            "the background too or, if they are full masks, add --unmarked 255."
        )
    if most > MAX_CLASSES:
        raise too_many_classes(path.parent)
    chosen = list(map(len, unions)).index(most)
    union = tuple(unions[chosen])
    first = list(forms.values())[chosen][0]
    whole = Annotation(first.values, dict(enumerate(union)), union, blended=first.blended)
    return unlisted_classes(path, whole, options, legends[chosen])


def prompts_among(
    classes: ClassMap, path: Path, annotation: Annotation, listed: ClassMap | None
) -> Prompts:
    """Return an annotation's scribbles, by the indices of classes that are already known."""
    if listed is not None:
        ids = listed_ids(path, annotation, listed)
        places = [
            classes.ids.index(class_id) if class_id in classes.ids else None
            for class_id in ids.values()
        ]
    else:
        places = _places(classes, annotation)
    table = dict.fromkeys(distinct(annotation.values, path), 0)
    for (value, key), place in zip(annotation.drawn.items(), places, strict=True):
        if place is None:
            raise InputError(
                f"{path} has strokes of {_spellings(key)[0]}, which is none of the classes "
                f"{', '.join(classes.names)}; draw all alike, or train with --classes."
            )
        table[value] = place + 1
    return Prompts(recode(annotation.values, table), classes)


def _places(classes: ClassMap, annotation: Annotation) -> list[int | None]:
    keys = list(annotation.drawn.values())
    names = classes.names
    spelled = [
        [*_spellings(key), *[str(value)] * annotation.indexed]
        for value, key in annotation.drawn.items()
    ]
    places = [
        next((names.index(word) for word in spellings if word in names), None)
        for spellings in spelled
    ]
    if None not in places or len(classes) > 2 or classes.foreground is None or len(keys) > 2:
        return places
    # An object and a background, in another form than the one that named the classes.
    first = conventional_place(keys) if keys[1:] else int(lone_id(keys[0]) != OBJECT)
    if first is None or (len(keys) == 1 and isinstance(keys[0], int) and lone_id(keys[0]) > 2):
        return places
    return [classes.foreground ^ (k != first) for k in range(len(keys))]


def _spellings(key: Key) -> list[str]:
    return [describe(key), str(family(key))] if isinstance(key, tuple) else [str(key)]


def _as_mask(path: Path, image: Image, options: ReadOptions) -> Annotation:
    ids = read_rough(path, image.grid, replace(options, labels="classes")).ids
    shown = distinct(ids, path)
    if options.classes and set(shown) == _BLACK_AND_WHITE:  # As a trimap, not as the list's ids.
        return Annotation.numbered(recode(ids, {0: 1, 255: 2}), (0, 255))
    return Annotation.of_ids(
        ids, shown, None, Numbering.LISTED if options.classes else Numbering.PLAIN
    )


def _may_be_a_mask(annotation: Annotation) -> bool:
    """Tell whether what was read as unmarked may be a class instead."""
    if annotation.numbering is not Numbering.PLAIN:
        return False
    return len(annotation.drawn) == 1 or (
        annotation.indexed and annotation.values.min() == 0 and 0 not in annotation.drawn
    )


def _is_filled(drawn: Bools) -> bool:
    """Tell shapes from strokes: they cover more, and much of them lies far from their edge."""
    if drawn.ndim == 3:
        return _is_solid(drawn)
    small = resize_ids(drawn, shape_within(drawn.shape, 1 << 16)).astype(np.float32)
    deep = box_blur(small, max(round(small.size**0.5 * _DEPTH), 4)) > 0.999
    return bool(small.mean() > _MIN_FILLED_SHARE and deep.sum() > _MIN_DEEP_SHARE * small.sum())


def _is_solid(drawn: Bools) -> bool:
    """Tell whether much lies inside along all three axes, as nothing drawn on planes does."""
    inner = drawn[1:-1, 2:-2, 2:-2] & drawn[:-2, 2:-2, 2:-2] & drawn[2:, 2:-2, 2:-2]
    inner &= (
        drawn[1:-1, :-4, 2:-2]
        & drawn[1:-1, 4:, 2:-2]
        & drawn[1:-1, 2:-2, :-4]
        & drawn[1:-1, 2:-2, 4:]
    )
    return bool(inner.sum() > _MIN_SOLID_SHARE * drawn.sum())
