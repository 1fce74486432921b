"""The process that owns a watch, a cancel and the alerts is killed, and never comes back."""

from tests.agents.scripted import STREAM, Raw, sse, task
from tests.faults.books import query, stored
from tests.faults.steps import note, request_cancel, until
from tests.support import events as ev
from tests.support.waiting import wait_for


def add_destination(server, url):
    server.http.get(server.login_link(), follow_redirects=True)
    server.http.get("/alerts/destinations/new")
    form = {"name": "Pager", "way": "apprise", "url": url, "kinds": "active_after_cancel"}
    server.http.post("/alerts/destinations/new", data=form | {"csrfmiddlewaretoken": server.http.cookies["csrftoken"]})
    assert query(server, "SELECT 1 FROM alert_destination")


def spend_after_cancel(server, task_id):
    server.send(ev.status(task_id, "canceled"), agent="spender")
    server.send(ev.spend(task_id, "1"), agent="spender")


def test_the_other_process_takes_over_all_three(install, postgres, scripted):
    def stream(request):
        number = len([each for each in scripted.asked("SubscribeToTask") if each.params == request.params])
        spend = {"taskwake": {"spend": {"amount": f"0.{number}"}}}
        yield sse(ev.status(request.params["id"], "working", metadata=spend))
        scripted.hang(None)

    def calls(method, task_id):
        return [each.params for each in scripted.asked(method) if each.params["id"] == task_id]

    scripted.card["capabilities"]["streaming"] = True
    cancel = scripted.answers["CancelTask"]
    scripted.answers |= {
        "ListTasks": lambda _: {"tasks": [task("streamed")]},
        "SubscribeToTask": lambda request: Raw(stream(request), headers=STREAM),
        "CancelTask": scripted.hang,
        "/pager": lambda _: Raw([], 503),
    }
    owner = install(TASKWAKE_DATABASE_URL=postgres.new_url()).start()
    owner.add_agent("watched", "--url", scripted.url, "--watch")
    owner.add_agent("asked", "--url", scripted.url)
    add_destination(owner, scripted.url.replace("http", "form") + "/pager")
    spend_after_cancel(owner, "before")
    wait_for(lambda: scripted.asked("/pager") and stored(owner, "watched").money, "an alert and a stream")
    other = install(beside=owner)
    owner.send(ev.task("t"), ev.spend("t", "4.50"), agent="asked")
    request_cancel(owner, "asked", "t")
    wait_for(lambda: calls("CancelTask", "t"))
    other.start()
    before = {agent: str(stored(other, agent)) for agent in ("watched", "asked")}
    assert len(calls("SubscribeToTask", "streamed")) == 1

    owner.kill()
    delivered = []
    scripted.answers |= {"CancelTask": cancel, "/pager": lambda request: delivered.append(request.params) or Raw([])}
    spend_after_cancel(other, "after")

    ended = until(other, "asked", "t", "canceled")
    assert (ended["cancel"]["outcome"], ended["spend"][0]["total"]) == ("honored", "4.5")
    assert calls("CancelTask", "t") == [calls("CancelTask", "t")[0]] * 2
    wait_for(lambda: other.task("watched", "streamed")["spend"][0]["total"] == "0.3", "the second stream's spend")
    assert len(calls("SubscribeToTask", "streamed")) == 2
    # A delivery that was in flight at the kill stays claimed for a minute. That minute is skipped.
    query(other, "UPDATE alert_delivery SET due_at = due_at - 60000000 RETURNING 1")
    wait_for(lambda: len(query(other, "SELECT 1 FROM alert_delivery WHERE sent_at > 0")) == 2, "alerts")
    assert len(delivered) == len(set(delivered)) == 2
    note(before=before, after={agent: str(stored(other, agent)) for agent in before})
