import gzip
import itertools
import tracemalloc
import zlib

import httpx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tasks.agents.bodies import Allowance, read_all, read_events
from tasks.agents.failures import NoAnswer, TooLarge

LIMIT = 1_000_000


def response(pieces, encoding="identity"):
    async def body():
        for piece in pieces:
            yield piece

    return httpx.Response(200, headers={"Content-Encoding": encoding}, content=body())


async def events_of(answer, allowance):
    return [event async for events in read_events(answer, allowance) for event in events]


@pytest.mark.parametrize("read", [read_all, events_of])
@pytest.mark.parametrize("kind", ["endless", "endless lines", "bomb"])
async def test_too_much_is_refused_in_bounded_memory(read, kind):
    if kind == "bomb":
        answer = response([gzip.compress(b"data: " + bytes(50 * LIMIT), 1)], "gzip")
    else:
        answer = response(itertools.repeat(b"data: " + b"x" * 60_000 + b"\n" * (kind == "endless lines"), 1_000))
    allowance = Allowance(LIMIT)
    tracemalloc.start()
    try:
        with pytest.raises(TooLarge, match="limit of 1,000,000 bytes"):
            await read(answer, allowance)
        assert tracemalloc.get_traced_memory()[1] < 3 * LIMIT
    finally:
        tracemalloc.stop()
    assert allowance.held == 0


async def test_the_unfinished_answers_of_one_agent_are_bounded_together():
    allowance = Allowance(LIMIT)
    allowance.held = 4 * LIMIT
    assert await read_all(response([b"small"]), allowance) == b"small"
    with pytest.raises(TooLarge, match="together"):
        await read_all(response([bytes(LIMIT // 2)]), allowance)


@pytest.mark.parametrize(("encoding", "words"), [("br", "not asked for"), ("gzip", "damaged")])
async def test_an_encoding_that_cannot_be_read_is_named(encoding, words):
    with pytest.raises(NoAnswer, match=words):
        await read_all(response([b"not compressed"], encoding), Allowance(LIMIT))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be"])
async def test_an_answer_is_given_as_utf_8(encoding):
    assert await read_all(response(['"Grüße"'.encode(encoding)]), Allowance(LIMIT)) == '"Grüße"'.encode()


@pytest.mark.parametrize(("encoding", "compress"), [("gzip", gzip.compress), ("deflate", zlib.compress)])
async def test_a_compressed_answer_is_read_to_its_end_and_no_further(encoding, compress):
    body = b"[" + b"1234567," * 50_000 + b"0]"
    packed = compress(body) + b"\r\n"
    assert await read_all(response([packed[:5], packed[5:]], encoding), Allowance(LIMIT)) == body


@settings(max_examples=60, deadline=None, derandomize=True)
@given(end=st.sampled_from([b"\n", b"\r\n", b"\r"]), cuts=st.sets(st.integers(1, 60)))
async def test_events_read_the_same_however_they_are_cut(end, cuts):
    stream = end.join([b": ping", b"", b"event: x", b"data: {", b"data:}", b"", b"data: 2", b"", b"data: cut off"])
    pieces = [stream[start:stop] for start, stop in itertools.pairwise([0, *sorted(cuts), None])]
    assert await events_of(response(filter(None, pieces)), Allowance(LIMIT)) == [b"{\n}", b"2"]
