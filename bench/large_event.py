"""One legal event of 16 MiB: the memory that it takes, and how long other senders wait meanwhile."""

import json
import random
import time
from concurrent.futures import ThreadPoolExecutor

from bench.harness import Row, agent_token, count, derived, megabytes, ms
from tests.support import events as ev

SIZE = 16 * 2**20
EVENTS = "/api/v1/events"


def filled(size, item, parts="%s"):
    """An artifact update of up to that size, whose parts hold `item` as often as it fits."""
    text = f'{{"artifactUpdate":{{"taskId":"large","artifact":{{"artifactId":"a","parts":[{parts}]}}}}}}'
    return text % ",".join([item] * ((size - len(text)) // (len(item) + 1)))


def embeddings(size):
    rng = random.Random(0)
    vectors = (json.dumps([rng.uniform(-1, 1) for _ in range(768)]) for _ in range(size // 16_500))
    return filled(200, "%s", '{"data":{"vectors":[%s]}}').replace("%s,", "") % ",".join(vectors)


SHAPES = {
    "embeddings": embeddings,
    "empty arrays": lambda size: filled(size, "[]", '{"data":{"rows":[%s]}}'),
    "parts of one word": lambda size: filled(size, '{"text":"word "}'),
}


def longest_wait(server, token, text):
    """Of another sender, who pushes twenty times a second until the event is stored, derived and matched."""

    def store():
        assert server.post(EVENTS, token=token, content=text).json()["accepted"] == 1
        derived(server)

    waits = []
    with ThreadPoolExecutor(1) as pool:
        storing = pool.submit(store)
        while not (waits and storing.done()):
            began = time.perf_counter()
            server.send(ev.spend("other", "1"), agent="bystander")
            waits.append(time.perf_counter() - began)
            time.sleep(0.05)
        storing.result()
    return max(waits)


def measure(run):
    for shape, make in SHAPES.items():
        with run.install() as server:
            token = agent_token(server)
            server.send(ev.task("other", text="word " * 50), agent="bystander")
            derived(server)
            before = megabytes(server)
            for size in (run.size(SIZE) // 10, run.size(SIZE)):  # The smaller first, since a peak never falls.
                text = make(size).replace('"large"', f'"{size % 10**5}"')
                wait = longest_wait(server, token, text)
                more = megabytes(server, peak=True) - before
                assert count(server, f"task WHERE a2a_id = '{size % 10**5}'") == 1
                event = f"An event of {len(text) / 2**20:.1f} MiB, {shape}"
                yield Row(f"{event}: more memory", "under 200 MB", f"{more:.0f} MB", more < 200)
                yield Row(f"{event}: the longest that another sender waits", "under 500 ms", ms(wait), wait < 0.5)
