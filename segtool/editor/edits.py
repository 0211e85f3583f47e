"""What the page's edits do to a record.

An edit has an `id`, and then `steps` as a prompts file has them, an id to `undo` or to `redo`, or
`rough`. Its `offer` is the suggestion or the rough mask that was on show when it was made.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from segtool.core import steps
from segtool.core.classes import ClassMap
from segtool.core.errors import InputError
from segtool.editor import migration
from segtool.editor.document import Document
from segtool.editor.record import Edit, Record
from segtool.editor.replay import Snapshot
from segtool.editor.results import listed_id
from segtool.interactive.entries import entry_for
from segtool.io.prompts_file import step_from

# Seconds to wait for the steps before, where it matters which object a prompt lies on.
_PATIENCE = 0.1


def edited(
    document: Document, record: Record, edit: Mapping[str, Any], listed: ClassMap | None
) -> Record:
    """Return the record after an edit, or raise why that is refused."""
    if "undo" in edit:
        return document.after_undo(record, str(edit["undo"]))
    if "redo" in edit:
        return record.after_redo(str(edit["redo"]))
    if "rough" in edit:
        rough = document.rough(record)
        if rough is None:
            raise InputError("The rough mask shows no object.")
        return record.joined(replace(rough, edits=[Edit(edit["id"], rough.edits[0].steps)]))
    record = with_offer(document, record, edit.get("offer"))
    document.follow(record)
    if "steps" not in edit:
        step = migration.step_of_waiting_edit(edit, document.replay.snapshot(), listed)
        return record.added(Edit(edit["id"], [_checked(step, document, record, listed)]))
    if not (isinstance(edit["steps"], list) and edit["steps"]):
        raise InputError("An edit needs a list of steps.")
    taken = [step_from(step, None) for step in edit["steps"]]
    return record.added(Edit(edit["id"], [_checked(s, document, record, listed) for s in taken]))


def with_offer(document: Document, record: Record, offer_id: object) -> Record:
    """Return the record with the offer that the user saw, if that is still to be had."""
    offer = document.offer(record)
    return record.joined(offer) if offer and offer.edits[0].id == offer_id else record


def _checked(
    step: steps.Step, document: Document, record: Record, listed: ClassMap | None
) -> steps.Step:
    label = getattr(step, "label", None)
    if listed is not None and listed_id(label, listed) == listed.background:
        raise InputError("An object cannot be of the background's class.")
    takes_away = isinstance(step, steps.Click | steps.Stroke | steps.Paint) and not step.positive
    snapshot = document.replay.snapshot(_PATIENCE if takes_away else 0)
    is_current = document.replay.is_current(snapshot)
    labels = dict(snapshot.labels)
    if not is_current:
        waiting = (getattr(each, "instance", 0) for edit in record.edits for each in edit.steps)
        labels |= dict.fromkeys(waiting)
    entry = entry_for(step, document.image.spacing, labels, snapshot.owners)
    if isinstance(step, steps.Click | steps.Stroke | steps.Paint) and takes_away and is_current:
        assert entry.pixels is not None
        return _aimed(step, snapshot.owners[*entry.pixels.T].tolist(), snapshot)
    return step


def _aimed(
    step: steps.Click | steps.Stroke | steps.Paint, under: list[int], snapshot: Snapshot
) -> steps.Step:
    """What takes away is for the chosen object. If it misses that, it may be meant for another."""
    others = [number for number in under if number]
    if step.instance in under or not others:
        return step
    number = int(np.bincount(others).argmax())
    if isinstance(step, steps.Paint) or step.instance not in snapshot.labels:
        return replace(step, instance=number, label=None)
    if len(others) == len(under):
        raise InputError(f"That is object #{number}. To take from it, pick it first.")
    return step
