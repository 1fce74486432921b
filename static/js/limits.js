// In "Set limits": choosing an agent shows its limits. A figure that was typed stays.

document.addEventListener("change", ({ target }) => {
  if (!target.matches("select[data-limits]")) return;
  const known = new Map(JSON.parse(target.dataset.limits));
  const general = known.get("") ?? {};
  const own = known.get(target.value) ?? { currency: general.currency };
  const fields = target.form.elements;
  for (const name of ["spend", "burn", "currency", "silence"]) {
    const [field, shown] = [fields[name], fields[`initial-${name}`]];
    const stored = own[name] ?? (name === "currency" ? "USD" : "");
    if (field.value === shown.value) field.value = stored;
    shown.value = stored;
  }
});
