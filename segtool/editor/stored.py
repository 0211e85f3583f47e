"""An image's scribbles as the editor stores them: a label image, with its history in its stamp."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from segtool.core.arrays import Array
from segtool.core.classes import BACKGROUND, OBJECT, ClassMap
from segtool.core.colours import PALETTE
from segtool.core.errors import InputError
from segtool.core.ids import distinct, recode
from segtool.core.image import Image
from segtool.core.prompts import Prompts
from segtool.editor.canvas import Canvas, Step, stroke_from
from segtool.editor.project import Place
from segtool.io.annotations.annotation import Annotation, Numbering, ReadOptions
from segtool.io.annotations.conventions import conventional_place, id_of_brush, listed_ids, lone_id
from segtool.io.annotations.meaning import interpret, unlisted_classes
from segtool.io.annotations.read import read_annotation
from segtool.io.class_list import LABELMAP
from segtool.io.masks import write_mask
from segtool.io.names import suffix_of
from segtool.io.stamps import Stamp, digest_of, read_stamp

# Format 2 added strokes that fill rows. Files without one are still written as format 1.
FORMAT = 1
_WITH_ROWS = 2
SETTINGS = "settings"  # In the stamp, the fingerprint of the run that last changed the strokes.
LISTED_UNMARKED = 255  # In a class list, 0 is a class.


@dataclass(frozen=True)
class Stored:
    """One version of an image's scribbles.

    Attributes:
        path: Where they are saved.
        version: A digest of the file that they came from, if there is one.
        listed: The class list that their ids are those of. Without one, they are brushes.
        foreground: What --foreground names among these ids.
        inherited: Whether they began in a release whose editor did not stamp its files.
    """

    path: Path
    version: str | None
    canvas: Canvas
    listed: ClassMap | None
    foreground: str | None
    inherited: bool = False

    @cached_property
    def slices(self) -> list[int]:
        """Return the slices of a volume that have scribbles."""
        ids = self.canvas.ids
        unmarked = self.canvas.unmarked
        return [
            z for z, plane in enumerate(ids if ids.ndim == 3 else ()) if (plane != unmarked).any()
        ]

    def palette(self) -> Array:
        """Return the colours of the file."""
        return PALETTE if self.listed is None else np.asarray(self.listed.mask_palette())

    def shows_object(self) -> bool:
        """Tell whether anything is drawn besides the background."""
        drawn = self.canvas.drawn()
        backgrounds = [self.listed.background] if self.listed else [0, BACKGROUND]
        return len(drawn) > 1 or any(class_id not in backgrounds for class_id in drawn)

    def prompts(self, image: Image, options: ReadOptions, rough: Array | None) -> Prompts:
        """Return what `segment` would make of the file."""
        numbering = Numbering.LISTED if self.listed else Numbering.BRUSHES
        annotation = Annotation.of_ids(
            self.canvas.ids, self.canvas.drawn(), self.palette(), numbering
        )
        annotation = replace(annotation.within(image.valid), box=self.canvas.box() or None)
        keys = list(annotation.drawn.values())
        unclear = len(keys) == 2 and not self.foreground and conventional_place(keys) is None
        read_options = ReadOptions(
            self.foreground, keep_ids=options.keep_ids or unclear, classes=self.listed
        )
        return interpret(self.path, annotation, read_options, rough=rough)


def load(place: Place, image: Image, options: ReadOptions) -> Stored:
    """Read scribbles of any form, under the class list of `options`."""
    path = place.source()
    listed = options.classes
    foreground = options.foreground
    if not path.exists():
        blank = LISTED_UNMARKED if listed else 0
        return Stored(
            path, None, Canvas(np.full(image.shape, blank, np.uint8), blank), listed, foreground
        )
    version = digest_of(path)
    stamp = read_stamp(path)
    if stamp.get("editor", FORMAT) not in (FORMAT, _WITH_ROWS):
        raise InputError(f"{path} is from a later segtool; upgrade this one.")
    annotation = read_annotation(path, image, options_for(place, options))
    ids = listed_ids(path, annotation, listed) if listed else _brushes(path, annotation, options)
    unmarked = LISTED_UNMARKED if listed or 0 in ids.values() else stamp.get("unmarked", 0)
    if not all(0 <= value <= 255 and value != unmarked for value in ids.values()):
        raise InputError(f"{path} has ids that the editor cannot hold; use ids from 0 to 254.")
    table = dict.fromkeys(distinct(annotation.values, path), unmarked) | ids
    is_from_editor = annotation.numbering is not Numbering.PLAIN
    if "history" in stamp and listed and annotation.numbering is Numbering.BRUSHES:
        blank = stamp["unmarked"]
        every = {k: k if blank else id_of_brush(k, listed.background) for k in range(256)}
        canvas = Canvas(
            annotation.values, blank, _history(stamp, image), stamp.get("first_box", ())
        ).renumbered(every, unmarked)
    else:
        canvas = Canvas(
            recode(annotation.values, table),
            unmarked,
            _history(stamp, image),
            stamp.get("first_box", ()),
        )
    unchanged = annotation.indexed and all(old == new for old, new in table.items())
    if not (
        is_from_editor
        or ((unchanged or (listed and annotation.indexed)) and _is_upright_png(path, options))
    ):
        path = place.edited
    if foreground and not listed and path == place.edited:
        foreground = str(OBJECT)
    inherited = stamp.get("inherited", annotation.numbering is Numbering.BRUSHES)
    return Stored(path, version, canvas, listed, foreground, inherited)


def options_for(place: Place, options: ReadOptions) -> ReadOptions:
    """Return how to read a place's scribbles. The user's options are not for the editor's files."""
    is_from_editor = "editor" in read_stamp(place.source()) or place.source() == place.edited
    return ReadOptions() if is_from_editor else options


def save(stored: Stored, image_name: str, image: Image, run: str | None = None) -> Stored:
    """Write a new version. Pixels and history are one file, so that they cannot disagree."""
    canvas = stored.canvas
    has_rows = any(step.stroke and step.stroke.rows for step in canvas.history)
    stamp: Stamp = {
        "editor": _WITH_ROWS if has_rows else FORMAT,
        "image": image_name,
        "listed": stored.listed is not None,
        "inherited": stored.inherited,
        "unmarked": canvas.unmarked,
        "drawn": canvas.drawn(),
        "box": canvas.box() or None,
        "first_box": canvas.first_box,
        "history": [
            [step.id, step.stroke and vars(step.stroke), step.covered, step.box]
            for step in canvas.history
        ],
    }
    stamp |= {SETTINGS: run} if run else {}
    if suffix_of(stored.path) == ".png":
        write_mask(stored.path, canvas.ids, stored.palette(), stamp, clear=canvas.unmarked)
    else:  # Nothing is transparent here, so the stamp alone says what is unmarked.
        stamp["slices"] = image.depth
        write_mask(stored.path, canvas.ids, stored.palette(), stamp, of=image)
    return replace(stored, version=digest_of(stored.path))


def _history(stamp: Stamp, image: Image) -> list[Step]:
    return [
        Step(step_id, stroke and stroke_from(stroke, image.shape), *rest)
        for step_id, stroke, *rest in stamp.get("history", ())
    ]


def _brushes(path: Path, annotation: Annotation, options: ReadOptions) -> dict[int, int]:
    """Return each drawn value's id without a class list: the object is 1 and the background 2."""
    drawn = annotation.drawn
    if annotation.numbering is Numbering.LISTED:
        raise InputError(f"{path} was drawn with a class list; name its {LABELMAP} with --classes.")
    if annotation.numbering is Numbering.BRUSHES:
        return {value: value for value in drawn}
    if len(drawn) < 2:
        return {value: lone_id(key) for value, key in drawn.items()}
    classes = unlisted_classes(path, annotation, replace(options, keep_ids=True), None)
    ids = dict(zip(drawn, classes.ids, strict=True))
    if classes.foreground is None:
        return ids
    in_place = annotation.indexed and _is_upright_png(path, options)
    if (
        options.foreground
        and in_place
        and set(distinct(annotation.values, path)) - set(drawn) == {0}
    ):
        return {value: value for value in drawn}  # So that --foreground still names it.
    first = list(drawn)[classes.foreground]
    return {value: k for k, value in enumerate(sorted(drawn, key=lambda v: v != first), OBJECT)}


def _is_upright_png(path: Path, options: ReadOptions) -> bool:
    return path.suffix.lower() == ".png" and not options.unrotated_strokes
