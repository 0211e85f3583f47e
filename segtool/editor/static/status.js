// Says where the user is, and what is and is not on disk.

import { $, make, setText } from "./dom.js";

const SIGNS = { untouched: "○", started: "●", done: "✓" };
const SCORES = { pcr: "PCR", apcr: "APCR", iou: "IoU", dice: "Dice" };
const HINTS = {
  suggested:
    "This is a suggestion from the images that are done, and is not saved. Accept it with D, or correct it.",
  rough: "This comes from the rough mask, and is not saved. Accept it with D, or correct it.",
  empty: "This image is done, with no object. Its mask is empty.",
  foreign: "This is another program's mask. Accept it as it is with D, or start from it.",
};

const counted = (count, word) => `${count} ${word}${count === 1 ? "" : "s"}`;

// `state` is {images, number, doc, status, current, gone, waiting, outbox, complaint, tools, view}.
// `status` is the server's last word, and `current` says that nothing has happened since.
export function show(state) {
  showProject(state);
  const problem = problemOf(state);
  setText($("saved"), savedText(state));
  setText($("hint"), problem || hintOf(state));
  $("hint").classList.toggle("error", Boolean(problem));
  const { status, doc } = state;
  const allows = (action) => Boolean(status?.actions.includes(action));
  for (const id of ["replace", "adopt"]) $(id).hidden = !allows(id);
  $("drop").hidden = !(allows("drop") && doc.facts?.suggested);
  const foreign = status?.masks.filter((mask) => mask === "foreign").length;
  $("replace-all").hidden = !(allows("replace") && foreign > 1);
  setText($("replace-all"), `Replace all ${foreign}…`);
  const files = status ? `Strokes: ${status.scribblesFile} · Mask: ${status.maskFile}` : "";
  setText($("files"), files);
  $("files").title = files;
  const scores = Object.entries(doc.facts?.scores ?? {});
  const figures = scores.map(([key, value]) => `${SCORES[key]} ${value.toFixed(3)}`);
  if (doc.facts?.objects !== undefined)
    figures.push(
      counted(doc.facts.objects, "object") + (doc.size.depth > 1 ? " on this slice" : ""),
    );
  setText($("scores"), figures.join("   "));
  $("undo").disabled = !doc.history.done.length;
  $("redo").disabled = !doc.history.undone.length;
  $("cut").disabled = !doc.facts?.result;
}

export function showNotes(notes) {
  $("skipped").hidden = !notes.length;
  setText($("skipped-count"), `${counted(notes.length, "file")} left out`);
  $("skipped-list").replaceChildren(...notes.map((note) => make("li", { textContent: note })));
}

// Returns the images whose work is not all on disk.
function unsaved({ images, status, waiting, outbox }) {
  const stuck = (k) => waiting.has(k) && outbox.errors.has(k);
  const unmade = (k) =>
    status?.masks[k] === "failed" ||
    (status?.masks[k] === "foreign" && status.progress[k] === "started");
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
  if (status.masks[number] === "earlier") return "Saved earlier";
  if (status.masks[number] === "saved")
    return status.masks.includes("pending") ? "Saving others…" : "All saved";
  return status.progress[number] === "started" ? "Strokes saved" : "";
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
  if (status?.state === "foreign" && status.progress[number] === "started")
    return `${status.maskFile} is another program's mask, so yours is not saved. Start from it, or move it to replaced/.`;
  const others = unsaved(state).map((k) => images[k].name);
  return others.length
    ? `No mask could be saved for ${others.slice(0, 5).join(", ")}; open one to see why.`
    : "";
}

function hintOf({ doc: { facts, size }, status, number, tools, view }) {
  if (!facts) return "Opening the image…";
  if (facts.hint) return facts.hint;
  // D accepts a suggestion only once it is on show, so the hint must not come before it.
  if (status?.state === "suggested" && !facts.suggested) return "The mask follows in a moment.";
  if (HINTS[status?.state]) return HINTS[status.state];
  if (!facts.result && facts.drawn.length === 0 && size.depth > 1)
    return "Draw on the object and around it on a few slices. The arrow keys step through them.";
  if (!facts.result && facts.drawn.length === 0)
    return "Click on the object or draw a stroke on it. Or drag a box (B). If there is none, press D.";
  if (!facts.result)
    return `An object is needed for a mask: choose ${tools.suggestion()} and draw on it. If there is none, press D.`;
  if (status?.masks[number] === "earlier")
    return `This mask was made with other settings. A stroke${status.state === "done" ? "" : " or Save"} makes it with today's.`;
  if (status?.state === "done")
    return "This image is done. Its mask changes only if you draw on it.";
  if (view === "uncertainty") return "The brighter an area, the more a stroke there helps.";
  return "Where the mask is wrong, draw a stroke of the right class.";
}
