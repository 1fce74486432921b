"""Our bodies, riding in an update's metadata."""

from tasks.rules.events import Effect, Spend, Status
from tests.support import events as ev
from tests.wire.reading import read

INCREMENT, TOTAL = {"amount": "1"}, {"amount": "2", "counter": "run"}
OURS = {"taskwake": {"spend": [INCREMENT, TOTAL], "effect": {"kind": "mail"}, "decision": {"kind": "task-policy"}}}
READ = (Spend(10**9, origin="metadata"), Spend(2 * 10**9, counter="run", origin="metadata"), Effect("mail"))


def test_an_update_carries_all_but_decisions():
    assert read(ev.status("t", "working", metadata=OURS)).carried == READ


def test_on_a_chunk_and_on_its_artifact_they_count_once():
    chunk = ev.chunk("t", "a")
    chunk["artifactUpdate"]["artifact"]["metadata"] = OURS
    assert read(chunk).carried == READ
    chunk["artifactUpdate"]["metadata"] = OURS
    assert read(chunk).carried == READ


def test_a_snapshot_carries_only_running_totals():
    assert read({"id": "t", "status": {}, "metadata": OURS}).carried == (READ[1],)


def test_a_bad_extra_does_not_cost_the_state_change():
    event, notes = ev.status("t", "canceled", metadata={"taskwake": {"spend": [{"amount": -1}, TOTAL]}}), []
    event["statusUpdate"]["status"]["message"] = 7

    found = read(event, notes)

    assert (found.body, found.carried) == (Status("canceled"), (READ[1],))
    assert [note.text.partition(" (")[0] for note in notes] == [
        "statusUpdate.metadata.taskwake.spend.amount: must not be negative, but is -1",
        "statusUpdate.status.message: must be an object, not 7",
    ]
