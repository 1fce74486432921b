"""Renaming and removing agents. `tasks.rules.names` explains how a rename reaches tasks."""

from collections.abc import Sequence
from contextlib import nullcontext
from typing import NamedTuple

from django.db import IntegrityError, transaction

from tasks.clock import now
from tasks.db import hints
from tasks.db.locks import serialized
from tasks.db.sql import hold_lock
from tasks.derived import derive
from tasks.eventlog import changes, names
from tasks.eventlog.record import POLICY_LOCK
from tasks.models.access import AuditEntry, Person, Token
from tasks.models.agents import Agent
from tasks.models.alerts import Alert
from tasks.models.budgets import Budget
from tasks.models.derived import EdgeRow
from tasks.models.effects import CompensatingAction
from tasks.models.log import EventRow, TaskRow
from tasks.models.outbox import Attempt, Follow, Watch
from tasks.models.policies import Policy
from tasks.models.prices import SpanRow
from tasks.queries.access import live_tokens
from tasks.queries.agents import has_history, unknown_agent
from tasks.queries.policies import of_type
from tasks.rules.access import Principal
from tasks.rules.refusals import FORBIDDEN, INVALID, Refused
from tasks.services import audit
from tasks.services.validation import check_seen, checked_name
from tasks.wire.errors import BadEvent


def rename(principal: Principal, old: str, new: str) -> bool:
    """False if it has this name already. One short transaction does it: the tasks themselves are not rewritten."""
    principal.require("admin", every_agent=True)  # It changes other people's access lists, and a type's policy.
    old, new = checked_name(old, "agent"), checked_name(new.strip(), "new name")
    with derive.paused(), serialized("agents"):
        # Tokens before the agent, which is the order in which `health.flush` locks them.
        _rename_in_scopes(old, new)
        current = names.load().current
        agent = Agent.objects.select_for_update().filter(name=current(old)).first()
        if agent is None:
            raise unknown_agent(old)
        if agent.name == new:
            transaction.set_rollback(True)
            return False
        if agent.name != old:
            raise Refused(f"{old} has been renamed to {agent.name}.")
        if current(new) not in (new, old):
            raise Refused(f"The name {new} is taken: it is a former name of {current(new)}.", INVALID)
        agent.name, agent.name_history = new, [*(agent.name_history or [old]), new]
        try:
            agent.save(update_fields=["name", "name_history"])
        except IntegrityError:
            raise Refused(f"The name {new} is taken by another agent.", INVALID) from None
        _copy_policy(principal, old, new, agent)
        own_actions = CompensatingAction.objects.filter(of_agent=old)
        CompensatingAction.objects.filter(of_agent=new, kind__in=own_actions.values("kind")).delete()
        own_actions.update(of_agent=new)
        Budget.objects.filter(agent=old).update(agent=new)
        _derive_again(agent)
        audit.log(principal, "agent.rename", new, {"from": old})
    return True


class Removal(NamedTuple):
    retired: bool  # else it was deleted
    repeat: bool


def remove(principal: Principal, name: str, seen: str | None = None) -> Removal:
    """Retire an agent that has a history, and delete any other. `seen` is the one expected: retire or delete."""
    principal.require("admin")
    if not principal.covers(checked_name(name, "agent")):
        raise unknown_agent(name)
    with serialized("agents"):
        had_tokens = _end_ingest_tokens(name)
        agent = Agent.objects.select_for_update(no_key=True).filter(name=name).first()
        if agent is None:
            if (current := names.load().current(name)) != name:
                raise Refused(f"{name} has been renamed to {current}.")
            if had_tokens or not AuditEntry.objects.filter(action="agent.remove", subject=name).exists():
                raise unknown_agent(name)
            return Removal(retired=False, repeat=True)
        if agent.retired and not (had_tokens or agent.url):
            return Removal(retired=True, repeat=True)
        Follow.objects.filter(agent=agent, stopped=False).delete()
        Watch.objects.filter(agent=agent).delete()
        _remove_actions_sent_to(principal, agent)
        # The full lock waits for senders, one of whom may be storing the agent's first task.
        if kept := has_history(agent) or has_history(Agent.objects.select_for_update().get(pk=agent.pk)):
            Agent.objects.filter(pk=agent.pk).update(retired=True, url="", grpc_address="", credentials="", watch=False)
            Attempt.objects.filter(agent=agent, open=True).update(expires_at=0)  # The outbox closes them unsent.
        else:
            EventRow.objects.filter(task=None, agent=agent).delete()
            for model in (Alert, Follow, SpanRow):
                model.objects.filter(agent=agent).delete()
            CompensatingAction.objects.filter(of_agent=name).delete()
            for budget in Budget.objects.filter(agent=name):
                audit.log(principal, "budget.remove", budget.name, "Its agent was removed.")
                budget.delete()
            agent.delete()
        fate = "retired, since it has tasks" if kept else "deleted"
        check_seen(seen, "retire" if kept else "delete", f"This agent would now be {fate}.")
        audit.log(principal, "agent.remove", name, "retired" if kept else "deleted")
    return Removal(retired=kept, repeat=False)


def restore(name: str, history: Sequence[str], retired: bool) -> Agent:
    """The agent of a line in an export. One that is here under any of its names keeps its name, and gains the rest."""
    history = [*history] if history and history[-1] == name else [*history, name]
    with derive.paused() if len(history) > 1 else nullcontext(), transaction.atomic():
        current = names.load().current
        here = list(Agent.objects.select_for_update(no_key=True).filter(name__among={*map(current, history)}))
        if len(here) > 1:
            clash = " and ".join(sorted(repr(agent.name) for agent in here))
            raise BadEvent(f"{clash} are one agent in the export and separate agents here, so they stay separate")
        agent = here[0] if here else Agent.objects.create(name=name, retired=retired)
        known = agent.name_history or [agent.name]
        if added := [former for former in history if former not in known]:
            # Decisions that are stored here hold digests of its first name, so that stays first if there can be any.
            merged = [*known, *added] if agent.name_history or has_history(agent) else history
            agent.name_history = merged if merged[-1] == agent.name else [*merged, agent.name]
            agent.save(update_fields=["name_history"])
            _derive_again(agent)
    return agent


def _rename_in_scopes(old: str, new: str) -> None:
    for model in (Token, Person):
        for pk, scope in model.objects.filter(agents__isnull=False).order_by("pk").values_list("pk", "agents"):
            if scope and old in scope:
                model.objects.filter(pk=pk).update(agents=sorted({*scope} - {old} | {new}))


def _end_ingest_tokens(name: str) -> bool:
    """Revoke the agent's own, and take it out of those that it shares. Returns whether there were any."""
    working = live_tokens().filter(role="ingest")
    changed = 0
    for token in working.order_by("pk"):
        if token.agents and name in token.agents:
            others = [agent for agent in token.agents if agent != name]
            same = working.filter(pk=token.pk, agents=token.agents)
            changed += same.update(agents=others) if others else same.update(ends_at=0)
    return changed > 0


def _remove_actions_sent_to(principal: Principal, agent: Agent) -> None:
    actions = CompensatingAction.objects.filter(to=agent)
    if not principal.reaches(actions.values_list("of_agent", flat=True)):  # "", for any agent, is in no one's list
        raise Refused("You cannot remove this agent: it undoes effects of agents outside your access.", FORBIDDEN)
    actions.delete()


def _copy_policy(principal: Principal, old: str, new: str, agent: Agent) -> None:
    """A task's type is its agent's name unless it names one. The old type keeps its policy, for tasks that name it."""
    hold_lock(POLICY_LOCK)
    was, there = of_type(old), of_type(new)
    if was is None or (there and there.policy == was.policy):
        return
    if there and TaskRow.objects.filter(type=new).exclude(agent=agent).exists():
        raise Refused(
            f"Other agents have tasks of the type {new}, with the policy {there.policy}. This agent's tasks would "
            f"join that type, and their policy is {was.policy}. Give both types the same policy first."
        )
    reason = f"Taken from {old} when that agent was renamed."
    Policy.objects.create(task_type=new, policy=was.policy, by=principal.name, reason=reason, at=now())


def _derive_again(agent: Agent) -> None:
    """Queue its tasks, for their type and tallies, and those that name it, since an edge may now find its target."""
    own = TaskRow.objects.filter(agent=agent).values_list("pk", flat=True)
    naming = EdgeRow.objects.filter(named_agent__in=agent.name_history or ()).values_list("task_id", flat=True)
    changes.mark(pks := {*own, *naming})
    hints.announce(pks)
