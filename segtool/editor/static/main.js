// Joins the stage, the tools, the outbox and the server.

import { ImageDocument } from "./document.js";
import { $, make } from "./dom.js";
import { listenToKeys } from "./keys.js";
import { ask, Gone, oneAtATime, request } from "./link.js";
import { Outbox } from "./outbox.js";
import { listen } from "./pointer.js";
import { listenToSlices, showSlices } from "./slices.js";
import { Stage } from "./stage.js";
import { show, showNotes } from "./status.js";
import { Tools } from "./tools.js";

const VIEWS = ["overlay", "cutout", "uncertainty"];
const SHADES = ["brightness", "contrast"];
const POLL_MS = 400;
const RESEND_MS = 1000;

const { images, start, notes, palette } = await ask("project");
let doc = null;
let status = null;
let gone = "";
let complaint = ""; // Why the user's last action was refused.
let happenings = 0; // Counts what outdates a status, so that an old one never says "All saved".
let statusAt = -1;

const tools = new Tools(palette, (error) => {
  complaint = error?.message ?? "";
  happened();
});
const stage = new Stage(
  $("stage"),
  (edit) => tools.colourOf(edit),
  () => doc?.moved(),
);
const outbox = new Outbox(
  images.map(({ key }) => key),
  (number, refusals) => {
    if (refusals.length) complaint = `${images[number].name}: ${refusals[0]}`;
    if (number === doc.number) doc.refresh();
    happened();
  },
);

function render() {
  const [{ number }, { view }, waiting] = [doc, stage, outbox.waiting()];
  const current = statusAt === happenings;
  if (doc.facts) tools.setImage(doc.size, doc.facts.drawn);
  showSlices(doc);
  show({ images, number, doc, status, current, gone, waiting, outbox, complaint, tools, view });
}

// Other tabs, other editors and other programs change the files too, so keep asking.
const poll = oneAtATime(async () => {
  const [asked, at, quiet] = [doc, happenings, !outbox.waiting().size];
  try {
    const answer = await ask(`${asked.base}status`);
    if (asked !== doc) return;
    asked.follow(answer.version);
    [status, statusAt, gone] = [answer, quiet ? at : -1, ""];
    if (at === happenings) tools.setClasses(answer.classes);
  } catch (error) {
    if (error instanceof Gone) gone = error.message;
    else [complaint, status] = [error.message, null];
  }
  render();
});

function happened() {
  happenings += 1;
  render();
  poll();
}

function edited() {
  complaint = "";
  happenings += 1;
  outbox.send();
  render();
}

// Runs an action on the open image once its edits are stored.
async function act(action) {
  const { base } = doc;
  complaint = "";
  await outbox.send();
  await action(base).catch((error) => {
    complaint = error.message;
  });
  happened();
}

function open(number) {
  lift();
  doc?.close();
  stage.clear();
  doc = new ImageDocument(number, stage, outbox, render);
  complaint = "";
  history.replaceState(null, "", `#${number + 1}`);
  document.title = `${images[number].name} – segtool draw`;
  doc.refresh();
  happened();
}

function nextUnfinished() {
  const after = [...images.keys()].map((k) => (k + doc.number + 1) % images.length);
  return after.find((k) => status.progress[k] !== "done");
}

async function download(base, name) {
  const format = $("format").value;
  const query = new URLSearchParams({ format });
  for (const id of ["matte", "crop"]) if ($(id).checked) query.set(id, 1);
  if ($("flat").checked || format === "jpeg") query.set("background", $("background").value);
  const href = URL.createObjectURL(await (await request(`${base}cutout?${query}`)).blob());
  make("a", { href, download: `${name.split("/").at(-1)}_cutout.${format}` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}

function choose(view) {
  stage.view = view;
  for (const id of VIEWS) $(id).ariaPressed = id === view;
  doc?.refresh();
}

const lift = listen(
  stage,
  () => tools.current(),
  async ({ stroke, listed, box }) => {
    const target = doc; // A stroke belongs to the image that it began on.
    const value = stroke?.value instanceof Promise ? await stroke.value : stroke?.value;
    if (stroke && value === undefined) return; // Its class could not be added, as the page says.
    target.draw(box ? { box } : { stroke: { ...stroke, value }, listed });
    edited();
  },
);

const clicks = {
  undo: () => {
    doc.undo();
    edited();
  },
  redo: () => {
    doc.redo();
    edited();
  },
  save: () => act((base) => ask(`${base}save`, {})),
  replace: () => act((base) => ask(`${base}save`, { replace: true })),
  decline: () => doc.facts?.suggested && act((base) => ask(`${base}decline`, {})),
  download: () => {
    const { name } = images[doc.number];
    act((base) => download(base, name));
  },
  done: () => {
    const done = status?.progress[doc.number] !== "done";
    act((base) => ask(`${base}done`, { done }));
  },
  previous: () => open(doc.number - 1),
  next: () => open(doc.number + 1),
  unfinished: () => open(nextUnfinished() ?? doc.number),
  plain: () => {
    for (const id of SHADES) $(id).value = 0;
    doc.glance();
  },
  in: () => stage.zoom(1.4),
  out: () => stage.zoom(1 / 1.4),
  fit: () => stage.fit(),
  ...Object.fromEntries(VIEWS.map((view) => [view, () => choose(view)])),
};
for (const [id, action] of Object.entries(clicks)) $(id).onclick = action;
$("images").onchange = () => {
  open(Number($("images").value));
  $("images").blur();
};
$("opacity").oninput = () => {
  stage.opacity = $("opacity").value / 100;
  stage.repaint();
};
for (const id of SHADES) $(id).oninput = () => doc.glance();
listenToSlices((slice) => {
  lift();
  doc.turnTo(slice);
  render();
});
listenToKeys(tools, lift);
addEventListener("beforeunload", (event) => {
  if (outbox.fragile || [...outbox.waiting().keys()].some((k) => outbox.errors.has(k)))
    event.preventDefault();
});
addEventListener("pagehide", () => {
  lift();
  outbox.sendLast();
});
setInterval(poll, POLL_MS);
setInterval(outbox.send, RESEND_MS);

showNotes(notes);
choose(stage.view);
const wanted = Number.parseInt(location.hash.slice(1), 10) - 1;
open(wanted in images ? wanted : start);
outbox.send();
