// Turns mouse, pen and touch into strokes, pans and zooms.

const PEN_ERASER = 32; // The bit of `buttons` for a pen's other end.
const MOST_POINTS = 20000;

// A click, or a drag with no area, takes the box away.
function boxOf(points, scale) {
  const [xs, ys] = [0, 1].map((axis) => points.map((point) => point[axis]));
  const box = [Math.min(...xs), Math.min(...ys), Math.max(...xs) + 1, Math.max(...ys) + 1];
  return Math.min(box[2] - box[0] - 1, box[3] - box[1] - 1) * scale < 3 ? [] : box;
}

// `tool()` gives {value, listed, width, boxing, wiping, panning}, and `finished(edit)` is called at pen-up.
// Returns a function that ends any stroke where it is now, as if the pen were lifted.
export function listen(stage, tool, finished) {
  const { canvas } = stage;
  const down = new Map();
  let drawer = null; // The event that began the wet stroke.

  function extend(event) {
    const far = Math.max(stage.size.width, stage.size.height);
    const point = stage
      .pointAt(event)
      .map((place) => Math.floor(Math.min(Math.max(place, -far), 2 * far)));
    const { stroke } = stage.wet;
    const last = stroke.points.at(-1);
    const moved = !last || Math.hypot(point[0] - last[0], point[1] - last[1]) * stage.scale >= 1.5;
    if (stage.wet.boxing) stroke.points.splice(1);
    if (moved || stage.wet.boxing) stroke.points.push(point);
    if (stroke.points.length < MOST_POINTS) return;
    const full = stage.wet;
    stage.wet = { ...full, stroke: { ...stroke, points: [point] } };
    finished(full);
  }

  function lift() {
    const edit = stage.wet;
    down.delete(drawer?.pointerId);
    drawer = null;
    stage.wet = null;
    if (edit) finished(edit.boxing ? { box: boxOf(edit.stroke.points, stage.scale) } : edit);
  }

  canvas.addEventListener("pointerdown", (event) => {
    if (!stage.size || drawer?.pointerType === "pen") return; // A palm, while the pen draws.
    if (event.pointerType === "pen") down.clear(); // Or a palm that came down first.
    document.activeElement?.blur(); // A name that is being typed is finished.
    canvas.setPointerCapture(event.pointerId);
    down.set(event.pointerId, event);
    const { value, listed, width, boxing, wiping, panning } = tool();
    const draws = down.size === 1 && !panning && event.button !== 1 && event.button !== 2;
    const stroke = { value: event.buttons & PEN_ERASER ? null : value, width, points: [] };
    stroke.slice = stage.overview.slice; // The one on show, even if another is on its way.
    drawer = draws ? event : null; // A second finger makes it a pinch.
    stage.wet = draws ? { stroke, listed, boxing, wiping } : null;
    if (draws) extend(event);
    stage.repaint();
  });

  canvas.addEventListener("pointermove", (event) => {
    const before = down.get(event.pointerId);
    if (before) down.set(event.pointerId, event);
    if (drawer?.pointerId === event.pointerId) {
      for (const part of event.getCoalescedEvents?.() ?? []) extend(part);
      extend(event);
    } else if (before) {
      stage.pan(
        (event.clientX - before.clientX) / down.size,
        (event.clientY - before.clientY) / down.size,
      );
      const other = [...down.values()].find((pointer) => pointer !== event);
      const gap = (from) =>
        Math.hypot(from.clientX - other.clientX, from.clientY - other.clientY) || 1;
      const middle = (axis) => (event[axis] + other[axis]) / 2;
      if (other)
        stage.zoom(gap(event) / gap(before), {
          clientX: middle("clientX"),
          clientY: middle("clientY"),
        });
    }
    const [x, y] = stage.pointAt(event);
    stage.brush =
      event.pointerType === "touch" || tool().panning ? null : { x, y, width: tool().width };
    stage.repaint();
  });

  for (const type of ["pointerup", "pointercancel"]) {
    canvas.addEventListener(type, (event) => {
      down.delete(event.pointerId);
      if (drawer?.pointerId !== event.pointerId) return;
      if (type === "pointercancel" && event.pointerType === "touch") stage.wet = null; // A palm.
      lift();
      stage.repaint();
    });
  }

  canvas.addEventListener("pointerleave", () => {
    stage.brush = null;
    stage.repaint();
  });
  canvas.addEventListener("contextmenu", (event) => event.preventDefault());
  canvas.addEventListener(
    "wheel",
    (event) => {
      event.preventDefault();
      if (event.shiftKey && stage.size?.depth > 1) return; // That steps through the slices.
      stage.zoom(Math.exp(-event.deltaY * (event.deltaMode ? 0.05 : 0.002)), event);
    },
    { passive: false },
  );
  return lift;
}
