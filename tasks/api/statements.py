"""What canceled work cost in a period."""

from typing import Literal

from django.http import HttpResponseBase
from ninja import Router

from tasks.api.errors import errors
from tasks.api.identity import Needs, Request
from tasks.api.reading import described, read_filters
from tasks.api.spreadsheet import Download, csv_response
from tasks.derived import freshness
from tasks.queries import statements
from tasks.queries.statements import Statement, StatementForm

router = Router(auth=Needs("viewer"), tags=["Statements"])


@router.get("statement", response={200: dict, **errors()}, openapi_extra=described(StatementForm))
def get_statement(request: Request) -> HttpResponseBase:
    """`tasks`, `groups` and `total` for a named `period`, or for the days `from` and `to` (included) in a `zone`.

    A task belongs to the period of its first cancel request, or of its end if it was canceled with no request known.
    """
    return Download(statements.as_json(_statement(request), freshness.for_answer), "application/json")


@router.get("statement.csv", response={200: None, **errors()}, openapi_extra=described(StatementForm))
def get_statement_as_csv(request: Request, of: Literal["totals", "tasks", "artifacts"] = "totals") -> HttpResponseBase:
    """One of the statement's three tables. What is not known is empty."""
    statement = _statement(request, "of")
    name = f"statement-{statement.period.first}-{statement.period.last}-{of}.csv"
    return csv_response(name, *statements.table(statement, of, freshness.for_answer))


def _statement(request: Request, *more: str) -> Statement:
    statement = read_filters(request, StatementForm, *more).statement(request.principal.agents)
    freshness.for_answer()
    return statement
