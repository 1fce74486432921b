// The review queue's bar: how many rows are ticked, and a clean form after a decision.
const form = document.getElementById("review");

function count() {
  const ticked = document.getElementById("ticked");
  const text = String(form.querySelectorAll("[name=item]:checked").length);
  if (ticked && ticked.textContent !== text) ticked.textContent = text;
}

form.addEventListener("change", count);
new MutationObserver(count).observe(form, { childList: true, subtree: true });
document.addEventListener("decided", () => form.reset());
