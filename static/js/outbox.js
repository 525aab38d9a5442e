// Requests that must not be lost. Each stays in the browser's storage until the server has
// answered it, and carries a token that makes resending it idempotent.
//
// The stored format outlives an upgrade, so it must not change. The key is
// `citesift:<owner>:<token>`, and the value is JSON with `url`, `fields`, `what` (a description for
// messages), `advances` (the response is the next card) and `time` (Unix milliseconds).

const TIMEOUT_MS = 30_000;
const RETRY_DELAY_MS = 3000;
const SLOW_RESPONSE_MS = 1500;
const FINAL_STATUSES = [200, 204, 404, 409, 422];

function generateToken() {
  const bytes = crypto.getRandomValues(new Uint8Array(16));
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
}

export class Outbox {
  // Loads the stored entries of each of `owners`, and stores new ones under the first.
  // `onResponse(entry, status, text)` receives the server's final response to an entry.
  // `onDelay(entry, cause)` is called with "slow", "signed-out" or "failed" while there is none.
  constructor(owners, onResponse, onDelay) {
    const prefixes = owners.map((owner) => `citesift:${owner}:`);
    Object.assign(this, { prefixes, onResponse, onDelay, isSending: false });
    this.entries = Object.keys(localStorage)
      .filter((key) => prefixes.some((prefix) => key.startsWith(prefix)))
      .map((key) => JSON.parse(localStorage.getItem(key)))
      .sort((first, second) => first.time - second.time);
  }

  add(entry) {
    entry.fields.token = generateToken();
    entry.time = performance.timeOrigin + performance.now();
    this.entries.push(entry);
    try {
      localStorage.setItem(this.prefixes[0] + entry.fields.token, JSON.stringify(entry));
    } finally {
      this.send(); // also when the storage is full
    }
  }

  async send() {
    if (this.isSending) return;
    this.isSending = true;
    clearTimeout(this.timer);
    while (this.entries.length) {
      const entry = this.entries[0];
      const slowTimer = setTimeout(() => this.onDelay(entry, "slow"), SLOW_RESPONSE_MS);
      const { status, text, isFinal } = await postEntry(entry).catch(() => ({ isFinal: false }));
      clearTimeout(slowTimer);
      if (!isFinal) {
        this.onDelay(entry, status === 0 ? "signed-out" : "failed");
        this.timer = setTimeout(() => this.send(), RETRY_DELAY_MS);
        break;
      }
      this.entries.shift();
      for (const prefix of this.prefixes) localStorage.removeItem(prefix + entry.fields.token);
      this.onResponse(entry, status, text);
    }
    this.isSending = false;
  }
}

// The status is 0 for a redirect, which can only lead to the sign-in page.
async function postEntry({ url, fields }) {
  const csrfToken = document.cookie.match(/(?:^|; )citesift_csrf=([^;]*)/)?.[1];
  const response = await fetch(url, {
    method: "POST",
    body: new URLSearchParams(fields),
    headers: { "X-Deck": "1", "X-CSRFToken": csrfToken },
    redirect: "manual",
    signal: AbortSignal.timeout(TIMEOUT_MS),
  });
  const { status, headers } = response;
  // A 403 in plain text means that the role is too low. In HTML it is a CSRF failure, which is retried.
  const isDenied = status === 403 && headers.get("Content-Type")?.startsWith("text/plain");
  return { status, text: await response.text(), isFinal: isDenied || FINAL_STATUSES.includes(status) };
}
