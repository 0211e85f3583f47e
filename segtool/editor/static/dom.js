// Users' text only ever becomes a property, never markup.

export const $ = (id) => document.getElementById(id);

export const make = (tag, properties) => Object.assign(document.createElement(tag), properties);

// Leaves the same text alone, so that a selection in it or an open list survives.
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

export const counted = (count, word) => `${count} ${word}${count === 1 ? "" : "s"}`;

export function swatch(colour) {
  const element = make("span", { className: "swatch" });
  element.style.background = colour;
  return element;
}

export function icon(name) {
  const [svg, use] = ["svg", "use"].map((tag) =>
    document.createElementNS("http://www.w3.org/2000/svg", tag),
  );
  use.setAttribute("href", `icons.svg#${name}`);
  svg.append(use);
  return svg;
}
