// Keyboard shortcuts. An element with data-key="c" or data-key="g o" is clicked by those keys.

import { recall, remember } from "./storage.js";

const enabled = document.getElementById("use-keys");
let previous = { key: "", at: 0 };

function moveRow(step) {
  const links = [...document.querySelectorAll("main [data-steady] > *")].map((row) => row.querySelector("a, summary")).filter(Boolean);
  const at = links.findIndex((link) => link.closest("[data-steady] > *").contains(document.activeElement));
  links[Math.max(0, Math.min(links.length - 1, at + step))]?.focus();
}

function search() {
  const input = document.querySelector("main input[type=search]") ?? document.querySelector("input[type=search]");
  if (!input.checkVisibility()) input.closest("[popover]")?.showPopover();
  input.focus();
  input.select();
}

const ACTIONS = { "/": search, j: () => moveRow(1), k: () => moveRow(-1) };

function press(event) {
  if (!enabled.checked || event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog[open]")) return;
  if (event.target.matches("input:not([type=checkbox]), textarea, select")) {
    if (event.key === "Escape") event.target.blur();
    return;
  }
  const keys = previous.key === "g" && Date.now() - previous.at < 1500 ? `g ${event.key}` : event.key;
  previous = { key: keys, at: Date.now() };
  const element = document.querySelector(`[data-key="${CSS.escape(keys)}"]`);
  if (!element && !ACTIONS[keys]) return;
  event.preventDefault();
  if (element) element.click();
  else ACTIONS[keys]();
}

if (enabled) {
  enabled.checked = recall("keys") !== "off";
  enabled.addEventListener("change", () => remember("keys", enabled.checked ? null : "off"));
  document.addEventListener("keydown", press);
}
