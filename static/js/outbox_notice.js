// The banner that says what is not saved, on every page that has an outbox.

const banner = document.getElementById("trouble");

export function showNotice(text, { canRetry = false, isSignedOut = false, tone = "bad" } = {}) {
  banner.hidden = !text;
  banner.className = `notice trouble ${tone}`;
  banner.querySelector("span").textContent = text;
  banner.querySelector("button").hidden = !canRetry;
  banner.querySelector("a").hidden = !isSignedOut;
}

// `cause` is one of the values that Outbox passes to `onDelay`.
export function showDelay(entry, cause) {
  const storageNote = "It is kept in this browser";
  if (cause === "slow") {
    return showNotice(`Still saving ${entry.what}. The server has not answered. ${storageNote}.`, { tone: "maybe" });
  }
  const isSignedOut = cause === "signed-out";
  const explanation = isSignedOut ? "You are signed out" : "The server did not take it";
  const text = `Not saved yet: ${entry.what}. ${explanation}. ${storageNote} and will be sent again.`;
  showNotice(text, { canRetry: true, isSignedOut });
}

// A rejected entry is removed from the outbox, so the message quotes a note that was not stored.
export function describeRejection(entry, status, text) {
  const explanation = status === 404 ? "You are no longer in this review." : text;
  const isNoteLost = entry.fields.note && !text.endsWith("Your note is saved.");
  const note = isNoteLost ? ` Your note was: ${entry.fields.note}` : "";
  return `Not saved: ${entry.what}. ${explanation}${note}`;
}

export function addRetryListener(callback) {
  banner.querySelector("button").addEventListener("click", callback);
  addEventListener("online", callback);
}
