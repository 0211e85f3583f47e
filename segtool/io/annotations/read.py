"""Read a strokes file of any form as an Annotation that fits its image."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from segtool.core.arrays import Array, Bools, as_rows
from segtool.core.colours import PALETTE, Colour, named_by, parse_colour
from segtool.core.errors import InputError
from segtool.core.ids import as_ids, recode, tally, too_many_classes
from segtool.core.image import Image, may_hide_a_turn
from segtool.core.limits import MAX_CLASSES, size_of
from segtool.core.notes import note
from segtool.core.threads import strips
from segtool.io.annotations.annotation import Annotation, Numbering, ReadOptions, has_green_and_red
from segtool.io.annotations.outlines import names_in, read_outlines
from segtool.io.annotations.painted import ask_for_unmarked, read_painted
from segtool.io.images.decoded import Decoded, full_scale, upright
from segtool.io.images.read import decode
from segtool.io.names import is_outlines, is_prompts_file
from segtool.io.stamps import read_stamp

_DARKEST_PAINT = 64  # Grey values below this are ids; nobody could see them to paint with.
# In a soft trimap, a grey is at one of the three levels within this, which JPEG's noise stays
# under,
_TRIMAP_NOISE = 24
# and is marked within this of black or white.
_TRIMAP_MARKED = 40


def read_annotation(path: Path, image: Image, options: ReadOptions) -> Annotation:
    """Read strokes, and check them against the image's upright frame."""
    if is_prompts_file(path):
        raise InputError(f"{path} holds prompts in order, which only `segment` and `batch` take.")
    shape = image.shape
    turn = image.orientation if options.unrotated_strokes else 1
    if is_outlines(path):
        grid = replace(image.grid, shape=upright(image.pixels, turn).shape[:-1])
        annotation = read_outlines(path, grid, options.page)
        groups = None if annotation.groups is None else upright(annotation.groups, turn)
        annotation = replace(annotation, values=upright(annotation.values, turn), groups=groups)
        _check_frame(path, annotation.values.shape, image, options)
        return annotation
    decoded = decode(path, depth=shape[0] * image.is_volume).turned(turn)
    if decoded.tags.placement is not None:
        decoded = decoded.placed_on(image.grid, path, _unmarked_in(decoded, options))
    _check_frame(path, decoded.pixels.shape[:-1], image, options)
    annotation = _from_decoded(path, decoded.as_rows(), options.unmarked, lambda: _rgb_rows(image))
    return replace(
        annotation, values=annotation.values.reshape(shape), box=decoded.stamp.get("box")
    )


def survey_annotation(path: Path, image: Callable[[], Image], options: ReadOptions) -> Annotation:
    """Read strokes for their keys alone, opening the image only if they may be painted on it."""
    if is_outlines(path):
        return names_in(path)
    if options.unrotated_strokes:
        return read_annotation(path, image(), options)
    return _from_decoded(path, decode(path).as_rows(), options.unmarked, lambda: _rgb_rows(image()))


def _unmarked_in(decoded: Decoded, options: ReadOptions) -> int:
    """Return the value that goes on around cropped strokes."""
    named = [int(text) for text in options.unmarked if text.isdecimal()]
    usual = 255 if 2 * np.count_nonzero(decoded.pixels == 255) > decoded.pixels.size else 0
    return int(decoded.stamp.get("unmarked", named[0] if named else usual))


def _rgb_rows(image: Image) -> Array:
    return as_rows(image.rgb) if image.is_volume else image.rgb


def _check_frame(path: Path, shape: tuple[int, ...], image: Image, options: ReadOptions) -> None:
    if shape == image.shape:
        if may_hide_a_turn(image) and not read_stamp(path):  # segtool's own lie upright.
            way, otherwise = (
                ("as stored", "upright, leave out")
                if options.unrotated_strokes
                else ("upright", "as stored, add")
            )
            note(
                f"{image.name} is turned or mirrored by its EXIF tag, and {path} was read as drawn "
                f"on it {way}. If it was drawn on the image {otherwise} --unrotated-strokes."
            )
        return
    advice = "draw the strokes at the image's size"
    if len(shape) < len(image.shape):
        raise InputError(
            f"{image.name} is a stack of {image.shape[0]} pages, but {path} is one; pick one with "
            "--page N, read them as bands with --page all, or give strokes that are a stack too."
        )
    if len(shape) > len(image.shape):
        advice = "leave out --page" if options.page else "save the page you mean"
    elif image.is_volume:
        advice = "that is another grid, so draw the strokes on the volume's own"
    elif shape == image.shape[::-1] and image.orientation > 4:
        advice = (
            "leave out --unrotated-strokes"
            if options.unrotated_strokes
            else "the strokes fit only the image as stored, before its EXIF orientation rotates "
            "it, so pass --unrotated-strokes if they were drawn that way"
        )
    sides = " x ".join(map(str, image.shape[::-1]))
    raise InputError(f"{path} is {size_of(shape)} but {image.name} is {sides}; {advice}.")


def _from_decoded(
    path: Path, decoded: Decoded, unmarked: tuple[str, ...], image: Callable[[], Array]
) -> Annotation:
    pixels = decoded.pixels
    if pixels.shape[2] not in (1, 3):
        raise InputError(f"{path} has {pixels.shape[2]} bands; save strokes as grey or RGB.")

    def painted() -> Annotation:
        colours = pixels if pixels.shape[2] == 1 and decoded.palette is None else decoded.colours()
        if colours.dtype != np.uint8:
            full = full_scale(colours.dtype)
            colours = np.rint(colours * np.float32(255 / full)).clip(0, 255).astype(np.uint8)
        rgb = np.broadcast_to(colours, (*colours.shape[:2], 3))
        return read_painted(path, rgb, decoded.alpha, decoded.lossy, unmarked, image)

    if "slices" in decoded.stamp:  # The editor's, of a volume.
        drawn = _drawn(path, tally(pixels[..., 0], path), {decoded.stamp["unmarked"]})
        numbering = Numbering.LISTED if decoded.stamp["listed"] else Numbering.BRUSHES
        return Annotation.of_ids(pixels[..., 0], drawn, None, numbering)
    if decoded.segments:
        ids = as_ids(pixels[..., 0], path)
        counts = tally(ids, path)
        drawn = _drawn(
            path, counts, {0, *(_blank_ids(path, counts, unmarked, {}) if unmarked else ())}
        )
        return Annotation.of_ids(ids, drawn).with_segments(decoded.segments)
    if decoded.palette is not None:
        return _from_indexed(path, decoded, decoded.palette, unmarked, painted)
    if not _is_grey(pixels, 8 if decoded.lossy else 0):
        return painted()
    valid = decoded.valid
    if decoded.alpha is not None and pixels.dtype != np.uint8:  # Ids too wide to be paints.
        valid = decoded.alpha > 127
    if valid is not None:
        return _from_gaps(path, pixels[..., 0], valid, unmarked)
    grey = as_ids(pixels[..., 0], path)
    counts = tally(grey, path)
    if decoded.alpha is None and not unmarked and (trimap := _trimap(grey, counts)):
        return trimap
    inner = [value for value in counts if value not in (0, 255)]
    if decoded.lossy and 0 < max(counts) < _DARKEST_PAINT:
        raise InputError(f"{path} is a lossy file, which blurs class ids; save the strokes as PNG.")
    may_be_painted = decoded.lossy or (len(inner) > 2 and max(inner) >= _DARKEST_PAINT)
    if decoded.alpha is not None or (pixels.dtype == np.uint8 and may_be_painted):
        annotation = painted()
        if not annotation.blended:  # Exact greys are ids.
            return Annotation.numbered(annotation.values, tuple(map(_level, annotation.keys)))
        return annotation
    return Annotation.of_ids(grey, _drawn(path, counts, _blank_ids(path, counts, unmarked, {})))


def _from_indexed(
    path: Path,
    decoded: Decoded,
    palette: Array,
    unmarked: tuple[str, ...],
    painted: Callable[[], Annotation],
) -> Annotation:
    """A trimap, or a bright green and red pair, wins over the indices. Otherwise indices count."""
    indices = decoded.pixels[..., 0]
    counts = tally(indices, path)
    colours: dict[int, Colour] = {index: tuple(palette[index].tolist()) for index in counts}
    levels = {colour[0] if len(set(colour)) == 1 else -1 for colour in colours.values()}
    inverted = decoded.is_white_first() and 2 * counts.get(0, 0) > indices.size
    if (
        not (unmarked or inverted)
        and decoded.alpha is None
        and levels in ({0, 127, 255}, {0, 128, 255})
    ):
        return _from_decoded(path, Decoded(palette[:, :1][indices]), unmarked, lambda: palette)
    numbering = numbering_of(decoded)
    # In the editor's files, strokes may cover every pixel.
    known = set(counts) if numbering is Numbering.PLAIN else set(decoded.clear)
    clear = set() if unmarked else known & set(decoded.clear)
    try:
        blank = clear or _blank_ids(path, counts, unmarked, colours)
    except InputError:
        if unmarked:
            raise
        return painted()
    annotation = Annotation.of_ids(indices, _drawn(path, counts, blank), palette, numbering)
    if (
        numbering is Numbering.PLAIN
        and annotation.palette[2:]
        and has_green_and_red(annotation.palette)
    ):
        with suppress(InputError):  # A soft brush, reduced to a palette.
            if len((soft := painted()).keys) == 2 and soft.blended:
                return soft
    return annotation


def _from_gaps(path: Path, values: Array, valid: Bools, unmarked: tuple[str, ...]) -> Annotation:
    """Read ids that have no data where nothing is drawn, besides any usual unmarked value."""
    ids = as_ids(np.where(valid, values, 0), path)
    counts = tally(ids[valid][None], path) if valid.any() else {}
    blank = set[int]()
    if unmarked or 2 * max(counts.get(0, 0), counts.get(255, 0)) > valid.size:
        blank = _blank_ids(path, counts, unmarked, {})
    return Annotation.of_ids(ids, _drawn(path, counts, blank)).within(valid)


def numbering_of(decoded: Decoded) -> Numbering:
    """Tell the editor's files by their stamp or, from before stamps, by their palette."""
    if decoded.stamp.get("listed"):
        return Numbering.LISTED
    ours = len(decoded.clear) == 1 and np.array_equal(np.asarray(decoded.palette), PALETTE)
    return Numbering.BRUSHES if ours else Numbering.PLAIN


def _is_grey(pixels: Array, tolerance: int) -> bool:
    for rows in strips(pixels.shape[:2]):
        first = pixels[rows, :, 0]
        for band in range(1, pixels.shape[2]):
            other = pixels[rows, :, band]
            if (np.maximum(first, other) - np.minimum(first, other)).max() > tolerance:
                return False
    return True


def _level(key: object) -> int:
    assert isinstance(key, tuple)
    return int(key[0])


def _trimap(grey: Array, counts: dict[int, int]) -> Annotation | None:
    """Read black, mid grey and white, allowing for soft edges and JPEG noise between them."""
    levels = (0, 128, 255)
    at_levels = [
        sum(n for value, n in counts.items() if abs(value - level) < _TRIMAP_NOISE)
        for level in levels
    ]
    exact = len(counts) == 3 and min(counts) == 0 and max(counts) == 255
    if exact:
        if not 127 <= list(counts)[1] <= 128:
            return None
    elif len(counts) < 8 or min(at_levels) == 0 or at_levels[1] <= grey.size - sum(at_levels):
        return None
    table = {
        value: 1 if value < _TRIMAP_MARKED else 2 if value > 255 - _TRIMAP_MARKED else 0
        for value in counts
    }
    return Annotation.numbered(recode(grey, table), (0, 255))


def _blank_ids(
    path: Path, counts: dict[int, int], unmarked: tuple[str, ...], colours: dict[int, Colour]
) -> set[int]:
    if not unmarked:
        blank = {value for value in (0, 255) if 2 * counts.get(value, 0) > sum(counts.values())}
        if not blank:
            raise ask_for_unmarked(path)
        return blank
    colours = colours or {value: (value, value, value) for value in counts}
    blank = set()
    for text in unmarked:
        if text.removeprefix("-").isdecimal():
            blank.add(int(text))
        elif parse_colour(text) is None:
            raise InputError(f"--unmarked needs a value or a colour of {path}, not {text!r}.")
        else:
            meant = named_by(text, list(colours.values()), 0)
            blank |= {value for value, colour in colours.items() if colour == meant}
    return blank


def _drawn(path: Path, counts: dict[int, int], blank: set[int]) -> list[int]:
    drawn = [value for value in counts if value not in blank]
    if len(drawn) > MAX_CLASSES:
        raise too_many_classes(path)
    return drawn
