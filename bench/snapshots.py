"""An agent on A2A 0.3, which pushes its whole task at each chunk: do disk and reads grow only with the text?"""

import hashlib
import json
import random
from datetime import UTC, datetime

from bench.harness import Row, agent_token, derived, median_seconds, ms
from tests.faults.books import query


def pushed(name, words):
    parts = [{"kind": "text", "text": word} for word in words]
    request = {"kind": "message", "messageId": "m1", "role": "user", "parts": [{"kind": "text", "text": "Write"}]}
    status = {"state": "working", "timestamp": datetime.now(UTC).isoformat()}
    task = {"contextId": "c1", "history": [request], "id": name, "kind": "task", "status": status}
    return json.dumps({"artifacts": [{"artifactId": "a", "parts": parts}], **task}).encode()


def disk(server):
    return query(server, "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size")[0][0]


def stream(server, length):
    """Returns the bytes that the database grew by, and the seconds of the slowest kind of read."""
    chance, name, before = random.Random(length), f"story-{length}", disk(server)
    words, sent = ["".join(chance.choices("etaoinshr", k=4)) + " " for _ in range(length)], b""
    for count in range(1, length + 1):
        sent = pushed(name, words[:count])
        answer = server.post("/api/v1/events", token=agent_token(server), content=sent)
        assert answer.json()["accepted"] == 1, answer.text
    derived(server)
    [artifact] = server.task("worker", name)["artifacts"]
    assert artifact["sha256"] == hashlib.sha256("".join(words).encode()).hexdigest()
    [(last,)] = query(server, "SELECT MAX(id) FROM event")
    event = f"/task/event?agent=worker&task={name}&event={last}"
    assert server.get(event).content == sent
    asked = f"?agent=worker&task={name}&artifact=a"
    reads = (f"/api/v1/tasks/worker/{name}", f"/tasks/worker/{name}", f"/artifact{asked}", f"/artifact/download{asked}")
    return disk(server) - before, max(median_seconds(server, address) for address in (*reads, event))


def measure(run):
    lengths = run.size(200), run.size(2_000)
    with run.install() as server:
        (small, quick), (large, slow) = (stream(server, length) for length in lengths)
    name = f"The whole task pushed at each of {lengths[1]:,} chunks against {lengths[0]:,}"
    result = f"{large / max(small, 1):.1f}: {large / 1e6:.2f} MB against {small / 1e6:.2f} MB"
    yield Row(f"{name}: disk", "at most 12 times", result, large <= 12 * small)
    result = f"{slow / quick:.1f}: {ms(slow)} against {ms(quick)}"
    yield Row(f"{name}: the slowest read", "at most 12 times", result, slow <= 12 * quick)
