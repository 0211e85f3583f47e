"""From mask files to their objects: what `measure` and `export` share."""

import os
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path

from segtool.core.errors import InputError, about
from segtool.core.georeference import Georeference
from segtool.core.ids import recode, tally_by_appearance
from segtool.core.image import Image, Tags, may_hide_a_turn, note_read_upright
from segtool.core.limits import MAX_JSON_BYTES
from segtool.core.metrics import fit_truth
from segtool.core.notes import collecting, note
from segtool.core.objects import Objects
from segtool.core.prediction import Prediction
from segtool.core.resample import resize_ids
from segtool.io.annotations.annotation import ReadOptions
from segtool.io.annotations.masks import options_for_run
from segtool.io.annotations.meaning import Legend, legend_of
from segtool.io.annotations.objects import Labelled, read_labelled
from segtool.io.annotations.outlines import has_outlines_of, names_in
from segtool.io.annotations.recorded import CLASS_LIST
from segtool.io.class_list import LABELMAP, read_class_list
from segtool.io.clips.read import read_frame
from segtool.io.folders import images_in
from segtool.io.images.read import IMAGE_SUFFIXES, is_folder_of_images, read_image
from segtool.io.names import is_outlines, is_video, stem_of
from segtool.io.pairing import MASKS_AND_OUTLINES, files_in, on_page, page_in, partners
from segtool.io.stamps import read_stamp
from segtool.objects.earth import is_on_earth
from segtool.objects.finding import objects_of
from segtool.workflows.frames import frame_of_stack, jobs_on_video
from segtool.workflows.job import Job, Record


@dataclass(frozen=True)
class Found:
    """A job's objects at its image's size, its mask, and any image."""

    objects: Objects
    mask: Labelled
    image: Image | None

    def numbers(self) -> list[int]:
        """Return each object's number: that of its label image or prompts, or else its place."""
        mask = self.mask
        if mask.instances is None or not mask.keeps_numbers():
            return list(range(1, len(self.objects.ids) + 1))
        own = mask.instances.flat[self.objects.first_pixels].tolist()
        free = count(max(own, default=0) + 1)
        return [number or next(free) for number in own]

    def stated(self) -> list[Tags]:
        """Return what the image says of itself, and then what the mask does."""
        return [self.image.tags, self.mask.tags] if self.image else [self.mask.tags]

    def place_on_earth(self) -> Georeference | None:
        """Return the image's or else the mask's, if its pixels have longitudes and latitudes."""
        places = [tags.georeference for tags in self.stated() if tags.georeference]
        place = next(filter(is_on_earth, places), None) if self.objects.numbers.ndim == 2 else None
        if places and place is None:
            note("Images placed by control points, or in no system of the Earth, stay in pixels.")
        return place


@dataclass(frozen=True)
class Finder:
    """How objects are found. A job's `rough` is its mask, and also its `image` if it has none.

    Attributes:
        is_calibrated: Whether images are read to be measured, and not to be shown.
    """

    options: ReadOptions
    split: bool
    min_area: float
    legend: Legend
    is_calibrated: bool = False

    def __call__(self, job: Job) -> Found:
        """Read a job's files, and find its objects."""
        assert job.rough is not None
        options = self.options
        image = None if job.image == job.rough else self._image_of(job)
        if job.stack is None:
            mask = read_labelled(job.rough, options, self.legend, image.grid if image else None)
        else:
            mask = frame_of_stack(job, options, self.legend)
        if image is not None and may_hide_a_turn(image) and not read_stamp(job.rough):
            note_read_upright(job.rough, image)
        if image is not None and image.shape != mask.ids.shape:
            with about(f"{job.rough} against {job.image}"):
                ids = fit_truth(mask.ids, image.shape)
            instances = None if mask.instances is None else resize_ids(mask.instances, image.shape)
            mask = replace(mask, ids=ids, instances=instances, tags=Tags(), valid=None)
            note("Masks of another size were resized to their images.")
        spacing = (
            image if image and image.tags.spacing else Image(mask.ids[..., None], tags=mask.tags)
        ).spacing
        if self.split and mask.is_numbered and _has_one_object_a_class(mask):
            mask = replace(mask, instances=None)  # Nobody has told its objects apart.
        if self.split and mask.instances is not None:
            note("Objects that their masks already tell apart were not split.")
        objects = objects_of(mask.ids, mask.instances, self.split, self.min_area, spacing)
        class_ids = tuple(number - 1 for number in objects.ids)
        return Found(replace(objects, ids=class_ids), mask, image)

    def _image_of(self, job: Job) -> Image:
        page, bands = self.options.page, self.options.bands
        if job.frame is not None and (job.stack or is_video(job.image)):
            return read_frame(job.image, job.frame - 1, bands, self.is_calibrated)
        return read_image(job.image, page, bands, job.rough, calibrated=self.is_calibrated)


def _has_one_object_a_class(mask: Labelled) -> bool:
    if mask.instances is None:
        return False
    return len(tally_by_appearance(mask.instances)) <= len(tally_by_appearance(mask.ids))


def found_in(prediction: Prediction, image: Image, split: bool, min_area: float) -> Found:
    """Return the objects of a result, as they would be found in its mask file."""
    classes = prediction.classes
    names = {
        k: classes.names[k]
        for k in range(len(classes))
        if classes.ids[k] != classes.known_background()
    }
    if classes.foreground is not None:
        names = {classes.foreground: "object"}
    ids = recode(prediction.labels, {k: k + 1 if k in names else 0 for k in range(len(classes))})
    objects = objects_of(ids, prediction.instances, split, min_area, image.spacing)
    mask = Labelled(ids, names, prediction.instances, is_numbered=True)
    return Found(replace(objects, ids=tuple(number - 1 for number in objects.ids)), mask, image)


def jobs_for(
    masks: Path, images: Path | None, recursive: bool, outputs: list[Path | None], page: str | None
) -> tuple[list[Job], list[Record]]:
    """Return a job for each mask, and a failure for each that lacks its image."""
    if not masks.exists():
        raise InputError(f"{masks} does not exist; check the path.")
    if not masks.is_dir():
        image = images or masks
        if is_folder_of_images(image, masks):
            in_folder = images_in(image, recursive).files
            if listed := [name for name, path in in_folder.items() if has_outlines_of(masks, path)]:
                return [Job(name, in_folder[name], None, rough=masks) for name in listed], []
            image = partners({stem_of(masks): masks}, image, recursive).found.get(
                stem_of(masks), image
            )
            if image not in in_folder.values():
                raise InputError(f"No image in {images} is named like {masks}; name its file.")
        return [Job(stem_of(image), image, None, rough=masks)], []
    # Exports may lie beside the masks that they were made from, so they count only alone.
    suffixes = IMAGE_SUFFIXES | {".json"}
    if not any(_is_a_mask(path) for _, path in files_in(masks, recursive, suffixes, [images])[0]):
        suffixes = MASKS_AND_OUTLINES
    listing = images_in(masks, recursive, [images], outputs, masks=True, suffixes=suffixes)
    files = {name: path for name, path in listing.files.items() if _is_a_mask(path)}
    if images is None:
        listing.note_skipped()
        return _jobs_of_lone_masks(files)
    if is_video(images):
        return jobs_on_video(files, images), []
    photos = images_in(images, recursive, [masks], outputs).files
    pairing = partners(photos, masks, recursive, suffixes=suffixes, page=page)
    jobs = [
        Job(name, photos[name], None, rough=path)
        for name, path in pairing.found.items()
        if path != photos[name]
    ]
    if not jobs:
        raise InputError(f"No mask in {masks} is named like an image in {images}; check the paths.")
    if lacking := len(photos) - len(jobs) - len(pairing.doubts):
        note(f"Left out {lacking} of the images, for want of a mask.")
    failures = [Record(name, error=why) for name, why in pairing.doubts.items()]
    used = {*pairing.found.values(), *photos.values()}
    for name, path in files.items():
        is_of_another_page = page is not None and (page_in(path) or on_page(path, page) in used)
        if (
            path not in used
            and not is_of_another_page
            and not any(str(path) in why for why in pairing.doubts.values())
        ):
            failures.append(Record(name, error=f"{path} has no image in {images}."))
    return jobs, failures


def _jobs_of_lone_masks(files: dict[str, Path]) -> tuple[list[Job], list[Record]]:
    """Two files that differ only in their format would count one image's objects twice."""
    namesakes = defaultdict[Path, list[str]](list)
    for name, path in files.items():
        namesakes[path.with_name(stem_of(path))].append(name)
    jobs = []
    failures = []
    for name, *others in namesakes.values():
        if others:
            both = f"{files[name]} and {files[others[0]]}"
            failures.append(Record(name, error=f"{both} are masks of one image; move one away."))
        else:
            jobs.append(Job(name, files[name], None, rough=files[name]))
    if not jobs and failures:
        raise InputError(str(failures[0].error))
    return jobs, failures


def finder_for(jobs: list[Job], options: ReadOptions, split: bool, min_area: float) -> Finder:
    """Return one that reads the classes of all the jobs' masks alike."""
    masks = [job.rough for job in jobs if job.rough and not is_outlines(job.rough)]
    if options.classes is None:
        options = _with_list_beside(masks, jobs, options)
    if len(masks) > 1:
        options = options_for_run(masks, options)
    return Finder(options, split, min_area, _legend_for(jobs))


def _with_list_beside(masks: list[Path], jobs: list[Job], options: ReadOptions) -> ReadOptions:
    """Take the class list that the editor's masks name, or one beside them, if it fits all."""
    if not masks:
        return options
    folder = masks[0].parent
    named = read_stamp(masks[0]).get(CLASS_LIST)
    places = [folder / str(named)] * bool(named)
    places += [each / LABELMAP for each in (folder, folder.absolute().parent, jobs[0].image.parent)]
    path = next((each for each in places if each.name == LABELMAP and each.is_file()), None)
    if path is None:
        return options
    with suppress(InputError):
        listed = replace(options, classes=read_class_list(path))
        if all(_reads(mask, listed) or not _reads(mask, options) for mask in masks):
            note(f"The classes are those of {os.path.normpath(path)}.")
            return listed
    note(f"{os.path.normpath(path)} does not fit the masks, so it was not used.")
    return options


def _reads(mask: Path, options: ReadOptions) -> bool:
    with suppress(InputError), collecting():
        return bool(read_labelled(mask, options, {}, None))
    return False


def _legend_for(jobs: list[Job]) -> Legend:
    """Number the names of all outlines alike."""
    keys = set()
    for path in (job.rough for job in jobs if job.rough and is_outlines(job.rough)):
        with suppress(InputError):  # Its job will say why.
            keys.add((names_in(path).keys, False))
    return legend_of(sorted(keys, key=str))


def _is_a_mask(path: Path) -> bool:
    """Reports and the editor's progress lie among masks too."""
    if path.suffix.lower() != ".json":
        return True
    with suppress(OSError), path.open("rb") as file:
        content = file.read(MAX_JSON_BYTES)  # An embedded image may come first.
        return b'"shapes"' in content or b'"imageData"' in content
    return True
