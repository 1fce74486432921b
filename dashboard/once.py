"""A form that makes a secret does so once, however often a double click or a reload sends it."""

import json
from collections.abc import Callable
from functools import wraps
from typing import Any

from django.http import HttpResponse

from tasks.api.identity import Request
from tasks.db.locks import lock
from tasks.services import shown_secrets


def shows_secret(view: Callable[..., Any]) -> Callable[..., Any]:
    """For a view that answers a POST with a new secret and status 200. Its form must hold `{% once %}`."""

    @wraps(view)
    def once(request: Request, *args: Any, **kwargs: Any) -> Any:
        if not request.POST.get("once"):
            return view(request, *args, **kwargs)
        entered = sorted(field for field in request.POST.lists() if field[0] != "csrfmiddlewaretoken")
        sent = json.dumps([request.principal.sender, request.session.session_key, request.get_full_path(), entered])
        with lock("secrets"):  # The second of two clicks waits for the first one's page.
            if (page := shown_secrets.recall(sent)) is not None:
                return HttpResponse(page)
            response = view(request, *args, **kwargs)
            if response.status_code == 200 and response.content:
                shown_secrets.keep(sent, response.content)
            return response

    return once
