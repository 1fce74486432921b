"""Whatever the graph and the decisions, the task's page, the review queue and the API say the same."""

import re
from contextlib import suppress
from random import Random

import pytest

from dashboard.wording import SAFETY
from tasks.derived import derive
from tasks.models.derived import WarningRow
from tasks.queries.decisions import question
from tasks.queries.tasks import get_task
from tasks.rules import refusals
from tasks.rules.lineage import SPREADING
from tasks.rules.review import OPEN
from tasks.services import decisions, people
from tasks.services.rebuild import rebuild
from tasks.services.tokens import create_token
from tests.pages.reading import text_of
from tests.settle.conftest import OPERATOR
from tests.support import events as ev
from tests.support.recording import report, send

pytestmark = pytest.mark.django_db

IDS, SOURCES, ARTIFACTS = "uvabcde", "uv", "xy"
BADGES = {label.text: safe for safe, label in SAFETY.items()}


class World:
    """Acts at random, and keeps its own plain account of what rests on which discards."""

    def __init__(self, random):
        self.random, self.step = random, 0
        self.reads = {id: {} for id in IDS}  # for each task above: the artifacts that it declared
        self.discarded = {}  # the step of each, by (source, artifact or dependent)
        self.seen = {}  # the discards at the last verdict, by (dependent, source)
        send(*(ev.chunk(id, artifact, last=True, at=0) for id in IDS for artifact in ARTIFACTS))
        send(*(ev.status(id, "canceled" if id in SOURCES else "completed", at=1000) for id in IDS))

    def view(self, id):
        return get_task("worker", id, None, derive.catch_up)

    def link(self):
        above, id = self.random.sample(IDS, 2)
        if self.random.random() < 0.8:  # Mostly downwards, with a cycle now and then.
            above, id = sorted((above, id), key=IDS.index)
        declared, artifact = self.reads[id].setdefault(above, set()), self.random.choice([None, *ARTIFACTS * 2])
        if artifact:
            declared.add(artifact)
            send(ev.consumed(id, above, artifact, resumes=self.random.random() < 0.4, at=self.step))
        else:
            send(ev.message(id, references=[above], at=self.step))

    def decide(self, id, kind, subject, value):
        view = self.view(id)
        seen = question(view, kind, subject).seen
        decisions.decide_many(OPERATOR, [decisions.Answer(view.pk, kind, subject, seen, value)], "Checked")

    def note(self, key, discarded):
        if discarded:
            self.discarded.setdefault(key, self.step)
        else:
            self.discarded.pop(key, None)

    def judge_artifact(self):
        source, artifact = self.random.choice(SOURCES), self.random.choice(ARTIFACTS)
        value = self.random.choice(["discard", "discard", "keep", "", "safe"])
        self.decide(source, "artifact-safe" if value == "safe" else "artifact-policy", artifact, value)
        self.note((source, artifact), value == "discard")

    def review(self):
        id, value = self.random.choice(IDS), self.random.choice(["safe"] * 4 + ["discarded", "discarded", "redo", ""])
        if warnings := self.view(id).warnings:
            warning = self.random.choice(warnings)
            self.decide(id, "review", warning.subject, value)
            if value != "redo":
                self.note((warning.source.id, id), value == "discarded")
            self.seen[id, warning.source.id] = self.rests_on(id, warning.source.id, self.warned())

    def act(self, action):
        self.step += 1
        with suppress(refusals.Refused):
            action()
        derive.catch_up()

    def warned(self):
        return set(WarningRow.objects.filter(level__in=SPREADING).values_list("task__a2a_id", "source__a2a_id"))

    def rests_on(self, id, source, warned):
        above, waiting = set(), [id]
        while waiting:
            new = {up for up in self.reads[waiting.pop()] if (up, source) in warned} - above
            above |= new
            waiting += new
        used = set(above)
        for task in {id, *above}:
            if source in self.reads[task]:
                used |= self.reads[task][source] or set(ARTIFACTS)
        return {self.discarded[source, what] for what in used if (source, what) in self.discarded}


def surfaces(client, token):
    """What each says of every task, once they are shown to agree."""
    queue = client.get("/review").context["groups"]
    queued = {task.id for group in queue for task, *_ in group["dependents"]}
    rows = {source: client.get(f"/review?agent=worker&task={source}") for source in SOURCES}
    found = {}
    for id in IDS:
        api = client.get("/api/v1/safety", {"agent": "worker", "taskId": id}, headers=token).json()
        page = client.get(f"/tasks/worker/{id}")
        panel = re.search("Its output (.*?) Why (.*)", text_of(page))
        assert BADGES[panel[1]] == api["safe"]
        assert [
            note for note in api["reasons"] + api["lookedAt"] + api["notSeen"] if note["text"] not in panel[2]
        ] == []
        assert (id in queued) == any(reason["code"] in ("warned", "to_redo") for reason in api["reasons"])
        for source, response in rows.items():
            for task, warning, _, answer in response.context["groups"][0]["dependents"]:
                if task.id == id:
                    assert (False if warning.standing in OPEN else answer.safe) == api["safe"]
            if source == id:
                in_queue = any(group["ref"].id == id for group in queue)
                lacks_policy = "no_policy" in report()["worker", id]["checks"]  # The queue lists those by type.
                assert ('id="settled"' in page.text) == (not in_queue and not lacks_policy)
        found[id] = api
    return found


@pytest.mark.parametrize("seed", range(10))
def test_page_queue_api_and_rebuild_agree(client, seed):
    client.force_login(people.add("operator", "operator", agents=None).user)
    token = {"Authorization": f"Bearer {create_token('asker', 'ask', None)}"}
    world = World(random := Random(seed))
    for _ in range(7):
        world.act(world.link)
    for _ in range(30):
        world.act(random.choice([world.link, world.judge_artifact, *[world.review] * 4]))

    answers, tasks, warned = surfaces(client, token), report(), world.warned()
    for id, source in warned:
        [warning] = [w for w in tasks["worker", id]["warnings"] if w["source"]["taskId"] == source]
        discards = world.rests_on(id, source, warned)
        assert warning["restsOnDiscarded"] == bool(discards)
        if discards - world.seen.get((id, source), set()) and warning["review"] != "discarded":
            assert (warning["review"] in OPEN, answers[id]["safe"]) == (True, False)
            assert tasks["worker", source]["settled"] is False
    for id in IDS:  # Resumes too.
        for source, declared in world.reads[id].items():
            assert (id, source) in warned or not any((source, artifact) in world.discarded for artifact in declared)

    WarningRow.objects.all().delete()
    rebuild()
    assert report() == tasks
    for id in IDS:
        assert client.get("/api/v1/safety", {"agent": "worker", "taskId": id}, headers=token).json() == answers[id]
