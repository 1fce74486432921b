"""Each provider's real client against the scripted model server, which keeps the true cost. One process runs all."""

import json
import os
import subprocess
from itertools import pairwise
from pathlib import Path
from types import SimpleNamespace

import pytest

from tasks.rules import estimates
from tasks.rules.task import ModelCall
from tests.peers import environments, model_server
from tests.reporter.conftest import REPORTER, Receiver

pytestmark = pytest.mark.slow

KEY = "sk-never-to-be-seen"
HOLD, READ = 100, 100  # The server stops after so many words, and the client gives up after so many chunks.
CLIENTS = (
    *("openai", "openai-async", "azure", "responses", "responses-async", "anthropic", "anthropic-async"),
    *("anthropic-bedrock", "anthropic-vertex", "gemini", "gemini-async", "converse", "invoke", "requests"),
    *("litellm-openai", "litellm-openai-async"),
    *("litellm-anthropic-async", "litellm-gemini-async", "litellm-bedrock-async"),
)
ASYNC = [client for client in CLIENTS if client.endswith("async")]
HELD = {"words": 150, "hold": HOLD}
# How each call ends, the clients that try it, and its script.
WAYS = {
    "whole": (CLIENTS, {"cached": 100}),
    "streamed": (CLIENTS, {"cached": 100}),
    "refused": (CLIENTS, {"error": 400}),
    "broken": (CLIENTS, {"words": 150, "drop": HOLD}),
    "abandoned": (CLIENTS, HELD),
    "unanswered": (ASYNC, HELD),
    "closed": (("openai", "anthropic", "converse", "invoke"), HELD),
    "timeout": (["openai"], HELD),
    "retried": (["openai"], {"error": 500}),
    "unreachable": (("openai", "converse", "litellm-anthropic-async"), {}),
    "uncounted": (["openai"], {"words": 150}),
    "tool": (["openai"], {"tool": "look"}),
    "thread": (["openai"], {}),
    "pooled": (("openai", "converse"), {}),
    "outliving": (["openai"], HELD),
    "exiting": (["openai"], HELD),
}


def names(*ways):
    return [f"{way}.{client}" for way in ways for client in WAYS[way][0]]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    receiver = Receiver()
    scenarios = {
        name: (*name.split("."), model_server.prompt(name=name, **WAYS[name.split(".")[0]][1])) for name in names(*WAYS)
    }
    with model_server.start() as server:
        home = tmp_path_factory.mktemp("home")
        env = server.env | {"PATH": os.environ["PATH"], "HOME": str(home), "PYTHONPATH": str(REPORTER)}
        done = subprocess.run(
            [environments.frameworks(), Path(__file__).with_name("agents") / "model_clients.py"],
            input=json.dumps({"url": server.url, "key": KEY, "scenarios": scenarios, "chunks_before_abort": READ}),
            env=env | {"TASKWAKE_URL": receiver.url, "TASKWAKE_TOKEN": "secret"},
            capture_output=True,
            text=True,
            timeout=240,
        )
        receiver.stop()
        assert done.returncode == 0, done.stderr
        truth = {name: server.calls(name) for name in (*scenarios, "nobody")}

    def events(name):
        return [event for event in receiver.stored if event.get("call", {}).get("taskId") == name]

    def calls(name):
        return list({event["call"]["callId"]: event["call"] for event in events(name)}.values())

    return SimpleNamespace(done=done, receiver=receiver, truth=truth, events=events, calls=calls, scenarios=scenarios)


def test_no_call_is_disturbed(run):
    assert run.done.stdout == ""
    assert "Taskwake could not" not in run.done.stderr
    greeting = run.receiver.greetings[-1]
    assert "calls" in greeting["sees"]
    assert greeting["blind"] == []
    assert {"openai", "anthropic", "google-genai", "boto3", "litellm"} <= set(greeting["found"])


@pytest.mark.parametrize("name", names("whole", "streamed", "tool", "thread", "pooled", "outliving"))
def test_a_finished_call_is_exact(run, name):
    [true], [call] = run.truth[name], run.calls(name)
    cached = {"cacheRead": true.cached_tokens} if true.cached_tokens else {}
    assert (call["state"], call["model"], call["host"]) == ("finished", true.model, "127.0.0.1")
    assert call["tokens"] == {"input": true.input_tokens, "output": true.output_tokens} | cached
    assert call.get("responseId") == (None if true.api == "converse" else true.response_id)
    assert call["size"]["output"] == len(true.text.encode()) + (len("look") if "tool" in name else 0)
    assert run.events(name)[0]["call"]["state"] == "inFlight"


def test_the_provider_is_named_only_when_the_request_shows_it(run):
    named = {client: run.calls(f"whole.{client}")[0].get("provider") for client in CLIENTS}
    on_bedrock = dict.fromkeys(("anthropic-bedrock", "converse", "invoke", "litellm-bedrock-async"), "aws.bedrock")
    elsewhere = {"azure": "azure.ai.openai", "anthropic-vertex": "gcp.vertex_ai"}
    assert named == dict.fromkeys(CLIENTS) | on_bedrock | elsewhere


@pytest.mark.parametrize("name", names("broken", "abandoned", "closed", "exiting"))
def test_an_aborted_call_is_estimated_within_a_quarter(run, name):
    [true], [call] = run.truth[name], run.calls(name)
    assert call["state"] == "aborted"
    assert estimated(call) == pytest.approx((true.input_tokens, true.output_tokens), rel=0.25)


@pytest.mark.parametrize("name", names("unanswered", "timeout"))
def test_a_call_given_up_before_its_answer_has_only_its_input(run, name):
    [true], [call] = run.truth[name], run.calls(name)
    assert call["state"] == "aborted"
    assert call["size"] == {"input": len(run.scenarios[name][2].encode())}
    assert estimated(call)[0] == pytest.approx(true.input_tokens, rel=0.25)


@pytest.mark.parametrize("name", names("refused", "unreachable", "retried"))
def test_a_call_that_is_not_billed_has_failed(run, name):
    calls = run.calls(name)
    assert {(call["state"], "tokens" in call) for call in calls} == {("failed", False)}
    assert "unreachable" in name or len(calls) == len(run.truth[name]) == (2 if "retried" in name else 1)


def test_usage_is_not_asked_for_on_the_agents_behalf(run):
    [true], [call] = run.truth["uncounted.openai"], run.calls("uncounted.openai")
    assert (call["state"], call.get("tokens")) == ("finished", None)
    assert estimated(call) == pytest.approx((true.input_tokens, true.output_tokens), rel=0.25)


def test_a_pooled_thread_keeps_no_task(run):
    assert len(run.truth["nobody"]) == 2
    assert {call["taskId"] for call in run.receiver.bodies("call")} == set(run.scenarios)
    assert [len(run.calls(name)) for name in names("pooled")] == [1, 1]


def test_a_cancel_request_brings_the_size_so_far(run):
    [cancel] = [event["time"] for event in run.receiver.stored if "cancelRequest" in event]
    events = run.events("outliving.openai")
    before = [event["call"] for event in events if event["time"] <= cancel][-1]
    words = run.truth["outliving.openai"][0].text.split(" ")
    assert before["state"] == "inFlight"
    assert before["size"]["output"] in [len(" ".join(words[:count]).encode()) for count in (READ - 1, HOLD)]
    assert events[-1]["time"] > cancel


def test_only_a_stream_that_is_still_open_lasts_until_the_exit(run):
    [end] = [event["time"] for event in run.receiver.stored if "spend" in event]
    assert [name for name in run.scenarios if run.events(name)[-1]["time"] > end] == ["exiting.openai"]


def test_prompts_answers_and_keys_stay_in_the_process(run):
    ours = [line for line in run.done.stderr.splitlines() if "taskwake" in line.lower()]
    told = json.dumps([run.receiver.received, run.receiver.greetings]) + "\n".join(ours)
    prose = model_server.PROSE
    assert KEY not in told
    assert "[[name=" not in told
    assert not [pair for pair in map(" ".join, pairwise(prose)) if len(pair) > 9 and pair in told]


def estimated(call):
    """By the dashboard's rule, from the sizes alone."""
    sizes = {"input_size": call["size"]["input"], "output_size": call["size"].get("output")}
    tokens = estimates.tokens_of(ModelCall("c", "aborted", 0, 0, **sizes), None)
    return tokens.input, tokens.output
