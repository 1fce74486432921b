"""A filter for the task list's checkboxes."""

from django import template

from tasks.rules.events import TERMINAL

register = template.Library()


@register.filter
def is_running(state: str) -> bool:
    return state not in TERMINAL
