// Paints the photo, the result and the strokes, at any zoom. Points are in the photo's pixels.

const MARGIN = 16;
const MOST_ZOOM = 40;

export class Stage {
  photo = null; // {image, strokes, width, height, unmarked}
  result = null; // {image, view}
  strokes = [];
  wet = null; // The stroke under the pen.
  brush = null; // {x, y, width}
  opacity = 0.45;
  scale = 1;
  left = 0;
  top = 0;
  #fitted = true;
  #waiting = false;
  #layer = document.createElement("canvas");

  constructor(canvas, colourOf) {
    this.canvas = canvas;
    this.colourOf = colourOf;
    new ResizeObserver(() => (this.#fitted ? this.fit() : this.repaint())).observe(canvas);
  }

  pointAt({ clientX, clientY }) {
    const box = this.canvas.getBoundingClientRect();
    return [
      (clientX - box.left - this.left) / this.scale,
      (clientY - box.top - this.top) / this.scale,
    ];
  }

  fit() {
    if (!this.photo) return;
    this.scale = this.#fittingScale();
    this.left = (this.canvas.clientWidth - this.photo.width * this.scale) / 2;
    this.top = (this.canvas.clientHeight - this.photo.height * this.scale) / 2;
    this.#fitted = true;
    this.repaint();
  }

  // Zoom about a place on the screen, or else about the middle.
  zoom(factor, place) {
    if (!this.photo) return;
    const box = this.canvas.getBoundingClientRect();
    const [x, y] = this.pointAt(
      place ?? { clientX: box.left + box.width / 2, clientY: box.top + box.height / 2 },
    );
    const least = this.#fittingScale() / 2;
    const scale = Math.max(Math.min(this.scale * factor, Math.max(MOST_ZOOM, 8 * least)), least);
    this.pan(x * (this.scale - scale), y * (this.scale - scale));
    this.scale = scale;
  }

  pan(across, down) {
    this.left += across;
    this.top += down;
    this.#fitted = false;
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
    if (!this.photo) return;
    const { width, height } = this.photo;
    const cover = (target, image) => target.drawImage(image, 0, 0, width, height);
    cover(pen, this.photo.image);
    if (this.result?.view === "cutout") {
      pen.globalCompositeOperation = "destination-in";
      cover(pen, this.result.image);
      pen.globalCompositeOperation = "destination-over";
      pen.fillStyle = this.#chequers(pen);
      pen.fillRect(0, 0, width, height);
    } else if (this.result) {
      pen.globalAlpha = this.result.view === "overlay" ? this.opacity : Math.sqrt(this.opacity);
      cover(pen, this.result.image);
    }

    const layer = this.#cleared(this.#layer); // Its own, so that the eraser spares the photo.
    layer.rect(0, 0, width, height);
    layer.clip();
    if (this.photo.strokes) cover(layer, this.photo.strokes);
    for (const stroke of [...this.strokes, this.wet]) if (stroke) this.#trace(layer, stroke);
    pen.save();
    pen.resetTransform();
    pen.globalCompositeOperation = "source-over";
    pen.globalAlpha = this.result?.view === "cutout" && !this.wet ? 0 : 1;
    pen.drawImage(this.#layer, 0, 0);
    pen.restore();

    if (this.brush) {
      Object.assign(pen, {
        globalAlpha: 1,
        globalCompositeOperation: "difference",
        strokeStyle: "white",
        lineWidth: 1 / this.scale,
      });
      pen.beginPath();
      pen.arc(this.brush.x, this.brush.y, this.brush.width / 2, 0, 2 * Math.PI);
      pen.stroke();
    }
  }

  #fittingScale() {
    const room = (side) => Math.max(side - 2 * MARGIN, 1);
    return Math.min(
      room(this.canvas.clientWidth) / this.photo.width,
      room(this.canvas.clientHeight) / this.photo.height,
    );
  }

  #cleared(canvas) {
    const density = devicePixelRatio;
    canvas.width = Math.max(this.canvas.clientWidth * density, 1); // This also resets the context.
    canvas.height = Math.max(this.canvas.clientHeight * density, 1);
    const pen = canvas.getContext("2d");
    pen.setTransform(
      density * this.scale,
      0,
      0,
      density * this.scale,
      density * this.left,
      density * this.top,
    );
    pen.imageSmoothingEnabled = this.scale < 4;
    return pen;
  }

  #trace(pen, { value, width, points }) {
    pen.globalCompositeOperation =
      value === this.photo.unmarked ? "destination-out" : "source-over";
    Object.assign(pen, {
      strokeStyle: this.colourOf(value),
      lineWidth: width,
      lineCap: "round",
      lineJoin: "round",
    });
    pen.beginPath();
    pen.moveTo(points[0][0] + 0.01, points[0][1]); // A tap still leaves a dot.
    for (const point of points) pen.lineTo(...point);
    pen.stroke();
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
