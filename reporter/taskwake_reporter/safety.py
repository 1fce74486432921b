"""Asks the dashboard whether a task's output is safe to build on."""

import json
from dataclasses import dataclass
from urllib.error import HTTPError
from urllib.parse import urlencode
from urllib.request import ProxyHandler, Request, build_opener

from .dashboard import Dashboard


@dataclass(frozen=True)
class Reason:
    code: str
    text: str


@dataclass(frozen=True)
class Safety:
    """`safe` is None when it is not known. Only a definite yes is true in an `if`."""

    safe: bool | None
    reasons: tuple[Reason, ...] = ()

    def __bool__(self) -> bool:
        return self.safe is True


def ask(dashboard: Dashboard, query: dict[str, str], timeout: float) -> Safety:
    if dashboard.problem:
        return _not_known("not_configured", dashboard.problem)
    try:
        request = Request(f"{dashboard.url.rstrip('/')}/api/v1/safety?{urlencode(query)}")
        for name, value in dashboard.headers.items():
            request.add_unredirected_header(name, value)
        with build_opener(ProxyHandler({} if dashboard.is_local else None)).open(request, timeout=timeout) as response:
            answer = json.load(response)
        reasons = tuple(Reason(reason["code"], reason["text"]) for reason in answer["reasons"])
        return Safety(answer["safe"] if isinstance(answer["safe"], bool) else None, reasons)
    except HTTPError as error:
        error.close()
        if error.code in (401, 403):
            return _not_known("refused", "it refused the token, which needs the role `ask` for that agent")
        return _not_known("unreachable", f"it answered HTTP {error.code}")
    except Exception as error:
        return _not_known("unreachable", str(error))


def _not_known(code: str, cause: str) -> Safety:
    return Safety(None, (Reason(code, f"Taskwake could not be asked: {cause}."),))
