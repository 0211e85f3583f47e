"""Read a truth or a predicted mask as ids. Its values count, not the shades that they show as."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from segtool.core.arrays import Array, Bools
from segtool.core.classes import BACKGROUND, OBJECT, ClassMap, is_background
from segtool.core.colours import describe, packed, unpacked
from segtool.core.errors import InputError, about
from segtool.core.ids import as_ids, distinct, recode
from segtool.core.image import filled
from segtool.core.metrics import Mask, fit_truth, truth_classes
from segtool.core.notes import collecting, note
from segtool.core.placement import Grid, placed_on
from segtool.core.resample import resize_ids
from segtool.io.annotations.annotation import IdSet, ReadOptions, shared_ids
from segtool.io.annotations.instances import numbers_in
from segtool.io.annotations.outlines import mask_of_outlines
from segtool.io.annotations.recorded import BACKGROUND_ID, recorded_instances
from segtool.io.images.decoded import Decoded, full_scale
from segtool.io.images.read import decode
from segtool.io.names import is_outlines

_VOC_VOID = (224, 224, 192)
_MAX_FLAT_COLOURS = 16  # Any more under an alpha channel are a photo.
_MAX_PROBES = 1_000_000
_COLOUR_PROBES = 5000  # So many pixels are enough to tell a photo from flat colours.
# A soft matte comes within this share of full scale at both ends,
_END_SHARE = 0.1
# and, if it has flat steps, more than so many distinct values between them.
_RAMP_VALUES = 200
# In a lossy black and white mask, at most this share lies in flat areas between these two greys.
_MAX_GREY_SHARE = 0.02
_DARK = 64
_LIGHT = 192


class EmptyMaskError(InputError):
    """A rough mask shows no object."""


def read_mask(
    path: Path,
    options: ReadOptions = ReadOptions(),
    grid: Grid | None = None,
    known: Mapping[str, int] | None = None,
) -> Mask:
    """Return a mask's ids, on any scan's grid. A cut-out, a matte and a JPEG become 0 and 255.

    Outlines are drawn on the grid, with the `known` id of each class's name.
    """
    if is_outlines(path):
        return mask_of_outlines(path, grid, options, known or {})
    return mask_from(path, decode(path), options, grid)


def options_for_run(paths: Iterable[Path], options: ReadOptions) -> ReadOptions:
    """Return the options under which a run's masks are all read alike.

    If one has too many numbers for classes, all hold instances. Otherwise they may share ids,
    unless black and white ones show a run of two classes.
    """
    id_sets = []
    for path in paths if options.labels != "instances" else ():
        with suppress(InputError), collecting():  # The mask's own job will say what is wrong.
            mask = read_mask(path, options)
            if mask.is_label_image:
                return replace(options, labels="instances")
            ids, _ = truth_classes(mask.ids, options.ignore, [])
            if ids == [0, 255]:
                return options
            if ids != [0]:  # An empty mask looks the same in any numbering.
                id_sets.append(IdSet(frozenset(ids)))
    return replace(options, shared_ids=shared_ids(id_sets))


def mask_from(path: Path, decoded: Decoded, options: ReadOptions, grid: Grid | None = None) -> Mask:
    """Return the ids and any instances of a mask that is decoded already."""
    recorded = recorded_instances(path, decoded.stamp, decoded.pixels[..., 0])
    if grid is not None and decoded.tags.placement is not None:
        if recorded is not None:
            recorded = placed_on(grid, recorded, decoded.grid(path), 0)
        blank = 0 if options.labels == "instances" else _background_of(decoded, options.classes)
        decoded = decoded.placed_on(grid, path, blank)
    numbers = numbers_in(path, decoded, options)
    if numbers is None:
        mask = _mask_of_classes(path, decoded, options.classes)
        background = decoded.stamp.get(BACKGROUND_ID, 0 if recorded is not None else None)
        return replace(mask, instances=recorded, background=background)
    valid = None if options.ignore is None else numbers != options.ignore
    if decoded.valid is not None and not numbers[decoded.valid].all():  # Unless 0 means no data.
        valid = decoded.valid if valid is None else valid & decoded.valid
    # With one number alone, it is an ordinary mask, whose objects are its connected parts.
    is_binary = not ((numbers > 0) & (numbers < numbers.max())).any()
    return Mask(_black_and_white(numbers > 0), valid, None if is_binary else numbers, True)


def _mask_of_classes(path: Path, decoded: Decoded, listed: ClassMap | None) -> Mask:
    shape = decoded.pixels.shape[:-1]
    decoded = decoded.as_rows()
    pixels = decoded.pixels
    valid = decoded.valid
    if valid is not None:
        if not valid.any():
            raise InputError(f"{path} has no data in any pixel; check its no-data value.")
        is_burnt = not np.ptp(pixels[valid]) and pixels[valid].any() and "run" not in decoded.stamp
        if is_burnt:  # Only the object has data, so the rest is its background.
            decoded = replace(decoded, pixels=np.where(valid[..., None], pixels, 0))
            valid = None
        else:
            decoded = replace(decoded, pixels=filled(pixels, valid))
    return Mask(
        _ids_of(path, decoded, listed).reshape(shape),
        None if valid is None else valid.reshape(shape),
    )


def _background_of(decoded: Decoded, listed: ClassMap | None) -> int:
    """Return the value that goes on around a cropped mask."""
    if listed is not None and not decoded.segments:
        return listed.background
    is_of_two_classes = (decoded.pixels.min(), decoded.pixels.max()) == (OBJECT, BACKGROUND)
    return BACKGROUND if is_of_two_classes and not decoded.segments else 0


def _ids_of_segments(path: Path, decoded: Decoded, listed: ClassMap | None) -> Array:
    """Names count before values: a class list's, and that of the background."""
    ids = as_ids(decoded.pixels[..., 0], path)
    table = {value: value for value in distinct(ids, path)}
    names = {value: decoded.segments[value].name for value in table if value in decoded.segments}
    table |= {value: 0 for value, name in names.items() if is_background(name)}
    if listed is not None:
        by_name = {value: listed.id_named(name) for value, name in names.items()}
        known = {value: class_id for value, class_id in by_name.items() if class_id is not None}
        table |= {0: listed.background, **known} if known == by_name else {}
    return recode(ids, table, ids.dtype)


def _ids_of(path: Path, decoded: Decoded, listed: ClassMap | None) -> Array:
    if decoded.segments and "run" not in decoded.stamp:
        return _ids_of_segments(path, decoded, listed)
    pixels = decoded.pixels
    alpha = decoded.alpha
    palette = decoded.palette
    if alpha is not None and _is_cutout(decoded, alpha):
        return _black_and_white(alpha > alpha.max() / 2)
    if listed is not None and (ids := _by_colour(path, decoded, listed)) is not None:
        return ids
    if palette is not None and not decoded.stamp:
        used = palette[distinct(pixels[..., 0], path)]
        greys = (used == used[:, :1]).all()
        if decoded.is_white_first() and greys and len(used) == 2:
            note(f"{path} shows its 0 as white. That is read as the background all the same.")
        # An optimiser indexes a black and white mask, or a soft one, in whatever order it likes.
        elif greys and 255 in used and not decoded.is_white_first():
            shades = palette[:, :1][pixels[..., 0]]
            pixels = (
                shades if np.isin(used, (0, 128, 255)).all() or _is_soft(shades[..., 0]) else pixels
            )
    elif palette is None and alpha is not None:
        pixels = pixels * (alpha[..., None] > 127)
    if decoded.lossy:
        return _thresholded(path, pixels.max(axis=2))
    if (pixels != pixels[..., :1]).any():
        shown = np.asarray(pixels.any(axis=2))
        if np.ptp(pixels[shown], axis=0).any():
            raise InputError(
                f"{path} has several colours, which name no class ids; "
                "save it as a grey or indexed image, or name its colours with --classes."
            )
        return _black_and_white(shown)
    if "run" not in decoded.stamp and _is_soft(pixels[..., 0]):
        note("Masks with soft edges were cut at half of their range.")
        return _black_and_white(pixels[..., 0] > pixels.max() / 2)
    return as_ids(pixels[..., 0], path)


def _black_and_white(inside: Bools) -> Array:
    return np.asarray(inside, np.uint8) * 255


def _is_cutout(decoded: Decoded, alpha: Array) -> bool:
    """Tell whether the opacity is the mask: over one colour, or over a photo."""
    if not np.ptp(decoded.pixels, axis=(0, 1)).any() or (
        "run" in decoded.stamp and decoded.palette is None
    ):
        return True
    shown = decoded.colours()[alpha > 127]
    some = shown[:: len(shown) // _COLOUR_PROBES + 1]
    return decoded.stamp == {} and len(np.unique(some, axis=0)) > _MAX_FLAT_COLOURS


def _is_soft(grey: Array) -> bool:
    """Tell a ramp from nothing to full scale, which has no flat areas between them, from ids."""
    top = float(grey.max())
    full = 255 if grey.dtype.kind == "f" and grey.max() > 1 else full_scale(grey.dtype)
    if not ((1 - _END_SHARE) * full <= top <= full and 0 <= grey.min() <= _END_SHARE * full):
        return False
    between = (grey > grey.min()) & (grey < top)
    places = np.flatnonzero(between[:-1, :-1])
    y, x = np.divmod(places[:: len(places) // _MAX_PROBES + 1], max(grey.shape[1] - 1, 1))
    values = grey[y, x]
    count = len(np.unique(values))
    flat = (values == grey[y + 1, x]) & (values == grey[y, x + 1])
    if count < (1 if full == 1 else 2) or values.max() < full / 4:
        return False
    # A wide ramp in 8 bits has flat steps, but it also has nearly every value.
    return bool(full == 1 or flat.mean() < 0.5 or count > _RAMP_VALUES)


def _by_colour(path: Path, decoded: Decoded, listed: ClassMap) -> Array | None:
    """Return the ids of a mask in the list's colours, or None if its own values are what counts."""
    if decoded.stamp or decoded.lossy or decoded.colours().shape[2] != 3:
        return None
    shown = (
        decoded.colours()
        if decoded.alpha is None
        else decoded.colours() * (decoded.alpha[..., None] > 127)
    )
    codes = packed(shown >> 8 * (shown.itemsize - 1) if shown.dtype.kind == "u" else shown)
    colours = {code: unpacked(code) for code in distinct(codes, path)}
    known = {_VOC_VOID: 255} | {colour: k for k, colour in enumerate(listed.palette)}
    strange = [colour for colour in colours.values() if colour not in known]
    if strange and (decoded.palette is not None or all(len(set(c)) == 1 for c in colours.values())):
        return None
    for colour in strange or colours.values():
        if colour in strange or listed.palette.count(colour) > 1:
            raise InputError(
                f"{path} has the colour {describe(colour)}, which the class list gives to "
                f"{'no class' if strange else 'several classes'}; correct the list."
            )
    return recode(codes, {code: known[colour] for code, colour in colours.items()})


def _thresholded(path: Path, grey: Array) -> Array:
    middling = (grey > _DARK) & (grey < _LIGHT)
    plateau = middling[2:, 2:] & middling[:-2, :-2] & middling[2:, :-2] & middling[:-2, 2:]
    if 0 < grey.max() < 128 or plateau.sum() > _MAX_GREY_SHARE * grey.size:
        raise InputError(
            f"{path} is a lossy file that is not black and white, so its classes are lost; "
            "save the mask as PNG."
        )
    return (grey > 127).astype(np.uint8) * 255


def read_rough(path: Path, grid: Grid, options: ReadOptions) -> Mask:
    """Return a rough mask at its image's size. What a truth would not score is background."""
    mask = read_mask(path, options, grid)
    ids = mask.ids
    with about(path):
        classes, void = truth_classes(ids, None, [])
    if len(classes) < 2:
        raise EmptyMaskError(
            f"{path}: The rough mask is empty or all one value; it must show an object."
        )
    with about(path):
        if void:
            note(f"Pixels of value {void[0]} in {path} were taken as class {classes[0]}.")
            ids = recode(
                ids,
                {class_id: class_id for class_id in classes} | dict.fromkeys(void, classes[0]),
                ids.dtype,
            )
        if ids.shape == grid.shape:
            return replace(mask, ids=ids)
        instances = None if mask.instances is None else resize_ids(mask.instances, grid.shape)
        return Mask(fit_truth(ids, grid.shape), None, instances, mask.is_label_image)
