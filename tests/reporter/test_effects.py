import asyncio
import contextlib
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from taskwake_reporter import EffectInDoubt


def effects(reporter, receiver):
    """As the dashboard keeps them: the first under each id."""
    assert reporter.flush(30)
    first = {}
    for event in receiver.stored:
        first.setdefault(event["id"], event["effect"])
    return list(first.values())


def raises(error):
    def action():
        raise error

    return action


def test_a_retry_after_a_restart_is_a_no_op_with_the_first_result(run_program, reporter, receiver):
    run_program("reporter.effect('mail', lambda: {'id': 7}, key='k', task_id='t1')")
    assert reporter.effect("mail", pytest.fail, key="k", task_id="t2") == {"id": 7}
    assert effects(reporter, receiver) == [
        {"taskId": "t1", "kind": "mail", "key": "k"},
        {"taskId": "t2", "kind": "mail", "key": "k", "noop": True},
    ]


def test_death_in_mid_effect_leaves_the_key_in_doubt_until_it_is_forgotten(run_program, reporter, receiver):
    assert run_program("reporter.effect('mail', lambda: os._exit(9), key='k', task_id='t1')").returncode == 9
    with pytest.raises(EffectInDoubt):
        reporter.effect("mail", pytest.fail, key="k", task_id="t2")
    assert effects(reporter, receiver) == [
        {"taskId": "t1", "kind": "mail", "key": "k", "description": "Begun, outcome not known: mail"}
    ]
    reporter.forget_effect("k")
    assert reporter.effect("mail", lambda: "sent", key="k", task_id="t2") == "sent"


def test_a_failed_action_may_be_tried_again(reporter, receiver):
    with pytest.raises(ConnectionRefusedError):
        reporter.effect("mail", raises(ConnectionRefusedError()), key="k", task_id="t")
    assert reporter.effect("mail", lambda: "sent", key="k", task_id="t") == "sent"
    assert len(effects(reporter, receiver)) == 1


@pytest.mark.parametrize("error", [TimeoutError(), httpx.ReadTimeout("slow"), asyncio.CancelledError()])
def test_a_timeout_or_a_cancel_may_have_taken_effect(reporter, error):
    with pytest.raises(type(error)):
        reporter.effect("mail", raises(error), key="k", task_id="t")
    with pytest.raises(EffectInDoubt):
        reporter.effect("mail", pytest.fail, key="k", task_id="t")


def test_an_undo_in_doubt_is_not_reported_as_done(reporter, receiver):
    with pytest.raises(TimeoutError):
        reporter.effect("refund", raises(TimeoutError()), key="undo-k", compensates="k", task_id="t")
    assert effects(reporter, receiver) == []


def test_concurrent_attempts_act_once(reporter, receiver):
    acted = []

    def attempt(_):
        with contextlib.suppress(EffectInDoubt):
            reporter.effect("mail", lambda: acted.append(1), key="k", task_id="t")

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(attempt, range(16)))
    assert acted == [1]
    assert len([effect for effect in effects(reporter, receiver) if not effect.get("noop")]) == 1


def test_keys_belong_to_one_agent(new_reporter):
    assert [new_reporter(agent=a).effect("mail", lambda a=a: a, key="k", task_id="t") for a in "ab"] == ["a", "b"]


def test_an_asynchronous_action_needs_effect_async(reporter):
    async def send():
        return "sent"

    with pytest.raises(TypeError, match="effect_async"):
        reporter.effect("mail", send, key="k", task_id="t")
    assert asyncio.run(reporter.effect_async("mail", send, key="k", task_id="t")) == "sent"
    assert asyncio.run(reporter.effect_async("mail", pytest.fail, key="k", task_id="t")) == "sent"
