"""How each agent takes a cancel."""

from collections.abc import Iterator, Mapping
from typing import Any

from dashboard.drawing import bars
from dashboard.views.spend import charts, words
from tasks.queries import cost_records
from tasks.queries.spending import Selection
from tasks.rules import stopping
from tasks.rules.tally import Tally
from tasks.rules.units import SECOND

MOST_AGENTS = 100
_OUTCOMES = ("honored", "pending", "not_honored")
_COUNTED = ("tasks", *_OUTCOMES, "active", "cut_artifacts")
_COSTS = ("currency", "window", "after", "uncertain", *cost_records.CALL_COLUMNS, *cost_records.DELEGATE_COLUMNS)
COLUMNS = (
    *("agent", "cancels", "honored", "pending", "notHonored", "activeAfterCancel", "cutArtifacts"),
    *("medianSeconds", "p95Seconds"),
    *_COSTS,
)


def score(summed: Tally, selection: Selection) -> dict[str, Any]:
    tasks, outcomes = summed.count("tasks"), {name: summed.count(name) for name in _OUTCOMES}
    return {
        "counts": summed.counts,
        "share": 100 * outcomes["honored"] // tasks if tasks else None,  # Rounded down: 100% is every one.
        "segments": bars.stack(outcomes, tasks),
        "times": stopping.times(summed.stops, outcomes["pending"] + outcomes["not_honored"]),
        "url": words.tasks_url(selection),
    }


def scores(agents: Mapping[str, Tally], selection: Selection, currency: str) -> dict[str, Any]:
    """The most trouble first."""
    trouble = {
        name: (
            -summed.count("not_honored") - summed.count("active") - summed.count("outlived"),
            -summed.count("tasks"),
            name,
        )
        for name, summed in agents.items()
        if summed.count("tasks")
    }
    shown = sorted(trouble, key=trouble.__getitem__)[:MOST_AGENTS]
    rows = [
        {
            "agent": name,
            "cost": charts.headline(charts.COST, agents[name], currency),
            "estimate": words.estimate(agents[name], currency),
            "delegates": words.delegates(agents[name].of_delegates, currency),
            **score(agents[name], selection._replace(agent=name)),
        }
        for name in shown
    ]
    return {"scores": rows, "more_scores": len(trouble) - len(shown)}


def rows(agents: Mapping[str, Tally], selection: Selection, currency: str) -> Iterator[list[object]]:
    for name, summed in sorted(agents.items()):
        if summed.count("tasks"):
            times = score(summed, selection)["times"]
            seconds = [None if time is None else time / SECOND for time in (times.median, times.p95)]
            costs = cost_records.row(summed, currency)
            yield [name, *map(summed.count, _COUNTED), *seconds, *(costs[column] for column in _COSTS)]
