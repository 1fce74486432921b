// Keyboard shortcuts. An element with data-key="c" or data-key="g o" is clicked by those keys.

import { recall, remember } from "./storage.js";

const enabled = document.getElementById("use-keys");
let previous = { key: "", at: 0 };

let lastFocused = null; // Escape takes the focus out of a field, but the reader is still there.

// Where the reader is. After a search that is at its results, whatever lists stand above them.
function place() {
  const filters = location.search ? document.querySelector("main form[role=search]") : null;
  return [lastFocused, document.querySelector(":target"), filters].find((element) => element?.isConnected && element.closest("main > *"));
}

function moveRow(step) {
  const links = [...document.querySelectorAll("main [data-steady] > *")].map((row) => row.querySelector("a, summary")).filter((link) => link?.checkVisibility());
  const at = links.findIndex((link) => link.closest("[data-steady] > *").contains(document.activeElement));
  if (at >= 0) return links[Math.max(0, Math.min(links.length - 1, at + step))].focus();
  const from = place();
  const below = links.find((link) => !from || from.compareDocumentPosition(link) & Node.DOCUMENT_POSITION_FOLLOWING);
  (below ?? (step < 0 ? links.at(-1) : links[0]))?.focus();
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
  document.addEventListener("focusin", ({ target }) => (lastFocused = target));
}
