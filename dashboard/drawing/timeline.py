"""The cancel timeline of one task: its spend as curves, its model calls as bars, and all else as lanes of marks."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from dashboard.drawing.axis import Axis, Cluster, Curve, Mark, Phase, PhaseName, axis, cluster, curve
from dashboard.drawing.calls import CallLane, Estimated, call_lanes, estimates
from dashboard.drawing.text import clip
from dashboard.wording import ARTIFACTS, call_text
from tasks.rules.artifacts import status
from tasks.rules.lineage import Edge
from tasks.rules.policy import uses
from tasks.rules.task import ModelCall, Output, Task
from tasks.rules.units import ALWAYS, Money, Time

MOST_CURVES = 4
MOST_BARS = 8  # With more artifacts than this, they share a lane.
MOST_LISTED = 40
_MARK_GAPS = {"fine": 32, "coarse": 90}  # for a wide picture and a narrow one

PHASES: dict[PhaseName, str] = {
    "run": "The task",
    "before": "Before the request",
    "window": "Cancel window",
    "unknown": "Window's start unknown",
    "after": "After the end",
}


class Lane(NamedTuple):
    name: str
    marks: Sequence[Mark]
    axis: Axis
    began: Time | None = None  # an artifact's lane has a bar from here to its mark

    @property
    def clusters(self) -> dict[str, list[Cluster]]:
        found = {grain: cluster(self.marks, self.axis, gap) for grain, gap in _MARK_GAPS.items()}
        return {"any": found["fine"]} if len(found["fine"]) == len(found["coarse"]) else found

    @property
    def bar(self) -> tuple[int, int] | None:
        return None if self.began is None else (self.axis.place(self.began), self.axis.place(self.marks[0].at))

    @property
    def counts(self) -> list[tuple[str, int]]:
        return list(Counter(PHASES[self.axis.phase_at(mark.at).name] for mark in sorted(self.marks)).items())


class Timeline(NamedTuple):
    axis: Axis
    curves: dict[str, Curve]  # by currency
    undrawn: list[str]  # the other currencies
    lanes: list[Lane]
    untimed: int  # references and quotes whose moment is not known
    calls: list[CallLane]
    estimates: list[Estimated]

    @property
    def phases(self) -> list[tuple[Phase, str]]:
        return [(phase, PHASES[phase.name]) for phase in self.axis.phases]

    @property
    def main(self) -> Phase:
        """The phase that lasts until the task's end."""
        return [phase for phase in self.axis.phases if phase.name != "after"][-1]

    @property
    def expects_calls(self) -> bool:
        return any(lane.state == "inFlight" for lane in self.calls)

    @property
    def uncertain(self) -> bool:
        return any(found.least != found.most for found in self.curves.values())

    @property
    def shapes(self) -> set[str]:
        return {mark.shape for lane in self.lanes for mark in lane.marks}

    @property
    def listed(self) -> list[tuple[Mark, str]]:
        """The marks of the lanes that are short enough to list, each with its phase."""
        marks = [mark for lane in self.lanes if len(lane.marks) <= MOST_LISTED for mark in lane.marks]
        calls = (call for lane in self.calls if lane.size <= MOST_LISTED for call in lane.calls)
        marks += [Mark(call.at, call.state, call_text(call)) for call in calls]
        return [(mark, PHASES[self.axis.phase_at(mark.at).name]) for mark in sorted(marks)]

    @property
    def counted(self) -> list[Lane]:
        return [lane for lane in self.lanes if len(lane.marks) > MOST_LISTED]


def timeline(
    task: Task,
    spans: Mapping[str, Sequence[tuple[Time, Time, Money]]],
    effects: Sequence[Mark],
    readers: Iterable[tuple[Edge, str | None]],
    now: Time,
    said: Iterable[Time] = (),
    calls: Sequence[ModelCall] = (),
) -> Timeline:
    references = [mark for edge, name in readers for mark in _use_marks(edge, name)]
    timed = [mark for mark in references if mark.at != ALWAYS]
    use = uses(task)
    artifacts = [_artifact(task, id, output, use.get(id) == "discarded") for id, output in task.artifacts.items()]
    shared: dict[str, Sequence[Mark]] = {"Artifacts": artifacts if len(artifacts) > MOST_BARS else []}
    shared |= {"What it said": [Mark(at, "said", "Said something") for at in said], "Effects": effects}
    shared |= {"References": [mark for mark in timed if mark.shape == "reference"]}
    shared |= {"Quotes": [mark for mark in timed if mark.shape == "quote"], "Later requests": _requests(task)}

    times = [mark.at for marks in (artifacts, *shared.values()) for mark in marks]
    times += [time for time in (task.first_at, task.requested_at, task.ended_at) if time is not None]
    times += [edge for found in spans.values() for edge in (min(found)[0], max(end for _, end, _ in found))]
    times += [edge for call in calls for edge in (call.since, call.at)]
    if task.ended_at is None:  # An open window grows. Of any other task, nothing is known after its last event.
        times += [task.last_at or now, *([task.untracked_at or now] if task.window else [])]
    scale = axis(min(times), max(times), task.window, task.ended_at)

    lanes = [Lane(name, marks, scale) for name, marks in shared.items() if marks]
    if not shared["Artifacts"]:
        outputs = zip(task.artifacts.items(), artifacts, strict=True)
        lanes[:0] = [Lane(output.title or id, [mark], scale, _began(output)) for (id, output), mark in outputs]
    currencies = sorted(spans)
    curves = {currency: curve(spans[currency], scale) for currency in currencies[:MOST_CURVES]}
    untimed, estimated = len(references) - len(timed), estimates(task, calls, scale)[:MOST_CURVES]
    for currency, total, _ in estimated:  # One scale for both, so that the eye can compare them.
        if currency in curves:
            curves[currency] = curves[currency]._replace(ceiling=total)
    return Timeline(
        scale,
        curves,
        currencies[MOST_CURVES:],
        lanes,
        untimed,
        call_lanes(calls, scale, task.ended_at is None),
        estimated,
    )


def taken_at(edge: Edge) -> Time:
    """When one task first used or referenced another, in any way."""
    times = (edge.taken_at, edge.resumed_at, *edge.declared.values(), *edge.quoted.values())
    return min(time for time in times if time is not None)


def _use_marks(edge: Edge, name: str | None) -> Iterator[Mark]:
    if edge.named:
        yield _reference(replace(edge, quoted={}), name)
    if edge.quoted:
        yield Mark(min(edge.quoted.values()), "quote", f"Quoted by {clip(name or '', 90)}")


def _reference(edge: Edge, name: str | None) -> Mark:
    at = taken_at(edge)
    if name is None:
        return Mark(at, "reference", "Referenced by a task that you may not see")
    ways = {edge.referenced_at: "Referenced", edge.delegated_at: "Delegated", edge.resumed_at: "Resumed"}
    return Mark(at, "reference", f"{ways.get(at, 'Used')} by {clip(name, 90)}")


def _artifact(task: Task, artifact_id: str, output: Output, discarded: bool) -> Mark:
    found = status(task, output)
    how = "seen in a snapshot" if output.from_snapshot else "last changed"
    text = f"{clip(output.title or artifact_id, 90)} {how}: {ARTIFACTS[found].text.lower()}"
    if discarded:
        return Mark(output.changed_at, "discarded", f"{text}, discarded", serious=True)
    return Mark(output.changed_at, found, text, serious=found == "cut")


def _began(output: Output) -> Time | None:
    return None if output.first_in_snapshot else output.first_at


def _requests(task: Task) -> list[Mark]:
    marks = []
    if task.last_requested_at is not None and task.last_requested_at != task.requested_at:
        marks.append(Mark(task.last_requested_at, "request", f"The last of {task.requests:,} cancel requests"))
    if task.late_request_at is not None:
        undelivered = task.never_asked and task.window is None
        text = "Cancel requested, and never delivered" if undelivered else "Cancel requested after the task had ended"
        marks.append(Mark(task.late_request_at, "request", text))
    return marks
