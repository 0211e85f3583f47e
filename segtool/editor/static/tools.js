// The brushes, the eraser and the hand.

const $ = (id) => document.getElementById(id);
const MOST_KEYED = 9;

export class Tools {
  #classes = [1, 2];
  #unmarked = 0;
  #side = 500;
  #chosen = 1; // A class, "eraser" or "hand".
  #spaceDown = false;

  constructor(colourOf) {
    this.colourOf = colourOf;
    $("add").onclick = () => this.#addClass();
    $("eraser").onclick = () => this.choose("eraser");
    $("hand").onclick = () => this.choose("hand");
    $("size").oninput = () => this.#show();
  }

  setUp({ drawn, unmarked, width, height }) {
    this.#classes = [...new Set([...this.#classes, ...drawn])]
      .filter((value) => value !== unmarked && (value > 0 || drawn.includes(0)))
      .sort((a, b) => a - b);
    this.#unmarked = unmarked;
    this.#side = Math.sqrt(width * height);
    this.choose(1);
  }

  current() {
    return {
      value: this.#chosen === "eraser" ? this.#unmarked : this.#chosen,
      // From a thousandth to a third of the photo's side, in even ratios.
      width: Math.max(Math.round((this.#side / 1000) * 333 ** ($("size").value / 100)), 1),
      panning: this.#spaceDown || this.#chosen === "hand",
    };
  }

  nameOf(value) {
    return (
      (this.#classes.includes(0) ? null : { 1: "Object", 2: "Background" }[value]) ??
      `Class ${value}`
    );
  }

  choose(tool) {
    if (typeof tool === "string" || this.#classes.includes(tool)) this.#chosen = tool;
    this.#show();
  }

  resize(steps) {
    $("size").stepUp(4 * steps);
    this.#show();
  }

  holdSpace(down) {
    this.#spaceDown = down;
    $("stage").classList.toggle("panning", this.current().panning);
  }

  #addClass() {
    let value = 1;
    while (this.#classes.includes(value)) value += 1;
    if (value < 255) this.#classes.push(value);
    this.choose(value);
  }

  #show() {
    const focused = $("brushes").contains(document.activeElement);
    $("brushes").replaceChildren(...this.#classes.map((value) => this.#button(value)));
    for (const id of ["eraser", "hand"]) $(id).ariaPressed = this.#chosen === id;
    if (focused) $(`class-${this.#chosen}`)?.focus();
    $("pixels").value = `${this.current().width} px`;
    this.holdSpace(this.#spaceDown);
  }

  #button(value) {
    const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
    const swatch = make("span", { className: "swatch" });
    swatch.style.background = this.colourOf(value);
    const button = make("button", {
      id: `class-${value}`,
      ariaPressed: this.#chosen === value,
      onclick: () => this.choose(value),
    });
    button.append(swatch, this.nameOf(value));
    if (value > 0 && value <= MOST_KEYED) button.append(make("kbd", { textContent: value }));
    return button;
  }
}
