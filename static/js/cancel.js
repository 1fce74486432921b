// In a cancel confirmation: keeps "all of them" in step with the ticks, and says on the button how many will be asked.

const ticks = (section) => [...section.querySelectorAll("[name=with]")];

function showTotal(form) {
  let total = Number(form.dataset.count);
  for (const section of form.querySelectorAll(".listed")) {
    const [all, ticked] = [section.querySelector("[name=all]"), ticks(section).filter((box) => box.checked).length];
    if (all) all.indeterminate = !all.checked && ticked > 0;
    total += all?.checked ? Number(all.dataset.count) : ticked;
  }
  form.querySelector("[data-total]").textContent = total > 1 ? ` of ${total.toLocaleString("en")} tasks` : "";
}

document.addEventListener("change", ({ target }) => {
  if (!target.matches(".confirm-cancel [type=checkbox]")) return;
  const section = target.closest(".listed");
  const all = section.querySelector("[name=all]");
  if (target === all) for (const box of ticks(section)) box.checked = all.checked;
  // Tasks that are not listed are included only by ticking "all" itself.
  else if (all) all.checked = ticks(section).filter((box) => box.checked).length === Number(all.dataset.count);
  showTotal(target.form);
});

// A form that comes back with an error keeps its ticks.
const showTotals = () => document.querySelectorAll(".confirm-cancel").forEach(showTotal);
new MutationObserver(showTotals).observe(document.getElementById("dialog"), { childList: true });
showTotals();
