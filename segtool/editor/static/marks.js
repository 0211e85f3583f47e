// What a stage draws with lines: clicks, boxes, gestures under way, the brush and the crosshair.

const COLOURS = {
  add: "#00c850",
  subtract: "#eb2d2d",
  box: "#ffd24a",
  brush: "#ffffffaa",
  eraser: "#000000aa",
};
// In pixels of the screen.
const DOT_RADIUS = 4.5;
const CROSSHAIR_GAP = 9;

export class Marks {
  // From here on the pen draws on square pixels, so that what is round stays round.
  constructor(pen, stretch, scale) {
    Object.assign(this, { pen, stretch, scale });
    pen.scale(1 / stretch[0], 1 / stretch[1]);
    Object.assign(pen, { lineCap: "round", lineJoin: "round" });
  }

  prompts({ boxes, clicks }) {
    for (const box of boxes) this.#box(box.slice(0, 2), box.slice(2));
    for (const { point, positive } of clicks) this.#dot(point, positive ? "add" : "subtract");
  }

  gesture({ tool, points, width, isClick }) {
    if (tool === "pick") return;
    if (tool === "box") this.#box(...points);
    else if (isClick && (tool === "add" || tool === "subtract")) this.#dot(points[0], tool);
    else this.#line([points[0], ...points], COLOURS[tool], width);
  }

  ring({ point, width }) {
    const { pen } = this;
    pen.beginPath();
    pen.arc(...this.#at(point, 0), width / 2, 0, 2 * Math.PI);
    pen.globalCompositeOperation = "difference";
    this.#stroke("white", 1 / this.scale);
  }

  crosshair(point, { width, height }) {
    const [x, y] = this.#at(point);
    const [right, bottom] = this.#at([width, height], 0);
    const gap = CROSSHAIR_GAP / this.scale;
    this.pen.beginPath();
    for (const [x0, y0, x1, y1] of [
      [0, y, x - gap, y],
      [x + gap, y, right, y],
      [x, 0, x, y - gap],
      [x, y + gap, x, bottom],
    ]) {
      this.pen.moveTo(x0, y0);
      this.pen.lineTo(x1, y1);
    }
    this.#stroke("#ffd24a88", 1 / this.scale);
  }

  // Returns where a pixel's centre is or, with no offset, its corner.
  #at([x, y], offset = 0.5) {
    return [(x + offset) * this.stretch[0], (y + offset) * this.stretch[1]];
  }

  #stroke(strokeStyle, lineWidth) {
    Object.assign(this.pen, { strokeStyle, lineWidth }).stroke();
  }

  #line([first, ...others], colour, width) {
    this.pen.beginPath();
    this.pen.moveTo(...this.#at(first, 0.51)); // A dab still leaves a dot.
    for (const point of others) this.pen.lineTo(...this.#at(point));
    this.#stroke(colour, width);
  }

  #dot(point, tool) {
    const { pen } = this;
    pen.beginPath();
    pen.arc(...this.#at(point), DOT_RADIUS / this.scale, 0, 2 * Math.PI);
    pen.fillStyle = COLOURS[tool];
    pen.fill();
    this.#stroke("white", 1.5 / this.scale);
  }

  #box([x0, y0], [x1, y1]) {
    this.pen.beginPath();
    this.pen.rect(x0, y0, x1 - x0, y1 - y0);
    this.#stroke(COLOURS.box, 1.5 / this.scale);
  }
}
