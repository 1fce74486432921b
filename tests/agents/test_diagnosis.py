import pytest

from tasks.agents import diagnosis
from tasks.models.agents import Agent
from tests.agents.scripted import CARD, Raw
from tests.support.scratch import free_port


@pytest.fixture(autouse=True)
def patience(monkeypatch):
    monkeypatch.setattr(diagnosis, "_CALL_SECONDS", 45)
    monkeypatch.setattr(diagnosis, "_SECONDS", 120)


def findings(url):
    return {finding.topic: finding for finding in diagnosis.test_connection(Agent(name="worker", url=url))}


def test_a_real_agent_is_described_and_left_alone(peer):
    before = peer.calls("cancel"), peer.calls("send")
    found, legacy = findings(peer.url), peer.kind == "py03"
    assert f"A2A {'0.3' if legacy else '1.0'} over JSON-RPC" in found["Agent card"].text
    assert (found["GetTask"].works, found["Finding tasks"].works) == (True, None if legacy else True)
    assert ("Follow tasks by id" in found["Finding tasks"].remedy) == legacy
    assert found["Cancel"].works is None
    assert (peer.calls("cancel"), peer.calls("send")) == before


def test_no_url_and_no_listener_each_have_a_remedy():
    assert "Enter the URL" in findings("")["Agent card"].remedy
    assert "Check that the agent runs" in findings(f"http://127.0.0.1:{free_port()}")["Agent card"].remedy


@pytest.mark.parametrize(
    ("call", "answer", "topic", "words"),
    [
        (CARD, Raw([], 404), "Agent card", "HTTP 404"),
        (CARD, Raw([b"<html>"]), "Agent card", "not a card"),
        (CARD, Raw([b'{"url": "http://other.invalid/"}']), "Agent card", "not the registered origin"),
        (CARD, Raw([], 401), "Sign-in", "HTTP 401"),
        ("GetTask", Raw([], 403), "Sign-in", "HTTP 403"),
        ("GetTask", Raw([b'{"detail": "Not Found"}'], 404), "GetTask", "HTTP 404"),
        ("ListTasks", Raw([b"<html>"]), "Finding tasks", "not a list"),
    ],
)
def test_a_fault_is_named_with_what_to_do(scripted, call, answer, topic, words):
    scripted.answers[call] = lambda _: answer
    [fault] = [finding for finding in findings(scripted.url).values() if finding.works is False]
    assert fault.topic == topic
    assert words in fault.text
    assert fault.remedy
