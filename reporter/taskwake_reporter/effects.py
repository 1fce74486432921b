"""The guard that carries out an effect at most once for each key."""

import json
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from . import clock
from .disk import transaction
from .outbox import Outbox
from .quiet import log, never_raises

TABLE = "effects (key TEXT PRIMARY KEY, id TEXT, time INTEGER, body TEXT, done INTEGER, result TEXT)"


class EffectInDoubt(Exception):
    """An earlier attempt under this key began and has not finished, so nobody knows whether it took effect."""


@dataclass
class Attempt:
    body: dict[str, Any]
    id: str = field(default_factory=lambda: str(uuid.uuid4()))
    time: int = field(default_factory=clock.now)
    done: bool = False
    result: Any = None


class Guard:
    def __init__(self, path: Path, outbox: Outbox) -> None:
        self._path, self._outbox = path, outbox

    def begin(self, body: dict[str, Any]) -> Attempt:
        """Claim the key, on disk, before the effect. An attempt that is `done` is the earlier one."""
        attempt = Attempt(body)
        if "key" not in body or not (earlier := self._claim(attempt)):
            return attempt
        # Its own report may have died with its process. If not, the dashboard knows the id and skips this one.
        self._report(earlier)
        if not earlier.done:
            raise EffectInDoubt(f"The effect with key {body['key']!r} was begun before, and its outcome is not known.")
        self._report(Attempt({**body, "noop": True}, done=True))
        return earlier

    @contextmanager
    def running(self, attempt: Attempt) -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            if not _is_plain_failure(error):
                self._report(attempt)
            elif "key" in attempt.body:
                self.forget(attempt.body["key"])
            raise
        attempt.done, attempt.time = True, clock.now()
        self._report(attempt)
        if "key" in attempt.body:
            self._finish(attempt)

    def forget(self, key: str) -> None:
        with transaction(self._path, TABLE) as database:
            database.execute("DELETE FROM effects WHERE key = ?", (key,))

    def _claim(self, attempt: Attempt) -> Attempt | None:
        key = attempt.body["key"]
        with transaction(self._path, TABLE) as database:
            row = database.execute("SELECT body, id, time, done, result FROM effects WHERE key = ?", (key,)).fetchone()
            if not row:
                values = (key, attempt.id, attempt.time, json.dumps(attempt.body))
                database.execute("INSERT INTO effects VALUES (?, ?, ?, ?, 0, 'null')", values)
        return Attempt(json.loads(row[0]), row[1], row[2], bool(row[3]), json.loads(row[4])) if row else None

    @never_raises  # The effect has happened. If that cannot be written down, its key stays in doubt.
    def _finish(self, attempt: Attempt) -> None:
        try:
            result = json.dumps(attempt.result)
        except (TypeError, ValueError):
            result = "null"
        with transaction(self._path, TABLE) as database:
            update = "UPDATE effects SET done = 1, time = ?, result = ? WHERE key = ?"
            database.execute(update, (attempt.time, result, attempt.body["key"]))

    @never_raises
    def _report(self, attempt: Attempt) -> None:
        body = attempt.body
        if "taskId" not in body:
            log.warning("Taskwake could not report an effect: no task is current here; pass task_id=")
            return
        if not attempt.done:
            if "compensates" in body:  # An undo that may not have happened must not close anything.
                return
            body = {**body, "description": f"Begun, outcome not known: {body.get('description', body['kind'])}"}
        self._outbox.put(body["taskId"], "effect", body, id=attempt.id, time=attempt.time)


def _is_plain_failure(error: BaseException) -> bool:
    """After a cancel or a timeout the other side may have acted. Each HTTP library has its own timeout class."""
    return isinstance(error, Exception) and not any("Timeout" in cls.__name__ for cls in type(error).__mro__)
