"""Every route that the URL resolver knows, with the role that it declares."""

import inspect
import re
from typing import NamedTuple
from urllib.parse import quote, urlencode

from django.urls import URLResolver, get_resolver
from django.utils.regex_helper import normalize


class Route(NamedTuple):
    template: str  # such as "/people/%(pk)s"
    numeric: frozenset
    method: str | None  # None: the view takes every method to its door
    role: str | None
    every_agent: bool

    def url(self, agent, task, number=1, **more):
        """About this task, under each name by which a route may ask for it."""
        names = re.findall(r"%\((\w+)\)s", self.template)
        text = {name: agent if name == "agent" else task if "agent" in names else f"{agent}/{task}" for name in names}
        path = self.template % {name: number if name in self.numeric else quote(text[name]) for name in names}
        return path, urlencode({"agent": agent, "task": task, "taskId": task, **more})


def routes(patterns=None, prefix=""):
    for pattern in get_resolver().url_patterns if patterns is None else patterns:
        regex = prefix + pattern.pattern.regex.pattern.removeprefix("^")
        if isinstance(pattern, URLResolver):
            yield from routes(pattern.url_patterns, regex)
            continue
        template, numeric = "/" + normalize(regex)[0][0], frozenset(re.findall(r"<(\w+)>\[0-9\]", regex))
        for method, door in _doors(pattern.callback):
            yield Route(
                template, numeric, method, getattr(door, "required_role", None), getattr(door, "every_agent", False)
            )


def _doors(view):
    """A page declares its role itself. The API declares one for each operation."""
    inner = inspect.unwrap(view)
    if hasattr(view, "required_role") or not getattr(inner, "__module__", "").startswith("ninja."):
        return [(None, view)]
    operations = inspect.getclosurevars(inner).nonlocals["self"].operations
    return [(method, next(iter(each.auth_callbacks), None)) for each in operations for method in each.methods]


def whole(response):
    """Headers and body, as text."""
    body = b"".join(response) if response.streaming else response.content
    return f"{response.serialize_headers().decode()}\n{body.decode(errors='replace')}"
