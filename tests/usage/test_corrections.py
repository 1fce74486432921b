"""Seeing what a price would change, and correcting past charges."""

import pytest
from django.core.management import CommandError, call_command
from django.db import transaction

from tasks import clock
from tasks.eventlog import repricing, turns
from tasks.eventlog.repricing import Change, Total
from tasks.models.access import AuditEntry
from tasks.models.log import EventRow
from tasks.models.prices import PriceRow
from tasks.queries import tasks
from tasks.rules.access import COMMAND_LINE
from tasks.rules.refusals import Refused
from tasks.rules.units import UNIT
from tasks.services import agents, erasure, exports, prices
from tests.actions.walk import Browser, Script
from tests.files.importing import ingest
from tests.support import events as ev
from tests.usage.helpers import adk, document, figures, price, send, update

pytestmark = pytest.mark.django_db
TOKENS = {"input": 100, "output": 10}
CENT = UNIT // 100


def used(task_id="t", model="house", **fields):
    return ev.spend(task_id, model=model, tokens=TOKENS, **fields)


def mistype(*events, model="house"):
    """The events are charged a hundred times too much, and then the right price is set."""
    price(model, 100_000, 200_000)
    send(*events)
    price(model)


def correct(model="house", **options):
    return prices.correct_price(COMMAND_LINE, model, "A typo", **options)


def logged():
    return list(AuditEntry.objects.filter(action="price.correct").values_list("subject", flat=True))


def test_a_correction_does_what_its_preview_said_and_is_logged_once():
    price("other", 100_000, 200_000)
    mistype(used(), used(model="Proxy/House"), used(amount="1"), used("u"), used("v", "other"))
    price("other")
    shown = prices.preview(COMMAND_LINE, "house")
    assert (figures()[3], logged()) == ("25", [])
    assert correct(seen=shown.seen) == shown.correcting == Change(2, Total(37 * UNIT), Total(136 * CENT))
    assert [figures(id)[3] for id in "tuv"] == ["1.24", "0.12", "12"]
    assert (correct(), logged()) == (Change(), ["house"])
    [(_, made)] = tasks.get_task("worker", "t", None).task.decisions
    assert (made.value, made.by, made.reason) == ("corrected, from 25 USD to 1.24 USD", COMMAND_LINE.name, "A typo")


def test_a_proposed_price_is_previewed_and_not_stored():
    send(used("u"))
    mistype(used())
    prices.remove_price(COMMAND_LINE, "house")
    send(used("v"))
    log = list(EventRow.objects.values_list())
    shown = prices.preview(COMMAND_LINE, "house", input=1000 * UNIT, output=2000 * UNIT)
    assert (shown.current, shown.proposed.input) == (None, 1000 * UNIT)
    assert shown.setting == Change(1, Total(0, 110), Total(12 * CENT))
    assert shown.correcting == Change(2, Total(24 * UNIT), Total(24 * CENT))
    assert (list(EventRow.objects.values_list()), PriceRow.objects.count()) == (log, 0)


def test_a_preview_says_what_it_left_out(monkeypatch):
    monkeypatch.setattr(prices, "MOST_PREVIEWED", 2)
    mistype(*map(used, "tuv"))
    shown = prices.preview(COMMAND_LINE, "house")
    assert (shown.correcting.tasks, shown.unexamined, correct().tasks) == (2, 1, 3)


def test_the_parts_of_a_cancel_and_running_totals_follow():
    reading = ev.spend("t", model="house", tokens={"input": 200, "output": 20}, counter="c", at=4)
    mistype(used(counter="c", at=1), ev.cancel_request("t", at=2), used(at=3), reading, update(5, state="canceled"))
    correct()
    [spend] = document()["spend"]
    assert [spend[part] for part in ("before", "window", "uncertain", "total")] == ["0.12", "0.12", "0.12", "0.36"]


def test_since_leaves_earlier_charges():
    mistype(used(at=1), used(at=2), used("u", at=1))
    assert correct(since=prices.read_since(ev.stamp(2))).tasks == 1
    assert (figures()[3], figures("u")[3]) == ("12.12", "12")


@pytest.mark.parametrize(
    ("model", "sent", "want"), [("gpt-4o", "gpt-4o-2024-08-06", (0, "0.00035")), ("house", "house", (110, None))]
)
def test_a_removed_price_gives_way_to_the_list_price_or_none(model, sent, want):
    mistype(used(model=sent), model=model)
    prices.remove_price(COMMAND_LINE, model)
    assert correct(model).tasks == 1
    assert figures()[2:] == want


def test_a_list_price_is_corrected_to_yours():
    send(used(model="gpt-4o-2024-08-06"))
    price("gpt-4o")
    correct("gpt-4o")
    assert figures()[3] == "0.12"


def test_calls_keep_the_default_model_that_they_had():
    agents.save("worker", model="house")
    mistype(update(1, adk("a", 100, 10)))
    agents.save("worker", model="gpt-4o")
    assert (correct("gpt-4o").tasks, correct().tasks, figures()[3]) == (0, 1, "0.12")


def test_an_erased_task_is_corrected_and_an_export_keeps_the_correction():
    with transaction.atomic():
        mistype(used(), used("u", provider="ollama"), ev.status("u", "completed"))
        erasure.erase(COMMAND_LINE, "worker", "u", "Asked for")
        assert correct().tasks == 2
        exported = b"".join(exports.lines())
        assert ingest(exported).added == 0
        transaction.set_rollback(True)
    assert ingest(exported).clean
    assert [figures(id)[3] for id in "tu"] == ["0.12", "0.12"]
    assert [made.kind for _, made in tasks.get_task("worker", "t", None).task.decisions] == ["price"]


def test_a_correction_does_not_put_retention_off():
    mistype(used(at=1), ev.status("t", "completed", at=2))
    EventRow.objects.update(received_at=clock.now() - 10**13)
    correct()
    assert erasure.retain(COMMAND_LINE, 30, dry_run=True) == 1


def test_an_interrupted_correction_is_on_record_and_can_be_finished(monkeypatch):
    mistype(used(), used("u"))
    steps = iter([repricing.apply])
    with monkeypatch.context() as patch, pytest.raises(StopIteration):
        patch.setattr(turns, "EVENTS_A_TURN", 1)
        patch.setattr(repricing, "apply", lambda *arguments: next(steps)(*arguments))
        correct()
    assert (logged(), correct().tasks) == (["house"], 1)
    assert [figures(id)[3] for id in "tu"] == ["0.12", "0.12"]


def test_a_stale_preview_is_refused():
    mistype(used())
    seen = prices.preview(COMMAND_LINE, "house").seen
    price(input=5)
    with pytest.raises(Refused, match="changed since you looked"):
        correct(seen=seen)
    assert figures()[3] == "12"


def test_by_command(capsys):
    mistype(used())
    call_command("price", "set", "house", "--input=0", "--output=1000", "--dry-run")
    call_command("price", "correct", "house", "--dry-run")
    with pytest.raises(CommandError, match="Give a reason"):
        call_command("price", "correct", "house")
    with pytest.raises(CommandError, match="--since: it must be a date"):
        call_command("price", "correct", "house", "--since=May")
    call_command("price", "correct", "house", "--reason=A typo", "--since=2026-03-01")
    now = "Now: --input 1000 --output 2000 --cache-read 1000 --cache-write 1000"
    assert capsys.readouterr().out.splitlines() == [
        now,
        "Proposed: --input 0 --output 1000 --cache-read 0 --cache-write 0",
        "Setting it would price the tokens of 0 tasks.",
        "Correcting past charges would change 1 task, from 12 USD to 0.01 USD.",
        now,
        "Correcting past charges would change 1 task, from 12 USD to 0.12 USD.",
        "Corrected 1 task, from 12 USD to 0.12 USD.",
    ]


def test_the_page_previews_a_new_date_before_it_corrects():
    mistype(used(at=1), used(at=120))
    admin = Browser("admin")
    again = admin.submit("/prices/correct?model=house", since="2026-03-02 10:01", reason="A typo")
    assert figures()[3] == "24"
    admin.submit(again["Location"], reason="A typo")
    assert figures()[3] == "12.12"
    assert admin.client.get("/prices/correct?model=house&since=May").status_code == 400


def test_by_api():
    mistype(used())
    admin = Script("admin")
    assert admin.get("prices/preview", model="house", input="1").status_code == 400
    assert admin.get("prices/preview", model="house", input=0, output=0).json()["correcting"]["after"]["usd"] == "0"
    assert admin.post("prices/correct", model="house", reason="A typo", seen="old").status_code == 409
    shown = admin.get("prices/preview", model="house").json()
    done = admin.post("prices/correct", model="house", reason="A typo", seen=shown["seen"]).json()
    assert done == shown["correcting"] | {"repeat": False}
    assert (done["before"], done["after"]["usd"]) == ({"usd": "12", "unpricedTokens": 0}, "0.12")
