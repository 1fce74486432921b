"""The names of renamed agents.

A rename rewrites nothing in the log. Each name that an agent has had goes on meaning that agent, and is replaced by
its current name when a task is read. Stored digests are made from its first name, which never changes.
"""

from collections.abc import Iterable

from msgspec.structs import replace

from tasks.rules.policy import TYPE_POLICY
from tasks.rules.task import Decided, Task


class Names:
    def __init__(self, histories: Iterable[list[str]] = ()) -> None:
        """Each history lists one agent's names, from its first to its current one."""
        self._histories = {name: history for history in histories for name in history}

    def __bool__(self) -> bool:
        return bool(self._histories)

    def all(self, name: str) -> list[str]:
        return self._histories.get(name) or [name]

    def current(self, name: str) -> str:
        return self.all(name)[-1]

    def first(self, name: str) -> str:
        return self.all(name)[0]

    def update(self, task: Task) -> Task:
        """Put current names in the task, in its links and in its decisions."""
        if not self._histories:
            return task
        if history := self._histories.get(task.agent):
            task.agent, task.agent_names = history[-1], history
        for link in task.links.values():
            link.agent = link.agent and self.current(link.agent)
        task.decisions = [self._updated(task, decided) for decided in task.decisions]
        return task

    def _updated(self, task: Task, decided: Decided) -> Decided:
        decision = decided.decision
        if (agent := decision.detail.get("agent")) in self._histories:
            decision = replace(decision, detail=decision.detail | {"agent": self.current(agent)})
        # A task that names no type has its agent's name as its type, and keeps the policy that it took.
        if decision.kind == TYPE_POLICY and decision.subject in task.agent_names and not task.named_type:
            decision = replace(decision, subject=task.agent)
        return Decided(decided.at, decision)
