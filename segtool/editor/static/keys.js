// The keyboard. Most keys press a button.

import { $ } from "./dom.js";

const BUTTONS = {
  enter: "new",
  delete: "delete",
  backspace: "delete",
  0: "fit",
  a: "add-class",
  b: "brush",
  c: "cutout",
  d: "done",
  e: "eraser",
  f: "unfinished",
  g: "recompute",
  h: "hand",
  j: "join",
  k: "split",
  m: "track",
  n: "next",
  o: "overlay",
  p: "previous",
  r: "box",
  s: "suggest",
  t: "hide",
  u: "uncertainty",
  v: "pick",
  x: "drop",
  y: "redo",
  z: "undo",
};
// Each calls an action, with a number of steps.
const ACTIONS = {
  "[": ["resize", -1],
  "]": ["resize", 1],
  "+": ["zoom", 1],
  "=": ["zoom", 1],
  "-": ["zoom", -1],
  arrowleft: ["step", -1],
  arrowdown: ["step", -1],
  arrowright: ["step", 1],
  arrowup: ["step", 1],
  l: ["enlarge"],
  escape: ["escape"],
};
const REPEATING = ["z", "y", "n", "p"]; // A key that is held down must not finish a whole folder.

const isTyping = ({ target }) =>
  document.querySelector("dialog[open]") ||
  (["text", "number"].includes(target.type) && !target.closest("dialog"));

export function listenToKeys(actions) {
  addEventListener("keydown", (event) => {
    const key = event.key.toLowerCase();
    const isBracket = key === "[" || key === "]"; // Many layouts type these with Ctrl and Alt.
    const isModified = event.ctrlKey || event.metaKey || event.altKey;
    const isTabbedTo =
      event.target.matches?.(":is(button, select, summary):not(dialog *)") && key === "enter";
    if (isTyping(event) || isTabbedTo) return;
    if (key === "alt") return event.preventDefault(); // It takes away, and must not open a menu.
    if (isModified && !isBracket && !["z", "y", "s"].includes(key)) return;
    if (key === "s" && isModified) actions.save();
    else if (key === " ") actions.space(true);
    else if (/^[1-9]$/.test(key)) actions.digit(Number(key));
    else if (Object.hasOwn(ACTIONS, key)) actions[ACTIONS[key][0]](ACTIONS[key][1]);
    else if (Object.hasOwn(BUTTONS, key)) press(key, event, actions);
    else return;
    event.preventDefault();
  });
  addEventListener("keyup", (event) => {
    if (![" ", "Alt"].includes(event.key) || isTyping(event)) return;
    if (event.key === " ") actions.space(false);
    event.preventDefault(); // Or it would press the focused button.
  });
  addEventListener("blur", () => actions.space(false));
  // A button that was clicked gives up the focus, so that Enter starts the next object.
  addEventListener("click", ({ target, detail }) => {
    if (detail && !target.closest("dialog")) target.closest("button")?.blur();
  });
}

function press(key, { shiftKey, repeat }, actions) {
  const button = $(key === "z" && shiftKey ? "redo" : BUTTONS[key]);
  if (button.hidden || (repeat && !REPEATING.includes(key))) return;
  actions.lift();
  button.click();
}
