// A statement's zone is in its address, so that it reads the same for everyone. The viewer's own is one click away.

const [select, button] = [document.getElementById("zone"), document.getElementById("own-zone")];
const own = Intl.DateTimeFormat().resolvedOptions().timeZone;

if (select.value !== own && [...select.options].some((option) => option.value === own)) {
  button.textContent = `Use ${own}`;
  button.hidden = false;
  button.addEventListener("click", () => (select.value = own));
}
