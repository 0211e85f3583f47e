// The chosen tool, and the size of the brush.

import { $, setText } from "./dom.js";

const TOOLS = ["add", "subtract", "box", "pick", "brush", "eraser", "hand", "join"];
const WITH_WIDTH = ["add", "subtract", "brush", "eraser"];

export class Tools {
  chosen = "add";
  #side = 500;
  #isSpaceDown = false;

  constructor(changed) {
    this.changed = changed;
    for (const id of TOOLS) $(id).onclick = () => this.choose(id);
    $("size").oninput = changed;
  }

  // From a thousandth to a third of the image's side, in even ratios. Only an odd width has a
  // middle pixel, and so smooth sides.
  get width() {
    return Math.floor((this.#side / 1000) * 333 ** ($("size").value / 100)) | 1;
  }

  get hasWidth() {
    return WITH_WIDTH.includes(this.chosen) && !this.isPanning;
  }

  get isPanning() {
    return this.#isSpaceDown || this.chosen === "hand";
  }

  choose(tool) {
    this.chosen = tool;
    this.changed();
  }

  resize(steps) {
    $("size").stepUp(4 * steps);
    this.changed();
  }

  holdSpace(isDown) {
    this.#isSpaceDown = isDown;
    this.changed();
  }

  show({ look, isVolume, object }) {
    if (look) this.#side = Math.sqrt(look.shape.at(-1) * look.shape.at(-2));
    if ((isVolume && this.chosen === "box") || (!object && this.chosen === "join"))
      this.chosen = "add";
    for (const id of TOOLS) $(id).ariaPressed = this.chosen === id;
    for (const id of ["box", "suggest"]) $(id).disabled = isVolume;
    setText($("pixels"), `${this.width} px`);
    document.body.classList.toggle("panning", this.isPanning);
  }
}
