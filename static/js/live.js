// The page's end of the live socket, and the signal that says whether to trust what is shown.

import { morph } from "./steady.js";
import { local, now, setClock, stopClocks } from "./time.js";

const SILENT_FOR = 12000; // ms; the server speaks every few seconds
const SIGNED_OUT = 4401;
const STATES = {
  connecting: ["Connecting"],
  live: ["Live"],
  held: ["Held while you read"],
  paused: ["Paused"],
  lost: ["Offline", "Connection lost. Trying again."],
  stale: ["Stale", "The dashboard cannot read its data just now. Trying again."],
  refusing: ["Stale", "The dashboard cannot store new events. Its disk may be full."],
  silent: ["Stale", "The dashboard has stopped answering."],
  gone: ["Gone", "What this page shows is no longer there."],
  ended: ["Signed out", "You were signed out, or your access was changed."],
};

export function goLive(signal, toast) {
  const problem = document.getElementById("live-problem");
  const pause = signal.querySelector("[data-pause]");
  const waiting = new Map(); // the newest HTML of each region that is not yet shown
  let [socket, state, paused, held, heardAt] = [null, "connecting", false, false, Date.now()];
  let turn = Promise.resolve();
  setClock(Number(signal.dataset.now));
  let trueAt = now();

  function showState() {
    const shown = state !== "live" ? state : paused ? "paused" : held ? "held" : "live";
    const [word, trouble] = STATES[shown];
    stopClocks(trouble || paused ? trueAt : null);
    if (signal.dataset.state === shown) return;
    signal.dataset.state = shown;
    signal.firstElementChild.textContent = word;
    problem.hidden = !trouble;
    problem.firstElementChild.textContent = trouble ? `${trouble} This page is as it was at ${local(trueAt)}.` : "";
  }

  async function drain() {
    for (const [name, html] of paused ? [] : [...waiting]) {
      const region = document.querySelector(`[data-region="${name}"]`);
      if ((!region || (await morph(region, html))) && waiting.get(name) === html) waiting.delete(name);
    }
    const title = document.querySelector("h1[data-title]")?.dataset.title; // It may quote text that is since erased.
    if (title) document.title = `${title} · Taskwake`;
    held = waiting.size > 0;
    showState();
  }
  const apply = () => (turn = turn.then(drain, drain));

  signal.addEventListener("htmx:after:ws:connection", ({ detail }) => {
    [socket, heardAt] = [detail.connection.socket, Date.now()];
  });
  signal.addEventListener("htmx:after:ws:message", async ({ detail }) => {
    const [frame, from] = [detail.message.json, socket];
    [state, heardAt] = [frame.state, Date.now()];
    setClock(frame.now);
    if (state === "live" && !paused) trueAt = frame.now;
    for (const [name, html] of Object.entries(frame.regions)) waiting.set(name, html);
    try {
      await apply();
    } finally {
      if (from.readyState === WebSocket.OPEN) from.send("shown");
    }
  });
  signal.addEventListener("htmx:ws:close", ({ detail }) => {
    if (detail.code === SIGNED_OUT) detail.connection.config.reconnect = false;
    // A hidden tab gives up its socket, and takes a new one when it is shown.
    state = detail.code === SIGNED_OUT ? "ended" : document.hidden ? "connecting" : "lost";
    showState();
  });
  document.addEventListener("visibilitychange", () => (heardAt = Date.now()));
  function setPaused(value) {
    paused = value;
    pause.setAttribute("aria-pressed", paused);
    apply();
  }
  pause.addEventListener("click", () => setPaused(!paused));
  // An action that went through answers with nothing, and leaves it to this page to show what came of it.
  document.addEventListener("htmx:before:swap", ({ detail: { ctx } }) => {
    if (ctx.request?.method !== "POST" || !ctx.response?.raw.ok || ctx.text) return;
    if (["lost", "silent"].includes(state)) return location.reload();
    if (paused) toast("Live updates are on again, to show what came of that.");
    getSelection().removeAllRanges(); // A selection holds its region.
    setPaused(false);
  });
  setInterval(() => {
    if (["live", "connecting"].includes(state) && !document.hidden && Date.now() - heardAt > SILENT_FOR) state = "silent";
    apply();
  }, 500);

  // Only now: htmx may start before this module does, and a first frame that nobody answers is also the last.
  signal.setAttribute("hx-ws:connect", signal.dataset.socket);
  htmx.process(signal);
}
