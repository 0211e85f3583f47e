// The open image: fetches its stored pixels for the stage, and keeps its undo history.

import { $ } from "./dom.js";
import { ask, oneAtATime } from "./link.js";

const PAUSE_MS = { moved: 120, edited: 900 }; // The real mask waits, so that previews stay quick.
const histories = new Map(); // By image, so that undo still works after a look at another.
let chosenWindow = null; // Its name. It carries over to the next image that has it.

async function decoded(layer) {
  if (!layer) return null;
  const bytes = Uint8Array.from(atob(layer.file), (letter) => letter.charCodeAt(0));
  return { ...layer, file: null, bitmap: await createImageBitmap(new Blob([bytes])) };
}

export class ImageDocument {
  facts = null; // {drawn, scores, hint} of the pixels on show.
  slice; // The one that the user asked for, in a volume.
  error = "";
  revision = 0; // How many edits this tab has made since it opened the image.
  #unshown = new Map(); // Edits that the pixels on show may lack.
  #generation = 0;
  #timer = 0;
  #closed = false;
  #fetching = false;
  #followed = null;
  #image = {}; // {look, layer}

  // `shown()` is called whenever the stage has new pixels, or `error` has changed.
  constructor(number, stage, outbox, shown) {
    Object.assign(this, { number, stage, outbox, shown, base: `images/${number}/` });
    if (!histories.has(number)) histories.set(number, { done: [], undone: [] });
    this.history = histories.get(number);
    this.refresh = oneAtATime(async () => {
      this.#fetching = true;
      await this.#guarded(() => this.#overview());
      this.#fetching = false;
    });
    // It waits for no mask, so that slices and shades follow the hand.
    this.glance = oneAtATime(() => this.#guarded(() => this.#overview(true)));
    this.sharpen = oneAtATime(() => this.#guarded(() => this.#detail()));
  }

  close() {
    this.#closed = true;
    clearTimeout(this.#timer);
  }

  turnTo(slice) {
    if (slice === this.slice || !(this.size?.depth > 1 && slice >= 0 && slice < this.size.depth))
      return;
    this.slice = this.history.slice = slice;
    this.glance();
  }

  // Returns the window that a scan is shown in, as {name, range}.
  get window() {
    return this.size.windows.find(({ name }) => name === chosenWindow) ?? this.size.windows[0];
  }

  chooseWindow(name) {
    chosenWindow = name;
    this.glance();
  }

  // Puts what earlier tabs and runs have stored below this tab's own edits.
  async loadHistory() {
    await this.outbox.send();
    const { edits } = await ask(`${this.base}history`);
    const { done, undone } = this.history;
    const own = new Set([...done, ...undone].map(({ id }) => id));
    done.unshift(...edits.filter(({ id }) => !own.has(id)));
    this.history.loaded = true;
  }

  // Takes {stroke, listed}, {box} or {remove}.
  draw(content) {
    this.history.undone = [];
    this.history.done.push(this.#add(content));
  }

  undo() {
    const edit = this.history.done.pop();
    this.history.undone.push(edit);
    this.#add({ undo: edit.id });
    this.turnTo((edit.stroke ?? edit.remove)?.slice);
  }

  redo() {
    const { stroke, listed, box, remove } = this.history.undone.pop();
    this.history.done.push(this.#add({ stroke, listed, box, remove }));
    this.turnTo((stroke ?? remove)?.slice);
  }

  // Fetches the pixels again if they are of another version, or another tab stored our edits.
  follow(version) {
    const relayed = this.#unshown.size > 0 && !this.#waiting().length && !this.error;
    const known = version === this.facts?.version || version === this.#followed;
    if (this.#fetching || (known && !relayed)) return;
    this.#followed = version;
    this.refresh();
  }

  moved(pause = PAUSE_MS.moved) {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(this.sharpen, pause);
  }

  // Until the stored pixels arrive, the stage shows the strokes that are on their way.
  showUnstored() {
    for (const edit of this.#waiting()) this.#unshown.set(edit.id, edit);
    const edits = [...this.#unshown.values()];
    const undone = new Set(edits.map((edit) => edit.undo));
    if (this.#closed) return;
    this.stage.unstored = edits.filter((edit) => !edit.undo && !undone.has(edit.id));
    this.stage.repaint();
  }

  #waiting() {
    return this.outbox.waiting().get(this.number) ?? [];
  }

  #add(content) {
    const edit = this.outbox.add(this.number, content);
    this.revision += 1;
    this.showUnstored();
    return edit;
  }

  async #guarded(work) {
    try {
      if (!this.#closed) await work();
    } catch (error) {
      this.error = error.message;
      if (!this.#closed) this.shown();
    }
  }

  // Returns what decides the image's own layer.
  #look() {
    const shade = (id) => `${id}=${this.size.grey ? $(id).value : 0}`;
    return `slice=${this.slice ?? 0}&${shade("brightness")}&${shade("contrast")}&range=${encodeURIComponent(this.window.range)}`;
  }

  // Returns what decides the result's layer, besides the view.
  #style() {
    return ["split", "matte"].map((id) => `${id}=${$(id).checked ? 1 : ""}`).join("&");
  }

  async #overview(hurried = false) {
    const { stage, base } = this;
    if (!this.size) {
      this.size = await ask(`${base}open`, {});
      if (this.size.depth > 1) this.slice = this.history.slice ?? Math.floor(this.size.depth / 2);
    }
    if (!this.history.loaded) await this.loadHistory();
    const { slice } = this;
    const look = this.#look();
    const image =
      this.#image.look === look
        ? this.#image.layer
        : await decoded(await ask(`${base}image?step=${Math.ceil(this.size.step / 2)}&${look}`));
    this.#image = { look, layer: image };
    const { view } = stage;
    const waiting = new Set(this.#waiting().map((edit) => edit.id));
    const stored = [...this.#unshown.keys()].filter((id) => !waiting.has(id));
    const revision = this.revision - waiting.size;
    const facts = await ask(
      `${base}view?view=${view}&${this.#style()}&${look}${hurried ? "&hurried=1" : ""}`,
    );
    const [scribbles, result] = await Promise.all([facts.scribbles, facts.result].map(decoded));
    if (this.#closed) return;
    if (!hurried && look !== this.#look()) return this.#overview();
    if (hurried) this.#followed = null; // It may be older than what it replaces.
    for (const id of stored) this.#unshown.delete(id);
    this.#generation += 1;
    this.showUnstored();
    stage.show(this.size, { image, scribbles, result, view, slice, box: facts.box });
    Object.assign(stage.canvas.dataset, { revision, view, slice });
    this.moved(this.facts && this.revision ? PAUSE_MS.edited : PAUSE_MS.moved);
    Object.assign(this, { facts, error: "" });
    this.shown();
  }

  async #detail() {
    const { stage, base } = this;
    const visible = this.facts && stage.visible();
    if (!visible || visible.step >= this.size.step) return;
    const [generation, { view }] = [this.#generation, stage];
    const query = `box=${visible.box}&step=${visible.step}&${this.#look()}`;
    if (stage.detail.query !== query) {
      const image = await decoded(await ask(`${base}image?${query}`));
      if (this.#closed || !query.endsWith(this.#look())) return;
      stage.sharpen({ image, query });
    }
    const facts = await ask(`${base}view?view=${view}&${this.#style()}&${query}`);
    const [scribbles, result] = await Promise.all([facts.scribbles, facts.result].map(decoded));
    if (this.#closed || generation !== this.#generation || view !== stage.view) return;
    const isPreviewOnly = view === "uncertainty" || (view === "cutout" && $("matte").checked);
    stage.sharpen({ scribbles, result: isPreviewOnly ? null : result });
    stage.canvas.dataset.step = visible.step;
  }
}
