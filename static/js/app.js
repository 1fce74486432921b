// What every page does: dialogs, forms, copying and the theme.

import "./filters.js";
import "./keys.js";
import { goLive } from "./live.js";
import { remember } from "./storage.js";
import { showTimes } from "./time.js";

const csrfToken = document.querySelector("meta[name=csrf-token]")?.content;
const dialogs = document.getElementById("dialog");
let toastTimer;

function toast(text) {
  const element = document.getElementById("toast");
  element.textContent = text;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (element.textContent = ""), 5000);
}

function onClick(selector, act) {
  document.addEventListener("click", (event) => {
    const element = event.target.closest(selector);
    if (element) act(element, event);
  });
}

// The second click of a double click neither sends a form again, nor leaves the secret that the first one brought.
document.addEventListener("click", (event) => {
  const element = event.detail > 1 && event.target.closest("a, button:not([data-copy])");
  if (!element || !(document.querySelector("[data-secret]") || (element.type === "submit" && element.form?.method === "post"))) return;
  event.preventDefault();
  event.stopPropagation();
}, true);
onClick("[data-open]", (button) => document.querySelector(button.dataset.open).showModal());
onClick("dialog [data-close]", (button, event) => {
  event.preventDefault();
  button.closest("dialog").close();
});
onClick("[data-copy]", async (button) => {
  const source = document.querySelector(button.dataset.copy);
  try {
    await navigator.clipboard.writeText(source.value ?? source.textContent);
    toast("Copied");
  } catch {
    getSelection().selectAllChildren(source); // Over plain HTTP there is no clipboard.
    toast("Selected. Copy it with your keyboard.");
  }
});
onClick("[data-theme-toggle]", () => {
  const root = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const theme = (root.dataset.theme ?? system) === "dark" ? "light" : "dark";
  if (theme === system) delete root.dataset.theme;
  else root.dataset.theme = theme;
  remember("theme", theme === system ? null : theme);
});

document.addEventListener("formdata", ({ target: form, formData }) => {
  if (form.method === "post") {
    // A live region is shared between viewers, so it cannot hold a token.
    if (csrfToken && !formData.has("csrfmiddlewaretoken")) formData.set("csrfmiddlewaretoken", csrfToken);
  } else if (form.matches(".filters")) {
    for (const { name, value } of form.querySelectorAll("[data-instant]")) if (value) formData.set(name, new Date(value).toISOString());
    for (const name of new Set(formData.keys())) if (!formData.getAll(name).some(Boolean)) formData.delete(name);
  }
}, true);

document.addEventListener("htmx:config:request", ({ detail }) => (detail.ctx.request.headers["X-CSRFToken"] = csrfToken));
const TROUBLE = {
  403: "That was refused, and nothing was changed. Reload the page and try again.",
  404: "That is no longer there.",
  other: "The dashboard did not answer as it should. Look whether it took effect before you try again.",
};

function complain(request, text) {
  if (request?.sourceElement?.matches("[data-polled]")) return; // It says how old it is, and asks again.
  const form = request?.sourceElement?.closest("dialog")?.querySelector(".body");
  if (!form) return toast(text);
  form.querySelector("[data-unanswered]")?.remove(); // A toast would lie behind the dialog.
  form.insertAdjacentHTML("beforeend", `<p class="notice bad" role="alert" data-unanswered>${text}</p>`);
  form.lastElementChild.scrollIntoView({ block: "center" });
}

document.addEventListener("htmx:error", ({ detail }) => complain(detail.ctx, TROUBLE.other));
// A whole page, whether a redirect's or an error's, does not belong inside this one.
document.addEventListener("htmx:before:swap", (event) => {
  const response = event.detail.ctx.response?.raw;
  if (!response || !(/^\s*<!doctype/i.test(event.detail.ctx.text) || response.status >= 500)) return;
  if (response.redirected) location.assign(response.url);
  else if (response.status >= 400) complain(event.detail.ctx, TROUBLE[response.status] ?? TROUBLE.other);
  else return;
  event.preventDefault();
});

// A form that comes back opens at its top, which may be far from what is wrong with it.
function showError(within) {
  const error = within.querySelector("form :is(.field .error, .notice[role=alert])");
  if (!error) return;
  const folded = error.closest("details");
  if (folded) folded.open = true;
  if (matchMedia("(hover: hover)").matches) error.closest(".field")?.querySelector("input, select, textarea")?.focus({ preventScroll: true });
  error.scrollIntoView({ block: "center" });
}

new MutationObserver(() => {
  dialogs.querySelector("dialog:not([open])")?.showModal();
  // On a phone the keyboard would cover what must be read first.
  if (matchMedia("(hover: hover)").matches) dialogs.querySelector("[data-focus]")?.focus({ preventScroll: true });
  showError(dialogs);
}).observe(dialogs, { childList: true });
showError(document);
dialogs.addEventListener("close", ({ target }) => target.remove(), true);
document.addEventListener("htmx:after:settle", () => showTimes());

// The URL holds an instant, and the field shows it in the viewer's zone.
for (const input of document.querySelectorAll("[data-instant]:not([data-instant=''])")) {
  const at = new Date(input.dataset.instant);
  input.value = new Date(at - at.getTimezoneOffset() * 60e3).toISOString().slice(0, 16);
}

const signal = document.getElementById("live");
if (signal) goLive(signal, toast);
showTimes();
