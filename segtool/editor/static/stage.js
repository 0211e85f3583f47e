// Paints a plane of the image, its objects and its prompts, at any zoom.
//
// Each layer is {bitmap, left, top, step}. The overview has one of the whole plane, and the detail
// may have a finer one of the part in view.
//
// Points are in the plane's pixels. Those of a scan may be oblong, and shown turned. `left`, `top`
// and `scale` place the plane as it is shown.

import { Marks } from "./marks.js";

const MARGIN = 16;
const MOST_ZOOM = 40;

export class Stage {
  size = null; // {width, height, stretch, transposed, flips, sides}
  overview = {};
  detail = {};
  unshown = []; // Gestures whose answer has not come back yet.
  wet = null; // The gesture under the pen.
  ring = null; // {point, width}, of the brush.
  crosshair = null;
  scale = 1;
  left = 0;
  top = 0;
  #fitted = true;
  #waiting = false;
  #scratch = document.createElement("canvas");

  // `display` is {view, isHidden, opacity, background}. `moved()` follows each pan and zoom.
  constructor(canvas, display, moved) {
    Object.assign(this, { canvas, display, moved });
    const resized = () => (this.#fitted && !this.wet ? this.fit() : this.repaint());
    new ResizeObserver(resized).observe(canvas);
  }

  clear() {
    Object.assign(this, { size: null, overview: {}, detail: {}, unshown: [], crosshair: null });
    for (const key of ["revision", "step", "slice"]) delete this.canvas.dataset[key];
    this.repaint();
  }

  show(size, overview) {
    const first = !this.size;
    const { image, query } = overview.image === this.overview.image ? this.detail : {};
    Object.assign(this, { size, overview, detail: { image, query } });
    delete this.canvas.dataset.step;
    if (first) this.fit();
    this.paint();
  }

  sharpen(layers) {
    Object.assign(this.detail, layers);
    this.paint();
  }

  // Returns the box in view, and how many of the image's pixels lie under one of the screen's.
  visible() {
    const { clientWidth, clientHeight } = this.canvas;
    const step = Math.max(Math.floor(1 / (this.scale * devicePixelRatio)), 1);
    const corners = [this.#inImage(0, 0), this.#inImage(clientWidth, clientHeight)];
    const [xs, ys] = [0, 1].map((axis) => corners.map((corner) => corner[axis]));
    const [left, top] = [xs, ys].map((places) => Math.max(Math.floor(Math.min(...places)), 0));
    const right = Math.min(Math.ceil(Math.max(...xs)), this.size.width);
    const bottom = Math.min(Math.ceil(Math.max(...ys)), this.size.height);
    return left < right && top < bottom ? { box: [left, top, right, bottom], step } : null;
  }

  pointAt({ clientX, clientY }) {
    const box = this.canvas.getBoundingClientRect();
    return this.#inImage(clientX - box.left, clientY - box.top);
  }

  fit() {
    if (!this.size) return;
    this.scale = this.#fittingScale();
    const [width, height] = this.#shownSize();
    this.left = (this.canvas.clientWidth - width * this.scale) / 2;
    this.top = (this.canvas.clientHeight - height * this.scale) / 2;
    this.#fitted = true;
    this.moved();
    this.repaint();
  }

  // Zoom about a place on the screen, or else about the middle.
  zoom(factor, place) {
    if (!this.size) return;
    const box = this.canvas.getBoundingClientRect();
    const x = ((place ? place.clientX - box.left : box.width / 2) - this.left) / this.scale;
    const y = ((place ? place.clientY - box.top : box.height / 2) - this.top) / this.scale;
    const least = this.#fittingScale() / 2;
    const scale = Math.max(Math.min(this.scale * factor, Math.max(MOST_ZOOM, 8 * least)), least);
    this.pan(x * (this.scale - scale), y * (this.scale - scale));
    this.scale = scale;
  }

  pan(across, down) {
    this.left += across;
    this.top += down;
    this.#fitted = false;
    this.moved();
    this.repaint();
  }

  repaint() {
    if (this.#waiting) return;
    this.#waiting = true;
    requestAnimationFrame(() => {
      this.#waiting = false;
      this.paint();
    });
  }

  paint() {
    const pen = this.#cleared(this.canvas);
    if (!this.size) return;
    const { isHidden, opacity, background } = this.display;
    const view = !isHidden && this.overview.result && this.overview.view;
    const isCutout = view === "cutout";
    this.#cover(pen, "image");
    if (view) {
      pen.globalAlpha = isCutout ? 1 : opacity;
      this.#blend(pen, isCutout ? "destination-in" : "source-atop", "result");
      pen.globalAlpha = 1;
    }
    pen.globalCompositeOperation = "destination-over";
    pen.fillStyle = (isCutout && background) || this.#chequers(pen);
    pen.fillRect(0, 0, this.size.width, this.size.height);
    pen.globalCompositeOperation = "source-over";
    const showsPrompts = !isHidden && !isCutout;
    if (showsPrompts && this.overview.strokes) this.#blend(pen, "source-over", "strokes");

    const marks = new Marks(pen, this.size.stretch, this.scale);
    if (showsPrompts) marks.prompts(this.overview);
    if (showsPrompts && this.crosshair) marks.crosshair(this.crosshair, this.size);
    for (const gesture of [...this.unshown, this.wet].filter(Boolean)) marks.gesture(gesture);
    if (this.ring) marks.ring(this.ring);
    if (!isHidden) this.#markSides(pen);
  }

  #shownSize() {
    const { width, height, stretch, transposed } = this.size;
    const sides = [width * stretch[0], height * stretch[1]];
    return transposed ? sides.reverse() : sides;
  }

  // Returns the map from the plane's pixels to the canvas's, before any density.
  #matrix() {
    const placed = new DOMMatrix().translate(this.left, this.top).scale(this.scale);
    if (!this.size) return placed;
    const [width, height] = this.#shownSize();
    const [across, down] = this.size.flips;
    return placed
      .translate(across ? width : 0, down ? height : 0)
      .scale(across ? -1 : 1, down ? -1 : 1)
      .multiply(new DOMMatrix(this.size.transposed ? [0, 1, 1, 0, 0, 0] : undefined))
      .scale(...this.size.stretch);
  }

  #inImage(x, y) {
    const point = new DOMPoint(x, y).matrixTransform(this.#matrix().inverse());
    return [point.x, point.y];
  }

  // Writes the letters of the patient's sides that are left, up, right and down.
  #markSides(pen) {
    const [width, height] = this.#shownSize().map((side) => side * this.scale);
    const left = Math.max(this.left, 0) + MARGIN;
    const top = Math.max(this.top, 0) + MARGIN;
    const right = Math.min(this.left + width, this.canvas.clientWidth) - MARGIN;
    const bottom = Math.min(this.top + height, this.canvas.clientHeight) - MARGIN;
    const xs = [left, (left + right) / 2, right, (left + right) / 2];
    const ys = [(top + bottom) / 2, top, (top + bottom) / 2, bottom];
    pen.setTransform(new DOMMatrix().scale(devicePixelRatio));
    Object.assign(pen, {
      globalCompositeOperation: "source-over",
      font: "bold 16px sans-serif",
      textAlign: "center",
      textBaseline: "middle",
      fillStyle: "#ffd24a",
      strokeStyle: "black",
      lineWidth: 3,
    });
    for (const [k, letter] of [...this.size.sides].entries()) {
      pen.strokeText(letter, xs[k], ys[k]);
      pen.fillText(letter, xs[k], ys[k]);
    }
  }

  // Paints on a canvas of its own first, so that the detail replaces only its own overview.
  #blend(pen, operation, name) {
    this.#cover(this.#cleared(this.#scratch), name);
    pen.save();
    pen.resetTransform();
    pen.globalCompositeOperation = operation;
    pen.drawImage(this.#scratch, 0, 0);
    pen.restore();
  }

  #cover(pen, name) {
    for (const layer of [this.overview[name], this.detail[name]].filter(Boolean)) {
      const { bitmap, left, top, step } = layer;
      const place = [left, top, bitmap.width * step, bitmap.height * step];
      pen.imageSmoothingEnabled = this.scale * step < 4;
      pen.clearRect(...place);
      pen.drawImage(bitmap, ...place);
    }
  }

  #fittingScale() {
    const room = (side) => Math.max(side - 2 * MARGIN, 1);
    const [width, height] = this.#shownSize();
    return Math.min(room(this.canvas.clientWidth) / width, room(this.canvas.clientHeight) / height);
  }

  #cleared(canvas) {
    const density = devicePixelRatio;
    canvas.width = Math.max(this.canvas.clientWidth * density, 1); // This also resets the context.
    canvas.height = Math.max(this.canvas.clientHeight * density, 1);
    const pen = canvas.getContext("2d");
    pen.setTransform(new DOMMatrix().scale(density).multiply(this.#matrix()));
    pen.rect(0, 0, this.size?.width ?? 0, this.size?.height ?? 0);
    pen.clip();
    return pen;
  }

  #chequers(pen) {
    const tile = new OffscreenCanvas(20, 20).getContext("2d");
    tile.fillStyle = "#f2f2f2";
    tile.fillRect(0, 0, 20, 20);
    tile.fillStyle = "#c9c9c9";
    tile.fillRect(0, 0, 10, 10);
    tile.fillRect(10, 10, 10, 10);
    const pattern = pen.createPattern(tile.canvas, "repeat");
    pattern.setTransform(new DOMMatrix().scale(1 / this.scale));
    return pattern;
  }
}
