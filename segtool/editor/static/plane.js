// One plane of the open image: fetches its layers for a stage. A photo has one, and a volume three.

import { ask, oneAtATime } from "./link.js";

async function decoded(layer) {
  if (!layer) return null;
  const bytes = Uint8Array.from(atob(layer.file), (letter) => letter.charCodeAt(0));
  return { ...layer, file: null, bitmap: await createImageBitmap(new Blob([bytes])) };
}

export class Plane {
  slice = null; // The one on show, even if another is on its way.
  #isClosed = false;
  #asked = 0; // Counts the requests, so that a slow answer does not replace a newer one.
  #shown = { count: 0 };
  #unshown = [];

  constructor(doc, axis) {
    Object.assign(this, { doc, axis, stage: doc.stages[axis] });
    const [height, width] = this.#within(doc.look.shape);
    const [down, across] = this.#within(doc.look.spacing);
    const stretch = [across, down].map((side) => side / Math.min(across, down));
    this.size = { ...doc.look.planes[axis], width, height, stretch };
    this.glance = oneAtATime(async () => {
      this.#showCrosshair();
      if (this.#shown.query !== this.#query()) await this.load("&hurried=1");
    });
    this.sharpen = oneAtATime(() => this.#sharpen());
  }

  close() {
    this.#isClosed = true;
  }

  // Shows the whole plane, and returns the facts of the image.
  async load(haste = "") {
    const { base, look, position, display } = this.doc;
    const [count, slice, { view }] = [++this.#asked, position[this.axis], display];
    const [imageQuery, query] = [this.#imageQuery(), this.#query()];
    const [image, answer] = await Promise.all([
      this.#shown.imageQuery === imageQuery
        ? this.stage.overview.image
        : ask(`${base}image?step=${Math.ceil(look.step / 2)}&${imageQuery}`).then(decoded),
      ask(`${base}view?${query}${haste}`),
    ]);
    const [strokes, result] = await Promise.all([answer.strokes, answer.result].map(decoded));
    if (this.#isClosed) return answer.facts;
    if (count < this.#shown.count) {
      // This one has waited for a step, so the one on show may lack it.
      return haste ? answer.facts : this.load();
    }
    this.#shown = { count, imageQuery, query };
    this.slice = slice;
    const { clicks, boxes } = answer;
    this.stage.show(this.size, { image, strokes, result, clicks, boxes, view });
    this.stage.canvas.dataset.slice = slice;
    this.#showCrosshair();
    this.showUnshown(this.#unshown);
    return answer.facts;
  }

  // Takes the steps that the server has not answered yet.
  showUnshown(steps) {
    this.#unshown = steps;
    const gestures = steps.map((step) => this.#gestureOf(step)).filter(Boolean);
    if (this.#isClosed) return;
    this.stage.unshown = gestures;
    this.stage.repaint();
  }

  #gestureOf({ type, corners, position, points, width, positive }) {
    if (corners) return { tool: "box", points: [corners.slice(0, 2), corners.slice(2)] };
    const places = (points ?? (position ? [position] : [])).map((each) => each.toReversed());
    const isElsewhere = this.doc.isVolume && places.some((each) => each[this.axis] !== this.slice);
    if (!places.length || isElsewhere) return null;
    const tools = type === "paint" ? ["eraser", "brush"] : ["subtract", "add"];
    const inPlane = places.map((place) => this.#within(place).toReversed());
    return { tool: tools[Number(positive)], points: inPlane, width, isClick: type === "click" };
  }

  // Returns those of some values, one for each axis of the array, that lie along the plane.
  #within(values) {
    return values.length === 3 ? values.toSpliced(this.axis, 1) : values;
  }

  #showCrosshair() {
    if (this.#isClosed || !this.doc.isVolume) return;
    this.stage.crosshair = this.#within(this.doc.position).toReversed();
    this.stage.repaint();
  }

  #imageQuery() {
    const { position, range, isVolume } = this.doc;
    const slice = isVolume ? position[this.axis] : 0;
    return `axis=${this.axis}&slice=${slice}&range=${encodeURIComponent(range ?? "")}`;
  }

  #query() {
    return `${this.#imageQuery()}&view=${this.doc.display.view}&chosen=${this.doc.chosen ?? 0}`;
  }

  // Fetches the part in view at the screen's resolution.
  async #sharpen() {
    const { stage, doc } = this;
    const visible = this.#shown.count && !this.#isClosed && stage.visible();
    if (!visible || visible.step >= doc.look.step) return;
    const shown = this.#shown;
    const isStale = () => this.#isClosed || shown !== this.#shown;
    const part = `box=${visible.box}&step=${visible.step}`;
    const query = `${part}&${shown.imageQuery}`;
    if (stage.detail.query !== query) {
      const image = await decoded(await ask(`${doc.base}image?${query}`));
      if (isStale()) return;
      stage.sharpen({ image, query });
    }
    if (doc.display.view === "uncertainty") return;
    const answer = await ask(`${doc.base}view?${part}&${shown.query}&hurried=1`);
    const [strokes, result] = await Promise.all([answer.strokes, answer.result].map(decoded));
    if (isStale()) return;
    stage.sharpen({ strokes, result });
    stage.canvas.dataset.step = visible.step;
  }
}
