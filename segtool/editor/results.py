"""From an image's objects to the classes that its mask holds."""

from collections.abc import Iterable
from dataclasses import replace

from segtool.core import steps
from segtool.core.classes import OBJECT, ClassMap, object_names
from segtool.core.ids import recode
from segtool.core.prediction import Prediction
from segtool.editor.replay import Snapshot


def listed_id(label: steps.Label, listed: ClassMap) -> int:
    """Return the id of a label's class. No label means the list's first class."""
    if label is None:
        return min(object_names(listed), default=OBJECT)
    return listed.ids[steps.index_of_label(label, listed)]


def result_of(
    snapshot: Snapshot, background: int, listed: ClassMap | None, keep_ids: bool
) -> Prediction:
    """Return the objects with their classes. `background` is its id if there is no class list."""
    labels = {number: snapshot.labels[number] for number in snapshot.areas}
    if listed is None:
        classes = _unlisted_classes(labels.values(), background, keep_ids)
        indices = {n: steps.index_of_label(label, classes) for n, label in labels.items()}
    else:
        ids = {number: listed_id(label, listed) for number, label in labels.items()}
        classes = listed.reordered(sorted({listed.background, *ids.values()}))
        indices = {number: classes.ids.index(class_id) for number, class_id in ids.items()}
    indices[0] = classes.background_index() or 0
    return Prediction.given(recode(snapshot.owners, indices), classes, snapshot.owners)


def _unlisted_classes(labels: Iterable[steps.Label], background: int, keep_ids: bool) -> ClassMap:
    classes = steps.classes_of_labels(labels)
    if classes.foreground is not None:
        return replace(classes, keep_ids=keep_ids)
    return replace(classes, ids=(background, *classes.ids[1:]), background=background)
