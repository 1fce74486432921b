"""Any list, whole, as CSV and as JSON."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import msgspec
from django.core.exceptions import BadRequest
from django.http import HttpResponseBase, QueryDict
from django.urls import URLPattern, path
from django.views.decorators.http import require_safe

from dashboard.access import Request, requires
from dashboard.responses import attachment, problem
from tasks.api.spreadsheet import Download, csv_response
from tasks.rules.access import Principal
from tasks.rules.units import Time, rfc3339

Rows = Iterable[Sequence[object]]


def routes(
    name: str,
    columns: Sequence[str],
    read: Callable[[QueryDict, Principal], Rows],
    role: str = "viewer",
    every_agent: bool = False,
) -> list[URLPattern]:
    """`/NAME.csv` and `/NAME.json`. `read` must refuse bad parameters before it gives a row: rows are streamed."""

    @requires(role, every_agent=every_agent)
    @require_safe
    def download(request: Request, form: str) -> HttpResponseBase:
        try:
            rows = read(request.GET, request.principal)
        except BadRequest as error:
            return problem(request, 400, "That filter cannot be read", str(error))
        if form == "csv":
            return csv_response(f"{name}.csv", columns, ([_flat(value) for value in row] for row in rows))
        return json_response(name, (dict(zip(columns, row, strict=True)) for row in rows))

    return [path(f"{name}.{form}", download, {"form": form}, name=f"{name}-{form}") for form in ("csv", "json")]


def json_response(name: str, documents: Iterable[dict[str, Any]]) -> Download:
    def chunks() -> Iterator[bytes]:
        yield f'{{"{name}": ['.encode()
        for number, document in enumerate(documents):
            yield (b",\n" if number else b"\n") + msgspec.json.encode(document)
        yield b"\n]}\n"

    return Download(chunks(), "application/json", headers=attachment(f"{name}.json"))


def time(at: Time | None) -> str | None:
    return None if at is None else rfc3339(at)


def _flat(value: object) -> object:
    """A list in one cell. JSON keeps it a list."""
    return ", ".join(value) if isinstance(value, list) else value
