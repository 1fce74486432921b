"""Two processes write to one PostgreSQL."""

import itertools
import random

import psycopg
import pytest

from tests.faults.books import Count, Sender, query, stored, tasks_of
from tests.faults.steps import note, under_way
from tests.support import events as ev
from tests.support.waiting import wait_for


@pytest.fixture(scope="module")
def pair(module_install, postgres):
    """They start at the same moment, and their database does not exist yet."""
    first = module_install(TASKWAKE_DATABASE_URL=postgres.new_url())
    servers = [first.start(wait=False), module_install(beside=first).start(wait=False)]
    for server in servers:
        server.wait()
    first.token()
    return servers


def test_the_same_events_sent_to_both_of_a_new_installation_count_once(pair, threads):
    twins = [Sender("twin"), Sender("twin")]
    pouring = [threads.submit(sender.pour, server) for sender, server in zip(twins, pair, strict=True)]
    under_way(*twins, events=1000)
    for sender in twins:
        sender.finishing = True
    assert [each.result() for each in pouring] == [None, None]
    less, more = sorted((sender.sent for sender in twins), key=lambda count: count.events)
    assert stored(pair[0], "twin") == more
    assert sum(sender.duplicates for sender in twins) == less.events
    assert not any("Traceback" in server.log for server in pair)
    note(sent_to_one=less, to_the_other=more, stored=more)


def test_a_writer_does_not_wait_for_one_that_is_stuck_on_another_task(pair, threads):
    first, second = pair
    first.send(ev.task("stuck"), ev.chunk("free", "a"), agent="apart")
    with psycopg.connect(first.env["TASKWAKE_DATABASE_URL"]) as database:
        database.execute("SELECT 1 FROM task WHERE a2a_id = 'stuck' FOR UPDATE")
        stuck = threads.submit(first.send, ev.spend("stuck", "1"), agent="apart")
        wait_for(lambda: query(first, "SELECT 1 FROM pg_locks WHERE NOT granted"), "the first writer to wait")
        second.send(ev.spend("free", "2"), ev.task("new", references=["stuck", "free"]), agent="apart")
        second.send(ev.status("free", "canceled"), agent="apart")
        wait_for(lambda: second.task("apart", "new")["warnings"], "a warning")
        assert not stuck.done()
    stuck.result()
    assert stored(second, "apart") == Count(6, 3)


def test_batches_in_opposite_orders_neither_deadlock_nor_lose_a_warning(pair, threads):
    """In each round one process hears of the cancels, and the other of the references to the canceled tasks."""
    chance, sent, agents = random.Random(0), Count(), ["left", "right"]
    for number in range(25):
        # This round's tasks are new to both writers, and the last round's are known.
        both = [(agent, f"both{n}-{k}") for agent in agents for n in (number, number + 1) for k in range(4)]
        spends = [ev.spend(task_id, "0.01", agent=agent) for agent, task_id in both]
        cancels, uses = [], []
        for agent, k in itertools.product(agents, range(3)):
            source, user = f"source-{agent}{number}-{k}", f"user-{agent}{number}-{k}"
            cancels += [ev.chunk(source, "a", at=0, agent=agent), ev.status(source, "canceled", at=3, agent=agent)]
            uses.append(ev.task(user, references=[source], at=1, agent=chance.choice(agents)))
        # Without shared tasks the two commits are truly at once.
        batches = [cancels + spends, (uses + spends)[::-1]] if number % 2 else [cancels, uses]
        chance.shuffle(batches)
        for each in [threads.submit(server.send, *batch) for server, batch in zip(pair, batches, strict=True)]:
            each.result()
        sent += Count.of(batches[0] + batches[1])

    wait_for(lambda: not query(pair[0], "SELECT 1 FROM change"), "warnings to be derived")
    users = [task for agent in agents for task in tasks_of(pair[0], agent) if task["taskId"].startswith("user")]
    assert len(users) == 150
    for task in users:
        assert [each["source"]["taskId"] for each in task["warnings"]] == [task["taskId"].replace("user", "source")]
    assert stored(pair[0], "left") + stored(pair[1], "right") == sent
    assert not any("deadlock" in server.log for server in pair)
    note(sent_and_stored=sent, warnings=len(users))
