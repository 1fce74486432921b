"""What is discarded reopens all that rests on it."""

from itertools import pairwise

import pytest

from tasks.eventlog import record
from tasks.rules import discards
from tasks.rules.events import Decision
from tasks.rules.review import REVIEW, about
from tasks.rules.task import SAID
from tests.support import events as ev
from tests.support.recording import levels, send, task


def standings(ids):
    return [task(id)["warnings"][0]["review"] for id in ids]


def says(task_id, text="Half way there", **envelope):
    event = ev.status(task_id, "working", **envelope)
    event["statusUpdate"]["status"]["message"] = {"messageId": text, "role": "ROLE_AGENT", "parts": [{"text": text}]}
    return event


@pytest.fixture
def chain(story):
    """Adds `d` on `b`, and `e` on `d`."""
    send(ev.consumed("d", "b", "x", at=10), ev.consumed("e", "d", "x", at=11))


def test_a_discarded_result_reopens_all_below_it_until_it_is_taken_back(chain, decide):
    decide("u", "task-policy", "keep")
    for id in "abcde":
        decide(id, "review", "safe")
    assert task("u")["settled"] is True
    decide("b", "review", "discarded")
    assert (standings("abcde"), task("u")["settled"]) == (["safe", "discarded", "safe", "reopened", "reopened"], False)
    decide("b", "review", "safe")
    assert standings("abcde") == ["safe"] * 5


def test_a_verdict_holds_only_for_the_discards_that_were_seen(chain, decide):
    decide("b", "review", "discarded")
    decide("e", "review", "safe")
    decide("a", "review", "discarded")
    assert standings("be") == ["discarded", "reopened"]
    decide("e", "review", "safe")
    decide("a", "review", "safe")
    assert standings("e") == ["safe"]


def test_a_new_edge_to_an_old_discard_reopens_though_its_path_is_longer(chain, decide):
    decide("d", "review", "discarded")
    decide("c", "review", "safe")
    send(ev.consumed("c", "e", "x", at=12))
    assert (levels("c"), standings("c")) == ({"u": "likely"}, ["reopened"])


def test_a_safe_artifact_does_not_clear_what_rests_on_a_discarded_result(chain, decide):
    decide("b", "review", "discarded")
    decide("u", "artifact-safe", "safe", "one")
    assert standings("abde") == ["cleared", "discarded", "open", "open"]


def test_a_long_chain_of_discards_still_notices_one_more(story, decide):
    ids = ["a", *map(str, range(discards.MOST + 3))]
    send(*(ev.consumed(id, above, "x", at=10) for above, id in pairwise(ids)))
    for id in ids[1:-1]:
        decide(id, "review", "discarded")
    decide(ids[-1], "review", "safe")
    assert standings(ids[-1:]) == ["safe"]
    decide("a", "review", "discarded")
    assert standings(ids[-1:]) == ["reopened"]


def test_a_verdict_from_the_first_release_holds_for_the_discards_before_it(story, decide):
    decide("u", "artifact-policy", "discard", "one")
    record.decide("worker", "c", Decision(REVIEW, about("worker", "u"), "safe", detail={"weight": "2.2.1.0"}))
    record.decide("worker", "b", Decision(REVIEW, about("worker", "u"), "safe", detail={"weight": "1.0.0.0"}))
    assert standings("bc") == ["safe"] * 2
    decide("u", "artifact-policy", "discard", "two")
    decide("a", "review", "discarded")
    assert standings("bc") == ["reopened"] * 2


def test_a_discard_covers_an_artifact_that_was_declared_and_never_seen(story, decide):
    send(ev.consumed("r", "u", "unseen", resumes=True, at=10), ev.consumed("fresh", "u", resumes=True, at=10))
    decide("u", "task-policy", "discard")
    assert (levels("r"), levels("fresh")) == ({"u": "confirmed"}, {"u": "resumed"})


@pytest.fixture
def talker(db):
    """`t` only says something, and `p` delegated to it."""
    send(says("t", at=1), ev.delegated("p", "t", at=1), ev.status("t", "canceled", at=2))


def test_a_discard_covers_what_a_task_said(talker, decide):
    decide("p", "review", "safe")
    decide("t", "task-policy", "discard")
    assert (standings("p"), task("p")["warnings"][0]["usedDiscarded"]) == (["reopened"], True)
    decide("t", "artifact-policy", "keep", SAID)
    assert standings("p") == ["safe"]


def test_what_a_task_said_is_vouched_for_until_more_of_it_arrives(talker, decide):
    decide("t", "artifact-safe", "safe", SAID)
    assert standings("p") == ["cleared"]
    send(says("t", "And a late word", at=1.5))
    assert standings("p") == ["open"]


def test_marking_every_artifact_safe_is_enough_for_a_task_that_also_spoke(story, decide):
    send(says("u", at=1))
    for id in ("one", "two", "three"):
        decide("u", "artifact-safe", "safe", id)
    assert standings("abc") == ["cleared"] * 3
    decide("u", "artifact-policy", "discard", SAID)
    assert standings("abc") == ["cleared", "cleared", "open"]
