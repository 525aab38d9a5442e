// Shows one card at a time, for screening, conflicts and duplicates. The server renders each
// card; its forms are sent through the outbox, and [data-key] gives a control its key.

import { Outbox } from "./outbox.js";
import { describeRejection, addRetryListener, showDelay, showNotice } from "./outbox_notice.js";

// Longer than the gap in a double press or click, and shorter than reading any title.
const MIN_DISPLAY_MS = 400;
const POLL_INTERVAL_MS = 1000;
const MAX_LINK_DELAY_MS = 3000;

const cardContainer = document.getElementById("deck");
const helpDialog = document.getElementById("help");
const outbox = new Outbox([document.querySelector("[data-owner]").dataset.owner], handleResponse, handleDelay);
const errorMessages = [];
let renderedAt = performance.now();
let pollTimer;

const hasPendingDecision = () => outbox.entries.some((entry) => entry.advances);

function handleDelay(entry, cause) {
  showDelay(entry, cause);
  cardContainer.toggleAttribute("data-blocked", hasPendingDecision());
}

function handleResponse(entry, status, text) {
  cardContainer.querySelector(".pressed")?.classList.remove("pressed");
  cardContainer.removeAttribute("data-blocked");
  if (status >= 400) errorMessages.push(describeRejection(entry, status, text));
  showNotice(errorMessages.join(" "));
  if (status === 409) reloadCard();
  if (status >= 400) return;
  if (entry.isFromEarlierVisit) {
    // The card was rendered before this write, which may concern its record.
    if (!outbox.entries.length && !cardContainer.querySelector("[data-edited]")) reloadCard();
  } else if (status === 200) renderCard(text);
  else cardContainer.querySelector("[data-saved]")?.replaceChildren("Saved");
}

// An error message stays on screen until the next edit, so that a later response cannot hide it.
function enqueueEntry(entry) {
  errorMessages.length = 0;
  outbox.add({ url: getPageUrl(), ...entry });
}

function getPageUrl() {
  return location.pathname + location.search;
}

function renderCard(html) {
  // Removing a focused field fires "change", which must not save it a second time.
  cardContainer.querySelector("[data-autosave]")?.removeAttribute("data-autosave");
  cardContainer.innerHTML = html;
  htmx.process(cardContainer);
  scrollTo(0, 0);
  cardContainer.querySelector("h1")?.focus({ preventScroll: true });
  renderedAt = performance.now();
  cardContainer.dispatchEvent(new Event("cardrendered"));
  schedulePoll();
}

// A card with [data-polls] is a placeholder for a job's result, and is fetched until that arrives.
function schedulePoll() {
  clearTimeout(pollTimer);
  if (cardContainer.querySelector("[data-polls]")) pollTimer = setTimeout(pollCard, POLL_INTERVAL_MS);
}

async function pollCard() {
  const html = await fetchCard().catch(() => null);
  const status = cardContainer.querySelector("[data-polls]")?.dataset.polls;
  if (status && html && !html.includes(`data-polls="${status}"`)) renderCard(html);
  else schedulePoll();
}

async function fetchCard() {
  const response = await fetch(getPageUrl(), { headers: { "X-Deck": "1" }, redirect: "manual" });
  return response.ok ? response.text() : null;
}

// Replaces a card that a merge, a colleague or another tab has made stale.
async function reloadCard() {
  const html = await fetchCard();
  if (html) renderCard(html);
}

function getHiddenFields(form) {
  const inputs = form.querySelectorAll("input[type=hidden]:not([name=csrfmiddlewaretoken])");
  return Object.fromEntries(Array.from(inputs, (input) => [input.name, input.value]));
}

function getEditedFields(form) {
  const edited = [...form.elements].filter((field) => field.hasAttribute("data-edited"));
  return Object.fromEntries(edited.map((field) => [field.name, field.value]));
}

cardContainer.addEventListener("submit", (event) => {
  event.preventDefault();
  const { target: form, submitter } = event;
  if (!submitter?.name || hasPendingDecision() || performance.now() - renderedAt < MIN_DISPLAY_MS) return;
  submitter.classList.add("pressed");
  const fields = { ...getHiddenFields(form), ...getEditedFields(form), [submitter.name]: submitter.value };
  enqueueEntry({ fields, what: form.dataset.what, advances: true });
});

cardContainer.addEventListener("input", ({ target }) => {
  target.dataset.edited = "";
  cardContainer.querySelector("[data-saved]")?.replaceChildren();
});

// A form's [data-autosave] lists the names of the fields that are saved without a verdict.
function autosaveField(field) {
  const isListed = field.form?.dataset.autosave?.split(" ").includes(field.name);
  if (!isListed || !field.hasAttribute("data-edited")) return;
  const fields = { ...getHiddenFields(field.form), [field.name]: field.value };
  enqueueEntry({ fields, what: `your ${field.name}` });
  field.form.elements[`base_${field.name}`].value = field.value; // the next edit builds on this one
}

cardContainer.addEventListener("change", ({ target }) => autosaveField(target));
addEventListener("pagehide", () => autosaveField(document.activeElement));

cardContainer.addEventListener("click", ({ target }) => target.closest("[data-help]") && helpDialog.showModal());
// A link waits for a pending note, or the next page could be rendered just before it is stored.
cardContainer.addEventListener("click", async (event) => {
  const link = event.target.closest("a[href]:not([target])");
  if (!link || !outbox.entries.length || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  const deadline = performance.now() + MAX_LINK_DELAY_MS;
  while (outbox.entries.length && performance.now() < deadline) {
    await new Promise((resolve) => setTimeout(resolve, 20));
  }
  location.assign(link.href);
});
addRetryListener(() => outbox.send());

document.addEventListener("keydown", (event) => {
  const { target } = event;
  if (target.matches("input, textarea, select")) {
    const shouldBlur = event.key === "Escape" || (event.key === "Enter" && !target.matches("textarea"));
    if (shouldBlur && cardContainer.contains(target)) target.blur();
    return;
  }
  if (event.repeat && event.key === "Enter") event.preventDefault();
  if (event.repeat || event.ctrlKey || event.metaKey || event.altKey || helpDialog.open) return;
  if (event.key === "?") return helpDialog.showModal();
  // On a keyboard without Latin letters, use the key's physical position.
  const key = /^[ -~]$/.test(event.key) ? event.key : event.code.replace(/^Key/, "");
  const control = cardContainer.querySelector(`[data-key="${CSS.escape(key.toLowerCase())}"]`);
  if (!control) return;
  event.preventDefault();
  if (control.matches("option")) selectOption(control);
  else if (control.matches("button, a, summary")) control.click();
  else control.focus();
});

function selectOption(option) {
  option.selected = true;
  for (const type of ["input", "change"]) {
    option.parentElement.dispatchEvent(new Event(type, { bubbles: true }));
  }
}

for (const entry of outbox.entries) entry.isFromEarlierVisit = true;
outbox.send();
schedulePoll();
