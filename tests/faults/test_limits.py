"""Each limit as shipped, by every way in, with the process capped in memory and each answer in time."""

import gzip
import json
import resource
import subprocess

import pytest
from websockets.exceptions import ConnectionClosed

from bench.harness import megabytes
from tests.agents.scripted import Raw
from tests.faults.books import Count, query, stored
from tests.faults.steps import MEMORY_CAP, note
from tests.support import events as ev
from tests.support.waiting import wait_for

SECONDS = 30
SIZE = 16 * 2**20


def snapshot(task_id="t", references=0, extra="null", amount="1"):
    """A task that carries a running total, so that the same text can be an event, and an agent's answer."""
    metadata = {"extra": "EXTRA", "taskwake": {"spend": {"amount": "AMOUNT", "counter": "c"}}}
    event = ev.task(task_id, references=[f"r{number}" for number in range(references)])
    return json.dumps(event["task"] | {"metadata": metadata}).replace('"EXTRA"', extra).replace('"AMOUNT"', amount)


def nested(depth):
    return "[" * depth + "]" * depth


# Each makes the text of a task, and gives the words that must name its limit.
PAST = {
    "size": (lambda: snapshot(extra=json.dumps("x" * SIZE)), ("16 MiB", "16,777,216")),
    "nesting": (lambda: snapshot(extra=nested(101)), ("limit of 100",)),
    "nesting, by far": (lambda: snapshot(extra=nested(8_000_000)), ("limit of 100",)),
    "id": (lambda: snapshot("x" * 513), ("512",)),
    "id, by far": (lambda: snapshot("x" * 5_000_000), ("512",)),
    "references": (lambda: snapshot(references=10_001), ("10,000",)),
    "references, by far": (lambda: snapshot(references=1_000_000), ("10,000",)),
}


def names_it(text, words):
    return len(text) < 2000 and any(each in text for each in words)


@pytest.fixture(scope="module")
def server(module_install, limit):
    server = module_install().start()
    limit(server.process, resource.RLIMIT_DATA, MEMORY_CAP)
    server.send(ev.spend("t", "1"), agent="bystander")
    yield server
    note(peak=f"{megabytes(server, peak=True):.0f} MB")
    assert stored(server, "bystander") == Count(1, 1)
    assert "Traceback" not in server.log


def over_http(server, text):
    return server.post("/api/v1/events", content=text, timeout=SECONDS).text


def compressed(server, text):
    body = gzip.compress(text.encode(), 1)
    return server.post("/api/v1/events", content=body, headers={"Content-Encoding": "gzip"}, timeout=SECONDS).text


def over_a_socket(server, text):
    with server.socket(close_timeout=1) as socket:  # It offers compression.
        try:
            socket.send(text)
            return socket.recv(SECONDS)
        except ConnectionClosed as closed:
            return str(closed)


WAYS = [over_http, compressed, over_a_socket]


def batch(agent, *bodies):
    return '{{"batch": 1, "events": [{}]}}'.format(",".join(f'{{"agent": "{agent}", {body}}}' for body in bodies))


def spend(amount):
    return f'"spend": {{"taskId": "paid", "amount": {amount}}}'


@pytest.mark.parametrize("way", WAYS)
def test_past_a_limit_only_that_event_is_refused(server, way):
    agent = f"past-{way.__name__}"
    cases = [(f'"task": {make()}', words) for make, words in PAST.values()]
    cases += [(spend(amount), ("1,000,000,000",)) for amount in ("1000000000.01", '"1e99"', "9" * 4000)]
    for body, words in cases:
        answer = way(server, batch(agent, spend(1), body))
        assert names_it(answer, words), answer[:2000]
    neighbours = len(cases) - 1  # A message that is too large is not read at all.
    assert stored(server, agent) == Count(neighbours, neighbours)


@pytest.mark.parametrize("way", WAYS)
def test_a_batch_of_too_many_events_is_refused_whole(server, way):
    for text in (batch("many", *[spend(1)] * 5001), '{"events": [' + "{}," * 5_000_000 + "{}]}"):
        assert names_it(way(server, text), ["5,000"])
    assert stored(server, "many") == Count()


def test_at_each_limit_all_is_taken(server):
    tasks = [snapshot("x" * 512), snapshot("deep", extra=nested(97)), snapshot("wide", references=10_000)]
    tasks.append(snapshot("large", extra=json.dumps("x" * (SIZE - 1000))))
    for bodies in [*([f'"task": {each}'] for each in tasks), [spend(10**9)], [spend(1)] * 5000]:
        assert json.loads(compressed(server, batch("full", *bodies)))["accepted"] == len(bodies)
    assert stored(server, "full") == Count(5005, 10**9 + 5004)


@pytest.mark.parametrize("path", ["/api/v1/events", "/v1/traces"])
def test_eight_compressed_gigabytes_at_once(server, threads, path):
    body = gzip.compress(b" " * SIZE) * 64
    options = {"headers": {"Content-Encoding": "gzip", "Content-Type": "application/json"}, "timeout": SECONDS}
    for answer in threads.map(lambda _: server.post(path, content=body, **options), range(8)):
        assert answer.status_code == 413 and "16 MiB" in answer.text


def test_a_file(server, limit, tmp_path):
    path, good = tmp_path / "events.jsonl", f"{{{spend(1)}}}\n"
    with path.open("w") as file:
        for make, _ in PAST.values():
            file.write(f'{good}{{"task": {make()}}}\n')
        file.write(f"{good}{{{spend(10**9 + 1)}}}\n{good}")
    with server.popen("ingest", "--agent", "filed", path, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as command:
        try:
            limit(command, resource.RLIMIT_DATA, MEMORY_CAP)
            lines = command.communicate(timeout=2 * SECONDS)[1].splitlines()
        finally:
            command.kill()
    assert command.returncode == 1
    for number, words in enumerate([*(words for _, words in PAST.values()), ["1,000,000,000"]], 1):
        assert any(f":{2 * number}: " in line and names_it(line, words) for line in lines), lines
    assert stored(server, "filed") == Count(len(PAST) + 2, len(PAST) + 2)


def test_the_answers_of_a_watched_agent(server, scripted):
    """The agent's page says which limit each answer broke, and none of its money is counted."""

    def answer(request):
        number = int(request.params["id"])
        text = cases[number][0]().replace('"t"', f'"{number}"')
        body = gzip.compress(f'{{"jsonrpc": "2.0", "id": 1, "result": {text}}}'.encode(), 1)
        return Raw([body], headers={"Content-Encoding": "gzip"})

    cases = [*PAST.values(), (lambda: snapshot(amount="1000000001"), ["1,000,000,000"])]
    scripted.answers |= {
        "GetTask": answer,
        "ListTasks": lambda _: {"tasks": [{"id": str(n)} for n in range(len(cases))]},
    }
    server.add_agent("watched", "--url", scripted.url, "--watch")
    mine = "SELECT cause FROM tasks_refusal JOIN tasks_agent a ON a.id = agent_id WHERE name = 'watched'"
    for _, words in cases:
        wait_for(lambda words=words: any(names_it(cause, words) for (cause,) in query(server, mine)), str(words))
    wait_for(lambda: len({each.params["id"] for each in scripted.asked("GetTask")}) == len(cases), "every answer")
    assert stored(server, "watched").money == 0
