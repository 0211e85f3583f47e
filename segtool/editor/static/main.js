// Joins the stage, the tools, the outbox and the server.

import { askForPage, backgroundColour, listenToCutout, listenToExport } from "./dialogs.js";
import { ImageDocument } from "./document.js";
import { $ } from "./dom.js";
import { listenToKeys } from "./keys.js";
import { ask, Gone, oneAtATime } from "./link.js";
import { collectFrom, Outbox, RESEND_MS } from "./outbox.js";
import { listen } from "./pointer.js";
import { listenToSlices, showSlices } from "./slices.js";
import { Stage } from "./stage.js";
import { show, showNotes } from "./status.js";
import { Tools } from "./tools.js";

const VIEWS = ["overlay", "cutout", "uncertainty"];
const SHADES = ["brightness", "contrast"];
const POLL_MS = 400;

const { images, start, notes, palette, ports } = await ask("project");
let doc = null;
let status = null;
let gone = "";
let complaint = ""; // Why the user's last action was refused.
let happenings = 0; // Counts what outdates a status, so that an old one never says "All saved".
let statusAt = -1;
let acting = 0; // How many actions are on their way.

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
  const { number } = doc;
  const { view } = stage;
  const waiting = outbox.waiting();
  const current = statusAt === happenings && !acting;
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
    if (answer.pageless && at === happenings && !acting) askForPage(answer.pageless, assignPage);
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
  acting += 1;
  render();
  await outbox.send();
  await action(base).catch((error) => {
    complaint = doc.base === base ? error.message : `An image that you left: ${error.message}`;
  });
  acting -= 1;
  happened();
}

function assignPage(answer) {
  act(async (base) => {
    await ask(`${base}assign`, answer);
    await doc.loadHistory();
  });
}

function open(number) {
  lift();
  doc?.close();
  stage.clear();
  if (status) status = { ...status, state: null, actions: [] }; // Those were the last image's.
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

function choose(view) {
  stage.view = view;
  stage.background = backgroundColour();
  for (const id of VIEWS) $(id).ariaPressed = id === view;
  doc?.refresh();
}

const lift = listen(
  stage,
  () => tools.current(),
  async ({ stroke, listed, box, wiping }) => {
    const target = doc; // A stroke belongs to the image that it began on.
    const value = stroke?.value instanceof Promise ? await stroke.value : stroke?.value;
    if (stroke && value === undefined) return; // Its class could not be added, as the page says.
    if (box) {
      target.draw({ box });
      tools.backToBrush(); // Or the next stroke would replace the box.
    } else if (wiping) target.draw({ remove: { ...stroke, points: stroke.points.slice(0, 1) } });
    else target.draw({ stroke: { ...stroke, value }, listed });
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
  replace: () => act((base) => ask(`${base}replace`, {})),
  adopt: () => act((base) => ask(`${base}adopt`, {})),
  drop: () => act((base) => ask(`${base}drop`, {})),
  "replace-all": () => {
    const count = status.masks.filter((mask) => mask === "foreign").length;
    const question = `Replace other programs' masks on ${count} images? Each moves to replaced/ once its image has strokes.`;
    if (confirm(question)) act(() => ask("replace", {}));
  },
  done: () => {
    const done = status?.progress[doc.number] !== "done";
    const suggested = Boolean(doc.facts?.suggested); // One that is not on show yet is not accepted.
    act((base) => ask(`${base}done`, { done, suggested }));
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
$("split").onchange = () => doc.refresh();
$("window").onchange = () => {
  doc.chooseWindow($("window").selectedOptions[0].text);
  $("window").blur();
};
listenToCutout(
  async () => {
    const { base, number } = doc;
    await outbox.send();
    return { base, name: images[number].name };
  },
  () => choose(stage.view),
);
listenToExport(outbox.send);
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
collectFrom(ports);
