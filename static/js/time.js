// Times in the viewer's zone, and clocks that run by the dashboard's clock.

const clockTime = { hour: "2-digit", minute: "2-digit", second: "2-digit", hourCycle: "h23" };
const formatsOf = (time) => ({
  today: new Intl.DateTimeFormat(undefined, time),
  thisYear: new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric", ...time }),
  full: new Intl.DateTimeFormat(undefined, { year: "numeric", month: "short", day: "numeric", ...time }),
});
const [formats, exactFormats] = [formatsOf(clockTime), formatsOf({ ...clockTime, fractionalSecondDigits: 3 })];
let offset = 0;
let stoppedAt = null;

export const now = () => stoppedAt ?? Date.now() + offset;

export function setClock(serverNow) {
  // Small differences are only the network's delay, and would make the clocks stutter.
  if (Math.abs(serverNow - Date.now() - offset) > 1000) offset = serverNow - Date.now();
}

// A clock that ran on over old data would claim that the window is still open.
export function stopClocks(at) {
  stoppedAt = at;
}

export function local(at, exact = false) {
  const [date, today] = [new Date(at), new Date(now())];
  const thisYear = date.getFullYear() === today.getFullYear();
  const name = date.toDateString() === today.toDateString() ? "today" : thisYear ? "thisYear" : "full";
  return (exact ? exactFormats : formats)[name].format(date);
}

function units(ms) {
  const s = Math.max(0, Math.floor(ms / 1000));
  const all = [[Math.floor(s / 86400), "d"], [Math.floor(s / 3600) % 24, "h"], [Math.floor(s / 60) % 60, "min"], [s % 60, "s"]];
  return all.slice(all.findIndex(([count]) => count)).map((unit) => unit.join(" "));
}

const duration = (ms) => units(ms).slice(0, 2).join(" ");

function ago(at) {
  const ms = now() - at;
  if (ms < -5000 || ms > 7 * 86400e3) return local(at);
  return ms < 1000 ? "just now" : `${units(ms)[0]} ago`;
}

const forms = { local, ago, exact: (at) => local(at, true), clock: (at) => duration(now() - at) };

export function showTimes(root = document, selector = "time[data-as]") {
  for (const element of root.querySelectorAll(selector)) {
    const text = forms[element.dataset.as](Date.parse(element.dateTime));
    if (element.textContent !== text) element.textContent = text;
  }
}

setInterval(() => showTimes(document, "time[data-as=clock], time[data-as=ago]"), 500);
