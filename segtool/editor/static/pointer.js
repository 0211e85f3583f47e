// Turns mouse, pen and touch into clicks, strokes, pans and zooms.

const PEN_ERASER = 32; // The bit of `buttons` for a pen's other end.
const [MIDDLE_BUTTON, RIGHT_BUTTON] = [1, 2];
const MOST_POINTS = 20000;
const CLICK_REACH = 4; // A hand that clicks moves by up to so many pixels of the screen.
const OPPOSITES = { add: "subtract", box: "subtract", brush: "eraser" };

function toolFor(event, chosen) {
  if (event.ctrlKey || event.metaKey) return "pick";
  if (event.buttons & PEN_ERASER) return "eraser";
  return ((event.button === RIGHT_BUTTON || event.altKey) && OPPOSITES[chosen]) || chosen;
}

// Tells whether a gesture reaches the image. Outside it, nothing happens.
function touches({ tool, points, isClick }, { width, height }) {
  const isInside = ([x, y]) => x >= 0 && y >= 0 && x < width && y < height;
  if (isClick || tool === "pick") return isInside(points[0]);
  if (tool !== "box") return points.some(isInside);
  const overlaps = (axis, side) =>
    points.some((point) => point[axis] >= 0) && points.some((point) => point[axis] < side);
  return overlaps(0, width) && overlaps(1, height);
}

// `on.drawn(gesture)` is called at pen-up, and `on.hovered(point, event)` as the pointer moves.
// `on.turned(event)` tells whether it has used the wheel, which otherwise zooms.
// Returns a function that ends any gesture where it is now, as if the pen were lifted.
export function listen(stage, tools, on) {
  const { canvas } = stage;
  const down = new Map();
  let drawer = null; // The event that began the wet gesture.

  function extend(event) {
    const { wet, size } = stage;
    const far = Math.max(size.width, size.height);
    const point = stage
      .pointAt(event)
      .map((at) => Math.floor(Math.min(Math.max(at, -far), 2 * far)));
    const travelled = Math.hypot(event.clientX - drawer.clientX, event.clientY - drawer.clientY);
    wet.isClick &&= travelled <= CLICK_REACH;
    const last = wet.points.at(-1);
    const moved = !last || Math.hypot(point[0] - last[0], point[1] - last[1]) * stage.scale >= 1.5;
    if (wet.tool === "box") wet.points = [wet.points[0] ?? point, point];
    else if (moved) wet.points.push(point);
    if (wet.points.length < MOST_POINTS) return;
    stage.wet = { ...wet, points: [point] };
    on.drawn(wet);
  }

  function lift() {
    const gesture = stage.wet;
    down.delete(drawer?.pointerId);
    drawer = null;
    stage.wet = null;
    if (gesture && touches(gesture, stage.size)) on.drawn(gesture);
  }

  function drag(event, before) {
    const moved = (axis) => (event[axis] - before[axis]) / down.size;
    stage.pan(moved("clientX"), moved("clientY"));
    const other = [...down.values()].find((pointer) => pointer !== event);
    if (!other) return;
    const gap = (from) =>
      Math.hypot(from.clientX - other.clientX, from.clientY - other.clientY) || 1;
    const middle = (axis) => (event[axis] + other[axis]) / 2;
    stage.zoom(gap(event) / gap(before), {
      clientX: middle("clientX"),
      clientY: middle("clientY"),
    });
  }

  canvas.addEventListener("pointerdown", (event) => {
    if (!stage.size || drawer?.pointerType === "pen") return; // A palm, while the pen draws.
    if (event.pointerType === "pen") down.clear(); // Or a palm that came down first.
    document.activeElement?.blur(); // A number that is being typed is finished.
    canvas.setPointerCapture(event.pointerId);
    down.set(event.pointerId, event);
    const draws = down.size === 1 && !tools.isPanning && event.button !== MIDDLE_BUTTON;
    const tool = toolFor(event, tools.chosen === "join" ? "pick" : tools.chosen);
    drawer = draws ? event : null; // A second finger makes it a pinch.
    stage.wet = draws ? { tool, width: tools.width, points: [], isClick: true } : null;
    if (draws) extend(event);
    stage.repaint();
  });

  canvas.addEventListener("pointermove", (event) => {
    if (!stage.size) return;
    const before = down.get(event.pointerId);
    if (before) down.set(event.pointerId, event);
    if (drawer?.pointerId === event.pointerId) {
      for (const part of event.getCoalescedEvents?.() ?? []) extend(part);
      extend(event);
    } else if (before) drag(event, before);
    const point = stage.pointAt(event);
    const hasRing = event.pointerType !== "touch" && tools.hasWidth;
    stage.ring = hasRing ? { point, width: tools.width } : null;
    on.hovered(point.map(Math.floor), event);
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

  canvas.addEventListener("pointerleave", (event) => {
    stage.ring = null;
    on.hovered(null, event);
    stage.repaint();
  });
  canvas.addEventListener("contextmenu", (event) => event.preventDefault());
  canvas.addEventListener(
    "wheel",
    (event) => {
      event.preventDefault();
      if (on.turned(event)) return;
      stage.zoom(Math.exp(-event.deltaY * (event.deltaMode ? 0.05 : 0.002)), event);
    },
    { passive: false },
  );
  return lift;
}
