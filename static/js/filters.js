// Filters that apply themselves. An arrow key changes a closed list at once, so a choice that is made with keys waits
// for Enter or Tab, and the focus then comes back on the new page.

const PLACE = "filter-focus";
const isFilter = (element) => element.form?.matches("[data-autosubmit]") && element.matches("select, [type=checkbox]");
let [byKeys, stepping, waiting] = [false, false, null];

function apply(form, focused) {
  waiting = null;
  try {
    if (byKeys && focused?.form === form) sessionStorage.setItem(PLACE, `${[...form.elements].indexOf(focused)} ${location.pathname}`);
  } catch {
    // Storage is blocked, so the focus starts at the top.
  }
  form.requestSubmit();
}

function press(event) {
  byKeys = true;
  if (!isFilter(event.target) || !event.target.matches("select")) return;
  if (event.key === "Enter" && waiting) {
    event.preventDefault();
    apply(waiting.form, event.target);
  } else if (event.key === "Escape" && waiting) {
    for (const option of waiting.options) option.selected = option.defaultSelected;
    waiting = null;
  } else if (!["Enter", "Tab"].includes(event.key)) {
    stepping = true;
    setTimeout(() => (stepping = false));
  }
}

document.addEventListener("keydown", press, true);
document.addEventListener("keypress", press, true);
document.addEventListener("pointerdown", () => (byKeys = stepping = false), true);
document.addEventListener("change", ({ target }) => {
  if (!isFilter(target)) return;
  if (stepping) waiting = target;
  else apply(target.form, target);
});
document.addEventListener("focusout", ({ target, relatedTarget }) => {
  if (target !== waiting || document.activeElement === target) return; // The second: only the window lost the focus.
  if (byKeys || !relatedTarget?.closest("a, button, select")) apply(target.form, relatedTarget);
  else waiting = null; // A new page would swallow the click.
});

addEventListener("pageshow", () => {
  try {
    const [index, path] = sessionStorage.getItem(PLACE)?.split(" ") ?? [];
    sessionStorage.removeItem(PLACE);
    // After a frame, since going to the address's fragment moves the focus.
    if (path === location.pathname) requestAnimationFrame(() => document.querySelector("[data-autosubmit]")?.elements[index]?.focus());
  } catch {
    // See above.
  }
});
