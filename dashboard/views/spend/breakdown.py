"""Where the money went: the top of the spend page, and a page of its own for any part of that."""

from decimal import ROUND_FLOOR, ROUND_HALF_UP
from typing import Any

from django.http import QueryDict
from django.urls import reverse

from dashboard import links, wording
from dashboard.drawing import bars
from dashboard.live import LiveView
from dashboard.views import downloads
from dashboard.views.spend import charts, words
from tasks.derived import freshness
from tasks.queries import breakdown
from tasks.queries.breakdown import Breakdown, BreakdownForm, Group, period_document
from tasks.rules.access import Principal, Scope
from tasks.rules.tally import Tally
from tasks.rules.units import to_datetime

MOST_ROWS, MOST_ROWS_ALONE = 10, 100
NO_MODEL = "No model named"
_TITLES = {"agent": "Agent", "type": "Task type", "model": "Model", "workflow": "Workflow", "task": "Task"}
_SHORT = {"missing_calls": "calls that were aborted, are in flight or gave no usage"}
_SHORT["unseen"] = "canceled tasks whose calls nobody sees"


def load(given: dict[str, str], scope: Scope, most: int = MOST_ROWS) -> dict[str, Any]:
    form = BreakdownForm(given)
    behind = not freshness.for_spend_page()
    found = Breakdown(form, scope)
    groups, others = found.top(most)
    total, currency = found.total, found.currency
    given = given | {"by": found.by}
    whole = total.amount(currency, "total") or 0
    rows = [
        _row(group.name or NO_MODEL, _behind(group, found, given), group.tally, currency, whole) for group in groups
    ]
    if others != Tally():
        url = _url(given) if most == MOST_ROWS else f"{reverse('spend-csv')}?{words.query(given)}"
        rows.append(_row("All others", url, others, currency, whole))
    future = found.future()
    return {
        "behind": behind,
        "any": total != Tally(),
        "total": _amounts(total),
        "notes": _notes(total),
        "short": [text for mark, text in _SHORT.items() if total.count(mark)],
        "estimate": words.estimate(total).missing,
        "future": future,
        "future_amounts": " + ".join(wording.money(amount, name) for name, amount in future.money.items()),
        "by": found.by,
        "title": _TITLES[found.by],
        "groupings": [(name, text, words.query(given | {"by": name})) for name, text in _TITLES.items()],
        "currency": currency,
        "currencies": [(name, words.query(given | {"currency": name})) for name in found.currencies],
        "rows": rows,
        "asked": words.query(given),
        "selection": found.selection,
        "model": NO_MODEL if found.model == "" else found.model,
        "types": found.types,
        **_chart(found, given),
    }


def _url(given: dict[str, str]) -> str:
    return f"{reverse('spend-breakdown')}?{words.query(given)}"


def _behind(group: Group, found: Breakdown, given: dict[str, str]) -> str:
    if group.task:
        return links.about("workflow", *group.task) if found.by == "workflow" else links.task_url(*group.task)
    return _url(given | {"by": "task"} | ({found.by: group.name} if group.name else {"no_model": "true"}))


def _amounts(figures: Tally) -> str:
    rounding = ROUND_FLOOR if figures.is_lower_bound else ROUND_HALF_UP
    amounts = [wording.money(each.get("total", 0), name, rounding) for name, each in sorted(figures.money.items())]
    if not amounts:
        return "not priced" if figures.count("unpriced_tokens") else "not reported"
    return ("at least " if figures.is_lower_bound else "") + " + ".join(amounts)


def _notes(figures: Tally) -> list[str]:
    tokens, silent = figures.count("unpriced_tokens"), figures.count("unreported")
    return [
        *([f"lacks {wording.unpriced(tokens)}"] if tokens else []),
        *([f"{silent:,} task{'' if silent == 1 else 's'} reported no spend"] if silent else []),
    ]


def _row(name: str, url: str, figures: Tally, currency: str, whole: int) -> dict[str, Any]:
    amount = figures.amount(currency, "total") or 0
    return {
        "name": name,
        "url": url,
        "amounts": _amounts(figures),
        "notes": _notes(figures),
        "estimate": words.estimate(figures).missing,
        "share": f"{round(100 * amount / whole) or '<1'}%" if amount > 0 and whole > 0 else "",
        "segments": bars.stack({"spent": amount}, whole) if whole > 0 else [],
    }


def _chart(found: Breakdown, given: dict[str, str]) -> dict[str, Any]:
    amounts = [figures.amount(found.currency, "total") or 0 for _, figures in found.steps]
    ticks, columns = bars.scale(max(0, *amounts)), []
    for (span, figures), amount, slot in zip(found.steps, amounts, bars.slots(len(amounts)), strict=True):
        short, long = charts.named(span)
        column: dict[str, Any] = {"slot": slot, "short": short, "long": long}
        if figures != Tally():
            column["url"] = _url(given | {"range": ""} | period_document(span))
            column["told"] = "; ".join([_amounts(figures), *_notes(figures)])
            column["segments"] = bars.stack({"spent": amount}, ticks[-1])
        columns.append(column)
    rails = [(round(100 - 100 * tick / ticks[-1], 2), wording.money(tick, found.currency)) for tick in ticks]
    return {"columns": columns, "rails": rails if any(amounts) else []}


def _load(params: QueryDict, principal: Principal) -> dict[str, Any]:
    context = load(BreakdownForm(params).given(), principal.agents, MOST_ROWS_ALONE)
    edges = (to_datetime(at) for at in (context["selection"].since, context["selection"].until))
    return {"watch": set(), "all": context, "period": [f"{at:%b} {at.day}, {at.year}, {at:%H:%M}" for at in edges]}


page = LiveView("spend-breakdown", _load, ["spend/breakdown.html"]).as_view("spend/breakdown_page.html")


def rows(params: QueryDict, principal: Principal) -> downloads.Rows:
    form = BreakdownForm(params)
    freshness.for_answer()
    return breakdown.table(Breakdown(form, principal.agents).groups())
