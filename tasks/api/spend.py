"""Where the money went."""

from typing import Any

from django.http import HttpResponseBase
from ninja import Query, Router

from tasks.api.errors import errors
from tasks.api.identity import Needs, Request
from tasks.api.reading import described, read_filters
from tasks.api.spreadsheet import csv_response
from tasks.derived import freshness
from tasks.queries import breakdown
from tasks.queries.breakdown import Breakdown, BreakdownForm, document, period_document
from tasks.rules.tally import Tally
from tasks.rules.units import money_text

router = Router(auth=Needs("viewer"), tags=["Spend"])


@router.get("spend", response={200: dict, **errors()}, openapi_extra=described(BreakdownForm))
def get_spend(request: Request, limit: int = Query(100, ge=1, le=1000)) -> dict[str, Any]:  # type: ignore[type-arg]
    """All spend of a period. The largest `groups` and `others` add up to `total`, and so do the `steps` over time."""
    found = _breakdown(request, "limit")
    (groups, others), future = found.top(limit), found.future()
    return {
        **period_document(found.selection),
        "by": found.by,
        "total": document(found.total),
        "groups": [breakdown.group_document(group) for group in groups],
        "others": None if others == Tally() else document(others),
        "steps": [period_document(span) | document(figures) for span, figures in found.steps],
        "future": {
            "charges": future.charges,
            "spend": [{"currency": name, "total": money_text(amount)} for name, amount in future.money.items()],
        },
    }


@router.get("spend.csv", response={200: None, **errors()}, openapi_extra=described(BreakdownForm))
def get_spend_as_csv(request: Request) -> HttpResponseBase:
    """Every group, with a row for each currency. What is not known is empty."""
    found = _breakdown(request)
    return csv_response(f"spend-by-{found.by}.csv", breakdown.COLUMNS, breakdown.table(found.groups()))


def _breakdown(request: Request, *more: str) -> Breakdown:
    form = read_filters(request, BreakdownForm, *more)
    freshness.for_answer()
    return Breakdown(form, request.principal.agents)
