// The classes as brushes, their names and colours, the eraser and the hand.

import { $, make } from "./dom.js";
import { ask } from "./link.js";

const OTHERS = ["box", "eraser", "wipe", "hand"];
const MOST_KEYED = 9;
const [OBJECT, BACKGROUND] = [1, 2];

export class Tools {
  #listed = null; // The folder's class list. Until it has one, ids are brush numbers.
  #drawn = [];
  #brushes = [];
  #side = 500;
  #chosen = 1; // A brush's number from 1, or one of OTHERS.
  #lastBrush = 1;
  #adding = null; // The id that a new class is about to get.
  #spaceDown = false;

  // `changed(error)` is called after each attempt to change the class list.
  constructor(palette, changed) {
    Object.assign(this, { palette, changed });
    $("add").onclick = () => this.#addClass();
    for (const id of OTHERS) $(id).onclick = () => this.choose(id);
    $("size").oninput = () => this.#show();
    $("class-name").onchange = () => this.#rename($("class-name").value);
    $("class-name").onkeydown = ({ key, target }) => {
      if (key === "Escape") target.value = this.#brush()?.name ?? "";
      if (key === "Enter" || key === "Escape") target.blur();
    };
    $("class-name").onblur = () => this.#showName();
    $("class-colour").onchange = () => this.#change({ colour: $("class-colour").value });
    $("remove").onclick = () => this.#change({ remove: true });
    this.#show();
  }

  setClasses(listed) {
    if (JSON.stringify(listed) === JSON.stringify(this.#listed)) return;
    const before = this.#listed && this.#brush();
    this.#listed = listed;
    const place = this.#arranged().findIndex(({ id }) => id === before?.id);
    if (before) this.#chosen = Math.max(place, 0) + 1;
    this.#show();
  }

  setImage({ width, height, depth }, drawn) {
    if (depth > 1 && this.#chosen === "box") this.choose(1);
    const side = Math.sqrt(width * height);
    if (side === this.#side && `${drawn}` === `${this.#drawn}`) return;
    [this.#side, this.#drawn] = [side, drawn];
    this.#show();
  }

  // While a class is being added, `value` is a promise of its id.
  current() {
    return {
      value: this.#adding ?? this.#brush()?.id ?? null,
      listed: Boolean(this.#listed || this.#adding),
      // From a thousandth to a third of the image's side, in even ratios.
      width: Math.max(Math.round((this.#side / 1000) * 333 ** ($("size").value / 100)), 1),
      boxing: this.#chosen === "box",
      wiping: this.#chosen === "wipe",
      panning: this.#spaceDown || this.#chosen === "hand",
    };
  }

  colourOf({ stroke, listed }) {
    return (listed && this.#listed?.[stroke.value]?.colour) || this.palette[stroke.value] || "#fff";
  }

  // Returns the name and key of a class that has no strokes yet.
  suggestion() {
    const place = this.#brushes.findIndex(({ id }) => !this.#drawn.includes(id));
    return `${this.#brushes[place].name} (key ${place + 1})`;
  }

  choose(tool) {
    if (typeof tool === "string" || tool <= this.#brushes.length) this.#chosen = tool;
    if (typeof this.#chosen === "number") this.#lastBrush = this.#chosen;
    this.#adding = null;
    this.#show();
  }

  backToBrush() {
    if (this.#chosen === "box") this.choose(this.#lastBrush);
  }

  resize(steps) {
    $("size").stepUp(4 * steps);
    this.#show();
  }

  holdSpace(down) {
    this.#spaceDown = down;
    $("stage").classList.toggle("panning", this.current().panning);
  }

  #brush() {
    return this.#brushes[this.#chosen - 1];
  }

  // The background comes second, so that keys 1 and 2 mean the same with and without a list.
  #arranged() {
    if (this.#listed) {
      const shown = this.#listed.filter(({ id, removed }) => !removed || this.#drawn.includes(id));
      const [first, ...others] = shown.filter(({ background }) => !background);
      return [first, ...shown.filter(({ background }) => background), ...others].filter(Boolean);
    }
    const names = this.#drawn.includes(0) ? {} : { [OBJECT]: "Object", [BACKGROUND]: "Background" };
    return [...new Set([OBJECT, BACKGROUND, ...this.#drawn])].map((id) => ({
      id,
      name: names[id] ?? `Class ${id}`,
      colour: this.palette[id],
    }));
  }

  async #ask(change) {
    try {
      const { classes } = await ask("classes", change);
      this.setClasses(classes);
      this.changed();
      return classes;
    } catch (error) {
      this.changed(error);
      this.#show();
      return null;
    }
  }

  #change(change) {
    this.#ask({ id: this.#brush().id, listed: Boolean(this.#listed), ...change });
  }

  // A quick typist ends the name before its class has been added.
  async #rename(name) {
    if (!this.#adding) return name && this.#change({ name });
    const id = await this.#adding;
    if (name && id !== undefined) this.#ask({ id, listed: true, name });
  }

  #addClass() {
    const adding = this.#ask({}).then((classes) => {
      if (this.#adding === adding) this.choose(classes ? this.#brushes.length : this.#chosen);
      return classes?.at(-1).id;
    });
    this.#adding = adding;
    $("class").disabled = false;
    $("class-name").value = "";
    $("class-name").focus(); // At once, or the first letters would be shortcuts.
  }

  #show() {
    const focused = $("brushes").contains(document.activeElement);
    this.#brushes = this.#arranged();
    if (this.#chosen > this.#brushes.length) this.#chosen = 1;
    $("brushes").replaceChildren(...this.#brushes.map((brush, k) => this.#button(brush, k + 1)));
    for (const id of OTHERS) $(id).ariaPressed = this.#chosen === id;
    if (focused) $(`class-${this.#chosen}`)?.focus();
    const brush = this.#brush();
    $("class").disabled = !brush && !this.#adding;
    this.#showName();
    $("class-colour").value = brush?.colour ?? "#000000";
    $("pixels").value = `${this.current().width} px`;
    this.holdSpace(this.#spaceDown);
  }

  #showName() {
    const isTyping = document.activeElement === $("class-name");
    if (!isTyping) $("class-name").value = this.#brush()?.name ?? "";
  }

  #button({ id, name, colour }, number) {
    const swatch = make("span", { className: "swatch" });
    swatch.style.background = colour;
    const button = make("button", {
      id: `class-${number}`,
      title: this.#listed ? `${name}: id ${id} in the masks` : "",
      ariaPressed: this.#chosen === number,
      onclick: () => this.choose(number),
    });
    button.append(swatch, make("span", { className: "label", textContent: name }));
    if (number <= MOST_KEYED) button.append(make("kbd", { textContent: number }));
    return button;
  }
}
