"""Sums over delegates, against a plain walk."""

import random
from collections import Counter

from tasks.rules.reach import Reach


def below(children, task):
    found, waiting = set(), list(children.get(task, ()))
    while waiting:
        if (child := waiting.pop()) not in found:
            found.add(child)
            waiting += children.get(child, ())
    return found - {task}


def test_any_graph_gives_the_sums_of_a_plain_walk():
    chance = random.Random(1)
    for _ in range(400):
        tasks, children = range(chance.randint(1, 12)), {}
        for _ in range(chance.randint(0, 16)):
            children.setdefault(chance.choice(tasks), []).append(chance.choice(tasks))
        since = {task: chance.randint(0, 4) for task in tasks if chance.random() < 0.7}
        entries = [(chance.randint(0, 4), chance.choice(tasks), chance.choice("ab"), 2**n) for n in range(20)]
        wanted = {task: Counter() for task in since if below(children, task)}
        for task, sums in wanted.items():
            for at, delegate, key, value in entries:
                sums[key] += value * (at >= since[task] and delegate in below(children, task))
        assert Reach(children).sums(since, entries) == wanted


def test_a_long_chain_of_cancels():
    length = 5_000
    reach = Reach({task: [task + 1] for task in range(length)})
    sums = reach.sums({task: task for task in range(length)}, [(task, task, "", 1) for task in range(length + 1)])
    assert [sums[task][""] for task in range(length)] == list(range(length, 0, -1))
