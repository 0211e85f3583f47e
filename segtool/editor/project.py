"""The files that an editor was started for. It touches no others."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from segtool.core.errors import CallError
from segtool.io.atomic import check_outputs
from segtool.io.class_list import LABELMAP
from segtool.io.folders import images_in
from segtool.io.images.read import is_folder_of_images, is_one_picture, mask_suffix
from segtool.io.masks import MASK_SUFFIXES, VOLUME_SUFFIXES, check_suffix
from segtool.io.names import PROMPTS_SUFFIX, is_prompts_file, stem_of, suffix_of
from segtool.io.pairing import (
    MASKS_AND_OUTLINES,
    Pairing,
    edited_copy,
    kept_starting_mask,
    on_page,
    owner_of,
    page_in,
    partners,
)
from segtool.io.progress import MASKS, PROGRESS
from segtool.io.stamps import read_stamp

_SCRIBBLES = "scribbles"
_ROLE = "_scribbles"
EXPORTS = "exports"


@dataclass(frozen=True)
class Place:
    """Where an image's work may be kept.

    Attributes:
        given: Strokes of any form, or a prompts file. It need not exist.
        suffix: That of a label image for this image.
    """

    given: Path
    masks: tuple[Path, ...]
    suffix: str

    @cached_property
    def scribbles(self) -> Path:
        """Return where the strokes are written as a label image."""
        kinds = [".png"] if self.suffix == ".png" else VOLUME_SUFFIXES
        if suffix_of(self.given) in kinds:
            return self.given
        role = _ROLE if is_prompts_file(self.given) else ""
        return self.given.with_name(stem_of(self.given) + role + self.suffix)

    @cached_property
    def prompts(self) -> Path:
        """Return the prompts file."""
        if is_prompts_file(self.given):
            return self.given
        name = re.sub(rf"(?<=.){_ROLE}(?=(_page\w+)?$)", "", stem_of(self.given))
        return self.given.with_name(name + PROMPTS_SUFFIX)

    @cached_property
    def edited(self) -> Path | None:
        """Return the file in which segtool 1.2 kept its edits to strokes of another form."""
        path = edited_copy(self.given) if self.given.is_file() else None
        return path if path and path.exists() else None

    def source(self) -> Path:
        """Return the file that holds the newest strokes, if any does."""
        if self.edited and not self.prompts.exists():
            return self.edited
        is_other_form = self.given != self.scribbles and not is_prompts_file(self.given)
        return self.given if is_other_form and not self.scribbles.exists() else self.scribbles

    def has_work(self) -> bool:
        """Tell whether there are strokes or prompts."""
        return self.prompts.exists() or self.source().exists()


@dataclass(frozen=True, eq=False)
class Entry:
    """An image, and the places of its work.

    Attributes:
        file: Its path below the folder.
        existing: A mask that `batch` would pair with it, under a name that the editor does not use.
        page: The one that is worked on, if its file may have several.
        pageless: Its strokes and masks whose names do not say which page they are of.
        number: Its place in the project.
    """

    name: str
    file: str
    image: Path
    truth: Path | None
    places: tuple[Place, ...]
    rough: Path | None = None
    existing: Path | None = None
    page: str | None = None
    pageless: tuple[Path, ...] = ()
    number: int = 0

    @property
    def key(self) -> str:
        """Return what the progress calls it."""
        return self.file if self.page is None else f"{self.file}#page{self.page}"

    def kept_mask(self) -> Path | None:
        """Return the suggestion or rough mask that strokes of segtool 1.2 correct, if any."""
        path = kept_starting_mask(self.place().given)
        return path if path.exists() else None

    def mask(self) -> Path:
        """Return its mask on disk, whoever made it, or else where that will be."""
        masks = self.place().masks
        return next((path for path in (*masks, self.existing) if path and path.exists()), masks[0])

    def place(self) -> Place:
        """Return the first place that holds work, or else the first."""
        return next((place for place in self.places if place.has_work()), self.places[0])


@dataclass(frozen=True)
class Project:
    """The images in order.

    Attributes:
        source: The image or the folder that the editor was started on.
        home: The folder of the class list and the progress.
        skipped: Why each other file is left out.
        doubts: Why an image was not given the files that are named like it.
    """

    entries: list[Entry]
    source: Path
    home: Path
    skipped: dict[Path, str]
    doubts: dict[Path, str]

    def notes(self) -> list[str]:
        """Return a sentence for each file that was left out."""
        skipped = [f"Skipped {path.name}: {why}." for path, why in sorted(self.skipped.items())]
        return [*dict.fromkeys(self.doubts.values()), *skipped]


def project_of(
    source: Path,
    scribbles: Path | None,
    masks: Path | None,
    truth: Path | None,
    recursive: bool,
    inputs: Sequence[Path | None] = (),
    rough: Path | None = None,
    page: str | None = None,
) -> Project:
    """Return the project of one image or of a folder. Work on either is found from the other."""
    if is_folder_of_images(source, scribbles):
        project = _of_folder(source, scribbles, masks, truth, rough, recursive, page)
    else:
        image = source.resolve() if source.is_dir() else source  # "." has no name to work beside.
        project = _of_image(image, scribbles, masks, truth, rough, page)
    places = [entry.place() for entry in project.entries]
    check_outputs(
        [path for place in places for path in (place.scribbles, place.prompts, *place.masks)],
        [
            *inputs,
            *(
                path
                for entry in project.entries
                for path in (entry.image, entry.truth, entry.rough)
            ),
        ],
    )
    return project


def _of_folder(
    folder: Path,
    scribbles: Path | None,
    masks: Path | None,
    truth: Path | None,
    rough: Path | None,
    recursive: bool,
    page: str | None,
) -> Project:
    drawn = scribbles or folder / _SCRIBBLES
    made = masks or folder / MASKS
    usual = drawn.resolve() == (folder / _SCRIBBLES).resolve()
    home = folder if usual else drawn
    listing = images_in(folder, recursive, [drawn, truth, rough], [made, home / EXPORTS])
    images = listing.files
    nothing = Pairing({}, {})
    strokes = (
        partners(images, drawn, recursive, scribbles=True, page=page) if drawn.is_dir() else nothing
    )
    truths, roughs = (
        partners(images, each, recursive, suffixes=MASKS_AND_OUTLINES, page=page)
        if each
        else nothing
        for each in (truth, rough)
    )

    # Among the images themselves, a.png would pass for one.
    is_beside = {within: within.resolve() == folder.resolve() for within in (drawn, made)}

    def named(within: Path, name: str, role: str, suffix: str) -> Path:
        return within / (f"{name}_{role}{suffix}" if is_beside[within] else name + suffix)

    entries = []
    for name, image in images.items():
        path = strokes.found.get(name)
        suffix = mask_suffix(image, path, page)
        mask = named(made, name, "mask", suffix)
        own = named(drawn, name, "scribbles", suffix)
        if path is None or _is_a_result(path) or (page is None and _is_for_a_page(path, image)):
            path = own
        # A page's strokes are new files, unless they are there already.
        places = [Place(each, (mask,), suffix) for each in ([own, path] if page else [path])]
        if usual:
            alone = _beside(image, Path(name).name, suffix)
            also = tuple(dict.fromkeys((mask, *alone.masks))) if masks is None else (mask,)
            places.append(Place(alone.given, also, suffix))
        file = image.relative_to(folder).as_posix()
        entry = Entry(
            name, file, image, truths.found.get(name), tuple(places), roughs.found.get(name)
        )
        entries.append(_on_page(entry, page))
    existing = _existing_masks(entries, made, recursive, page)
    entries = [
        replace(entry, existing=existing.found.get(entry.name), number=number)
        for number, entry in enumerate(entries)
    ]
    used = {
        path
        for entry in entries
        for place in entry.places
        for path in (place.given, place.prompts, *place.masks, entry.existing, *entry.pageless)
    }
    used |= {
        folder / LABELMAP,
        folder / PROGRESS,
        folder / EXPORTS,
        folder / "edited",
        folder / "replaced",
        folder / "suggested",
    }
    skipped = {path: why for path, why in listing.skipped.items() if path not in used}
    doubts = truths.doubts | roughs.doubts | existing.doubts | strokes.doubts
    return Project(entries, folder, home, skipped, {images[name]: doubts[name] for name in doubts})


def _of_image(
    image: Path,
    scribbles: Path | None,
    mask: Path | None,
    truth: Path | None,
    rough: Path | None,
    page: str | None,
) -> Project:
    stem = stem_of(image)
    suffix = mask_suffix(image, scribbles, page)
    check_suffix(mask, MASK_SUFFIXES if suffix == ".png" else VOLUME_SUFFIXES, "a mask")
    beside = _beside(image, stem, suffix)
    kinds = [suffix] if suffix == ".png" else VOLUME_SUFFIXES
    places = [Place(scribbles or beside.given, (mask,) if mask else beside.masks, suffix)]
    if scribbles is None:
        name = _name_for(image, stem, lambda name: image.parent / _SCRIBBLES / (name + suffix))
        masks = (mask,) if mask else (*beside.masks, image.parent / MASKS / (name + suffix))
        places.append(Place(image.parent / _SCRIBBLES / (name + suffix), masks, suffix))
    elif not scribbles.exists() and suffix_of(scribbles) not in (*kinds, PROMPTS_SUFFIX):
        raise CallError(f"{scribbles} does not exist; end the name of new strokes with {suffix}.")
    home = places[0].scribbles.parent
    home = image.parent if home.resolve() == (image.parent / _SCRIBBLES).resolve() else home
    entry = Entry(stem, image.name, image, truth, tuple(places), rough)
    return Project([_on_page(entry, page, named=(scribbles, mask))], image, home, {}, {})


def _on_page(entry: Entry, page: str | None, named: Collection[Path | None] = ()) -> Entry:
    """Put the page into the names of its files, but for those that the user `named`."""
    if page is None or is_one_picture(entry.image):
        return entry

    def paged(path: Path) -> Path:
        return path if path in named or _is_for_a_page(path, entry.image) else on_page(path, page)

    places = [
        Place(paged(old.given), (*map(paged, old.masks),), old.suffix) for old in entry.places
    ]
    pageless = [
        path
        for old in entry.places
        if old.source().exists() and paged(old.given) != old.given
        for path in (old.given, old.edited, old.prompts, kept_starting_mask(old.given), *old.masks)
        if path and path.is_file() and path not in named
    ]
    return replace(entry, places=tuple(places), page=page, pageless=tuple(dict.fromkeys(pageless)))


def _is_for_a_page(path: Path, image: Path) -> bool:
    return page_in(path) is not None and stem_of(path) != stem_of(image)


def _existing_masks(
    entries: list[Entry], masks: Path, recursive: bool, page: str | None
) -> Pairing:
    """Find other programs' masks in the folder of masks, under any name that pairs."""
    if not masks.is_dir():
        return Pairing({}, {})
    images = {entry.name: entry.image for entry in entries}
    others = {
        *images.values(),
        *(path for entry in entries for path in (entry.truth, entry.rough) if path),
    }
    for entry in entries:
        others |= {
            path for place in entry.places for path in (place.given, place.scribbles, *place.masks)
        }
    pairing = partners(images, masks, recursive, page=page, without=others)
    found = {name: path for name, path in pairing.found.items() if "editor" not in read_stamp(path)}
    return replace(pairing, found=found)


def _beside(image: Path, name: str, suffix: str) -> Place:
    """Return the place of an image that is opened by itself."""
    name = _name_for(image, name, lambda name: image.with_name(f"{name}_scribbles{suffix}"))
    scribbles, mask = (image.with_name(f"{name}_{role}{suffix}") for role in ("scribbles", "mask"))
    return Place(scribbles, (mask,), suffix)


def _name_for(image: Path, otherwise: str, scribbles_of: Callable[[str], Path]) -> str:
    """Return the stem, or the whole file name where a.jpg and a.png would share their work."""
    if scribbles_of(image.name).exists():
        return image.name
    owner = owner_of(scribbles_of(stem_of(image)))
    if owner is None or not image.with_name(owner).exists():
        return otherwise
    return stem_of(image) if owner == image.name else image.name


def _is_a_result(path: Path) -> bool:
    """Tell a mask, which pairs with its image for want of strokes, from scribbles."""
    return "run" in read_stamp(path)
