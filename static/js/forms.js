// Behaviour shared by the forms and menus of every page.

document.addEventListener("change", ({ target }) => {
  if (!target.dataset.maxBytes) return;
  const oversizedFile = [...target.files].find((file) => file.size > Number(target.dataset.maxBytes));
  target.setCustomValidity(oversizedFile ? `“${oversizedFile.name}” is too large. Export the search in parts.` : "");
  target.reportValidity();
});

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (event.defaultPrevented || form.method !== "post") return;
  const question = event.submitter?.dataset.confirm;
  // A second click while a large upload is in progress must not send it again.
  if (form.ariaBusy || (question && !confirm(question))) return event.preventDefault();
  if (!form.hasAttribute("data-download")) form.ariaBusy = "true"; // a download leaves the page open
});

window.addEventListener("pageshow", () => {
  for (const form of document.forms) form.ariaBusy = null;
});

document.addEventListener("click", async ({ target }) => {
  for (const menu of document.querySelectorAll(".menu[open]")) {
    if (!menu.contains(target)) menu.open = false;
  }
  if (target.dataset.copy) {
    const field = document.getElementById(target.dataset.copy);
    field.select();
    await navigator.clipboard?.writeText(field.value);
    target.textContent = navigator.clipboard ? "Copied" : "Now press Ctrl+C";
  }
});

if (matchMedia("(max-width: 56rem)").matches) {
  for (const panel of document.querySelectorAll("[data-closed-on-phones]")) panel.open = false;
}
const tab = document.querySelector(".tabs [aria-current]");
if (tab) tab.parentElement.scrollLeft = tab.offsetLeft - innerWidth / 3;

// A placeholder page polls its job's progress. Reloading on a timer would restart screen readers.
async function pollJobProgress(progress) {
  const text = await fetch(location.href).then((response) => response.text(), () => null);
  if (text !== null) {
    const latest = new DOMParser().parseFromString(text, "text/html").querySelector("[data-until-done]");
    if (!latest) return location.reload();
    if (latest.innerHTML !== progress.innerHTML) progress.replaceChildren(...latest.childNodes);
  }
  setTimeout(pollJobProgress, 1000, progress);
}
for (const progress of document.querySelectorAll("[data-until-done]")) setTimeout(pollJobProgress, 1000, progress);
