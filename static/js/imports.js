// The server hangs up on an upload past its limit, and a browser would show only a broken connection.
const files = document.getElementById("files");
const ROOM_FOR_FORM = 2048;

files.addEventListener("change", () => {
  const size = [...files.files].reduce((sum, file) => sum + file.size + ROOM_FOR_FORM, 0);
  const tooLarge = size > Number(files.dataset.limit);
  files.setCustomValidity(tooLarge ? "This is past the upload limit. Gzip it, or use the ingest command." : "");
  files.reportValidity();
});

const importing = document.getElementById("importing");
files.form.addEventListener("submit", () => (importing.hidden = false));
addEventListener("pageshow", () => (importing.hidden = true));
