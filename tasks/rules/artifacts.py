"""Artifacts: built from chunks, checked against snapshots, and whole or not."""

from collections.abc import Collection
from typing import Literal, TypeAlias

from tasks.rules.content import LARGE, extend
from tasks.rules.events import PUSH, TERMINAL, Artifact, Chunk, Event, Snapshot, StreamClosed
from tasks.rules.lifecycle import note_activity
from tasks.rules.listings import added, listing
from tasks.rules.sources import outranks, same_source
from tasks.rules.task import Output, Task
from tasks.rules.trail import Piece, Trail
from tasks.rules.units import Time

ArtifactStatus: TypeAlias = Literal["whole", "open", "cut", "unknown"]

_RECENT_PUSHES = 32
_MOST_FILES = 20
_SHORT = 400  # bytes; each version up to this size is kept whole, since only as a whole may it be a passage
_CONCERN = {"cut": 0, "open": 2, "unknown": 3, "whole": 4}  # 1: it may lack chunks


def status(task: Task, output: Output) -> ArtifactStatus:
    found = status_if_stopped(task, output)
    return "open" if found != "whole" and task.ended_at is None else found


def status_if_stopped(task: Task, output: Output) -> ArtifactStatus:
    """What the artifact is once the task has ended, were nothing more to come."""
    if output.last_chunk_at is not None or task.state == "completed":
        return "whole"
    if not output.from_snapshot and (output.appended or task.marks_chunks):
        return "cut"
    return "unknown"


def by_concern(task: Task, room: int, also_cut: Collection[str] = ()) -> list[str]:
    """The artifacts' ids as they appeared. If a list has no room for all, those that are not whole come first."""

    def concern(id: str) -> int:
        output = task.artifacts[id]
        rank = _CONCERN["cut" if id in also_cut else status(task, output)]
        return min(rank, 1) if output.may_lack_chunks else rank

    return sorted(task.artifacts, key=concern) if len(task.artifacts) > room else list(task.artifacts)


def is_copy_of_cut(task: Task, source: Task, id: str) -> bool:
    """Whether the task's artifact is still just the source's cut one, which the server listed again."""
    copy, original = task.artifacts.get(id), source.artifacts.get(id)
    if copy is None or original is None or (task.agent, task.context_id) != (source.agent, source.context_id):
        return False
    return copy.listed_as == copy.fingerprint == original.fingerprint and status(source, original) == "cut"


def is_pushed_again(task: Task, chunk: Chunk, event: Event) -> bool:
    """Whether a pushed chunk is a second delivery. That is certain only after lastChunk or the task's end."""
    output = task.artifacts.get(chunk.artifact.id) if event.source == PUSH else None
    if output is None or chunk.artifact.fingerprint not in output.pushed:
        return False
    if output.last_chunk_at is None:  # The closing chunk may equal an earlier one, and be overtaken by the end.
        return task.ended_at is not None and not chunk.last
    return chunk.append or task.ended_at is not None


def update(task: Task, chunk: Chunk, event: Event, at: Time, trail: Trail) -> None:
    output = task.artifacts.get(chunk.artifact.id)
    if output is None:
        output = _begin(task, chunk.artifact, at, trail)
        output.missing_beginning = chunk.append
    elif output.source is not None and not same_source(event, output.source):
        # A better source takes over when it has the artifact from its beginning.
        if chunk.append or not outranks(event.source, output.source):
            return
        output.updates, output.appended, output.source = 0, False, None

    if chunk.last or output.last_chunk_at is not None or output.from_snapshot or not output.appended:
        trail.notable = True
    if chunk.append:
        output.appended = True
        output.joined |= output.synced
        trail.notable |= output.broken and not output.holed
        output.holed |= output.broken
    else:
        output.missing_beginning = output.joined = output.interrupted = output.repeated = False
        output.broken = output.holed = False
    trail.notable |= output.damaged != chunk.artifact.damaged
    output.damaged = chunk.artifact.damaged or (chunk.append and output.damaged)
    if event.source == PUSH:
        _note_push(task, output, chunk)
    _write(task, output, [chunk.artifact], at, None, trail, replace=not chunk.append)
    output.source = output.source or event.source
    output.updates += 1
    output.from_snapshot = output.synced = False
    output.last_chunk_at = at if chunk.last else None
    task.marks_chunks |= chunk.last
    note_activity(task, "artifact", at, trail)


def reconcile(task: Task, snapshot: Snapshot, at: Time, trail: Trail) -> None:
    """Takes content from a snapshot where the streamed content may be wrong. Call before applying its state."""
    entries: dict[str, list[Artifact]] = {}
    for artifact in snapshot.artifacts:
        entries.setdefault(artifact.id, []).append(artifact)
    terminal = snapshot.state in TERMINAL
    for artifact_id, same in entries.items():
        output, damaged = task.artifacts.get(artifact_id), any(entry.damaged for entry in same)
        if output is None:
            output = _begin(task, same[0], at, trail)
            output.first_in_snapshot = changed = True
            output.listed_as = _measure(same)[1]
        elif _yields_to_snapshot(task, output, terminal):
            changed = _measure(same) != (output.size, output.fingerprint)
            if damaged and _measure(same)[0] <= output.size:  # It adds nothing, but the part left out may be new.
                output.damaged = trail.notable = True
                continue
        else:
            continue
        if changed:
            trail.notable |= not output.from_snapshot
            _take(task, output, same, at, trail)
            output.from_snapshot = True
        trail.notable |= output.may_lack_chunks or damaged
        output.damaged = False
        # Only the final snapshot settles content that was joined in mid-stream.
        output.joined = output.may_lack_chunks and not terminal
        output.missing_beginning = output.broken = output.holed = False
        output.synced, output.damaged = True, damaged


def interrupt(task: Task, event: Event) -> None:
    """The event's source closed its stream, or dropped events."""
    for output in task.artifacts.values():
        if type(event.body) is StreamClosed and (output.source is None or not outranks(output.source, event.source)):
            output.interrupted = True
        if output.source is not None and same_source(event, output.source):
            output.broken = True


def complete(task: Task) -> None:
    """Completion makes every artifact whole at the agent, but its last chunks may have been sent during a break."""
    for output in task.artifacts.values():
        if output.broken and output.last_chunk_at is None and (output.appended or task.marks_chunks):
            output.holed = True


def _note_push(task: Task, output: Output, chunk: Chunk) -> None:
    """Some SDKs push a chunk twice, or late, and nothing tells that from a new chunk. Their snapshots repeat it too."""
    if chunk.append and chunk.artifact.size:
        suspects = output.pushed[-1:] if task.requested_at is None else output.pushed
        output.repeated |= chunk.artifact.fingerprint in suspects or output.last_chunk_at is not None
    output.pushed = [*output.pushed[1 - _RECENT_PUSHES :], chunk.artifact.fingerprint]


def _yields_to_snapshot(task: Task, output: Output, terminal: bool) -> bool:
    if output.may_lack_chunks:
        return True
    if output.last_chunk_at is not None or task.ended_at is not None:
        return False
    return terminal or output.interrupted or output.from_snapshot


def _begin(task: Task, artifact: Artifact, at: Time, trail: Trail) -> Output:
    output = Output(len(task.artifacts), at, at, artifact.name, first_step=task.step)
    trail.names.append((task.step, artifact.name or artifact.id))
    task.artifacts[artifact.id] = output
    trail.notable = True
    return output


def _measure(entries: list[Artifact], size: int = 0, fingerprint: int = 0) -> tuple[int, int]:
    for entry in entries:
        fingerprint = extend(fingerprint, entry.fingerprint, entry.size) if size else entry.fingerprint
        size += entry.size
    return size, fingerprint


def _take(task: Task, output: Output, entries: list[Artifact], at: Time, trail: Trail) -> None:
    """Replaces the content with a snapshot's. Some agents send one at each chunk, so only what it adds is written."""
    parts = [part for entry in entries for part in entry.parts]
    held = all(entry.parts or not entry.size for entry in entries)  # None of it is erased.
    new = added(parts, output.listing, output.size) if output.listing and held and not output.erased else None
    if new:
        hollow = [Artifact(entry.id, entry.name, [], 0, 0, entry.tool_call) for entry in entries]
        _write(task, output, [*hollow, Artifact.of(entries[0].id, None, new)], at, task.earliest, trail, replace=False)
    else:
        _write(task, output, entries, at, task.earliest, trail, replace=True)
    output.listing = listing(parts) if held and output.size > _SHORT else None


def _write(
    task: Task, output: Output, entries: list[Artifact], at: Time, earliest: Time | None, trail: Trail, replace: bool
) -> None:
    trail.text = True
    if replace:
        output.first_step, output.size, output.fingerprint, output.erased = task.step, 0, 0, False
        output.files.clear()
    offset = output.size
    output.size, output.fingerprint = _measure(entries, output.size, output.fingerprint)
    output.last_step, output.changed_at, output.listing = task.step, at, None
    trail.large |= output.size > LARGE
    trail.notable |= task.ended_at is not None  # An operator may have marked the old content safe.
    for entry in entries:
        if entry.name and entry.name != output.name:
            output.name = entry.name
            trail.names.append((task.step, entry.name))
        output.tool_call |= entry.tool_call
        if not entry.parts and entry.size:
            output.erased = True
        for part in entry.parts:
            trail.pieces.append(Piece(task.step, at, earliest, output.number, replace, part))
            if part.filename and part.data and part.filename not in output.files:
                trail.names.append((task.step, part.filename))
                if len(output.files) < _MOST_FILES:
                    output.files[part.filename] = offset
            offset += len(part.data)
            replace = False
