"""What canceled work cost in a period."""

from typing import Literal

from django.http import HttpResponseBase
from ninja import Router
from ninja.errors import HttpError

from tasks.api.auth import Needs
from tasks.api.errors import errors
from tasks.api.identity import Request
from tasks.api.reading import only_parameters
from tasks.api.spreadsheet import Download, csv_response
from tasks.derived import derive
from tasks.queries import statements
from tasks.queries.statements import GROUPINGS, PARAMETERS, Statement
from tasks.rules.periods import NAMED

router = Router(auth=Needs("viewer"), tags=["Statements"])

_SCHEMAS: dict[str, dict] = {
    "period": {"enum": list(NAMED)},
    "by": {"enum": GROUPINGS},
    "from": {"format": "date"},
    "to": {"format": "date"},
}
_DESCRIBED = [
    {"name": name, "in": "query", "schema": {"type": "string", **_SCHEMAS.get(name, {})}} for name in PARAMETERS
]


@router.get("statement", response={200: dict, **errors()}, openapi_extra={"parameters": list(_DESCRIBED)})
def get_statement(request: Request) -> HttpResponseBase:
    """`tasks`, `groups` and `total` for a named `period`, or for the days `from` and `to` (included) in a `zone`.

    A task belongs to the period of its first cancel request, or of its end if it was canceled with no request known.
    """
    return Download(statements.as_json(_asked(request)), "application/json")


@router.get("statement.csv", response={200: None, **errors()}, openapi_extra={"parameters": list(_DESCRIBED)})
def get_statement_as_csv(request: Request, of: Literal["totals", "tasks", "artifacts"] = "totals") -> HttpResponseBase:
    """One of the statement's three tables. What is not known is empty."""
    asked = _asked(request, "of")
    return csv_response(f"statement-{asked.period.first}-{asked.period.last}-{of}.csv", *statements.table(asked, of))


def _asked(request: Request, *more: str) -> Statement:
    only_parameters(request, [*PARAMETERS, *more])
    try:
        asked = Statement.read(request.GET, request.principal.agents)
    except ValueError as error:
        raise HttpError(400, str(error)) from None
    derive.catch_up()
    return asked
