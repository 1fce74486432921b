import csv
import io

from tests.support import events as ev


def impact(server, task, **more):
    return server.get("/api/v1/impact", params={"agent": "worker", "taskId": task, **more}).json()


def test_what_a_cancel_would_put_at_risk_and_then_what_it_did(server):
    server.send(ev.task("up", at=0), ev.chunk("up", "a1", at=1))
    server.send(ev.task("mid", references=["up"], at=2), ev.chunk("mid", "a1", at=3))
    server.send(ev.task("down", references=["mid"], at=4), ev.task("apart"))
    before = impact(server, "up")
    assert {(task["taskId"], task["level"], task["depth"]) for task in before["tasks"]} == {
        ("mid", "at_risk", 1),
        ("down", "at_risk", 2),
    }
    server.send(ev.status("up", "canceled", at=9))
    after = {task["taskId"]: task["level"] for task in impact(server, "up")["tasks"]}
    assert after == {task: server.task("worker", task)["warnings"][0]["level"] for task in ("mid", "down")}
    assert "at_risk" not in after.values()
    assert impact(server, "apart") == {"tasks": [], "total": 0, "next": None}


def test_pages_and_csv_hold_every_task_and_no_formula(server):
    ids = [f'=cmd("{n}",\n{"x" * 400})' for n in range(400)]
    server.send(
        ev.task("root", at=0), ev.chunk("root", "a1", at=1), *(ev.task(id, references=["root"], at=2) for id in ids)
    )
    pages = [impact(server, "root", limit=150)]
    while pages[-1]["next"]:
        pages.append(server.get(pages[-1]["next"]).json())
    assert [len(page["tasks"]) for page in pages] == [150, 150, 100]
    assert {task["taskId"] for page in pages for task in page["tasks"]} == set(ids)

    response = server.get("/api/v1/impact.csv?agent=worker&taskId=root")
    assert response.headers["Content-Disposition"] == 'attachment; filename="impact.csv"'
    assert sorted(row["taskId"] for row in csv.DictReader(io.StringIO(response.text))) == sorted(f"'{id}" for id in ids)
