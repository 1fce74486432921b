"""Finding pasted text: how soon, at what cost, and on shapes that could make it slow."""

import random
import time
from itertools import islice
from pydoc_data.topics import topics

from bench import load
from bench.harness import DATABASES, SQLITE, Row, agent_token, count, cpu_seconds, ms, pour
from bench.ingest import in_turns
from tests.faults.books import query
from tests.support import events as ev
from tests.support.waiting import wait_for

TEXT = 2048  # bytes of each input and each output
_WORDS = [word for word in " ".join(topics.values()).split() if word.strip(".,").isalpha()]


def prose(rng, size=TEXT):
    """Words drawn at random from Python's language reference, so they have its lengths and frequencies."""
    return " ".join(rng.choices(_WORDS, k=size // 4)).encode()[:size].decode(errors="ignore")


def tasks(rng, number):
    """Each with a prompt, and an answer in one piece."""
    for _ in range(number):
        task_id = rng.randbytes(16).hex()
        yield ev.task(task_id, text=prose(rng))
        yield ev.chunk(task_id, "answer", prose(rng), last=True)
        yield ev.status(task_id, "completed")


def streamed(rng, number):
    """The standard load, with a prompt and with prose in its six chunks."""
    for event in load.events(number * load.EVENTS_A_TASK, seed=rng.random()):
        if "artifactUpdate" in event:
            event["artifactUpdate"]["artifact"]["parts"] = [{"text": prose(rng, TEXT // 6)}]
        elif (status := event.get("statusUpdate")) and status["status"]["state"] == "TASK_STATE_WORKING":
            event = ev.task(status["taskId"], text=prose(rng), id=event["id"]) | {"time": event["time"]}
        yield event


def measure(run):
    yield from large(run, SQLITE)
    for name, shape in (("streamed in six chunks", streamed), ("in one piece", tasks)):
        events = list(shape(random.Random(0), run.size(10_000)))
        on, off = in_turns([lambda on=on, events=events: rate(run, events, on) for on in (True, False)])
        result = f"{on / off:.2f}: {on:,.0f} against {off:,.0f} events/s"
        yield Row(f"Ingest of prose {name}, with matching caught up", "0.6 of without", result, on >= 0.6 * off)
    for name, shape, size in SHAPES:
        (small, little), (big, much) = (cost(run, shape(random.Random(0), run.size(size) // n)) for n in (4, 1))
        growth = (big / much) / (small / little)
        result = f"{growth:.2f}: {big:.1f} s for {much / 1e6:.0f} MB"
        yield Row(name, "a byte costs at most 1.5 times what it does in a smaller one", result, growth <= 1.5)
    for database in DATABASES[1:]:
        yield from large(run, database)


def large(run, database):
    rng, step = random.Random(0), run.size(10_000)
    with run.install(database) as server:
        seconds = [pour(server, tasks(rng, step))[1] for _ in range(10)]
        each = f"{ms(seconds[-1] / step * 1000)} for 1,000, against {ms(seconds[0] / step * 1000)}"
        growth = seconds[-1] / seconds[0]
        measured = f"A task's cost at {10 * step:,} tasks, against the first {step:,}, {database}"
        yield Row(measured, "at most 1.5 times", f"{growth:.2f}: {each}", growth <= 1.5)
        share = index_bytes(server, database) / (10 * step * 2 * TEXT)
        yield Row(f"The index of passages, {database}", "at most 0.5 of the text", f"{share:.2f}", share <= 0.5)
        slowest = max(paste(server, rng) for _ in range(10))
        yield Row(f"From a paste to its warning, slowest of 10, {database}", "under 2 s", ms(slowest), slowest < 2)


def index_bytes(server, database):
    if database == SQLITE:
        names = "SELECT name FROM sqlite_master WHERE tbl_name IN ('index_node', 'indexed_text')"
        return query(server, f"SELECT SUM(pgsize) FROM dbstat WHERE name IN ({names})")[0][0]
    return query(server, "SELECT pg_total_relation_size('index_node') + pg_total_relation_size('indexed_text')")[0][0]


def paste(server, rng):
    source, text, before = rng.randbytes(16).hex(), prose(rng), count(server, "warning")
    pour(server, [ev.chunk(source, "draft", text), ev.status(source, "canceled")])
    began = time.perf_counter()
    server.send(ev.task(f"after-{source}", text=f"{prose(rng, 1000)} {text[500:1500]}"), token=agent_token(server))
    wait_for(lambda: count(server, "warning") > before, "the warning")
    return time.perf_counter() - began


def rate(run, events, matching):
    server = run.install()
    server.tokens["worker"] = server.add_agent("worker", *([] if matching else ["--no-match-text"]))
    with server:
        pour(server, tasks(random.Random("warming"), 100))
        accepted, seconds = pour(server, events)
        assert bool(count(server, "indexed_text")) == matching
    return accepted / seconds


def cost(run, shape):
    """The server's processor time, and the bytes of text."""
    events, size, edges = shape
    with run.install() as server:
        pour(server, tasks(random.Random("warming"), 100))
        before, source = cpu_seconds(server), iter(events)
        while some := list(islice(source, 5_000 if size / len(events) < 10_000 else 20)):
            pour(server, some)
        assert count(server, "edge") == edges
        return cpu_seconds(server) - before, size


def long_prompt(rng, size):
    answers = [prose(rng) for _ in range(size // (10 * TEXT))]
    prompt = " ".join(f"{answer} {prose(rng, 9 * TEXT)}" for answer in answers)
    events = [ev.chunk(f"source-{n}", "answer", answer) for n, answer in enumerate(answers)]
    return [*events, ev.task("reader", text=prompt)], len(prompt), len(answers)


def shared_passage(rng, number):
    """All of them write one passage and are given it, and all are given another that one task wrote."""
    footer, document = prose(rng, 400), prose(rng, 400)
    events = [ev.chunk("author", "answer", document)]
    for n in range(number):
        events.append(ev.chunk(f"writer-{n}", "answer", f"{prose(rng, 400)} {footer}"))
        events.append(ev.task(f"reader-{n}", text=f"{document} {prose(rng, 400)} {footer}"))
    return events, number * 2000, number


def chat(rng, turns):
    events, history, size = [], "", 0
    for n in range(turns):
        history += f"\nUser: {prose(rng, 200)}"
        events += [ev.task(f"turn-{n}", text=history), ev.chunk(f"turn-{n}", "answer", answer := prose(rng, 600))]
        size += len(history)
        history += f"\nAssistant: {answer}"
    return events, size, turns * (turns - 1) // 2


SHAPES = (
    ("A 10 MB prompt", long_prompt, 10_000_000),
    ("A passage that 10,000 tasks share", shared_passage, 10_000),
    ("A chat of 400 turns that resends its history", chat, 400),
)
