"""POST /v1/traces on a real server."""

import gzip
from concurrent.futures import ThreadPoolExecutor

import pytest
from google.rpc.status_pb2 import Status
from hypothesis import given, settings
from hypothesis import strategies as st
from opentelemetry.exporter.otlp.proto.http import Compression
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor

from tasks.rules.refusals import Refused
from tasks.wire import otlp
from tasks.wire.limits import Limits
from tests.support.waiting import wait_for
from tests.usage.helpers import export, span

JSON, PROTOBUF = "application/json", "application/x-protobuf"


@pytest.fixture(scope="module")
def token(server):
    return server.add_agent("traced")


def post(server, token, body, kind=JSON, **headers):
    headers |= {"Authorization": f"Bearer {token}", "Content-Type": kind}
    return server.http.post("/v1/traces", content=body, headers=headers)


@pytest.mark.parametrize("compression", [Compression.NoCompression, Compression.Gzip])
def test_a_real_exporter(server, token, compression):
    headers = {"Authorization": f"Bearer {token}"}
    exporter = OTLPSpanExporter(f"{server.url}/v1/traces", headers=headers, compression=compression, timeout=60)
    provider = TracerProvider()
    provider.add_span_processor(SimpleSpanProcessor(exporter))  # Each span in a request of its own.
    tracer = provider.get_tracer("test")
    call = {"gen_ai.request.model": "gpt-4o", "gen_ai.usage.input_tokens": 1000, "gen_ai.usage.output_tokens": 100}
    with tracer.start_as_current_span("SendMessage", attributes={"a2a.task.id": compression.name}):
        for _ in range(2):
            with tracer.start_as_current_span("step"):
                tracer.start_span("chat", attributes=call).end()
        assert server.task("traced", compression.name) is None
    provider.shutdown()
    task = server.task("traced", compression.name)
    assert (task["tokens"], task["spend"][0]["total"]) == ({"input": 2000, "output": 200, "unpriced": 0}, "0.007")


def test_a_span_waits_through_a_crash(server, token):
    assert post(server, token, export(span(2, 1, tokens=(100, 10)))).json() == {}
    server.kill()
    server.start()
    post(server, token, gzip.compress(export(span(1, task="restarted"))), **{"Content-Encoding": "gzip"})
    assert server.task("traced", "restarted")["tokens"]["input"] == 100


def test_parents_and_children_that_come_at_once_find_each_other(server, token):
    pairs = [(span(n, task="race"), span(n + 1, n, tokens=(1, 0))) for n in range(100, 140, 2)]
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(lambda one: post(server, token, export(one)), [one for pair in pairs for one in pair]))
    assert {answer.status_code for answer in answers} == {200}
    assert server.task("traced", "race")["tokens"]["input"] == 20


def test_a_bad_span_is_named_and_the_rest_are_taken(server, token):
    answer = post(server, token, export(span(11, trace="zz"), span(12, task="partly", tokens=(7, 0))))
    assert answer.json()["partialSuccess"] == {
        "rejectedSpans": "1",
        "errorMessage": "traceId and spanId: they must be 32 and 16 hexadecimal digits",
    }
    assert server.task("traced", "partly")["tokens"]["input"] == 7


def test_a_token_writes_only_its_own_agent(server, token):
    server.add_agent("neighbour")
    call = span(21, task="whose", tokens=(7, 0))
    answer = post(server, token, export(call, resource={"taskwake.agent": "neighbour"}))
    assert answer.json()["partialSuccess"]["rejectedSpans"] == "1"
    assert server.task("neighbour", "whose") is None
    post(server, server.token("admin"), export(call, resource={"service.name": "neighbour"}))
    assert server.task("neighbour", "whose")["tokens"]["input"] == 7
    assert post(server, "wrong", export(call)).status_code == 401
    assert post(server, server.token("viewer"), export(call)).status_code == 403


@pytest.mark.parametrize(
    ("body", "kind", "status", "cause"),
    [
        (b"{", JSON, 400, "in JSON"),
        (b'{"resourceLogs": []}', JSON, 400, "resourceSpans"),
        (b"\xff\xff", "application/x-protobuf", 400, "in protobuf"),
        (b"{}", "text/plain", 415, "Content-Type"),
        (export(*[{}] * (otlp.MOST_SPANS + 1)), JSON, 413, "20000 spans"),
    ],
    ids=["json", "logs", "protobuf", "type", "many"],
)
def test_refusals(server, token, body, kind, status, cause):
    answer = post(server, token, body, kind)
    assert answer.status_code == status and cause in error_of(answer, kind)


def error_of(answer, sent_as):
    if sent_as == PROTOBUF:
        assert answer.headers["Content-Type"] == PROTOBUF
        return Status.FromString(answer.content).message
    assert answer.headers["Content-Type"] == JSON and answer.json()["error"] == answer.json()["message"]
    return answer.json()["message"]


@pytest.mark.parametrize("kind", [JSON, PROTOBUF])
def test_every_error_is_in_the_requests_encoding(server, token, kind):
    stranger = post(server, "wrong", b"", kind)
    assert (stranger.status_code, stranger.headers["WWW-Authenticate"]) == (401, "Bearer")
    assert "token" in error_of(stranger, kind)
    assert "gzip" in error_of(post(server, token, b"x", kind, **{"Content-Encoding": "br"}), kind)
    assert "16 MiB" in error_of(post(server, token, b" " * 17 * 2**20, kind), kind)


def test_an_unread_model_span_is_named_in_the_agents_health(server, token):
    call = span(31, task="unread", extra={"gen_ai.operation.name": "chat", "acme.input_tokens": 5})
    assert post(server, token, export(call, library="acme-tracer")).json() == {}
    wait_for(lambda: "acme-tracer" in server.get("/api/v1/agents").text)


def test_gzip_is_bounded(server, token):
    answer = post(server, token, gzip.compress(b" " * 17 * 2**20), **{"Content-Encoding": "gzip"})
    assert answer.status_code == 413 and "16 MiB" in answer.text


SOUND = export(span(2, 1, task="t", tokens=(100, 10)))


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.integers(0, len(SOUND)), st.integers(0, 30), st.binary(max_size=8), st.booleans())
def test_any_bytes_give_spans_or_a_named_error(start, length, noise, json):
    try:
        read = otlp.read_export(SOUND[:start] + noise + SOUND[start + length :], json=json, limits=Limits())
    except Refused as error:
        assert "OTLP" in str(error) or "resourceSpans" in str(error)
    else:
        assert len(read) <= 1


def test_a_delegation_needs_each_agents_own_word(server, token):
    boss = server.add_agent("boss")
    above = [span(n, task="plan", trace="ef" * 16) for n in range(1, 21)]
    below = [span(n + 100, n, task=f"part{n}", tokens=(1, 0), trace="ef" * 16) for n in range(1, 21)]
    forged = post(server, token, export(*above, resource={"taskwake.agent": "boss"}))
    assert forged.json()["partialSuccess"]["rejectedSpans"] == "20"
    post(server, token, export(below[0]))
    assert server.task("boss", "plan") is None

    sends = [send for pair in zip(above, below, strict=True) for send in zip((boss, token), pair, strict=True)]
    with ThreadPoolExecutor(4) as pool:  # At once, so that each must not miss the other.
        assert {a.status_code for a in pool.map(lambda s: post(server, s[0], export(s[1])), sends)} == {200}
    assert len(server.task("boss", "plan")["references"]) == 20
