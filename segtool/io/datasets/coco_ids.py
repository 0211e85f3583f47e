"""The ids of a COCO file that is written: those of the file that its boxes came from, if any."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import count
from typing import Any, TypeAlias

from segtool.core.notes import note

# What a mask records: its `image_id`, the file's `categories`, and its classes' `category_ids`.
Origin: TypeAlias = Mapping[str, Any]


def recorded_categories(categories: Sequence[Any], class_ids: Mapping[int, int]) -> Origin:
    """Return all of an origin but the image's id, given the class id of each category."""
    kept = ("id", "name", "supercategory")
    return {
        "format": 1,
        "categories": [{key: each[key] for key in kept if key in each} for each in categories],
        "category_ids": {str(class_id): category for category, class_id in class_ids.items()},
    }


def image_ids_for(origins: Sequence[Origin | None]) -> list[Any]:
    """Return each image's own id. One that has none, or shares it, gets a free one."""
    own = [origin and origin["image_id"] for origin in origins]
    uses = Counter(map(str, own))
    if any(each is not None and uses[str(each)] > 1 for each in own):
        note("Masks from different COCO files share image ids, so those were numbered anew.")
    free = (number for number in count(1) if str(number) not in uses)
    return [each if each is not None and uses[str(each)] == 1 else next(free) for each in own]


def categories_for(
    origins: Sequence[Origin | None], names: Mapping[int, str]
) -> tuple[list[Any], dict[int, int]]:
    """Return the categories, and the category id of each class id."""
    recorded = [(each["categories"], each["category_ids"]) for each in origins if each]
    if any(each != recorded[0] for each in recorded):
        note("The masks come from COCO files with different categories, so class ids were used.")
        recorded = []
    categories, known = recorded[0] if recorded else ([], {})
    categories = [each | {"id": int(each["id"])} for each in categories]
    taken = {each["id"] for each in categories}
    ids = {}
    for class_id, name in sorted(names.items()):
        if str(class_id) in known:
            ids[class_id] = known[str(class_id)]
            continue
        ids[class_id] = next(number for number in count(class_id) if number not in taken)
        taken.add(ids[class_id])
        categories.append({"id": ids[class_id], "name": name})
    return categories, ids
