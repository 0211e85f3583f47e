// The bar under a volume: which slice is open, and which have strokes.

import { $, make, setText } from "./dom.js";

let marked = "";

// `turnTo(slice)` is called when the user asks for one.
export function listenToSlices(turnTo) {
  const by = (steps) => turnTo($("slice").valueAsNumber + steps);
  $("slice").oninput = () => by(0);
  $("back").onclick = () => by(-1);
  $("forth").onclick = () => by(1);
  $("marks").onclick = ({ target }) => target.value && turnTo(Number(target.value));
  // Some browsers turn a wheel with Shift into a sideways one.
  $("stage").addEventListener("wheel", ({ shiftKey, deltaX, deltaY }) => {
    if (shiftKey) by(Math.sign(deltaY || deltaX));
  });
}

export function showSlices({ size, slice, facts }) {
  const isVolume = size?.depth > 1;
  $("slices").hidden = !isVolume;
  for (const id of ["box", "download", "styles"]) $(id).hidden = isVolume;
  $("shades").hidden = !size?.grey;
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
