"""The pages are driven in process. The test answers for the agent, through the outbox's own functions."""

import html
import json
import re
from urllib.parse import urlencode

import pytest
from django.conf import settings

from tasks.derived import derive
from tasks.eventlog.record import Batch
from tasks.models.outbox import Attempt
from tasks.queries.tasks import get_task
from tasks.services import agents, dispatch, people
from tasks.wire.events import read_event
from tests.support import events as ev
from tests.support.recording import send


class Desk:
    def __init__(self, client):
        self.client = client

    def sign_in(self, role, scope=None):
        self.client.force_login(people.add(f"{role}-{len(scope or ())}", role, agents=scope).user)

    def view(self, task_id, agent="worker"):
        derive.catch_up()
        return get_task(agent, task_id, None)

    def open(self, path, task_id, agent="worker", **more):
        """A dialog, as a function that submits it as it was filled in, with some changes."""
        url = f"{path}?{urlencode({'agent': agent, 'task': task_id, **more})}"
        page = self.client.get(url)
        assert page.status_code == 200, page.content.decode()
        text = page.content.decode()
        fields = {"seen": html.unescape(re.search(r'name="seen" value="([^"]*)"', text)[1]), "reason": "Called off"}
        fields["artifact"] = re.findall(r'name="artifact" value="([^"]*)" checked', text)
        return lambda **changes: self.client.post(url, fields | changes)

    def do(self, path, task_id, agent="worker", **more):
        """Confirms a dialog, and gives the message that then waits to be sent."""
        response = self.open(path, task_id, agent, **more)()
        assert response.status_code == 302, response.content.decode()
        return json.loads(Attempt.objects.get(open=True).message)

    def refusal(self, answer, task_id=None, agent="worker", **more):
        response = self.client.get(answer, {"agent": agent, "task": task_id, **more}) if task_id else answer
        assert response.status_code == 409
        return html.unescape(response.content.decode())

    def agent_starts(self, task_id, echo=True):
        attempt = Attempt.objects.get(open=True)
        history = [json.loads(attempt.message)] if echo else []
        self.agent_answers({"task": {"id": task_id, "status": {"state": "TASK_STATE_WORKING"}, "history": history}})

    def agent_answers(self, body):
        attempt = Attempt.objects.get(open=True)
        event = read_event(json.dumps(body).encode(), source="reply", agent=attempt.agent.name, limits=settings.LIMITS)
        dispatch.accept_message(attempt, Batch([event]), "It answered.")

    def agent_fails(self, result):
        dispatch.finish(Attempt.objects.get(open=True), result, "Out of order.")

    def agent_ends(self, task_id, state="completed", *before, agent="worker"):
        send(*before, ev.status(task_id, state), agent=agent)
        for pk in dispatch.ended_messages():
            dispatch.conclude_message(pk)


@pytest.fixture
def desk(db, client):
    for name in ("worker", "other"):
        agents.save(name, url="http://127.0.0.1:9")  # Nothing is sent: no job runs.
    desk = Desk(client)
    desk.sign_in("admin")
    return desk
