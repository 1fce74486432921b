from tasks.models.budgets import Budget
from tasks.rules.access import COMMAND_LINE
from tasks.services import agents, budgets
from tests.actions.walk import Action


def an_agent():
    agents.add(COMMAND_LINE, "worker")


def a_budget(enforce=False):
    budgets.save(COMMAND_LINE, "Cap", {"amount": "5"}, enforce)


def state():
    return [(budget.name, budget.terms, budget.enforced, budget.by) for budget in Budget.objects.all()]


ACTIONS = [
    Action(
        "set a budget",
        "budget.set",
        an_agent,
        lambda browser: browser.submit("/budgets/preview?name=Cap+&amount=2.50&minutes=30&agent=+worker"),
        lambda script: script.post("budgets", name=" Cap", amount=2.5, minutes="30", agent="worker "),
        state,
        role="admin",
    ),
    Action(
        "enforce a budget",
        "budget.enforce",
        a_budget,
        lambda browser: browser.submit("/budgets/enforce?name=Cap"),
        lambda script: script.post("budgets", name="Cap", enforce=True),
        state,
        role="admin",
    ),
    Action(
        "stop enforcing a budget",
        "budget.observe",
        lambda: a_budget(enforce=True),
        lambda browser: browser.submit("/budgets/observe?name=Cap"),
        lambda script: script.post("budgets", name="Cap", enforce=False),
        state,
        role="admin",
    ),
    Action(
        "remove a budget",
        "budget.remove",
        a_budget,
        lambda browser: browser.submit("/budgets/remove?name=Cap"),
        lambda script: script.post("budgets/remove", name="Cap"),
        state,
        role="admin",
    ),
]
