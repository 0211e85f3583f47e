// The folder's images as a strip of cards. Only those in view exist, so any number stays quick.

import { $, counted, make, setText } from "./dom.js";
import { ask, oneAtATime } from "./link.js";

const CARD_WIDTH = 92; // With its gap.
const KEPT_CARDS = 600;
// By the letter that the server sends for each image.
const STATES = { u: "untouched", s: "started", d: "done", e: "empty" };
const SIGNS = { untouched: "○", started: "●", done: "✓", empty: "∅" };

export const isDone = (state) => state === "done" || state === "empty";

export class Strip {
  #current = -1;
  #status = null;
  #isBusy = false;
  #listed = []; // The numbers of the images that pass the filter.
  #filtered = "";
  #cards = new Map(); // {picture, count, problem, version}, by number.
  #problems = new Map(); // Why an image cannot be read, once its card has been in view.
  #buttons = new Map();

  // A new filter or search calls `changed`, since Previous and Next follow it too.
  constructor(images, open, changed) {
    Object.assign(this, { images, open });
    $("strip").hidden = images.length < 2;
    $("reel").onscroll = () => this.#place();
    $("reel").onwheel = ({ deltaY }) => $("reel").scrollBy(deltaY, 0);
    $("search").oninput = changed;
    $("search").onkeydown = ({ key, target }) => ["Enter", "Escape"].includes(key) && target.blur();
    $("filter").onchange = () => {
      $("filter").blur();
      changed();
    };
    new ResizeObserver(() => this.#place()).observe($("reel"));
  }

  stateOf(number) {
    return STATES[this.#status?.states[number]] ?? "untouched";
  }

  // Returns the image before or after the open one, among those that pass the filter.
  beside(direction) {
    if (direction > 0) return this.#listed.find((number) => number > this.#current);
    return this.#listed.findLast((number) => number < this.#current);
  }

  nextUnfinished() {
    const isOpen = (k) => k !== this.#current && !isDone(this.stateOf(k)) && !this.#problems.has(k);
    const unfinished = this.#listed.filter(isOpen);
    return unfinished.find((number) => number > this.#current) ?? unfinished[0];
  }

  // While the server `isBusy` with the user's steps, no card is fetched.
  show(current, status, isBusy) {
    if (this.images.length < 2) return;
    const hasMoved = current !== this.#current;
    this.#current = current;
    this.#status = status;
    this.#isBusy = isBusy;
    this.#update();
    if (!hasMoved) return;
    const left = this.#listed.indexOf(current) * CARD_WIDTH;
    const { scrollLeft, clientWidth } = $("reel");
    const isInView = left >= scrollLeft && left + 2 * CARD_WIDTH <= scrollLeft + clientWidth;
    if (left >= 0 && !isInView) $("reel").scrollLeft = left - clientWidth / 3;
  }

  #update() {
    const [filter, search] = [$("filter").value, $("search").value.toLowerCase()];
    const { states, failed } = this.#status ?? { states: "", failed: [] };
    const filtered = `${filter} ${search} ${this.#problems.size} ${failed} ${states}`;
    if (filtered !== this.#filtered) {
      this.#filtered = filtered;
      const passes = {
        all: () => true,
        unfinished: (k) => !isDone(this.stateOf(k)),
        done: (k) => isDone(this.stateOf(k)),
        empty: (k) => this.stateOf(k) === "empty",
        problems: (k) => this.#problems.has(k) || failed.includes(k),
      }[filter];
      const isNamed = (k) => this.images[k].name.toLowerCase().includes(search);
      this.#listed = [...this.images.keys()].filter((k) => passes(k) && isNamed(k));
      $("cards").style.width = `${this.#listed.length * CARD_WIDTH}px`;
      setText($("tally"), `${states.replace(/[us]/g, "").length} done`);
    }
    this.#place();
  }

  #place() {
    // Once a filter has shortened the list, the reel is scrolled past its end until old cards go.
    const farthest = Math.max(0, this.#listed.length * CARD_WIDTH - $("reel").clientWidth);
    const first = Math.floor(Math.min($("reel").scrollLeft, farthest) / CARD_WIDTH);
    const inView = this.#listed.slice(first, first + $("reel").clientWidth / CARD_WIDTH + 2);
    for (const [number, button] of this.#buttons) {
      if (inView.includes(number)) continue;
      button.remove();
      this.#buttons.delete(number);
    }
    for (const [k, number] of inView.entries()) {
      if (!this.#buttons.has(number)) this.#buttons.set(number, this.#newButton(number));
      this.#buttons.get(number).style.left = `${(first + k) * CARD_WIDTH}px`;
      this.#fill(number);
    }
    this.#fetch();
  }

  #newButton(number) {
    const button = make("button", { id: `card-${number}`, onclick: () => this.open(number) });
    button.append(
      make("img", { alt: "", hidden: true }),
      make("span", { className: "badge" }),
      make("span", { className: "label", textContent: this.images[number].name }),
    );
    $("cards").append(button);
    return button;
  }

  #fill(number) {
    const button = this.#buttons.get(number);
    const { picture, count } = this.#cards.get(number) ?? {};
    const state = this.stateOf(number);
    const hasFailed = this.#status?.failed.includes(number);
    const problem = hasFailed ? "not saved" : this.#problems.has(number) && "unreadable";
    const badge = `${SIGNS[state]} ${state === "empty" ? state : (count ?? "")}`.trim();
    const objects = Number.isInteger(count) ? `, ${counted(count, "object")}` : "";
    setText(button.querySelector(".badge"), problem ? `⚠ ${problem}` : badge);
    button.title = this.#problems.get(number) ?? `${this.images[number].name}: ${state}${objects}`;
    button.className = problem ? "problem" : state;
    button.ariaPressed = number === this.#current;
    const img = button.querySelector("img");
    const src = `data:image/jpeg;base64,${picture}`;
    if (picture && img.src !== src) Object.assign(img, { src, hidden: false });
  }

  // A card changes with its image's state, and with the open image's files once they are saved.
  #isStale(number) {
    const card = this.#cards.get(number);
    const status = this.#status;
    if (card && status.due.includes(number)) card.state = null;
    if (card && status.number === number && card.version !== status.version) card.state = null;
    return !card || (card.state !== this.stateOf(number) && !status.due.includes(number));
  }

  #fetch = oneAtATime(async () => {
    while (this.#status && !this.#isBusy) {
      const number = [...this.#buttons.keys()].find((k) => this.#isStale(k));
      if (number === undefined) return;
      const seen = { state: this.stateOf(number), version: this.#status.version };
      const card = await ask(`images/${number}/card`).catch(() => null);
      if (!card) return;
      this.#cards.set(number, { ...card, ...seen });
      if (this.#cards.size > KEPT_CARDS) this.#cards.delete(this.#cards.keys().next().value);
      if (card.problem) this.#problems.set(number, card.problem);
      else this.#problems.delete(number);
      if (this.#buttons.has(number)) this.#fill(number);
    }
  });
}
