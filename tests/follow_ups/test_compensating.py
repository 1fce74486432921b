import pytest

from tasks.derived import derive
from tasks.models.effects import CompensatingAction, LedgerRow
from tasks.models.outbox import Attempt
from tasks.rules.access import COMMAND_LINE
from tasks.services import agents, dispatch, erasure
from tasks.services.rebuild import rebuild
from tests.actions.walk import Browser, Script
from tests.pages.reading import text_of
from tests.support import events as ev
from tests.support.recording import send

UNDO = "/effects/undo"


def name_action(desk, to="other", of_agent="", text="Refund it"):
    return desk.client.post("/effects/actions/set", {"kind": "charge", "of_agent": of_agent, "to": to, "text": text})


@pytest.fixture
def effect(desk):
    send(ev.effect("u", "charge", key="k", description="Ten euros", at=1), ev.status("u", "canceled", at=2))
    assert name_action(desk).status_code == 302
    derive.catch_up()
    return {"effect": LedgerRow.objects.get().reference}


def standing():
    derive.catch_up()
    return LedgerRow.objects.get(kind="charge").standing


def test_it_is_undone_only_when_the_task_completes(desk, effect):
    text, data = desk.do(UNDO, "u", **effect)["parts"]
    what = {"agent": "worker", "taskId": "u", "kind": "charge", "key": "k", "description": "Ten euros"}
    assert (text, data) == ({"text": "Refund it"}, {"data": {"compensate": what}})
    desk.agent_starts("refund")
    assert (standing(), desk.view("u").settled) == ("undoing", False)
    assert "started to undo an effect of worker u" in text_of(desk.client.get("/tasks/other/refund"))

    desk.agent_ends("refund", agent="other")
    assert (standing(), desk.view("u").settled) == ("undone", True)
    assert "undone already" in desk.refusal(UNDO, "u", **effect)
    audit = text_of(desk.client.get("/audit"))
    assert "compensation.set" in audit and "compensation.request" in audit

    Attempt.objects.all().delete(), LedgerRow.objects.all().delete()
    rebuild()
    assert "Undone Asked by admin-0: other refund , completed" in text_of(desk.client.get("/tasks/worker/u"))


def test_a_task_that_fails_says_so_and_the_next_try_is_a_new_message(desk, effect):
    first = desk.do(UNDO, "u", **effect)
    desk.agent_starts("refund")
    desk.agent_ends("refund", "failed", agent="other")
    assert "Undo failed Try again" in text_of(desk.client.get("/tasks/worker/u"))
    assert desk.do(UNDO, "u", **effect)["messageId"] != first["messageId"]


@pytest.mark.parametrize(("result", "expected"), [("refused", "undo_failed"), ("no_answer", "undo_unconfirmed")])
def test_a_message_that_started_nothing_keeps_its_id(desk, effect, result, expected):
    first = desk.do(UNDO, "u", **effect)
    desk.agent_fails(result)
    assert (standing(), desk.view("u").settled) == (expected, False)
    assert desk.do(UNDO, "u", **effect) == first
    desk.agent_starts("refund")
    desk.agent_ends("refund", agent="other")
    assert standing() == "undone"


def test_it_keeps_its_id_when_the_content_of_the_task_is_erased(desk, effect):
    first = desk.do(UNDO, "u", **effect)
    desk.agent_fails("no_answer")
    erasure.erase(COMMAND_LINE, "worker", "u", "Asked for")
    assert desk.do(UNDO, "u", **effect) == first


def test_one_that_a_restore_abandons_is_unconfirmed_and_keeps_its_id(desk, effect):
    first = desk.do(UNDO, "u", **effect)
    dispatch.abandon("Restored from a backup.")
    assert standing() == "undo_unconfirmed"
    assert desk.do(UNDO, "u", **effect) == first


def test_a_mere_answer_is_no_undo_but_the_agents_report_is(desk, effect):
    desk.do(UNDO, "u", **effect)
    desk.agent_answers({"message": {"messageId": "m", "parts": [{"text": "Done!"}]}})
    assert standing() == "undo_unconfirmed"
    send(ev.effect("later", "refund", compensates="k"))
    assert standing() == "undone"


def test_a_second_click_and_a_stale_form_send_nothing(desk, effect):
    stale = desk.open(UNDO, "u", **effect)
    name_action(desk, to="worker", of_agent="worker")
    assert "changed since you looked" in desk.refusal(stale())
    submit = desk.open(UNDO, "u", **effect)
    assert (submit(reason=" ").status_code, submit().status_code) == (400, 302)
    assert "under way" in desk.refusal(submit())
    desk.agent_fails("refused")
    assert "changed since you looked" in desk.refusal(submit())
    assert list(Attempt.objects.values_list("agent__name", "open")) == [("worker", False)]


def test_what_cannot_be_undone_says_why(desk, effect):
    send(ev.effect("running", "charge", key="r"), ev.effect("u", "email", at=1.5))
    derive.catch_up()
    named = dict(LedgerRow.objects.values_list("key", "reference"))
    assert "has not ended" in desk.refusal(UNDO, "running", effect=named["r"])
    assert "No compensating action" in desk.refusal(UNDO, "u", effect=named[None])
    assert "no such effect" in desk.refusal(UNDO, "u", effect="\0")
    agents.save("other", url="")
    assert "No URL" in desk.refusal(UNDO, "u", **effect)
    assert name_action(desk).status_code == 400
    desk.sign_in("operator", ["worker"])
    assert "outside your access" in desk.refusal(UNDO, "u", **effect)
    assert name_action(desk, to="worker").status_code == 403
    assert not Attempt.objects.exists()


def test_a_limited_viewer_is_not_shown_who_undid_it(desk, effect):
    desk.do(UNDO, "u", **effect)
    desk.agent_starts("refund-7")
    desk.sign_in("viewer", ["worker"])
    for path in ("/tasks/worker/u", "/effects", "/effects/actions", "/api/v1/effects", "/tasks/worker/u?tab=decisions"):
        assert "refund" not in text_of(desk.client.get(path)).lower()


def test_a_canceled_undo_is_called_canceled(desk, effect):
    desk.do(UNDO, "u", **effect)
    desk.agent_starts("refund")
    desk.agent_ends("refund", "canceled", agent="other")
    assert "Undo canceled Try again" in text_of(desk.client.get("/tasks/worker/u"))
    assert standing() == "undo_failed"


def actions():
    return sorted(CompensatingAction.objects.values_list("kind", "of_agent", "text"))


def test_changing_an_actions_kind_or_agent_leaves_no_old_one(desk, effect):
    Browser("admin").submit("/effects/actions/set?kind=charge&agent=", kind=" fee ", of_agent="worker")
    assert actions() == [("fee", "worker", "Refund it")]
    script, old = Script("admin"), {"kind": "fee", "agent": "worker"}
    change = {"kind": "toll", "to": "other", "text": "Back", "replaces": old}
    assert [script.post("compensating-actions", **change).json()["repeat"] for _ in range(2)] == [False, True]
    assert actions() == [("toll", "", "Back")]


@pytest.mark.parametrize("opened_on", ["", "?kind=charge&agent=worker"])
def test_a_form_never_overwrites_another_action(desk, effect, opened_on):
    name_action(desk, of_agent="worker", text="Mine")
    url = f"/effects/actions/set{opened_on}"
    seen = desk.client.get(url).context["form"].initial["seen"]
    answer = desk.client.post(url, {"kind": "charge", "to": "other", "text": "New", "seen": seen})
    assert (answer.status_code, "has an action already" in answer.content.decode()) == (400, True)
    assert actions() == [("charge", "", "Refund it"), ("charge", "worker", "Mine")]


def test_an_action_is_removed_only_as_it_was_shown(desk, effect):
    url = f"/effects/actions/remove?id={CompensatingAction.objects.get().pk}"
    assert url in desk.client.get("/effects/actions").content.decode()
    seen = desk.client.get(url).context["form"].initial["seen"]
    name_action(desk, text="Refund it twice")
    assert "changed this action" in desk.refusal(desk.client.post(url, {"seen": seen}))
    Browser("admin").submit(url)
    assert "No compensating action" in desk.refusal(UNDO, "u", **effect)
