"""A sender that keeps its own books, and the same figures as the server has them."""

import itertools
import json
import random
import sqlite3
import time
from collections import deque
from contextlib import closing, suppress
from dataclasses import dataclass
from decimal import Decimal

import psycopg
from websockets.exceptions import ConnectionClosed, InvalidMessage

from tests.support import events as ev


@dataclass(frozen=True)
class Count:
    events: int = 0
    money: Decimal = Decimal(0)

    @classmethod
    def of(cls, events):
        return cls(
            len(events), sum((Decimal(each["spend"]["amount"]) for each in events if "spend" in each), Decimal())
        )

    def __add__(self, other):
        return Count(self.events + other.events, self.money + other.money)

    def within(self, other):
        return self.events <= other.events and self.money <= other.money

    def __str__(self):
        return f"{self.events:,} events, ${self.money:,.2f}"


def query(server, sql):
    if url := server.env.get("TASKWAKE_DATABASE_URL"):
        with psycopg.connect(url) as database:
            return database.execute(sql).fetchall()
    with closing(sqlite3.connect(server.folder / "taskwake.sqlite3", timeout=30)) as database:
        return database.execute(sql).fetchall()


def tasks_of(server, agent):
    address = f"/api/v1/tasks?agent={agent}"
    while address:
        page = server.get(address).raise_for_status().json()
        yield from page["tasks"]
        address = page["next"]


def stored(server, agent):
    """The rows in the log, and the money that the API shows."""
    mine = f"agent_id = (SELECT id FROM tasks_agent WHERE name = '{agent}')"
    [(events,)] = query(server, f"SELECT count(*) FROM event WHERE {mine}")
    totals = (Decimal(spend["total"]) for task in tasks_of(server, agent) for spend in task["spend"])
    return Count(events, sum(totals, Decimal()))


def work(agent, words=20):
    """Tasks without end. Every tenth is canceled, and the next refers to it. A batch holds parts of several."""
    amounts, ids = random.Random(agent), itertools.count()

    def life(number):
        task_id = f"{agent}-{number}"
        yield ev.task(task_id, references=[f"{agent}-{number - 1}"] * (number % 10 == 1))
        for step in range(14):
            yield ev.chunk(task_id, "draft", "word " * words, append=step > 0)
            yield ev.spend(task_id, f"0.{amounts.randrange(1, 100):02}")
        yield ev.status(task_id, "completed" if number % 10 else "canceled")

    for first in itertools.count(step=10):
        for step in zip(*map(life, range(first, first + 10)), strict=True):
            for event in step:
                yield event | {"agent": agent, "id": str(next(ids))}


class Sender:
    """Sends again only what was never answered, so an answered event that is lost stays lost."""

    def __init__(self, agent, size=50, in_flight=8, rate=None, repeat_every=None, words=20):
        self.agent, self.size, self.in_flight, self.rate, self.repeat_every = agent, size, in_flight, rate, repeat_every
        self.sent = self.answered = Count()
        self.duplicates = 0
        self.finishing = False
        self._work, self._numbers, self._unanswered = work(agent, words), itertools.count(1), deque()
        self._due = time.monotonic()

    def pour(self, server, seconds=300):
        """Over one socket, until it closes, the time is up, or `finishing` is set. Gives the server's close code."""
        deadline = time.monotonic() + seconds
        try:
            with server.socket(max_queue=None, compression=None, ping_interval=None) as socket:
                with suppress(ConnectionClosed):  # Answers may still be waiting to be read.
                    for batch, _ in self._unanswered:
                        socket.send(json.dumps(batch))
                    while not self.finishing and time.monotonic() < deadline:
                        socket.send(json.dumps(self._next()))
                        while len(self._unanswered) >= self.in_flight:
                            self._hear(socket)
                while self._unanswered:
                    self._hear(socket)
        except ConnectionClosed as closed:
            return closed.rcvd and closed.rcvd.code
        except (ConnectionError, InvalidMessage):
            pass
        return None

    def settle(self, server):
        """Sends what is unanswered, and nothing new. True once all is answered."""
        self.pour(server, seconds=0)
        return not self._unanswered

    def _next(self):
        if self.rate:
            self._due += self.size / self.rate
            time.sleep(max(0, self._due - time.monotonic()))
        number = next(self._numbers)
        if self.repeat_every and number % self.repeat_every == 0 and self.answered.events:
            self._unanswered.append((self._last_answered | {"batch": number}, True))
        else:
            events = list(itertools.islice(self._work, self.size))
            self._unanswered.append(({"batch": number, "events": events}, False))
            self.sent += Count.of(events)
        return self._unanswered[-1][0]

    def _hear(self, socket):
        answer = json.loads(socket.recv(120))
        batch, repeat = self._unanswered.popleft()
        assert (answer["batch"], answer["accepted"] + answer["duplicates"]) == (batch["batch"], self.size), answer
        assert not (repeat and answer["accepted"]), "An answered event was accepted a second time."
        self.duplicates += answer["duplicates"]
        if not repeat:
            self.answered += Count.of(batch["events"])
            self._last_answered = batch
