// Joins the stage, the tools and the server.

import { ask, Link } from "./link.js";
import { listen } from "./pointer.js";
import { Stage } from "./stage.js";
import { Tools } from "./tools.js";

const $ = (id) => document.getElementById(id);
const VIEWS = ["overlay", "cutout", "uncertainty"];
const SCORES = { pcr: "PCR", apcr: "APCR", iou: "IoU", dice: "Dice" };
const IDLE_MS = 900; // The full-size mask waits for a pause, so that previews stay quick.

const { photos, palette } = await ask("photos");
const colourOf = (value) => `rgb(${palette[value].join(" ")})`;
const stage = new Stage($("stage"), colourOf);
const tools = new Tools(colourOf);
let link = null;
let number = 0;
let view = "overlay";
let opening = false;
let previewing = false;
let idle = 0;
let storeError = "";

function say(text, isError = false) {
  $("hint").textContent = storeError || text; // Unsaved work matters more than any hint.
  $("hint").classList.toggle("error", isError || Boolean(storeError));
}

function hintFor({ drawn, unscored }) {
  if (drawn.length === 0) return "Draw a stroke on the object, then one on the background.";
  if (drawn.length === 1) {
    const other = drawn[0] === 1 ? 2 : 1;
    return `One more class is needed: choose ${tools.nameOf(other)} (key ${other}) and draw on it.`;
  }
  if (unscored) return unscored;
  if (view === "uncertainty") return "The brighter an area, the more a stroke there helps.";
  return "Where the mask is wrong, draw a stroke of the right class.";
}

// One preview is asked for at a time, so a slow answer cannot land after a newer one.
async function refresh() {
  if (previewing || !link) return;
  previewing = true;
  const asked = { link, view, revision: link.revision };
  try {
    const answer = await link.preview(view);
    const bytes = answer.picture && Uint8Array.from(atob(answer.picture), (c) => c.charCodeAt(0));
    const image = bytes && (await createImageBitmap(new Blob([bytes])));
    if (asked.link === link) {
      stage.result = image && { image, view: asked.view };
      stage.paint();
      const scores = Object.entries(answer.scores ?? {});
      $("scores").textContent = scores
        .map(([key, value]) => `${SCORES[key]} ${value.toFixed(3)}`)
        .join("   ");
      say(hintFor(answer));
      Object.assign($("stage").dataset, { revision: answer.revision, view: asked.view });
    }
  } catch (error) {
    if (asked.link === link) say(error.message, true);
  }
  previewing = false;
  if (asked.link !== link || asked.view !== view || asked.revision !== link.revision) refresh();
}

async function store(what) {
  const asked = { link, number, revision: link?.revision };
  if (!link) return;
  try {
    const answer = await link.store(what);
    photos[asked.number].marked ||= asked.revision > 0;
    showAlbum();
    if (asked.link !== link || asked.revision !== link.revision) return;
    if (what === "save" || $("saved").textContent !== "All saved") {
      $("saved").textContent = answer.mask ? "All saved" : "Strokes saved";
    }
    if (storeError) refresh();
    storeError = "";
  } catch (error) {
    if (asked.link !== link) return;
    $("saved").textContent = "Not saved";
    storeError = error.message;
    say(storeError);
  }
}

function edited() {
  $("saved").textContent = "Saving…";
  refresh();
  store("strokes");
  clearTimeout(idle);
  idle = setTimeout(() => store("save"), IDLE_MS);
  showHistory();
}

function showHistory() {
  $("undo").disabled = !link?.strokes.length;
  $("redo").disabled = !link?.undone.length;
  stage.repaint();
}

function showAlbum() {
  $("album").hidden = photos.length < 2;
  $("name").textContent = photos.length < 2 ? photos[0].name : "";
  photos.forEach(({ name, marked }, k) => {
    const label = `${marked ? "●" : "○"} ${name}`;
    if ($("photos").options[k]?.textContent !== label)
      $("photos").options[k] = new Option(label, k);
  });
  $("photos").value = number;
  $("tally").textContent =
    `${photos.filter((photo) => photo.marked).length} of ${photos.length} have strokes`;
  $("previous").disabled = number === 0;
  $("next").disabled = number === photos.length - 1;
}

function show(name) {
  view = name;
  for (const id of VIEWS) $(id).ariaPressed = id === view;
  refresh();
}

async function picture(path) {
  return createImageBitmap(await (await fetch(path)).blob());
}

// Opening takes a while. If another photo is wanted by then, it is opened next.
async function open(wanted) {
  number = wanted;
  showAlbum();
  if (opening) return;
  opening = true;
  clearTimeout(idle);
  const left = link;
  link = stage.photo = stage.result = null;
  storeError = $("saved").textContent = $("scores").textContent = $("files").textContent = "";
  delete $("stage").dataset.revision;
  showHistory();
  say("Opening the photo…");
  history.replaceState(null, "", `#${wanted + 1}`);
  document.title = `${photos[wanted].name} – segtool draw`;
  try {
    if (left?.revision) await left.store("strokes").catch(() => {}); // The browser keeps them.
    const sheet = await ask(`photos/${wanted}`, "{}");
    const opened = new Link(sheet);
    const [image, strokes] = await Promise.all([
      picture(`${opened.base}photo`),
      sheet.drawn.length ? picture(`${opened.base}strokes`) : null,
    ]);
    link = opened;
    Object.assign(stage, { photo: { ...sheet, image, strokes }, strokes: link.strokes });
    stage.fit();
    tools.setUp(sheet);
    $("files").textContent = $("files").title =
      `Strokes: ${sheet.strokesFile} · Mask: ${sheet.maskFile}`;
    if (link.revision) edited();
    else refresh();
  } catch (error) {
    say(error.message, true);
  }
  opening = false;
  if (number !== wanted) open(number);
}

const clicks = {
  undo: () => {
    link.undo();
    edited();
  },
  redo: () => {
    link.redo();
    edited();
  },
  save: () => store("save"),
  previous: () => open(number - 1),
  next: () => open(number + 1),
  in: () => stage.zoom(1.4),
  out: () => stage.zoom(1 / 1.4),
  fit: () => stage.fit(),
  ...Object.fromEntries(VIEWS.map((name) => [name, () => show(name)])),
};
for (const [id, action] of Object.entries(clicks)) $(id).onclick = action;
$("photos").onchange = () => {
  open(Number($("photos").value));
  $("photos").blur();
};
$("opacity").oninput = () => {
  stage.opacity = $("opacity").value / 100;
  stage.repaint();
};

const KEYS = {
  z: "undo",
  y: "redo",
  s: "save",
  p: "previous",
  n: "next",
  "+": "in",
  "=": "in",
  "-": "out",
  0: "fit",
  o: "overlay",
  c: "cutout",
  u: "uncertainty",
  a: "add",
  e: "eraser",
  h: "hand",
};
addEventListener("keydown", (event) => {
  const key = event.key.toLowerCase();
  const bracket = key === "[" || key === "]"; // Many layouts type these with Ctrl and Alt.
  if ((event.ctrlKey || event.metaKey || event.altKey) && !"zys".includes(key) && !bracket) return;
  if (key === " ") tools.holdSpace(true);
  else if (bracket) tools.resize(key === "]" ? 1 : -1);
  else if (key in KEYS) $(key === "z" && event.shiftKey ? "redo" : KEYS[key]).click();
  else if (/^[1-9]$/.test(key)) tools.choose(Number(key));
  else return;
  event.preventDefault();
});
addEventListener("keyup", (event) => {
  if (event.key !== " ") return;
  tools.holdSpace(false);
  event.preventDefault(); // Or it would press the focused button.
});
addEventListener("blur", () => tools.holdSpace(false));
addEventListener("pagehide", () => link?.revision && store("save"));

listen(
  stage,
  () => tools.current(),
  (stroke) => {
    link.add(stroke);
    edited();
  },
);
show(view);
open(Math.min(Math.max(parseInt(location.hash.slice(1), 10) || 1, 1), photos.length) - 1);
