// The folder's classes, and the dialog that adds or changes one. Nothing changes before its Save.

import { $, icon, make, setText } from "./dom.js";
import { ask } from "./link.js";

const LAST_KEY = 9;
const NAMED_USERS = 5;

// Key 2 takes away, so the classes have 1, 3, 4 and so on.
const keyOf = (place) => (place ? place + 2 : 1);

export class Classes {
  #classes = [];
  #listed = "";
  #edited = null; // The class in the dialog, or null for a new one.

  // `choose(label)` makes a class that of the next prompts, and `changed()` follows each change.
  constructor(home, doc, choose, changed) {
    Object.assign(this, { home, doc, choose, changed });
    $("add-class").onclick = () => this.#openDialog(null);
    $("class-cancel").onclick = () => $("class-dialog").close();
    $("class-remove").onclick = () => this.#change({ remove: true });
    $("class-dialog").onsubmit = (event) => {
      event.preventDefault();
      const colour = $("class-colour").value;
      const isRecoloured = this.#edited?.colour && colour !== this.#edited.colour;
      this.#change({ name: $("class-name").value, ...(isRecoloured ? { colour } : {}) });
    };
  }

  nameOf(label) {
    return this.#classes.find((each) => each.label === label)?.name ?? `class ${label}`;
  }

  chooseByKey(key) {
    const found = this.#classes.find((_, place) => keyOf(place) === key);
    if (found) this.choose(found.label);
  }

  show(doc) {
    $("add-class").disabled = !doc.facts;
    if (!doc.facts) return;
    this.#classes = doc.facts.classes;
    const { currentLabel } = doc;
    const listed = JSON.stringify([this.#classes, currentLabel]);
    if (listed === this.#listed) return;
    this.#listed = listed;
    const current = this.#classes.findIndex(({ label }) => label === currentLabel);
    $("classes").replaceChildren(...this.#classes.map((each, k) => this.#row(each, k, current)));
    setText($("add").querySelector("kbd"), keyOf(current) > LAST_KEY ? "Esc" : `${keyOf(current)}`);
  }

  #row(own, place, current) {
    const key = keyOf(place);
    const button = make("button", { id: `class-${key}`, ariaPressed: place === current });
    button.onclick = () => this.choose(own.label);
    button.append(make("span", { className: "label", textContent: own.name }));
    if (key <= LAST_KEY) button.append(make("kbd", { textContent: key }));
    const title = `Rename, recolour or remove ${own.name}`;
    const edit = make("button", { id: `edit-class-${key}`, title, ariaLabel: title });
    edit.onclick = () => this.#openDialog(own);
    edit.append(icon("edit"));
    const row = make("div");
    row.append(button, edit);
    return row;
  }

  async #openDialog(edited) {
    this.#edited = edited;
    const shared = `All images in ${this.home} share one list of classes.`;
    setText($("class-title"), edited ? "Change a class" : "Add a class");
    setText($("class-shared"), edited ? `${shared} A change here is a change for each.` : shared);
    setText($("class-status"), "");
    $("class-name").value = edited?.name ?? "";
    $("class-colour").value = edited?.colour ?? "#000000";
    $("class-colouring").hidden = !edited?.colour;
    $("class-remove").hidden = !edited?.colour;
    $("class-dialog").showModal();
    $("class-name").select();
    if (!edited) return;
    const { names } = await ask(`${this.doc().base}users`, { label: edited.label }).catch(
      () => ({}),
    );
    if (!names?.length || this.#edited !== edited) return;
    const more = names.length > NAMED_USERS ? ` and ${names.length - NAMED_USERS} more` : "";
    const users = `${names.slice(0, NAMED_USERS).join(", ")}${more}`;
    setText(
      $("class-shared"),
      `${shared} “${edited.name}” is also on ${users}, and changes there too. For something else, add a class.`,
    );
  }

  async #change(change) {
    const doc = this.doc();
    const which = this.#edited ? { label: this.#edited.label } : {};
    $("class-save").disabled = true;
    try {
      await doc.outbox.send();
      const { label } = await ask(`${doc.base}classes`, { ...which, ...change });
      await doc.refresh();
      $("class-dialog").close();
      if (!this.#edited) this.choose(label);
      this.changed();
    } catch (error) {
      setText($("class-status"), error.message);
    }
    $("class-save").disabled = false;
  }
}
