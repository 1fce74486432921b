"""Keys for the events of a file that have no id, so that importing it again adds only what is new.

A key is a digest of what the event says, and the number of times that the file has said it. So it outlives a new name,
another encoding, and more lines. Two files may well hold equal chunks that are different chunks, so an event with no
time is also tied to the file's first such event of its task.
"""

from typing import Protocol

from tasks.rules.events import Chunk, Event, Snapshot
from tasks.wire.decoding import digest
from tasks.wire.events import stable_facts


class Memory(Protocol):
    def get(self, key: str, /) -> str | None: ...
    def __setitem__(self, key: str, value: str, /) -> None: ...


class Keys:
    """For one file."""

    def __init__(self, memory: Memory) -> None:
        self._memory = memory

    def give(self, event: Event, may_anchor: bool = True) -> bool:
        """Set `event.key`, where one is needed. False for a snapshot that only repeats its task's last one.

        An event that the first release refused may not anchor, since that would change the keys of those after it.
        """
        memory, body = self._memory, event.body
        if event.id is not None and type(body) is not Snapshot:
            return True
        task = digest((event.agent, event.task_id))
        said = event.digest or digest(stable_facts(event))
        if type(body) is Snapshot:
            if event.id is None and memory.get("snapshot" + task) == said:
                return False
            memory["snapshot" + task] = said
        if event.id is not None:
            return True

        anchor = ""
        if event.time is None and event.task_id is not None:
            anchor = memory.get("first" + task) or said
            if anchor is said and may_anchor:
                memory["first" + task] = said
        if event.digest is not None:  # A snapshot or a timestamped status is unique without one.
            anchor = ""
        if type(body) is Chunk and anchor and body.append:
            # When a corrected line replaces the content, the chunks that follow it must be added again.
            anchor += memory.get(f"begun{task}{body.artifact.id}") or ""
        if event.digest is None or type(body) is Snapshot:  # The log knows a timestamped status by its digest.
            event.key = "f" + self.numbered(digest((task, anchor, said, event.time)))
        if type(body) is Chunk and anchor and not body.append:
            memory[f"begun{task}{body.artifact.id}"] = event.key or ""
        return True

    def numbered(self, identity: str) -> str:
        count = str(int(self._memory.get(identity) or 0) + 1)
        self._memory[identity] = count
        return f"{identity}.{count}"
