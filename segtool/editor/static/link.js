// One open photo's strokes, kept in step with the server.
//
// Every request says how many strokes to keep and which follow them, under a rising revision.
// Requests may therefore be repeated, lost or overtaken.

const MOST_KEEPALIVE_BYTES = 20000; // Browsers allow 64 kB in all for requests that outlive a tab.

export async function ask(path, body, keepalive = false) {
  const options =
    body === undefined
      ? {}
      : {
          method: "POST",
          headers: { "Content-Type": "application/json" },
          body,
          keepalive: keepalive && body.length < MOST_KEEPALIVE_BYTES,
        };
  const response = await fetch(path, options).catch(() => null);
  if (!response || response.status === 403) {
    throw new Error(
      "The server has stopped. Run segtool draw again and open its address; unsaved strokes are kept.",
    );
  }
  const answer = await response.json().catch(() => ({}));
  if (!response.ok)
    throw new Error(
      answer.error ?? `The server refused (${response.status}). Undo the last stroke.`,
    );
  return answer;
}

export class Link {
  strokes = [];
  undone = [];
  revision = 0;
  #agreed = 0; // So many of the first strokes are on disk, whichever requests are still under way.

  constructor(sheet) {
    this.sheet = sheet;
    this.base = `sheets/${sheet.key}/`;
    this.strokes = JSON.parse(localStorage.getItem(sheet.identity) ?? "[]");
    if (this.strokes.length) this.revision = 1;
  }

  add(stroke) {
    this.undone = [];
    this.strokes.push(stroke);
    this.#changed();
  }

  undo() {
    this.undone.push(this.strokes.pop());
    this.#agreed = Math.min(this.#agreed, this.strokes.length);
    this.#changed();
  }

  redo() {
    this.strokes.push(this.undone.pop());
    this.#changed();
  }

  preview(view) {
    return ask(`${this.base}preview?view=${view}`, this.#edit());
  }

  // `what` is "strokes", or "save" for the full-size mask too.
  async store(what) {
    const revision = this.revision;
    const answer = await ask(this.base + what, this.#edit(), true);
    if (revision === this.revision) {
      this.#agreed = this.strokes.length;
      localStorage.removeItem(this.sheet.identity);
    }
    return answer;
  }

  #edit() {
    return JSON.stringify({
      revision: this.revision,
      keep: this.#agreed,
      strokes: this.strokes.slice(this.#agreed),
    });
  }

  #changed() {
    this.revision += 1;
    localStorage.setItem(this.sheet.identity, JSON.stringify(this.strokes.slice(this.#agreed)));
  }
}
