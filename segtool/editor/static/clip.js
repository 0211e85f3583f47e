// A clip's frame slider and its Track button.

import { $, setText } from "./dom.js";

export class ClipControls {
  #isFollowing = false; // Whether each frame is opened as it arrives.
  #isRunning = false;
  #current = 0;

  // `open(number)` shows a frame, and `act(what)` sends a request on the open one.
  constructor(project, open, act) {
    Object.assign(this, { isClip: project.isClip, count: project.images.length, open });
    $("clip").hidden = !this.isClip;
    $("track").hidden = !this.isClip;
    $("frame").max = this.count;
    $("frame").oninput = () => this.#go($("frame").valueAsNumber - 1);
    $("frame").onpointerup = () => $("frame").blur();
    $("track").onclick = async () => {
      if (this.#isRunning) return act("halt");
      $("export-unfinished").checked = true; // Nobody marks every frame as done.
      this.#isFollowing = await act("track");
    };
  }

  step(steps) {
    if (this.isClip) this.#go(this.#current + steps);
  }

  // The user has taken over, so the page stays on their frame.
  stay() {
    this.#isFollowing = false;
  }

  // Opens the frame that has arrived.
  follow({ isRunning, newest }) {
    const isDue = this.#isFollowing && newest !== null && newest !== this.#current;
    this.#isRunning = isRunning;
    const isFollowing = this.#isFollowing && isRunning;
    if (isDue) this.open(newest);
    this.#isFollowing = isFollowing;
  }

  show(doc) {
    this.#current = doc.number;
    $("frame").value = doc.number + 1;
    setText($("frame-number"), `Frame ${doc.number + 1} of ${this.count}`);
    setText($("track-label"), this.#isRunning ? "Stop" : "Track");
  }

  #go(number) {
    if (number >= 0 && number < this.count && number !== this.#current) this.open(number);
  }
}
