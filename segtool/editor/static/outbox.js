// The edits that the server has not yet stored, from every tab.
//
// They wait in cookies, the only storage that a page on another port can read too. So they outlive
// a tab and a restart, and whichever tab has a server sends them. Sending one twice does no harm.

import { ask, Gone, oneAtATime } from "./link.js";

const COOKIE = /^edit-(\w+)-(\d+)-(\d+)=(.*)$/; // The edit's id, which part, and of how many.
const PART = /.{1,3900}/g;
const MOST_COOKIES = 100; // Browsers drop a host's cookies past about 150,
const MOST_BYTES = 150000; // and the server refuses headers past 256 kB.
const KEPT_SECONDS = 400 * 86400;
const MOST_SENT_BYTES = 1 << 20;

function setCookie(name, value, seconds) {
  // biome-ignore lint/suspicious/noDocumentCookie: the Cookie Store API would not finish as a tab closes.
  document.cookie = `${name}=${value}; path=/segtool/; max-age=${seconds}; samesite=strict`;
}

function cookiesById() {
  const found = new Map();
  for (const cookie of document.cookie.split("; ")) {
    const [, id, part, count, text] = COOKIE.exec(cookie) ?? [];
    if (!id) continue;
    if (!found.has(id)) found.set(id, Array.from({ length: Math.min(count, MOST_COOKIES) }));
    found.get(id)[part] = text;
  }
  return found;
}

function parsed(parts) {
  try {
    return [JSON.parse(atob(parts.join("")))];
  } catch {
    return []; // Another tab is in the middle of writing or removing it.
  }
}

export class Outbox {
  errors = new Map(); // Why an image's edits are still here, by its number.
  #numbers;
  #unkept = new Map(); // Edits that did not fit into cookies. They live only as long as this tab.
  #latest = 0;

  // `stored(number, refusals)` is called when edits have reached the disk.
  constructor(keys, stored) {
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

  // Takes {stroke, listed}, {box}, {remove} or {undo}, and returns it with an id that sorts by time.
  add(number, content) {
    this.#latest = Math.max(this.#latest + 1, Date.now());
    const id = this.#latest.toString(36) + crypto.randomUUID().slice(0, 8);
    const edit = { id, image: this.keys[number], ...content };
    const parts = btoa(JSON.stringify(edit)).match(PART);
    const jar = document.cookie;
    const room = jar.split(";").length + parts.length <= MOST_COOKIES;
    if (room && jar.length + parts.join("").length <= MOST_BYTES) {
      for (const [k, part] of parts.entries()) {
        setCookie(`edit-${id}-${k}-${parts.length}`, part, KEPT_SECONDS);
      }
    }
    if (!cookiesById().has(id)) this.#unkept.set(id, edit);
    return edit;
  }

  // Returns this project's edits in order, by image number.
  waiting() {
    const edits = [...[...cookiesById().values()].flatMap(parsed), ...this.#unkept.values()];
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
      const cookies = cookiesById();
      for (const { id } of edits) {
        const parts = cookies.get(id) ?? [];
        for (const k of parts.keys()) setCookie(`edit-${id}-${k}-${parts.length}`, "", 0);
        this.#unkept.delete(id);
      }
      this.errors.delete(number);
      return answer;
    } catch (error) {
      this.errors.set(number, error instanceof Gone ? "" : error.message);
      return null;
    }
  }
}
