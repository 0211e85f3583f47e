// The bar under a volume: which slice is open, and which have strokes. Also a scan's windows.

import { $, make, setText } from "./dom.js";

// A trackpad sends many small steps, so a slice takes this many pixels of them. A mouse's notch
// comes alone, or is about this large.
const PIXELS_A_SLICE = 100;
const WHEEL_PAUSE_MS = 200;

let marked = "";

// `turnTo(slice)` is called when the user asks for one.
export function listenToSlices(turnTo) {
  const by = (steps) => turnTo($("slice").valueAsNumber + steps);
  $("slice").oninput = () => by(0);
  $("back").onclick = () => by(-1);
  $("forth").onclick = () => by(1);
  $("marks").onclick = ({ target }) => target.value && turnTo(Number(target.value));
  // Some browsers turn a wheel with Shift into a sideways one.
  let travelled = 0;
  let lastTime = Number.NEGATIVE_INFINITY;
  $("stage").addEventListener("wheel", ({ shiftKey, deltaX, deltaY, deltaMode, timeStamp }) => {
    if (!shiftKey) return;
    const delta = deltaY || deltaX;
    const startsAnew = deltaMode || timeStamp - lastTime > WHEEL_PAUSE_MS;
    lastTime = timeStamp;
    travelled += delta;
    if (!startsAnew && Math.abs(travelled) < PIXELS_A_SLICE) return;
    travelled = 0;
    by(Math.sign(delta));
  });
}

function showWindows(windows, chosen) {
  const names = windows.map(({ name }) => name);
  const select = $("window");
  $("windows").hidden = names.length < 2;
  if (`${[...select.options].map(({ text }) => text)}` !== `${names}`)
    select.replaceChildren(...names.map((name) => new Option(name)));
  if (document.activeElement !== select) select.value = chosen.name;
}

export function showSlices(doc) {
  const { size, slice, facts } = doc;
  const isVolume = size?.depth > 1;
  $("slices").hidden = !isVolume;
  for (const id of ["box", "cut"]) $(id).hidden = isVolume;
  $("shades").hidden = !size?.grey;
  if (size) showWindows(size.windows, doc.window);
  if (!isVolume) return;
  const [last, drawn] = [size.depth - 1, facts?.slices ?? []];
  Object.assign($("slice"), { max: last, value: slice });
  setText($("depth"), `Slice ${slice + 1} of ${size.depth}`);
  if (marked === `${last} ${drawn}`) return;
  marked = `${last} ${drawn}`;
  const marks = drawn.map((value) => {
    const title = `Slice ${value + 1} has strokes`;
    const mark = make("button", { value, title, ariaLabel: title });
    mark.style.left = `${(100 * value) / last}%`;
    return mark;
  });
  $("marks").replaceChildren(...marks);
}
