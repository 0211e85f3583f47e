// The open image: its objects as the server lists them, the chosen one, and the edits on their way.

import { ask, oneAtATime } from "./link.js";
import { Plane } from "./plane.js";

// The part in view is sharpened after a pause, so that the next step is answered quickly.
const PAUSE_MS = { moved: 120, edited: 400, remember: 600 };
const STEP_TYPES = { add: "stroke", subtract: "stroke", brush: "paint", eraser: "paint" };
let lastWindowName = null; // It carries over to the next scan that has a window of that name.

export class ImageDocument {
  look = null; // What the image is like: {shape, spacing, planes, windows, ...}
  facts = null; // {objects, classes, undoable, offer, ...}, of the pixels on show.
  planes = [];
  position = []; // Of the crosshair, along each axis of the image's array.
  range = null; // The values of black and of white.
  chosen = null; // The number of the object that prompts are for. With none, they start one.
  label; // The class of the next object.
  carried = null; // The object that was chosen in the frame before.
  scores = {};
  error = "";
  revision = 0; // How many edits this tab has made since it opened the image.
  #unshown = new Map(); // Edits that the pixels on show may lack.
  #timers = {};
  #isClosed = false;
  #isFetching = false;
  #followed = null;
  #isUntouched = true; // Until then, the chosen object follows whatever the image comes with.

  // `changed()` is called whenever there is something new to show.
  constructor(number, stages, display, outbox, changed) {
    Object.assign(this, { number, stages, display, outbox, changed, base: `images/${number}/` });
    for (const stage of stages) stage.clear();
    this.refresh = oneAtATime(async () => {
      this.#isFetching = true;
      await this.#guarded(() => this.#refresh());
      this.#isFetching = false;
    });
    this.score = oneAtATime(() =>
      this.#guarded(async () => {
        this.scores = await ask(`${this.base}scores`);
        this.changed();
      }),
    );
  }

  get isVolume() {
    return this.look?.shape.length === 3;
  }

  get isBusy() {
    return !this.error && (!this.facts || this.facts.isPending);
  }

  get object() {
    return this.facts?.objects.find(({ number }) => number === this.chosen);
  }

  // Returns the class that a prompt would be of now.
  get currentLabel() {
    if (this.object) return this.object.label;
    const { classes } = this.facts;
    return (classes.find(({ label }) => label === this.label) ?? classes[0]).label;
  }

  close() {
    if (this.#timers.remember) this.remember();
    this.#isClosed = true;
    for (const timer of Object.values(this.#timers)) clearTimeout(timer);
    for (const plane of this.planes) plane.close();
  }

  choose(number) {
    if (this.object) this.label = this.object.label;
    this.chosen = number;
    this.#isUntouched = false;
    this.#glance();
  }

  // An object of another class is left as it is, and the next prompt starts a new one.
  chooseClass(label) {
    if (this.facts && label !== this.currentLabel) this.choose(null);
    this.label = label;
  }

  moveTo(position) {
    const inside = position.map((at, k) => Math.min(Math.max(at, 0), this.look.shape[k] - 1));
    if (!this.isVolume || `${inside}` === `${this.position}`) return;
    this.position = inside;
    this.#glance();
    this.#after("remember", () => this.remember());
  }

  setWindow(range, name = null) {
    [this.range, lastWindowName] = [range, name];
    this.#glance();
    this.#after("remember", () => this.remember());
  }

  remember() {
    if (!this.#timers.remember) return;
    clearTimeout(this.#timers.remember);
    this.#timers.remember = null;
    ask(`${this.base}remember`, { position: this.position, window: this.range }).catch(() => {});
  }

  // Returns the place in the array of a point [x, y] of the plane across an axis.
  placeOf(axis, [x, y]) {
    return this.isVolume ? [y, x].toSpliced(axis, 0, this.planes[axis].slice) : [y, x];
  }

  // Takes a gesture {tool, points, width, isClick} on the plane across an axis.
  draw(axis, { tool, points, width, isClick }) {
    const places = points.map((point) => this.placeOf(axis, point));
    const positions = places.map((place) => place.toReversed());
    const positive = tool !== "subtract" && tool !== "eraser";
    let step = { type: STEP_TYPES[tool], points: positions, width, positive };
    if (this.isVolume) step.plane = this.look.planes[axis].plane;
    if (isClick && step.type !== "paint")
      step = { type: "click", position: positions[0], positive };
    else if (tool === "box") step = this.#boxOf(points);
    const label = this.object ? null : this.currentLabel;
    this.chosen ??= this.#freeNumber();
    this.take([{ ...step, instance: this.chosen, label }]);
    if (isClick || tool !== "box") this.moveTo(places[places.length >> 1]);
  }

  take(steps) {
    this.#isUntouched = false;
    this.#add({ steps, offer: this.facts.offer?.id });
  }

  takeRough() {
    this.#isUntouched = true;
    this.#add({ rough: true });
  }

  undo() {
    const id = this.history().done.at(-1);
    if (id) this.#add({ undo: id });
  }

  redo() {
    const id = this.history().undone.at(-1);
    if (id) this.#add({ redo: id });
  }

  // Returns the ids that Undo and Redo take, once the edits on their way have arrived.
  history() {
    const done = [...(this.facts?.undoable ?? [])];
    const undone = [...(this.facts?.redoable ?? [])];
    for (const { id, undo, redo } of this.#unshown.values()) {
      if (undo && done.at(-1) === undo) undone.push(done.pop());
      if (redo && undone.at(-1) === redo) done.push(undone.pop());
      if (!(undo || redo || done.includes(id) || undone.includes(id))) {
        done.push(id);
        undone.length = 0;
      }
    }
    return { done, undone };
  }

  // Fetches the pixels again if they are of another version, or another tab stored our edits.
  follow(version) {
    const isRelayed = this.#unshown.size > 0 && !this.#waiting().length && !this.error;
    const isKnown = version === this.facts?.version || version === this.#followed;
    if (this.#isFetching || (isKnown && !isRelayed)) return;
    this.#followed = version;
    this.refresh();
  }

  moved(why = "moved") {
    clearTimeout(this.#timers.moved);
    const sharpen = () => this.planes.map((plane) => this.#guarded(plane.sharpen));
    this.#timers.moved = setTimeout(sharpen, PAUSE_MS[why]);
  }

  // A box around the chosen object's first prompt makes that anew. Any other starts an object.
  #boxOf(points) {
    const [xs, ys] = [0, 1].map((axis) => points.map((point) => point[axis]));
    const corners = [Math.min(...xs), Math.min(...ys), Math.max(...xs) + 1, Math.max(...ys) + 1];
    const [y, x] = this.object?.seed ?? [];
    const isAround = x >= corners[0] && x < corners[2] && y >= corners[1] && y < corners[3];
    if (!isAround && !this.object?.isEmpty) this.choose(null);
    return { type: "box", corners };
  }

  #freeNumber() {
    const steps = [...this.#unshown.values()].flatMap((edit) => edit.steps ?? []);
    return Math.max(this.facts.free, ...steps.map(({ instance }) => (instance ?? 0) + 1));
  }

  #after(name, action) {
    clearTimeout(this.#timers[name]);
    this.#timers[name] = setTimeout(action, PAUSE_MS[name]);
  }

  #waiting() {
    return this.outbox.waiting().get(this.number) ?? [];
  }

  #add(content) {
    const edit = this.outbox.add(this.number, content);
    this.#unshown.set(edit.id, edit);
    this.revision += 1;
    this.#showUnshown();
  }

  // Until the stored pixels arrive, the stages show the prompts that are on their way.
  #showUnshown() {
    for (const edit of this.#waiting()) this.#unshown.set(edit.id, edit);
    const { done } = this.history();
    const edits = [...this.#unshown.values()].filter(({ id }) => done.includes(id));
    for (const plane of this.planes) plane.showUnshown(edits.flatMap((edit) => edit.steps ?? []));
  }

  async #guarded(work) {
    try {
      if (!this.#isClosed) await work();
    } catch (error) {
      this.error = error.message;
      if (!this.#isClosed) this.changed();
    }
  }

  // It waits for no mask, so that slices and windows follow the hand.
  #glance() {
    for (const plane of this.planes) this.#guarded(plane.glance).then(() => this.moved());
    this.changed();
  }

  async #open() {
    const look = await ask(`${this.base}open`, {});
    if (this.#isClosed) return;
    const { position, window } = look.seen ?? {};
    const fits = position?.length === look.shape.length;
    this.position = look.shape.map((side, k) =>
      fits ? Math.min(position[k], side - 1) : side >> 1,
    );
    const named = look.windows.find(({ name }) => name === lastWindowName) ?? look.windows[0];
    this.range = named && (window ?? named.range);
    this.look = look;
    this.planes = look.planes.map((_, axis) => new Plane(this, axis));
    this.changed();
  }

  async #refresh() {
    if (!this.look) await this.#open();
    const waiting = new Set(this.#waiting().map((edit) => edit.id));
    const stored = [...this.#unshown.keys()].filter((id) => !waiting.has(id));
    const revision = this.revision - waiting.size;
    const { view } = this.display;
    const [facts] = await Promise.all(this.planes.map((plane) => plane.load()));
    if (this.#isClosed) return;
    Object.assign(this, { facts, error: "" });
    if (facts.isPending) this.refresh();
    else {
      for (const id of stored) this.#unshown.delete(id);
      Object.assign(this.stages[0].canvas.dataset, { revision, view });
      if (this.look.hasTruth) this.score();
    }
    if (this.#isUntouched) this.#chooseTheObviousObject();
    this.#showUnshown();
    this.moved(this.revision ? "edited" : "moved");
    this.changed();
  }

  // Among several objects that the user has not worked on, a click starts a new one.
  #chooseTheObviousObject() {
    const isCarried = this.facts.objects.some(({ number }) => number === this.carried);
    const obvious = isCarried ? this.carried : this.facts.obvious;
    if (this.chosen === obvious) return;
    this.chosen = obvious;
    this.#glance();
  }
}
