// On pages without cards, sends what an earlier page left in the outbox, and reports the result.

import { Outbox } from "./outbox.js";
import { describeRejection, addRetryListener, showDelay, showNotice } from "./outbox_notice.js";

const SAVED_KEY = "citesift-saved";
const owners = Array.from(document.querySelectorAll("[data-owner]"), (node) => node.dataset.owner);
const outbox = new Outbox(owners, handleResponse, showDelay);
const savedDescriptions = new Set();
const errorMessages = [];
let hasInput = false;

function handleResponse(entry, status, text) {
  if (status >= 400) errorMessages.push(describeRejection(entry, status, text));
  else savedDescriptions.add(entry.what);
  if (outbox.entries.length) return;
  if (errorMessages.length) return showNotice(errorMessages.join(" "));
  const message = `Now saved: ${[...savedDescriptions].join(", ")}.`;
  // The page's counts predate these writes. A reload must not discard input or repeat a POST.
  if (hasInput || !document.querySelector("[data-reloadable]")) {
    return showSaved(`${message} Reload this page to see it.`);
  }
  sessionStorage.setItem(SAVED_KEY, message);
  location.reload();
}

function showSaved(message) {
  showNotice(message, { tone: "good" });
  setTimeout(() => outbox.entries.length || errorMessages.length || showNotice(""), 8000);
}

addEventListener("input", () => (hasInput = true));
addRetryListener(() => outbox.send());
if (sessionStorage.getItem(SAVED_KEY)) showSaved(sessionStorage.getItem(SAVED_KEY));
sessionStorage.removeItem(SAVED_KEY);
outbox.send();
