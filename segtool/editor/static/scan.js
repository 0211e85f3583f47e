// A scan's controls: the slice of each plane, the window, and the value under the pointer.

import { $, make, setText } from "./dom.js";
import { ask, oneAtATime } from "./link.js";

// A trackpad sends many small steps, so a slice takes this many pixels of them. A mouse's notch
// comes alone, or is about this large.
const PIXELS_A_SLICE = 100;
const WHEEL_PAUSE_MS = 200;
const CUSTOM = "Your own";

const rounded = (value) => Number(value.toPrecision(6));

export class ScanControls {
  #axis = 0; // That of the plane which the pointer was last in.
  #large = 0;
  #hovered = null;
  #wheel = { travelled: 0, time: Number.NEGATIVE_INFINITY };

  // `doc()` gives the open image, and `lift()` ends a stroke before its slice is left.
  constructor(stages, doc, lift) {
    Object.assign(this, { stages, doc, lift });
    for (const axis of stages.keys()) {
      const figure = $(`plane-${axis}`);
      figure.querySelector("input").oninput = ({ target }) =>
        this.#turnTo(axis, target.valueAsNumber);
      figure.querySelector(".marks").onclick = ({ target }) =>
        target.value && this.#turnTo(axis, Number(target.value));
      figure.querySelector(".enlarge").onclick = () => this.enlarge(axis);
    }
    $("window").onchange = () => {
      const window = doc().look.windows.find(({ name }) => name === $("window").value);
      $("window").blur();
      if (window) doc().setWindow(window.range, window.name);
    };
    for (const id of ["level", "width"]) $(id).oninput = () => this.#typed();
  }

  get active() {
    return this.stages[this.doc().isVolume ? this.#axis : 0];
  }

  step(steps, axis = this.#axis) {
    if (this.doc().isVolume) this.#turnTo(axis, this.doc().position[axis] + steps);
  }

  enlarge(axis = this.#axis) {
    this.#large = axis;
    this.show(this.doc());
  }

  // With Shift, the crosshair follows the pointer, as in 3D Slicer.
  hovered(axis, point, { shiftKey }) {
    const doc = this.doc();
    this.#axis = axis;
    const place = point && doc.placeOf(axis, point);
    const isInside = place?.every((at, k) => at >= 0 && at < doc.look.shape[k]);
    this.#hovered = isInside ? { axis, point } : null;
    if (isInside && shiftKey) doc.moveTo(place);
    this.#probe();
  }

  // The wheel steps through a volume's slices. With Ctrl, as from a pinch, it zooms.
  turned(axis, { ctrlKey, metaKey, deltaX, deltaY, deltaMode, timeStamp }) {
    if (!this.doc().isVolume || ctrlKey || metaKey) return false;
    const wheel = this.#wheel;
    const delta = deltaY || deltaX; // Some browsers turn a wheel with Shift into a sideways one.
    const startsAnew = deltaMode || timeStamp - wheel.time > WHEEL_PAUSE_MS;
    wheel.time = timeStamp;
    wheel.travelled += delta;
    if (startsAnew || Math.abs(wheel.travelled) >= PIXELS_A_SLICE) {
      wheel.travelled = 0;
      this.step(Math.sign(delta), axis);
    }
    return true;
  }

  show(doc) {
    if (!doc.look) return;
    for (const axis of this.stages.keys()) {
      const figure = $(`plane-${axis}`);
      figure.hidden = axis > 0 && !doc.isVolume;
      figure.classList.toggle("large", axis === (doc.isVolume ? this.#large : 0));
      figure.querySelector("figcaption").hidden = !doc.isVolume;
      if (doc.isVolume) this.#showSlices(doc, axis, figure);
    }
    $("shades").hidden = !(doc.range || doc.isVolume);
    $("unoriented").hidden = !doc.isVolume || doc.look.isOriented;
    for (const label of $("shades").querySelectorAll("label")) label.hidden = !doc.range;
    if (doc.range) this.#showWindow(doc);
  }

  #probe = oneAtATime(async () => {
    const doc = this.doc();
    if (!this.#hovered || !(doc.range || doc.isVolume)) return setText($("value"), "");
    const { axis, point } = this.#hovered;
    const place = doc.placeOf(axis, point);
    if (doc.isVolume) place[axis] = doc.position[axis];
    const answer = await ask(`${doc.base}probe?place=${place}`).catch(() => null);
    const text = `Value ${answer?.values.join(", ")} at ${place.toReversed().join(", ")}`;
    setText($("value"), answer ? text : "");
  });

  #turnTo(axis, slice) {
    this.lift();
    this.doc().moveTo(this.doc().position.with(axis, slice));
    this.#probe();
  }

  #typed() {
    const [level, width] = ["level", "width"].map((id) => $(id).valueAsNumber);
    if (width > 0 && Number.isFinite(level))
      this.doc().setWindow([level - width / 2, level + width / 2]);
  }

  #showWindow({ look, range }) {
    const names = [...look.windows.map(({ name }) => name), CUSTOM];
    const select = $("window");
    if (`${[...select.options].map(({ text }) => text)}` !== `${names}`)
      select.replaceChildren(...names.map((name) => new Option(name)));
    const values = {
      window: look.windows.find((each) => `${each.range}` === `${range}`)?.name ?? CUSTOM,
      level: rounded((range[0] + range[1]) / 2),
      width: rounded(range[1] - range[0]),
    };
    for (const [id, value] of Object.entries(values))
      if (document.activeElement !== $(id)) $(id).value = value;
  }

  #showSlices({ look, position, facts }, axis, figure) {
    const [count, slice] = [look.shape[axis], position[axis]];
    Object.assign(figure.querySelector("input"), { max: count - 1, value: slice });
    setText(figure.querySelector(".depth"), `${look.planes[axis].name} ${slice + 1} of ${count}`);
    const marks = figure.querySelector(".marks");
    const drawn = facts?.slices[axis] ?? [];
    if (marks.dataset.drawn === `${count} ${drawn}`) return;
    marks.dataset.drawn = `${count} ${drawn}`;
    const buttons = drawn.map((value) => {
      const title = `Slice ${value + 1} has prompts`;
      const mark = make("button", { value, title, ariaLabel: title });
      mark.style.left = `${(100 * value) / (count - 1)}%`;
      return mark;
    });
    marks.replaceChildren(...buttons);
  }
}
