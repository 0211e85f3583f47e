// Says where the user is, and what is and is not on disk.

import { $, make, setText } from "./dom.js";

const SIGNS = { untouched: "○", started: "●", done: "✓" };
const SCORES = { pcr: "PCR", apcr: "APCR", iou: "IoU", dice: "Dice" };
const UNMADE = ["failed", "foreign"];

const counted = (count, word) => `${count} ${word}${count === 1 ? "" : "s"}`;

// `state` is {images, number, doc, status, current, gone, waiting, outbox, complaint, tools, view}.
// `status` is the server's last word, and `current` says that nothing has happened since.
export function show(state) {
  showProject(state);
  const problem = problemOf(state);
  setText($("saved"), savedText(state));
  setText($("hint"), problem || hintOf(state));
  $("hint").classList.toggle("error", Boolean(problem));
  const { status, number, doc } = state;
  $("replace").hidden = status?.masks[number] !== "foreign";
  $("decline").hidden = !doc.facts?.suggested;
  const files = status ? `Strokes: ${status.scribblesFile} · Mask: ${status.maskFile}` : "";
  setText($("files"), files);
  $("files").title = files;
  const scores = Object.entries(doc.facts?.scores ?? {});
  setText(
    $("scores"),
    scores.map(([key, value]) => `${SCORES[key]} ${value.toFixed(3)}`).join("   "),
  );
  $("undo").disabled = !doc.history.done.length;
  $("redo").disabled = !doc.history.undone.length;
  $("download").disabled = !doc.facts?.result;
}

export function showNotes(notes) {
  $("skipped").hidden = !notes.length;
  setText($("skipped-count"), `${counted(notes.length, "file")} left out`);
  $("skipped-list").replaceChildren(...notes.map((note) => make("li", { textContent: note })));
}

// Returns the images whose work is not all on disk.
function unsaved({ images, status, waiting, outbox }) {
  const stuck = (k) => waiting.has(k) && outbox.errors.has(k);
  const unmade = (k) => UNMADE.includes(status?.masks[k]) && status.progress[k] !== "untouched";
  return [...images.keys()].filter((k) => stuck(k) || unmade(k));
}

function showProject(state) {
  const { images, number, status } = state;
  $("project").hidden = images.length < 2;
  setText($("name"), images.length < 2 ? images[0].name : "");
  setText($("place"), `${number + 1} of ${images.length}`);
  $("previous").disabled = number === 0;
  $("next").disabled = number === images.length - 1;
  if (!status) return;
  const warned = new Set(unsaved(state));
  const { options } = $("images");
  for (const [k, { name }] of images.entries()) {
    options[k] ??= new Option("", k);
    setText(
      options[k],
      `${SIGNS[status.progress[k]]} ${name}${warned.has(k) ? " ⚠ not saved" : ""}`,
    );
  }
  if ($("images").dataset.number !== `${number}`) $("images").value = number;
  $("images").dataset.number = number;
  const done = status.progress.filter((progress) => progress === "done").length;
  setText($("tally"), `${done} done`);
  $("done").ariaPressed = status.progress[number] === "done";
  $("unfinished").disabled = status.progress.every(
    (progress, k) => progress === "done" || k === number,
  );
}

function savedText(state) {
  const { status, current, gone, number, waiting, outbox } = state;
  const stuck = [...waiting.keys()].some((k) => outbox.errors.has(k));
  if (waiting.size) return stuck || gone ? "Not saved" : "Saving…";
  if (gone) return "Not connected";
  if (!status) return "";
  if (!current) return "Saving…";
  if (unsaved(state).length) return "Mask not saved";
  if (status.masks[number] === "pending") return "Saving…";
  if (status.masks[number] === "earlier") return "Other settings";
  if (status.masks[number] === "saved")
    return status.masks.includes("pending") ? "Saving others…" : "All saved";
  return status.progress[number] === "untouched" ? "" : "Strokes saved";
}

function problemOf(state) {
  const { images, number, doc, status, gone, waiting, outbox, complaint } = state;
  const count = counted([...waiting.values()].flat().length, "edit");
  const kept = `${count} not saved yet, ${outbox.fragile ? "so keep this tab open" : "but kept in this browser"}.`;
  if (gone) return waiting.size ? `${gone} ${kept}` : gone;
  const stuck = [...waiting.keys()].find((k) => outbox.errors.get(k));
  if (stuck !== undefined) return `${images[stuck].name}: ${outbox.errors.get(stuck)} ${kept}`;
  if (complaint || doc.error) return complaint || doc.error;
  if (status?.masks[number] === "failed") return status.message;
  if (status?.masks[number] === "foreign") {
    return `${status.maskFile} is not this editor's work, so it is left alone and no mask is saved. Replacing moves such masks to replaced/.`;
  }
  const others = unsaved(state).map((k) => images[k].name);
  return others.length
    ? `No mask could be saved for ${others.slice(0, 5).join(", ")}; open one to see why.`
    : "";
}

function hintOf({ doc: { facts, size }, status, number, tools, view }) {
  if (!facts) return "Opening the image…";
  if (facts.hint) return facts.hint;
  if (facts.suggested && status?.progress[number] === "untouched")
    return "This is a suggestion from the images that are done. Accept it with D, or correct it.";
  if (!facts.result && facts.drawn.length === 0 && size.depth > 1)
    return "Draw on the object and around it on a few slices. The arrow keys step through them.";
  if (!facts.result && facts.drawn.length === 0)
    return "Click on the object or draw a stroke on it. Or drag a box (B) around it.";
  if (!facts.result)
    return `An object is needed for a mask: choose ${tools.suggestion()} and draw on it.`;
  if (status?.masks[number] === "earlier")
    return "The saved mask was made with other settings than this one. Save replaces it.";
  if (view === "uncertainty") return "The brighter an area, the more a stroke there helps.";
  return "Where the mask is wrong, draw a stroke of the right class.";
}
