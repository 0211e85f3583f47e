// Says where the user is, what to do next, and what is and is not on disk.

import { $, counted, make, setText } from "./dom.js";
import { isDone } from "./strip.js";

const SCORES = { pcr: "PCR", apcr: "APCR", iou: "IoU", dice: "Dice" };
const TOOL_HINTS = {
  box: "Drag a box around each object.",
  pick: "Click on an object to work on it.",
  join: "Click on the object that is to join the chosen one, here or in the list.",
  brush: "The brush paints the chosen object's mask itself. A right click or Alt erases.",
  eraser: "The eraser takes pixels off the mask itself.",
};

// `state` is {images, doc, status, isCurrent, gone, waiting, outbox, complaint, tools, display,
// strip, isClip}. `status` is the server's last word, and `isCurrent` says that nothing has happened since.
export function show(state) {
  const { status, doc } = state;
  // `own` is that word if it is about the open image.
  const seen = { ...state, own: status?.number === doc.number ? status : null };
  const problem = problemOf(seen);
  showPlace(seen);
  showModel(seen);
  setText($("saved"), savedText(seen));
  setText($("hint"), problem || hintOf(seen));
  $("hint").classList.toggle("error", Boolean(problem));
  $("hint").classList.toggle(
    "working",
    !problem && (doc.isBusy || Boolean(seen.own?.isSuggesting)),
  );
  const offer = doc.facts?.offer;
  $("drop").hidden = !(seen.own?.isSuggesting || (offer && !offer.isRough));
  $("rough").hidden = !doc.facts?.hasRough;
  setText($("files"), seen.own?.files ?? "");
  $("files").title = seen.own?.files ?? "";
  const scores = Object.entries(doc.scores).map(([key, v]) => `${SCORES[key]} ${v.toFixed(3)}`);
  setText($("scores"), scores.join("   "));
  const { done, undone } = doc.history();
  $("undo").disabled = !done.length;
  $("redo").disabled = !undone.length;
  $("recompute").disabled = !(doc.facts?.objects.length || done.length);
  $("cut").hidden = doc.isVolume;
  $("cut").disabled = !hasMask(doc);
  $("done").disabled = !doc.facts;
}

export function showNotes(notes) {
  $("skipped").hidden = !notes.length;
  setText($("skipped-count"), `${counted(notes.length, "file")} left out`);
  $("skipped-list").replaceChildren(...notes.map((note) => make("li", { textContent: note })));
}

const hasMask = (doc) => doc.facts?.objects.some(({ isEmpty }) => !isEmpty);

function stateOf({ own, doc, images, strip }) {
  if (images.length > 1) return strip.stateOf(doc.number);
  return { d: "done", e: "empty", s: "started" }[own?.states] ?? "untouched";
}

function showPlace(seen) {
  const { images, doc, strip } = seen;
  $("project").hidden = images.length < 2;
  setText($("name"), images[doc.number].name);
  setText($("place"), `${doc.number + 1} of ${images.length}`);
  $("previous").disabled = strip.beside(-1) === undefined;
  $("next").disabled = strip.beside(1) === undefined;
  $("unfinished").disabled = strip.nextUnfinished() === undefined;
  $("reopen").hidden = !isDone(stateOf(seen));
}

function showModel({ status, doc }) {
  $("model").hidden = !(status && doc.look?.takesModel);
  if (!status) return;
  const { name, isOn, isLoading } = status.model;
  const text = isOn ? `Model on: ${name.split(/[/\\]/).at(-1)}` : "Model off";
  setText($("model"), isLoading ? "Model loading…" : text);
  Object.assign($("model"), { ariaPressed: isOn, disabled: isLoading });
}

function savedText(seen) {
  const { own, isCurrent, gone, doc, waiting, outbox } = seen;
  const isStuck = [...waiting.keys()].some((k) => outbox.errors.has(k));
  if (waiting.size) return isStuck || gone ? "Not saved" : "Saving…";
  if (gone) return "Not connected";
  if (!own) return "";
  if (!isCurrent || own.due.includes(doc.number)) return "Saving…";
  if (own.failed.length) return "Mask not saved";
  if (stateOf(seen) === "untouched" && !doc.revision) return "";
  return own.due.length ? "Saving others…" : "All saved";
}

function problemOf({ images, doc, own, gone, waiting, outbox, complaint }) {
  const count = counted([...waiting.values()].flat().length, "edit");
  const kept = `${count} not saved yet, ${outbox.fragile ? "so keep this tab open" : "but kept in this browser"}.`;
  if (gone) return waiting.size ? `${gone} ${kept}` : gone;
  const stuck = [...waiting.keys()].find((k) => outbox.errors.get(k));
  if (stuck !== undefined) return `${images[stuck].name}: ${outbox.errors.get(stuck)} ${kept}`;
  const problem =
    complaint || doc.error || doc.facts?.problem || own?.failure || own?.tracking.problem;
  if (problem || !own?.failed.length) return problem;
  const names = own.failed.slice(0, 5).map((k) => images[k].name);
  return `No mask could be saved for ${names.join(", ")}; open one to see why.`;
}

function hintOf(seen) {
  const { doc, own, tools, display } = seen;
  const { facts } = doc;
  const state = stateOf(seen);
  if (seen.status?.tracking.isRunning)
    return "The objects are being followed. You can correct a frame meanwhile.";
  if (!facts) return "Opening the image…";
  if (facts.isPending) return "The mask follows in a moment. You can go on meanwhile.";
  if (own?.isSuggesting) return "A suggestion is coming.";
  const notice = own?.model.problem || own?.noSuggestion || (!facts.objects.length && own?.doubt);
  if (notice) return notice;
  if (display.isHidden) return "Only the image is on show. T brings the objects back.";
  if (TOOL_HINTS[tools.chosen]) return TOOL_HINTS[tools.chosen];
  if (facts.offer) {
    const what = facts.offer.isRough ? "comes from the rough mask" : "is a suggestion";
    return `This ${what}, and is not saved yet. Accept it with D, or pick an object to correct or delete it.`;
  }
  if (facts.hasRough) return "This image has work of its own, so its rough mask is not used.";
  if (display.view === "uncertainty")
    return "The brighter an area, the less sure the last whole mask was there. G makes a new one.";
  if (own?.states.length > 1 && !/[us]/.test(own.states))
    return "Every image is done. Export writes a training set, outlines or tables.";
  if (state === "empty") return "This image is done, with no object.";
  if (state === "done") return "This image is done. Its mask changes only where you touch it.";
  if (!hasMask(doc) && doc.isVolume)
    return "Draw across an object in any view. The wheel steps through slices, and Shift moves the crosshair.";
  if (!hasMask(doc))
    return "Click on an object, draw on it, or drag a box around it (R). If there is none, press D.";
  if (!doc.object)
    return "Click on the next object. To correct another, pick it first (V, or Ctrl and a click).";
  if (seen.isClip)
    return "A click adds, and a right click takes away. M follows the objects on from this frame.";
  if (doc.isVolume)
    return "Draw on the object, and around it with the right button, on a few slices. G then weighs them all. Enter starts the next object.";
  return "A click adds, and a right click takes away. Enter starts the next object, and D finishes the image.";
}
