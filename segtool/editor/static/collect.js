// Sends the edits that wait at this port, for the editor's page at another.

import { ask } from "./link.js";
import { Outbox, RESEND_MS } from "./outbox.js";

const { images } = await ask("project");
const outbox = new Outbox(
  images.map(({ key }) => key),
  () => {},
);
outbox.send();
setInterval(outbox.send, RESEND_MS);
