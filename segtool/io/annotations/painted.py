"""Find the strokes in a painted picture: first what was painted on, then the paints."""

import io
from collections.abc import Callable
from pathlib import Path

import numpy as np
from PIL import Image

from segtool.core.arrays import EIGHT_NEIGHBOURS, Array, Bools, Floats, Ints
from segtool.core.colours import Colour, difference, named_by, packed, parse_colour, unpacked
from segtool.core.errors import InputError
from segtool.core.ids import run_starts
from segtool.core.limits import MAX_CLASSES
from segtool.core.threads import strips
from segtool.io.annotations.annotation import Annotation

SAME_PAINT = 64  # Blended colours that differ by no more than this, in any channel, are one.
_NOISE = 40  # What JPEG does to unpainted pixels stays below this.
_ROUNDING = 12  # Two programs decode one JPEG image to within this.
_MAX_PAINTS = 24  # More blended paints than this cannot be told apart.
_MAX_PROBES = 200_000
_BLACK = np.zeros(3, np.uint8)
_WHITE = np.full(3, 255, np.uint8)
# A pixel is a blend of two colours if it has at least this share of each,
_MIN_BLEND = 0.01
# and counts as painted from this share of the paint.
_SOLID_SHARE = 0.7
# Of the painted pixels, at most this share may be left without a paint.
_MAX_UNEXPLAINED = 0.05
# In a JPEG, a separate spot of fewer pixels is ringing.
_MIN_LOSSY_STROKE = 6


def ask_for_unmarked(path: Path) -> InputError:
    """Return the refusal of strokes whose unmarked pixels cannot be told."""
    return InputError(
        f"{path} is not mostly 0 (black), 255 (white), clear or a copy of the image, so its "
        "unmarked pixels are unknown; name their value with --unmarked. If it is a true mask, make "
        "strokes from it with `segtool simulate`."
    )


def read_painted(
    path: Path,
    rgb: Array,
    alpha: Array | None,
    lossy: bool,
    unmarked: tuple[str, ...],
    image: Callable[[], Array],
) -> Annotation:
    """Return the strokes in (H, W, 3) uint8 pixels, keyed by colour."""
    noise = _NOISE if lossy else 0
    canvas: Array | None = None
    if alpha is not None and alpha.min() < alpha.max() / 4:
        painted = alpha > alpha.max() / 4
    elif unmarked:
        painted = np.ones(rgb.shape[:2], bool)
    else:
        canvas = _canvas_of(path, rgb, max(noise, _ROUNDING), image())
        painted = _differs(rgb, canvas, max(noise, _ROUNDING if canvas.ndim > 1 else 0))
        if lossy and canvas.ndim > 1:
            painted &= _differs(rgb, _as_jpeg(canvas), noise)
    for text in unmarked:
        blank = _unmarked_colour(path, text, rgb)
        canvas = blank if canvas is None else canvas
        painted &= _differs(rgb, blank, noise)
    if not painted.any():
        return Annotation.numbered(np.zeros(rgb.shape[:2], np.uint8), ())

    colours = rgb[painted]
    scribbles = np.zeros(rgb.shape[:2], np.uint8)
    codes = packed(colours)
    distinct_codes = np.unique(codes[run_starts(codes)])
    if not lossy and len(distinct_codes) <= MAX_CLASSES and not _has_blends(rgb, painted):
        scribbles[painted] = np.searchsorted(distinct_codes, codes) + 1
        return Annotation.numbered(scribbles, tuple(unpacked(code) for code in distinct_codes))
    under = canvas[painted] if canvas is not None and canvas.ndim > 1 else canvas
    paints, scribbles[painted] = _separate_paints(path, colours, under, painted, lossy)
    return Annotation.numbered(scribbles, tuple(paints), blended=True)


def _canvas_of(path: Path, rgb: Array, tolerance: int, image: Array) -> Array:
    """Return black, white or the image: whichever explains most pixels, and over half of them."""
    step = max(int((rgb.shape[0] * rgb.shape[1] / _MAX_PROBES) ** 0.5), 1)
    some = rgb[::step, ::step]
    choices = [(_BLACK, _BLACK), (_WHITE, _WHITE)]
    if image.shape == rgb.shape:
        choices.append((image, image[::step, ::step]))
    changed = [_differs(some, sample, tolerance).mean() for _, sample in choices]
    if min(changed) >= 0.5:
        raise ask_for_unmarked(path)
    return choices[int(np.argmin(changed))][0]


def _as_jpeg(image: Array) -> Array:
    """Return the image with the smear that JPEG gives strong colour edges, which is no paint."""
    file = io.BytesIO()
    Image.fromarray(image).save(file, "jpeg", quality=90, subsampling="4:2:0")
    return np.asarray(Image.open(file))


def _unmarked_colour(path: Path, text: str, rgb: Array) -> Array:
    colour = parse_colour(text)
    if colour is None or max(colour) > 255:
        raise InputError(f"{path} is painted, so --unmarked needs a colour, not {text!r}.")
    if text.isalpha():  # "blue" means the blue that the picture is full of.
        codes, counts = np.unique(packed(rgb[::3, ::3].reshape(-1, 3)), return_counts=True)
        common = [unpacked(code) for code in codes[np.argsort(-counts)[:8]]]
        colour = named_by(text, common, _NOISE) or colour
    return np.array(colour, np.uint8)


def _differs(rgb: Array, canvas: Array, tolerance: int) -> Bools:
    differs = np.empty(rgb.shape[:2], bool)
    for rows in strips(rgb.shape[:2]):
        under = canvas[rows] if canvas.ndim > 1 else canvas
        far = np.maximum(rgb[rows], under) - np.minimum(rgb[rows], under) > tolerance
        differs[rows] = far[..., 0] | far[..., 1] | far[..., 2]
    return differs


def _has_blends(rgb: Array, painted: Bools) -> bool:
    """Tell whether some colour mostly lies part-way between the pixels on either side of it."""
    where = np.flatnonzero(painted)
    y, x = np.divmod(where[:: len(where) // _MAX_PROBES + 1], rgb.shape[1])
    centre = rgb[y, x].astype(np.float32)
    on_ramp = np.zeros(len(y), bool)
    for dy, dx in ((0, 1), (1, 0), (0, 2), (2, 0)):
        before = rgb[np.maximum(y - dy, 0), np.maximum(x - dx, 0)]
        after = rgb[np.minimum(y + dy, rgb.shape[0] - 1), np.minimum(x + dx, rgb.shape[1] - 1)]
        share, error = _mix(centre, before, after)
        on_ramp |= (share > _MIN_BLEND) & (share < 1 - _MIN_BLEND) & (error < _ROUNDING)
    _, which, counts = np.unique(packed(rgb[y, x]), return_inverse=True, return_counts=True)
    return bool((np.bincount(which, on_ramp) > counts / 2).any())


def _mix(colours: Floats, start: Array, end: Array) -> tuple[Floats, Floats]:
    """Return how far along start-to-end each colour lies, and how far off that line."""
    offset = colours - start
    line = end.astype(np.float32) - start
    share = (offset * line).sum(axis=-1) / np.maximum((line * line).sum(axis=-1), 1)
    return share, np.abs(offset - share[:, None] * line).max(axis=-1)


def _separate_paints(
    path: Path, colours: Array, under: Array | None, painted: Bools, lossy: bool
) -> tuple[list[Colour], Array]:
    """Peel off the strongest paint and its blends, again and again. Return paints and scribbles."""
    from scipy import ndimage  # Slow to import, and hard-edged strokes never get here.

    pieces = ndimage.label(painted, EIGHT_NEIGHBOURS)[0][painted]
    values = colours.astype(np.float32)
    strength = np.full(len(values), 255.0) if under is None else np.abs(values - under).max(axis=1)
    bins = (colours // 32).astype(np.intp) @ [64, 8, 1]
    slack = SAME_PAINT if lossy else _NOISE // 2
    left = strength > _NOISE
    paints: list[Colour] = []
    scribbles = np.zeros(len(values), np.uint8)
    for _ in range(4 * _MAX_PAINTS):
        if not left.any():
            return paints, scribbles
        # Weighing by strength favours a brush's solid core over its wide, faint rim.
        members = left & (bins == np.bincount(bins[left], strength[left] ** 4).argmax())
        paint = np.median(values[members], axis=0)
        solid = left & (np.abs(values - paint).max(axis=1) <= _NOISE)
        left &= ~solid
        touching = np.isin(pieces, np.unique(pieces[solid]))
        if under is not None:
            share, error = _mix(values, under, paint)
            blend = left & touching & (error < slack)
            solid |= blend & (share > _SOLID_SHARE) & (error < _NOISE)
            left &= ~blend
        colour = (int(paint[0]), int(paint[1]), int(paint[2]))
        known = [k for k, other in enumerate(paints) if difference(other, colour) <= SAME_PAINT]
        if not known and not _is_stroke(solid, scribbles, pieces, painted, lossy):
            continue
        scribbles[solid] = known[0] + 1 if known else len(paints) + 1
        paints += [] if known else [colour]
        if len(paints) > _MAX_PAINTS:
            break
    if left.sum() > _MAX_UNEXPLAINED * np.count_nonzero(scribbles) or len(paints) > _MAX_PAINTS:
        raise InputError(
            f"{path} has too many blended colours to tell its classes apart; "
            "paint with a hard brush in a few clear colours, and save as PNG."
        )
    return paints, scribbles


def _is_stroke(solid: Bools, scribbles: Array, pieces: Ints, painted: Bools, lossy: bool) -> bool:
    """Tell a paint from a seam or a speck: it has a stroke of its own, or a body in another's."""
    alone = solid & ~np.isin(pieces, np.unique(pieces[scribbles > 0]))
    if alone.any() and np.bincount(pieces[alone]).max() >= (_MIN_LOSSY_STROKE if lossy else 1):
        return True
    area = np.zeros(painted.shape, bool)
    area[painted] = solid
    area = area[:-2] & area[1:-1] & area[2:]
    return bool((area[:, :-2] & area[:, 1:-1] & area[:, 2:]).sum() > solid.sum() / 8)
