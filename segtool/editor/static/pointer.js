// Turns mouse, pen and touch into strokes, pans and zooms.

const PEN_ERASER = 32; // The bit of `buttons` for a pen's other end.
const MOST_POINTS = 20000;

// `tool()` gives {value, width, panning}, and `finished(stroke)` is called at pen-up.
export function listen(stage, tool, finished) {
  const { canvas } = stage;
  const down = new Map();
  let drawer = null; // The event that began the wet stroke.

  function extend(event) {
    const { width, height } = stage.photo;
    const [x, y] = stage.pointAt(event);
    const far = Math.max(width, height);
    const point = [x, y].map(
      (place) => Math.round(10 * Math.min(Math.max(place, -far), 2 * far)) / 10,
    );
    const last = stage.wet.points.at(-1);
    const moved = !last || Math.hypot(point[0] - last[0], point[1] - last[1]) * stage.scale >= 1.5;
    if (moved && stage.wet.points.length < MOST_POINTS) stage.wet.points.push(point);
  }

  canvas.addEventListener("pointerdown", (event) => {
    if (!stage.photo || drawer?.pointerType === "pen") return; // A palm, while the pen draws.
    canvas.setPointerCapture(event.pointerId);
    down.set(event.pointerId, event);
    const { value, width, panning } = tool();
    const draws = down.size === 1 && !panning && event.button !== 1 && event.button !== 2;
    drawer = draws ? event : null; // A second finger makes it a pinch.
    stage.wet = draws
      ? { value: event.buttons & PEN_ERASER ? stage.photo.unmarked : value, width, points: [] }
      : null;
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
      const stroke = stage.wet;
      drawer = stage.wet = null;
      if (type === "pointerup" && stage.photo) finished(stroke);
      else stage.repaint();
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
      stage.zoom(Math.exp(-event.deltaY * (event.deltaMode ? 0.05 : 0.002)), event);
    },
    { passive: false },
  );
}
