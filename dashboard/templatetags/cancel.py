"""Tags that bring cancels to the task list and to a task's header."""

from typing import Any

from django import template

from tasks.queries import cancels, delegates
from tasks.queries.tasks import TaskView
from tasks.rules.access import Scope
from tasks.rules.events import TERMINAL

register = template.Library()

register.simple_tag(cancels.count_running_matches, name="count_running")


@register.filter
def is_running(state: str) -> bool:
    return state not in TERMINAL


@register.simple_tag
def delegates_since_request(view: TaskView, scope: Scope) -> dict[str, Any] | None:
    start = view.task.requested_at
    if start is None or not delegates.has_any(view.task):
        return None
    found = delegates.of([view.pk], scope)
    return {"spent": delegates.spent_since(found.depths, start), "unknown": found.unknown, "hidden": found.hidden}
