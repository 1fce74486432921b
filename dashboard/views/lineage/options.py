"""The options of the lineage page. All of them are in its URL."""

import re
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, cast
from urllib.parse import urlencode

from django import forms
from django.http import QueryDict
from django.urls import reverse

from dashboard.drawing.folding import Fold, Side
from tasks.queries import graph, neighbourhood
from tasks.queries.filters import FilterForm, Optional
from tasks.queries.links import Pair
from tasks.queries.neighbourhood import Neighbourhood
from tasks.rules.access import Scope
from tasks.rules.refusals import NOT_FOUND, Refused

DEPTH = 3
DEEPEST = 150  # The picture holds no more tasks than this, so it is as good as "all".
_KEY = r"-?[0-9]{1,18}"


class Matching(Optional):
    """Every value that is given must match. Cleans to the pattern's groups for each."""

    widget = forms.MultipleHiddenInput

    def __init__(self, pattern: str, expected: str) -> None:
        super().__init__()
        self.pattern, self.expected = pattern, expected

    def to_python(self, value: Any) -> list[tuple[str, ...]]:
        found = [match.groups() for text in value or () if (match := re.fullmatch(self.pattern, text))]
        if len(found) < len(value or ()):
            raise forms.ValidationError(self.expected)
        return found


class LineageForm(FilterForm):
    error_format = "{name} must be {error}."

    agent, task, context = Optional(), Optional(), Optional()
    depth = Matching(r"(all|[1-9][0-9]{0,8})", "a whole number from 1, or all")
    page = Matching(r"([1-9][0-9]{0,8})", "a whole number from 1")
    more = Matching(f"(up|down)({_KEY})", "up or down, and the number of a node")
    node = Matching(f"({_KEY})", "the number of a node")
    edge = Matching(f"({_KEY})_({_KEY})", "the numbers of two nodes, as in 3_7")
    only = Matching("(canceled)", "canceled")

    def clean(self) -> None:
        agent, task, context = (name in self.data for name in ("agent", "task", "context"))
        if agent != task or task == context:
            raise forms.ValidationError("Give agent and task, or context.")


@dataclass(frozen=True)
class Options:
    agent: str | None = None
    task: str | None = None
    context: str | None = None
    depth: int = DEPTH
    only_marked: bool = False
    unfolded: tuple[Fold, ...] = ()
    node: int | None = None
    edge: Pair | None = None
    page: int = 1

    @classmethod
    def read(cls, params: QueryDict) -> "Options":
        given = LineageForm(params).cleaned_data
        return cls(
            given["agent"],
            given["task"],
            given["context"],
            next((DEEPEST if depth == "all" else min(int(depth), DEEPEST) for (depth,) in given["depth"]), DEPTH),
            bool(given["only"]),
            tuple(Fold(cast(Side, side), int(key)) for side, key in given["more"]),
            next((int(key) for (key,) in given["node"]), None),
            next(((int(tail), int(head)) for tail, head in given["edge"]), None),
            next((int(page) for (page,) in given["page"]), 1),
        )

    def load(self, scope: Scope, most: int = graph.ALL) -> Neighbourhood:
        if self.context is None:
            around = neighbourhood.around_name(self.agent or "", self.task or "", scope, most)
        else:
            around = neighbourhood.around_context(self.context, scope, most)
        if around is None:
            what = "task" if self.context is None else "context"
            raise Refused(f"No such {what} is known, or you may not see it.", NOT_FOUND)
        return around

    @property
    def query(self) -> str:
        values = {
            "agent": self.agent,
            "task": self.task,
            "context": self.context,
            "depth": None if self.depth == DEPTH else "all" if self.depth == DEEPEST else self.depth,
            "only": "canceled" if self.only_marked else None,
            "more": self.unfolded,
            "page": self.page if self.page > 1 else None,
            "node": self.node,
            "edge": self.edge and "{}_{}".format(*self.edge),
        }
        return urlencode({name: value for name, value in values.items() if value is not None}, doseq=True)

    def url(self, **changes: Any) -> str:
        return f"{reverse('lineage')}?{replace(self, **changes).query}"

    @cached_property
    def unselected(self) -> str:
        return self.url(node=None, edge=None)

    def selecting(self, what: int | Pair) -> str:
        return self.unselected + (f"&node={what}" if isinstance(what, int) else "&edge={}_{}".format(*what))

    @property
    def export(self) -> str:
        whole = Options(self.agent, self.task, self.context, only_marked=self.only_marked)
        return f"{reverse('lineage-export')}?{whole.query}"
