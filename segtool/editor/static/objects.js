// The list of the image's objects, and what can be done to the chosen one.

import { $, counted, make, setText, swatch } from "./dom.js";
import { ask } from "./link.js";

const MOST_ROWS = 500; // The others can be picked on the image.

export class ObjectList {
  #listed = "";

  // `doc()` gives the open image, and `take(edit)` has that make an edit.
  constructor(doc, tools, take) {
    Object.assign(this, { doc, tools, take });
    $("new").onclick = () => {
      doc().choose(null);
      if (!["box", "brush"].includes(tools.chosen)) tools.choose("add");
    };
    $("delete").onclick = () => {
      this.#change({ type: "delete" });
      doc().choose(null);
    };
    $("split").onclick = () => {
      const objects = doc().object ? [doc().object] : doc().facts.objects;
      take(() => doc().take(objects.map(({ number }) => ({ type: "split", instance: number }))));
    };
    $("object-class").onchange = ({ target }) => {
      this.#change({ type: "relabel", label: doc().facts.classes[target.selectedIndex].label });
      target.blur();
    };
  }

  // Picks the object at a place of the image's array, and moves the crosshair there.
  async pickAt(place) {
    const doc = this.doc();
    doc.moveTo(place);
    const answer = await ask(`${doc.base}probe?place=${place}`).catch(() => null);
    if (answer?.object && doc === this.doc()) this.#pick(answer.object);
  }

  show(doc, classes) {
    const objects = doc.facts?.objects ?? [];
    const count = objects.filter(({ isEmpty }) => !isEmpty).length;
    setText($("count"), doc.facts ? counted(count, "object") : "Objects");
    for (const id of ["delete", "join", "object-class"]) $(id).disabled = !doc.object;
    $("split").disabled = !count;
    $("new").ariaPressed = Boolean(doc.facts) && !doc.object;
    const names = doc.facts?.classes.map(({ name }) => name) ?? [];
    $("class-of").hidden = names.length < 2;
    const listed = JSON.stringify([doc.number, doc.chosen, objects, doc.facts?.classes]);
    if (listed === this.#listed) return;
    this.#listed = listed;
    const shown = objects.filter(({ number }, k) => k < MOST_ROWS || number === doc.chosen);
    $("objects").replaceChildren(...shown.map((object) => this.#row(object, doc, classes)));
    $(`object-${doc.chosen}`)?.scrollIntoView({ block: "nearest" });
    $("object-class").replaceChildren(...names.map((name) => new Option(name)));
    $("object-class").value = doc.object ? classes.nameOf(doc.object.label) : "";
  }

  #change(step) {
    this.take((doc) => doc.take([{ ...step, instance: doc.chosen }]));
  }

  #pick(number) {
    const { chosen } = this.doc();
    if (this.tools.chosen !== "join") return this.doc().choose(number);
    if (number === chosen) return;
    this.take((doc) => doc.take([{ type: "join", instance: number, into: chosen }]));
    this.tools.choose("add");
  }

  #row({ number, label, colour, size, isEmpty, seed }, doc, classes) {
    const row = make("button", { id: `object-${number}`, ariaPressed: number === doc.chosen });
    row.onclick = () => {
      if (seed) doc.moveTo(seed);
      this.#pick(number);
    };
    row.append(
      swatch(colour),
      make("span", { className: "label", textContent: `${classes.nameOf(label)} #${number}` }),
      make("span", { className: "size", textContent: isEmpty ? "no mask" : size }),
    );
    return row;
  }
}
