// The lineage page. Every control is a plain link; this follows them in place, so that the picture stays put.

import { morph } from "./steady.js";
import { viewport } from "./viewport.js";

const [stage, panel, signal] = ["stage", "panel", "live"].map((id) => document.getElementById(id));
const view = viewport(stage);
let latest = null;
let shown = location.search;

const subject = ({ search }) => JSON.stringify(["agent", "task", "context"].map((name) => new URLSearchParams(search).get(name)));
const selection = (search) => ["node", "edge"].map((name) => new URLSearchParams(search).get(name)).join();

// Returns false if a later click overtook this one, or the page is being loaded anew.
async function show(url) {
  latest?.abort();
  const request = (latest = new AbortController());
  stage.classList.add("htmx-request");
  try {
    const response = await fetch(url, { signal: request.signal });
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    signal.setAttribute("hx-ws:connect", page.getElementById("live").dataset.socket);
    htmx.process(signal, true);
    getSelection().removeAllRanges();
    await Promise.all([...page.querySelectorAll("[data-region]")].map((fresh) =>
      morph(document.querySelector(`[data-region="${fresh.dataset.region}"]`), fresh.innerHTML)));
    if (selection(shown) !== selection(url.search)) panel.scrollTop = 0;
    shown = url.search;
    return true;
  } catch {
    if (!request.signal.aborted) location.assign(url); // The browser's own page will say what is wrong.
    return false;
  } finally {
    if (latest === request) stage.classList.remove("htmx-request");
  }
}

async function follow(link, url) {
  const inPicture = stage.contains(link);
  const beside = link.dataset.beside;
  const selects = selection(url.search) !== selection(shown);
  const refits = "refit" in link.dataset;
  if (link.matches(".node, .more")) view.hold(beside ? (document.getElementById(beside) ?? stage.querySelector(".node")) : link);
  if (!(await show(url))) return;
  if (url.href !== location.href) history.pushState(null, "", url);
  if (refits) view.refit();
  if (beside && !link.isConnected) (document.getElementById(beside) ?? stage).focus({ preventScroll: true });
  if (!selects) return;
  const selected = stage.querySelector(".selected");
  if (!inPicture && selected) view.reveal(selected);
  if (!inPicture) panel.focus({ preventScroll: true });
  (panel.querySelector("section") ?? panel).scrollIntoView({ block: "nearest" });
}

document.addEventListener("click", (event) => {
  const button = event.target.closest("[data-zoom]");
  if (button) return view.press(button.dataset.zoom);
  const link = event.target.closest("main a[href]");
  if (!link || event.defaultPrevented || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  const url = new URL(link.getAttribute("href"), location.href);
  if (url.pathname !== location.pathname || url.hash || subject(url) !== subject(location)) return;
  event.preventDefault();
  follow(link, url);
});
addEventListener("popstate", () => location.search !== shown && show(new URL(location.href)));
// Giving up the socket of one view for that of the next is not a lost connection.
document.addEventListener("htmx:ws:close", (event) => event.detail.reason === "removed" && event.stopPropagation(), true);
