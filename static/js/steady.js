// Morphs a live region without disturbing the person who is using it.

import { showTimes } from "./time.js";

const READING_FOR = 8000; // ms since the pointer last moved
let pointed = { element: null, at: 0 };

for (const type of ["pointermove", "pointerdown"]) {
  document.addEventListener(type, ({ target, movementX, movementY }) => {
    if (type === "pointerdown" || movementX || movementY) pointed = { element: target, at: Date.now() };
  }, { passive: true });
}
document.documentElement.addEventListener("mouseleave", () => (pointed.at = 0));

htmx.registerExtension("steady", {
  htmx_before_morph_attr: (element, { attrName }) => !(attrName === "open" && element.matches("details, dialog")),
});

function rowBeingRead() {
  const row = (element) => (element?.isConnected ? element.closest("[data-steady] > [id]") : null);
  return (Date.now() - pointed.at < READING_FOR && row(pointed.element)) || row(document.querySelector(":focus-visible"));
}

// Rows still change in place, but none comes, goes or moves. Returns whether any would have.
function keepOrder(row, fresh) {
  const list = row.parentElement;
  const freshList = [...list.children].map(({ id }) => fresh.getElementById(id)).find(Boolean)?.parentElement;
  const order = (parent) => [...parent.children].map(({ id }) => id).join();
  if (!freshList || order(list) === order(freshList)) return false;
  freshList.replaceChildren(...[...list.children].map((old) => {
    if (fresh.getElementById(old.id)) return fresh.getElementById(old.id);
    const departed = old.cloneNode(true);
    departed.classList.add("departed");
    departed.title = "No longer in this list, and no longer updated";
    return departed;
  }));
  return true;
}

// Returns false if some of the change was held back, to be tried again.
export function morph(region, html) {
  const selection = getSelection();
  if (!selection.isCollapsed && selection.containsNode(region, true)) return false;

  const template = document.createElement("template");
  template.innerHTML = html;
  showTimes(template.content);
  const row = rowBeingRead();
  const held = row && region.contains(row) && keepOrder(row, template.content);
  const top = row?.getBoundingClientRect().top;
  return htmx.swap({ sourceElement: region, target: region, swap: "innerMorph", text: template.innerHTML }).then(() => {
    if (row?.isConnected) scrollBy(0, row.getBoundingClientRect().top - top);
    return !held;
  });
}
