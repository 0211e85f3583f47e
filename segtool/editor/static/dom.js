// Users' text only ever becomes a property, never markup.

export const $ = (id) => document.getElementById(id);

export const make = (tag, properties) => Object.assign(document.createElement(tag), properties);

// Leaves the same text alone, so that a selection in it or an open list survives.
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}
