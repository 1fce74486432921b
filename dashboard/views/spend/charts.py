"""Sums over time and by group, as pictures in one currency."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from dashboard import wording
from dashboard.drawing import bars
from dashboard.views.spend import words
from tasks.queries.spending import Selection
from tasks.rules.periods import DAY, HOUR, WEEK
from tasks.rules.tally import Tally
from tasks.rules.units import Money, to_datetime

MOST_BARS = 8
NONE_REPORTED = "none reported"
_ONLY = {"thrown": "thrown", "delegates": "delegated"}  # the tasks behind a subject's bars


class Subject(NamedTuple):
    key: str
    title: str
    about: str
    series: dict[str, str]  # from the bottom up
    estimate: str  # the one that is drawn beside them, and never on top
    estimate_title: str


COST = Subject(
    "cost",
    "What cancels cost",
    "Spend reported after the request. A charge across an edge of the window is uncertain, and never prorated.",
    {"window": "In the window", "after": "After the end", "uncertain": "Uncertain"},
    "window",
    "Estimate, missing from the window",
)
DELEGATES = Subject(
    "delegates",
    "What their delegates spent",
    "Spend of delegated tasks, at any depth, since the request. Each charge counts once, here or in the chart above.",
    {"window": "Since the request", "uncertain": "Uncertain"},
    "missing",
    "Estimate for unreported calls",
)
THROWN = Subject(
    "thrown",
    "What was thrown away",
    "What canceled tasks spent after their last artifact that is neither cut nor discarded. With none, all of it.",
    {"thrown": "Thrown away", "left_output": "Up to surviving output"},
    "thrown",
    "Estimate for aborted calls",
)


class Step(NamedTuple):
    selection: Selection
    tally: Tally
    url: str


def figures(subject: Subject, summed: Tally) -> Tally:
    return summed.of_delegates if subject is DELEGATES else summed


def values(subject: Subject, summed: Tally, currency: str) -> dict[str, Money]:
    summed = figures(subject, summed)
    return {name: summed.amount(currency, name) or 0 for name in subject.series}


def headline(subject: Subject, summed: Tally, currency: str) -> str:
    amounts, summed = values(subject, summed, currency), figures(subject, summed)
    if subject is THROWN:
        if not summed.count("honored"):  # They may well have reported spend, but none of it can be thrown away.
            return "none canceled"
        if not any(amounts.values()):
            return NONE_REPORTED
        return words.reported(amounts["thrown"], amounts["thrown"], currency, summed)
    if not any(amounts.values()) and summed.amount(currency, "window") is None:
        return NONE_REPORTED
    return words.reported(amounts["window"] + amounts.get("after", 0), sum(amounts.values()), currency, summed)


def estimate(subject: Subject, summed: Tally, currency: str) -> Money:
    return figures(subject, summed).estimate(currency, subject.estimate) or 0


def over_time(subject: Subject, steps: Sequence[Step], currency: str) -> dict[str, Any]:
    stacks = [values(subject, step.tally, currency) for step in steps]
    estimates = [estimate(subject, step.tally, currency) for step in steps]
    largest = max(*(sum(amounts.values()) for amounts in stacks), *estimates)
    ticks, columns = bars.scale(largest), []
    for step, amounts, estimated, slot in zip(steps, stacks, estimates, bars.slots(len(steps)), strict=True):
        short, long = named(step.selection)
        texts = [wording.money(amount, currency) if amount else "—" for amount in amounts.values()]
        told = [f"{name}: {text}" for name, text in zip(subject.series.values(), texts, strict=True) if text != "—"]
        column: dict[str, Any] = {"slot": slot, "short": short, "long": long, "url": step.url, "texts": texts}
        column |= {
            "tasks": step.tally.count("tasks"),
            "told": ("\n".join(told) or "None reported") + _unpriced(figures(subject, step.tally)),
        }
        if any(estimates):
            column["slot"], column["beside"] = bars.halves(slot)
            column["estimate"] = bars.stack({"estimate": estimated}, ticks[-1])
            texts.append(wording.money(estimated, currency) if estimated else "—")
            column["told"] += f"\n{subject.estimate_title}: {texts[-1]}" if estimated else ""
        columns.append(column | {"segments": bars.stack(amounts, ticks[-1])})
    rails = [(round(100 - 100 * tick / ticks[-1], 2), wording.money(tick, currency)) for tick in ticks]
    return {"columns": columns, "rails": rails if largest else []}


def by_group(subject: Subject, groups: Mapping[str, Tally], by: str, selection: Selection, currency: str) -> dict:
    mark = "delegated" if subject is DELEGATES else "tasks"
    stacks = {name: values(subject, summed, currency) for name, summed in groups.items() if summed.count(mark)}
    sizes = {name: sum(amounts.values()) for name, amounts in stacks.items()}
    estimates = {name: estimate(subject, groups[name], currency) for name in stacks}
    ranked = sorted(stacks, key=lambda name: (-stacks[name].get("thrown", 0), -sizes[name], -estimates[name], name))
    largest = max([*sizes.values(), *estimates.values()], default=0)
    rows = [
        {
            "name": name,
            "url": words.tasks_url(words.narrowed(selection, by, name), _ONLY.get(subject.key, "")),
            "segments": bars.stack(stacks[name], largest),
            "estimate": estimates[name],
            "estimate_segments": bars.stack({"estimate": estimates[name]}, largest),
            "text": headline(subject, groups[name], currency) + _unpriced(figures(subject, groups[name])),
        }
        for name in ranked[:MOST_BARS]
    ]
    return {"by": by, "rows": rows, "more": len(ranked) - len(rows)}


def _unpriced(summed: Tally) -> str:
    return " + unpriced" if summed.count("unpriced_tokens") > 0 else ""


def named(selection: Selection) -> tuple[str, str]:
    start, length = to_datetime(selection.since), selection.until - selection.since
    day = f"{start:%b} {start.day}"
    if length == HOUR:
        return f"{start:%H:%M}", f"{day}, {start:%H:%M} UTC"
    if length == DAY:
        return day, f"{day}, {start.year}"
    if length % DAY:
        return f"{day}, {start:%H}h", f"{length // HOUR} hours from {day}, {start:%H:%M} UTC"
    if length % WEEK:
        return day, f"{length // DAY} days from {day}, {start.year}"
    if length == WEEK:
        return day, f"Week from {day}, {start.year}"
    return f"{start:%b %Y}", f"{length // WEEK} weeks from {day}, {start.year}"
