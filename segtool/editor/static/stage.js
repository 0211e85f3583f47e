// Paints the image, the result and the scribbles, at any zoom. Points are in the image's pixels.
//
// Each layer is {bitmap, left, top, step}. The overview has one of the whole image, and the detail
// may have a finer one of the part in view.
//
// A scan may be shown turned. `left`, `top` and `scale` place it as it is shown.

const MARGIN = 16;
const MOST_ZOOM = 40;

export class Stage {
  size = null; // {width, height, depth, transposed, flips, sides}
  overview = {};
  detail = {};
  view = "overlay";
  unstored = []; // Edits whose pixels have not come back yet.
  wet = null; // The edit under the pen.
  brush = null; // {x, y, width}
  opacity = 0.45;
  background = null; // The colour that a cut-out lies on.
  scale = 1;
  left = 0;
  top = 0;
  #fitted = true;
  #waiting = false;
  #scratch = document.createElement("canvas");

  // `colourOf(edit)` is a stroke's colour, and `moved()` is called when another part is in view.
  constructor(canvas, colourOf, moved) {
    Object.assign(this, { canvas, colourOf, moved });
    const resized = () => (this.#fitted && !this.wet ? this.fit() : this.repaint());
    new ResizeObserver(resized).observe(canvas);
  }

  clear() {
    Object.assign(this, { size: null, overview: {}, detail: {}, unstored: [] });
    for (const key of ["revision", "step"]) delete this.canvas.dataset[key];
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
    const view = this.overview.result && this.overview.view;
    this.#cover(pen, "image");
    if (view) {
      const isCutout = view === "cutout";
      pen.globalAlpha = isCutout ? 1 : this.opacity ** (view === "overlay" ? 1 : 0.5);
      this.#blend(pen, isCutout ? "destination-in" : "source-atop", (layer) =>
        this.#cover(layer, "result"),
      );
      pen.globalAlpha = 1;
    }
    pen.globalCompositeOperation = "destination-over";
    pen.fillStyle = (view === "cutout" && this.background) || this.#chequers(pen);
    pen.fillRect(0, 0, this.size.width, this.size.height);

    if (view !== "cutout" || this.wet) {
      this.#blend(pen, "source-over", (layer) => {
        this.#cover(layer, "scribbles");
        for (const edit of [...this.unstored, this.wet]) {
          const here = edit?.stroke && edit.stroke.slice === this.overview.slice;
          if (here && !edit.boxing && !edit.wiping) this.#trace(layer, edit);
        }
        this.#outline(layer);
      });
    }
    if (this.brush) {
      Object.assign(pen, {
        globalCompositeOperation: "difference",
        strokeStyle: "white",
        lineWidth: 1 / this.scale,
      });
      pen.beginPath();
      pen.arc(this.brush.x, this.brush.y, this.brush.width / 2, 0, 2 * Math.PI);
      pen.stroke();
    }
    this.#markSides(pen);
  }

  #shownSize() {
    const { width, height, transposed } = this.size;
    return transposed ? [height, width] : [width, height];
  }

  // Returns the map from the image's pixels to the canvas's, before any density.
  #matrix() {
    const placed = new DOMMatrix().translate(this.left, this.top).scale(this.scale);
    if (!this.size) return placed;
    const [width, height] = this.#shownSize();
    const [across, down] = this.size.flips;
    const flipped = placed
      .translate(across ? width : 0, down ? height : 0)
      .scale(across ? -1 : 1, down ? -1 : 1);
    return this.size.transposed ? flipped.multiply(new DOMMatrix([0, 1, 1, 0, 0, 0])) : flipped;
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

  // Paints on a canvas of its own first, so that an eraser or a hole spares what lies below.
  #blend(pen, operation, paint) {
    paint(this.#cleared(this.#scratch));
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

  #trace(pen, edit) {
    const { value, width, points } = edit.stroke;
    pen.globalCompositeOperation = value === null ? "destination-out" : "source-over";
    Object.assign(pen, {
      strokeStyle: this.colourOf(edit),
      lineWidth: width,
      lineCap: "round",
      lineJoin: "round",
    });
    pen.beginPath();
    pen.moveTo(points[0][0] + 0.51, points[0][1] + 0.5); // A tap still leaves a dot.
    for (const [x, y] of points) pen.lineTo(x + 0.5, y + 0.5);
    pen.stroke();
  }

  #outline(pen) {
    const dragged = this.wet?.boxing && [
      ...this.wet.stroke.points[0],
      ...this.wet.stroke.points.at(-1),
    ];
    const [left, top, right, bottom] =
      dragged || this.unstored.findLast(({ box }) => box)?.box || this.overview.box;
    Object.assign(pen, {
      globalCompositeOperation: "source-over",
      strokeStyle: "#ffd24a",
      lineWidth: 2 / this.scale,
    });
    if (left !== undefined) pen.strokeRect(left, top, right - left, bottom - top);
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
