"""No option is silently ignored: it works, is refused, or is said to have no effect."""

from segtool.core.errors import InputError
from segtool.core.image import Depth, Image
from segtool.core.notes import NoEffect, holding_back_no_effects, note, report_no_effect
from segtool.core.prompts import Prompts
from segtool.core.settings import Settings
from segtool.interactive.context import Context
from segtool.methods.defaults import DEFAULT_METHOD, REFINEMENT, changed_values


def check_options(image: Image, prompts: Prompts, settings: Settings, keeps_rough: bool) -> None:
    """Refuse what cannot work together."""
    if settings.pretrained is not None and image.tags.depth is Depth.TIME:
        raise InputError(
            f"{image.name} is a stack in time; follow its objects with `segtool track`."
        )
    if not settings.refine and not prompts.is_outlined() and prompts.lacks_background():
        raise InputError("With --no-refine, the method needs strokes on the background too.")
    if not settings.refine and prompts.is_outlined() and not keeps_rough:
        raise InputError(
            "With --no-refine, only strokes count; leave out the box or the rough mask."
        )
    is_alone = not prompts.is_outlined() and prompts.lacks_background()
    if image.is_volume and is_alone and settings.pretrained is None:
        note(
            "In a volume, the object alone often gives a poor mask; draw the background too, "
            "or add --pretrained sam2."
        )
    if not settings.refine and settings.keep_unmarked_regions and not keeps_rough:
        report_no_effect(["--keep-unmarked-regions"], "--no-refine keeps every region anyway")


def report_unused_options(settings: Settings, context: Context) -> None:
    """Name the options whose stages these prompts give no work to."""
    prompts = context.prompts
    learns_look_alikes = (
        settings.refine and settings.keep_unmarked_regions and shows_look_alikes(prompts)
    )
    unused = [] if learns_look_alikes else learner_options(settings)
    if context.keeps_rough:
        unused += sam_options(settings)
        if not settings.refine:
            unused += ["--no-refine"] + ["--keep-unmarked-regions"] * settings.keep_unmarked_regions
        unused += refinement_options(settings)
        reason = "a suggestion, or a rough mask that lies on the image's edges, is kept as it is"
        report_no_effect(unused, reason)
    elif prompts.is_outlined() and not context.initial.scribbles.any():
        outline = "box" if prompts.rough is None else "rough mask"
        report_no_effect(unused, f"the method needs long strokes beside a {outline}")


def unused_by_subject(settings: Settings) -> list[NoEffect]:
    """Return the note, if one is due, on the options that have no part in finding the subject."""
    options = learner_options(settings) + refinement_options(settings)
    if settings.keep_unmarked_regions:
        options.append("--keep-unmarked-regions")
    with holding_back_no_effects() as unused:
        report_no_effect(options, "the pretrained models alone find the subject")
    return unused


def shows_look_alikes(prompts: Prompts) -> bool:
    """Tell whether the prompts have an example of every class, to find its look-alikes from."""
    return prompts.box is None or prompts.rough is not None or bool(prompts.counts().all())


def learner_options(settings: Settings) -> list[str]:
    """Return the options that the user gave for the method."""
    options = ["--method"] * (settings.method != DEFAULT_METHOD) + ["--seed"] * (settings.seed != 0)
    return options + [key for key in changed_values(settings) if key not in REFINEMENT]


def refinement_options(settings: Settings) -> list[str]:
    """Return the options that the user gave for the superpixels and the cut."""
    return [key for key in changed_values(settings) if key in REFINEMENT]


def sam_options(settings: Settings) -> list[str]:
    """Return --pretrained, if the user gave it."""
    return ["--pretrained"] * (settings.pretrained is not None)
