// The edits that the server has not yet stored, from every tab.
//
// They wait in local storage, which only pages of this very address can read. So they outlive a tab
// and a restart, and whichever tab has a server sends them. Sending one twice does no harm.

import { ask, Gone, oneAtATime } from "./link.js";

export const RESEND_MS = 1000;
const PREFIX = "segtool-edit-1-"; // With the format's version. The edit's id follows.
const COOKIE = /^(edit-(\w+)-(\d+)-\d+)=(.*)$/; // Its name holds the edit's id, and which part.
const MOST_SENT_BYTES = 1 << 20;

// Tells whether the edit was stored. The storage may be full, or turned off.
function keep(id, text) {
  try {
    localStorage.setItem(PREFIX + id, text);
    return true;
  } catch {
    return false;
  }
}

function kept() {
  try {
    const entries = Object.entries(localStorage).filter(([key]) => key.startsWith(PREFIX));
    return entries.map(([, text]) => JSON.parse(text));
  } catch {
    return [];
  }
}

// Version 1.2 left waiting edits in cookies, which a browser sends to every server on this host.
function moveOutOfCookies() {
  const partsById = new Map();
  for (const cookie of document.cookie.split("; ")) {
    const [, name, id, place, text] = COOKIE.exec(cookie) ?? [];
    if (id) partsById.set(id, [...(partsById.get(id) ?? []), { name, place, text }]);
  }
  for (const [id, parts] of partsById) {
    parts.sort((a, b) => a.place - b.place);
    try {
      const text = atob(parts.map((part) => part.text).join(""));
      if (!keep(JSON.parse(text).id, text)) continue;
    } catch {
      console.warn(`The waiting edit ${id} was incomplete.`);
    }
    for (const { name } of parts) {
      // biome-ignore lint/suspicious/noDocumentCookie: not every browser has the Cookie Store API.
      document.cookie = `${name}=; path=/segtool/; max-age=0`;
    }
  }
}

// Edits may wait at the project's other ports. A hidden page at each sends them.
export function collectFrom(ports) {
  for (const port of ports.filter((port) => String(port) !== location.port)) {
    const address = Object.assign(new URL("collect.html", location), { port });
    document.body.append(
      Object.assign(document.createElement("iframe"), { src: address, hidden: true }),
    );
  }
}

export class Outbox {
  errors = new Map(); // Why an image's edits are still here, by its number.
  #numbers;
  #unkept = new Map(); // Edits that could not be stored. They live only as long as this tab.
  #latest = 0;

  // `stored(number, refusals)` is called when edits have reached the disk.
  constructor(keys, stored) {
    moveOutOfCookies();
    this.keys = keys;
    this.#numbers = new Map(keys.map((key, number) => [key, number]));
    this.send = oneAtATime(async () => {
      for (const [number, edits] of this.waiting()) {
        const answer = await this.#sent(number, edits);
        if (answer) stored(number, answer.refusals);
      }
    });
  }

  get fragile() {
    return this.#unkept.size > 0;
  }

  // Takes an edit as edits.py describes it, and returns it with an id that sorts by time.
  add(number, content) {
    this.#latest = Math.max(this.#latest + 1, Date.now());
    const id = this.#latest.toString(36) + crypto.randomUUID().slice(0, 8);
    const edit = { id, image: this.keys[number], ...content };
    if (!keep(id, JSON.stringify(edit))) this.#unkept.set(id, edit);
    return edit;
  }

  // Returns this project's edits in order, by image number.
  waiting() {
    const edits = [...kept(), ...this.#unkept.values()];
    const byImage = new Map();
    for (const edit of edits.sort((a, b) => (a.id < b.id ? -1 : 1))) {
      const number = this.#numbers.get(edit.image);
      if (number !== undefined) byImage.set(number, [...(byImage.get(number) ?? []), edit]);
    }
    return byImage;
  }

  // The tab is closing, so nothing can wait for an answer.
  sendLast() {
    for (const [number, edits] of this.waiting()) this.#sent(number, edits);
  }

  async #sent(number, waiting) {
    let bytes = 0;
    const edits = waiting.filter((edit) => {
      bytes += JSON.stringify(edit).length;
      return bytes < MOST_SENT_BYTES;
    });
    try {
      const answer = await ask(`images/${number}/edits`, { edits });
      for (const { id } of edits) {
        if (!this.#unkept.delete(id)) localStorage.removeItem(PREFIX + id);
      }
      this.errors.delete(number);
      return answer;
    } catch (error) {
      this.errors.set(number, error instanceof Gone ? "" : error.message);
      return null;
    }
  }
}
