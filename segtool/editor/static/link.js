// Requests to the server.

const MOST_KEEPALIVE_BYTES = 20000; // Browsers allow 64 kB in all for requests that outlive a tab.

// The server has stopped, or is a later one that does not know this tab's address.
export class Gone extends Error {
  message = "The server has stopped. Run segtool draw again, and open its address in this browser.";
}

export async function request(path, sent) {
  const body = JSON.stringify(sent);
  const post = body && {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body,
    keepalive: body.length < MOST_KEEPALIVE_BYTES,
  };
  const response = await fetch(path, { credentials: "omit", ...post }).catch(() => null);
  if (!response || response.status === 403) throw new Gone();
  if (response.ok) return response;
  const answer = await response.json().catch(() => ({}));
  throw new Error(answer.error ?? `The server refused (${response.status}).`);
}

export async function ask(path, sent) {
  return (await request(path, sent)).json();
}

// Returns a function that runs `work` now or, if it is running, once more when it has ended.
export function oneAtATime(work) {
  let running = null;
  let again = false;
  async function run() {
    try {
      do {
        again = false;
        await work();
      } while (again);
    } finally {
      running = null;
    }
  }
  return () => {
    again = Boolean(running);
    running ??= run();
    return running;
  };
}
