// Keeps a list's ticks when their rows leave the page: pushed off by new ones, or by paging, filtering or a reload.
// Those that are not on the page are listed in the bar as ticks of their own, so the form sends them with the rest.

const KEPT_FOR = 3600e3; // ms since the last change
const bar = document.querySelector("[data-selection]");
const storedAs = `ticks ${bar?.dataset.selection}`;
const ticked = new Map(); // by `data-tick`, which names the row
const rows = () => document.querySelectorAll("[data-tick]");
const note = bar?.querySelector("[name=reason]");

function load() {
  try {
    const stored = JSON.parse(sessionStorage.getItem(storedAs));
    ticked.clear();
    if (stored && Date.now() - stored.at < KEPT_FOR) {
      for (const [row, tick] of stored.ticked) ticked.set(row, tick);
      if (note) note.value = stored.note;
    }
  } catch {
    // Where storage is blocked, ticks last for the page.
  }
  show();
}

function save() {
  try {
    sessionStorage.setItem(storedAs, JSON.stringify({ at: Date.now(), ticked: [...ticked], note: note?.value }));
  } catch {
    // See above.
  }
}

function write(selector, text) {
  const element = bar.querySelector(selector);
  if (element.textContent !== text) element.textContent = text;
}

function show() {
  const away = new Map(ticked);
  for (const box of rows()) {
    const row = box.dataset.tick;
    // It can no longer be ticked, or what was ticked has changed and needs another look.
    if (ticked.has(row) && ticked.get(row).value !== box.value) {
      ticked.delete(row);
      save();
    }
    box.checked = ticked.has(row);
    away.delete(row);
  }
  bar.hidden = !ticked.size;
  write("[data-count]", ticked.size.toLocaleString("en"));
  write("summary", `${away.size.toLocaleString("en")} not on this page`);
  bar.querySelector("details").hidden = !away.size;
  const list = bar.querySelector("details ul");
  const listed = JSON.stringify([...away]);
  if (list.dataset.listed === listed) return;
  list.dataset.listed = listed;
  list.replaceChildren(...[...away].map(([row, { name, value, kind, label }]) => {
    const item = bar.querySelector("template").content.cloneNode(true);
    Object.assign(Object.assign(item.querySelector("input"), { name, value }).dataset, { away: row, kind });
    item.querySelector("span").textContent = label;
    return item;
  }));
}

function clear() {
  ticked.clear();
  if (note) note.value = "";
  save();
  show();
}

if (bar) {
  document.addEventListener("change", ({ target }) => {
    const { tick, away, kind = "", label } = target.dataset;
    if (!tick && !away) return;
    if (target.checked) ticked.set(tick, { name: target.name, value: target.value, kind, label });
    else ticked.delete(tick ?? away);
    save();
    show();
  });
  note?.addEventListener("input", save);
  bar.querySelector("[data-clear]").addEventListener("click", clear);
  document.addEventListener("ticks-used", clear);
  new MutationObserver(show).observe(document.getElementById("main"), { childList: true, subtree: true, attributeFilter: ["value", "data-tick"] });
  addEventListener("pageshow", load); // Also after the browser has restored a form as it remembers it.
  load();
}
