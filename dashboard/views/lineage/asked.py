"""Which view of a lineage is asked for. All of it is in the URL."""

import re
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, cast
from urllib.parse import urlencode

from django.core.exceptions import BadRequest
from django.http import Http404, QueryDict
from django.urls import reverse

from dashboard.drawing.folding import Fold, Side
from tasks.queries import neighbourhood
from tasks.queries.neighbourhood import Neighbourhood, Pair
from tasks.rules.access import Scope

DEPTH = 3
DEEPEST = 150  # The picture holds no more tasks than this, so it is as good as "all".
_KEY = r"-?[0-9]{1,18}"


@dataclass(frozen=True)
class Asked:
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
    def read(cls, params: QueryDict) -> "Asked":
        def matched(name: str, pattern: str, expected: str) -> list[tuple[str, ...]]:
            found = [re.fullmatch(pattern, value) for value in params.getlist(name)]
            if not all(found):
                raise BadRequest(f"{name} must be {expected}.")
            return [match.groups() for match in found if match]

        agent, task, context = (params.get(name) for name in ("agent", "task", "context"))
        if (agent is None) != (task is None) or (task is None) == (context is None):
            raise BadRequest("Give agent and task, or context.")
        depths = matched("depth", r"(all|[1-9][0-9]{0,8})", "a whole number from 1, or all")
        pages = matched("page", r"([1-9][0-9]{0,8})", "a whole number from 1")
        folds = matched("more", f"(up|down)({_KEY})", "up or down, and the number of a node")
        nodes = matched("node", f"({_KEY})", "the number of a node")
        edges = matched("edge", f"({_KEY})_({_KEY})", "the numbers of two nodes, as in 3_7")
        return cls(
            agent,
            task,
            context,
            next((DEEPEST if depth == "all" else min(int(depth), DEEPEST) for (depth,) in depths), DEPTH),
            bool(matched("only", "(canceled)", "canceled")),
            tuple(Fold(cast(Side, side), int(key)) for side, key in folds),
            next((int(key) for (key,) in nodes), None),
            next(((int(tail), int(head)) for tail, head in edges), None),
            next((int(page) for (page,) in pages), 1),
        )

    def load(self, scope: Scope, most: int = neighbourhood.ALL) -> Neighbourhood:
        if self.context is None:
            around = neighbourhood.around_name(self.agent or "", self.task or "", scope, most)
        else:
            around = neighbourhood.around_context(self.context, scope, most)
        if around is None:
            raise Http404(f"No such {'task' if self.context is None else 'context'} is known, or you may not see it.")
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
        whole = Asked(self.agent, self.task, self.context, only_marked=self.only_marked)
        return f"{reverse('lineage-export')}?{whole.query}"
