"""Keep, bill or discard."""

from django.core.management import call_command

from tasks.services.rebuild import rebuild
from tests.support import events as ev
from tests.support.recording import report, send, task


def billed():
    found = task("u")
    return found["policy"], found["spend"][0]["billable"]


def uses():
    return [artifact["use"] for artifact in task("u")["artifacts"]]


def test_a_task_takes_the_first_policy_set_after_its_end_and_keeps_it(story):
    assert (billed(), uses(), task("u")["checks"]) == (
        (None, None),
        ["undecided", "undecided", "unfinished"],
        ["no_policy"],
    )
    call_command("policy", "set", "translation", "bill")
    call_command("policy", "set", "translation", "discard")
    assert (billed(), uses(), task("u")["checks"]) == (("bill", "3"), ["usable", "usable", "unfinished"], [])
    send(ev.task("later", "canceled", type="translation"))
    assert task("later")["policy"] == "discard"


def test_a_type_that_arrives_after_the_end_decides(db):
    call_command("policy", "set", "worker", "keep")
    call_command("policy", "set", "translation", "bill")
    send(ev.status("u", "canceled", at=9))
    assert task("u")["policy"] == "keep"
    send(ev.task("u", type="translation", at=0))
    assert task("u")["policy"] == "bill"


def test_overrides_for_a_task_and_an_artifact(story, decide):
    call_command("policy", "set", "translation", "keep")
    decide("u", "task-policy", "bill")
    decide("u", "artifact-policy", "discard", "two")
    assert (billed(), uses()) == (("bill", "1"), ["usable", "discarded", "unfinished"])
    assert [task(id)["warnings"][0]["usedDiscarded"] for id in "abc"] == [False, False, True]
    decide("u", "task-policy", "")
    assert billed() == ("keep", "0")


def test_discarding_deletes_nothing_and_survives_a_rebuild(story, decide):
    digests = [artifact["sha256"] for artifact in task("u")["artifacts"]]
    decide("u", "task-policy", "discard")
    decide("a", "review", "discarded")
    live = report()
    rebuild()
    assert report() == live
    assert (uses(), [artifact["sha256"] for artifact in task("u")["artifacts"]]) == (["discarded"] * 3, digests)
