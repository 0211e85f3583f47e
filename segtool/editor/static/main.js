// Joins the open image, the tools, the lists, the outbox and the server.

import { Classes } from "./classes.js";
import { ClipControls } from "./clip.js";
import { askForPage, backgroundColour, listenToCutout, listenToExport } from "./dialogs.js";
import { ImageDocument } from "./document.js";
import { $ } from "./dom.js";
import { listenToKeys } from "./keys.js";
import { ask, Gone, oneAtATime } from "./link.js";
import { ObjectList } from "./objects.js";
import { collectFrom, Outbox, RESEND_MS } from "./outbox.js";
import { listen } from "./pointer.js";
import { ScanControls } from "./scan.js";
import { Stage } from "./stage.js";
import { show, showNotes } from "./status.js";
import { Strip } from "./strip.js";
import { Tools } from "./tools.js";

const VIEWS = ["overlay", "cutout", "uncertainty"];
const POLL_MS = 400;
const ZOOM_STEP = 1.4;

const project = await ask("project");
const { images } = project;
let doc = null;
let status = null;
let gone = "";
let complaint = ""; // Why the user's last action was refused.
let happenings = 0; // Counts what outdates a status, so that an old one never says "All saved".
let statusAt = -1;
let acting = 0; // How many actions are on their way.

const display = { view: "overlay", isHidden: false, opacity: 1, background: null };
const stages = [0, 1, 2].map(
  (k) => new Stage($(`plane-${k}`).querySelector("canvas"), display, () => doc?.moved()),
);
const tools = new Tools(render);
const scan = new ScanControls(stages, () => doc, lift);
const strip = new Strip(images, open, render);
const clip = new ClipControls(project, open, (what) => act(what, { offer: doc.facts?.offer?.id }));
const classes = new Classes(project.home, () => doc, chooseClass, happened);
const objects = new ObjectList(() => doc, tools, take);
const outbox = new Outbox(
  images.map(({ key }) => key),
  (number, refusals) => {
    const other = number === doc.number ? "" : `${images[number].name}: `;
    if (refusals.length) complaint = other + refusals[0];
    if (number === doc.number) doc.refresh();
    happened();
  },
);

function render() {
  if (!doc) return;
  const waiting = outbox.waiting();
  const isCurrent = statusAt === happenings && !acting;
  tools.show(doc);
  scan.show(doc);
  clip.show(doc);
  classes.show(doc);
  objects.show(doc, classes);
  strip.show(doc.number, status, waiting.size > 0 || doc.isBusy);
  show({
    images,
    doc,
    status,
    isCurrent,
    gone,
    waiting,
    outbox,
    complaint,
    tools,
    display,
    strip,
    isClip: clip.isClip,
  });
}

// Other tabs, other editors and other programs change the files too, so keep asking.
const poll = oneAtATime(async () => {
  const [asked, at, isQuiet] = [doc, happenings, !outbox.waiting().size];
  try {
    const answer = await ask(`${asked.base}status`);
    if (asked !== doc) return;
    asked.follow(answer.version);
    if (status?.isSuggesting && !answer.isSuggesting) complaint = ""; // It said to wait for that.
    [status, statusAt, gone] = [{ ...answer, number: asked.number }, isQuiet ? at : -1, ""];
    if (at === happenings && !acting) clip.follow(answer.tracking);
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

// Has the open image make an edit, and sends that.
function take(edit) {
  if (!doc.facts) return;
  edit(doc);
  clip.stay();
  complaint = "";
  happenings += 1;
  outbox.send();
  hide(false);
  render();
}

// Sends a request on the open image once its edits are stored, and tells whether it went well.
async function act(what, sent = {}) {
  const asked = doc;
  complaint = "";
  acting += 1;
  render();
  await outbox.send();
  try {
    if (outbox.waiting().has(asked.number)) return false; // The page says why.
    await ask(asked.base + what, sent);
    return true;
  } catch (error) {
    complaint = asked === doc ? error.message : `${images[asked.number].name}: ${error.message}`;
    return false;
  } finally {
    acting -= 1;
    happened();
  }
}

const assignPage = (answer) => act("assign", answer);

function open(number) {
  if (number === undefined) return;
  lift();
  clip.stay();
  const label = doc?.label;
  const chosen = clip.isClip ? doc?.chosen : null;
  doc?.close();
  doc = new ImageDocument(number, stages, display, outbox, render);
  doc.label = label;
  doc.carried = chosen;
  complaint = "";
  history.replaceState(null, "", `#${number + 1}`);
  document.title = `${images[number].name} – segtool draw`;
  doc.refresh();
  happened();
}

async function finish() {
  const finished = doc;
  if (!finished.facts || finished.isFinishing) return; // Nobody has seen it yet, or D came twice.
  finished.isFinishing = true;
  const isDone = await act("done", { offer: finished.facts.offer?.id });
  finished.isFinishing = false;
  if (isDone && doc === finished) open(strip.nextUnfinished());
}

function chooseView(view) {
  Object.assign(display, { view, background: backgroundColour() });
  for (const id of VIEWS) $(id).ariaPressed = id === view;
  hide(false);
  doc?.refresh();
}

function hide(isHidden) {
  display.isHidden = isHidden;
  $("hide").ariaPressed = isHidden;
  for (const stage of stages) stage.repaint();
}

function chooseClass(label) {
  doc.chooseClass(label);
  if (!["add", "box", "brush"].includes(tools.chosen)) tools.choose("add");
  render();
}

function chooseByKey(digit) {
  tools.choose("add");
  classes.chooseByKey(digit);
}

const lifts = stages.map((stage, axis) =>
  listen(stage, tools, {
    drawn: (gesture) => {
      if (gesture.tool !== "pick") take(() => doc.draw(axis, gesture));
      else objects.pickAt(doc.placeOf(axis, gesture.points[0]));
    },
    hovered: (point, event) => scan.hovered(axis, point, event),
    turned: (event) => scan.turned(axis, event),
  }),
);

function lift() {
  for (const each of lifts) each();
}

const clicks = {
  undo: () => take(() => doc.undo()),
  redo: () => take(() => doc.redo()),
  recompute: () => take(() => doc.take([{ type: "recompute" }])),
  rough: () => take(() => doc.takeRough()),
  suggest: () => act("suggest"),
  drop: () => act("drop"),
  done: finish,
  reopen: () => act("reopen"),
  previous: () => open(strip.beside(-1)),
  next: () => open(strip.beside(1)),
  unfinished: () => open(strip.nextUnfinished()),
  model: () => ask("model", { on: !status.model.isOn }).finally(happened),
  hide: () => hide(!display.isHidden),
  fit: () => stages.map((stage) => stage.fit()),
  ...Object.fromEntries(VIEWS.map((view) => [view, () => chooseView(view)])),
};
for (const [id, action] of Object.entries(clicks)) $(id).onclick = action;
$("opacity").oninput = () => {
  display.opacity = $("opacity").value / 100;
  hide(false);
};
listenToCutout(
  async () => {
    const { base, number } = doc;
    await outbox.send();
    return { base, name: images[number].name };
  },
  () => chooseView(display.view),
);
listenToExport(project, outbox.send);
listenToKeys({
  lift,
  save: () => act("save"),
  space: (isDown) => tools.holdSpace(isDown),
  resize: (steps) => tools.resize(steps),
  zoom: (steps) => scan.active.zoom(ZOOM_STEP ** steps),
  step: (steps) => (doc.isVolume ? scan.step(steps) : clip.step(steps)),
  enlarge: () => scan.enlarge(),
  digit: (digit) => (digit === 2 ? tools.choose("subtract") : chooseByKey(digit)),
  escape: () => tools.choose("add"),
});
addEventListener("beforeunload", (event) => {
  if (outbox.fragile || [...outbox.waiting().keys()].some((k) => outbox.errors.has(k)))
    event.preventDefault();
});
addEventListener("pagehide", () => {
  lift();
  doc.remember();
  outbox.sendLast();
});
setInterval(poll, POLL_MS);
setInterval(outbox.send, RESEND_MS);

showNotes(project.notes);
$("opacity").oninput();
chooseView(display.view);
const wanted = Number.parseInt(location.hash.slice(1), 10) - 1;
open(wanted in images ? wanted : project.start);
outbox.send();
collectFrom(project.ports);
