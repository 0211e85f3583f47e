// The keyboard. Most keys press a button.

import { $ } from "./dom.js";

const BUTTONS = {
  z: "undo",
  y: "redo",
  s: "save",
  p: "previous",
  n: "next",
  d: "done",
  f: "unfinished",
  "+": "in",
  "=": "in",
  "-": "out",
  0: "fit",
  o: "overlay",
  c: "cutout",
  u: "uncertainty",
  a: "add",
  b: "box",
  e: "eraser",
  h: "hand",
  w: "wipe",
  x: "drop",
  r: "plain",
};
const ARROWS = { arrowleft: "back", arrowdown: "back", arrowright: "forth", arrowup: "forth" };

export function listenToKeys(tools, lift) {
  const typing = (event) => event.target.type === "text" || event.target.closest?.("dialog[open]");
  addEventListener("keydown", (event) => {
    const key = event.key.toLowerCase();
    const bracket = key === "[" || key === "]"; // Many layouts type these with Ctrl and Alt.
    const modified = event.ctrlKey || event.metaKey || event.altKey;
    if (typing(event) || (modified && !"zys".includes(key) && !bracket)) return;
    if (key === " ") tools.holdSpace(true);
    else if (bracket) tools.resize(key === "]" ? 1 : -1);
    else if (/^[1-9]$/.test(key)) tools.choose(Number(key));
    else if (Object.hasOwn(ARROWS, key) && !$("slices").hidden) $(ARROWS[key]).click();
    else if (Object.hasOwn(BUTTONS, key) && !$(BUTTONS[key]).hidden) {
      if ("zys".includes(key)) lift();
      $(key === "z" && event.shiftKey ? "redo" : BUTTONS[key]).click();
    } else return;
    event.preventDefault();
  });
  addEventListener("keyup", (event) => {
    if (event.key !== " " || typing(event)) return;
    tools.holdSpace(false);
    event.preventDefault(); // Or it would press the focused button.
  });
  addEventListener("blur", () => tools.holdSpace(false));
}
