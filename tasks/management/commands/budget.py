"""Budgets on workflows."""

from typing import Any

from django.core.management.base import CommandError

from tasks.management.base import ActionsCommand, AddAction
from tasks.queries import budgets as queries
from tasks.queries.budget_preview import DAYS, Stop, tallies
from tasks.rules.access import COMMAND_LINE
from tasks.rules.budgets import Terms, count, limit_text
from tasks.rules.units import money_text, rfc3339
from tasks.services import budgets


class Command(ActionsCommand):
    help = "Set, list or remove budgets on the spend or running time of workflows."

    def add_actions(self, action: AddAction) -> None:
        setting = action(
            "set",
            help="Add or change a budget, and say what it would have done.",
            description="An option that you leave out stays as it is. An empty one, such as --agent '', is cleared.",
        )
        setting.add_argument("name")
        setting.add_argument("--amount", metavar="X", help="the most that one workflow may spend")
        setting.add_argument("--currency", metavar="C", help="of the amount; USD unless set")
        setting.add_argument("--minutes", metavar="M", help="the longest that one workflow may run")
        setting.add_argument("--agent", metavar="A", help="only workflows whose first task is this agent's")
        setting.add_argument("--type", metavar="T", help="only workflows whose first task has this type")
        mode = setting.add_mutually_exclusive_group()
        mode.add_argument("--enforce", action="store_const", const=True, help="cancel the workflows that pass it")
        mode.add_argument("--observe", action="store_const", const=False, dest="enforce", help="only record them")
        setting.add_argument("--dry-run", action="store_true", help="say what it would have done, and set nothing")
        action("list", help="The budgets, and how many workflows have passed each.")
        action("remove", help="Remove a budget.").add_argument("name")

    def set(self, name: str, enforce: bool | None, dry_run: bool, **options: Any) -> None:
        given = {field: options[field] for field in budgets.FIELDS if options[field] is not None}
        proposal = budgets.preview(COMMAND_LINE, name, given)
        for note in proposal.notes:
            self.say(note)
        self._preview(proposal)
        if dry_run:
            self.stdout.write("Nothing was set.")
            return
        budget, changed = budgets.save(COMMAND_LINE, name, given, enforce)
        mode = "It is enforced." if budget.enforced else "It observes, and cancels nothing until you add --enforce."
        done = "Set the budget" if changed else "No change to the budget"
        self.stdout.write(f"{done} {budget.name!r}: {budgets.describe(budget.terms)}. {mode}")

    def list(self, **options: Any) -> None:
        passed = tallies(None)
        for budget in queries.budgets(None):
            observed, enforced = passed.get(budget.pk, (0, 0))
            self.stdout.write(
                f"{budget.name}: {budgets.describe(budget.terms)}; {'enforced' if budget.enforced else 'observing'}; "
                f"acted on {count(enforced, 'workflow')}, would have on {observed:,} more"
            )

    def remove(self, name: str, **options: Any) -> None:
        if not budgets.remove(COMMAND_LINE, name):
            raise CommandError(f"No budget is named {name!r}.")
        self.stdout.write(f"Removed the budget {name.strip()!r}.")

    def _preview(self, proposal: budgets.Proposal) -> None:
        past, terms, write = proposal.past, proposal.terms, self.stdout.write
        write(f"In the last {DAYS} days it covers {count(past.covered, 'workflow')}.")
        write(f"It would have stopped {past.stopped:,}. {_after(past.spent_after, past.lower_bound, terms)}".strip())
        for stop in past.stops:
            write(_line(stop, terms))
        if past.stopped > len(past.stops):
            write(f"  and {past.stopped - len(past.stops):,} more")
        if past.unseen:
            write(f"It could not see all the spend of {past.unseen:,}: unreported, unpriced or in another currency.")
        write(f"Enforced, it cancels {count(past.cancels_now, 'running workflow')} right now.")
        for stop in past.running:
            write(_line(stop, terms))
        if past.cancels_now > len(past.running):
            write(f"  and {past.cancels_now - len(past.running):,} more")


def _line(stop: Stop, terms: Terms) -> str:
    passed = f"passed {limit_text(terms, stop.passing.limit)} at {rfc3339(stop.passing.at)}"
    return (
        f"  {stop.task.agent!r} {stop.task.id!r} {passed}. {_after(stop.spent_after, stop.lower_bound, terms)}".rstrip()
    )


def _after(spent: int | None, lower_bound: bool, terms: Terms) -> str:
    return (
        "" if spent is None else f"Spent after that: {'at least ' * lower_bound}{money_text(spent)} {terms.currency}."
    )
