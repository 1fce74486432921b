import pytest

from tasks.api.tasks import Task
from tests.support import events as ev

ODD = ["a/b", "/", "a//b/", "a b+c", "100%", "a%2Fb", "why?x=1#y", "line\nbreak\n", "naïve 任务 🙂", "x" * 512]


@pytest.fixture(scope="module", autouse=True)
def tasks(server):
    server.send(*(ev.task(f"t{n}", "completed" if n % 2 else "working", at=n // 3) for n in range(25)), agent="listed")


def test_pages_give_every_task_once_and_keep_the_filter(server):
    found, address = [], "/api/v1/tasks?agent=listed&state=working&limit=4"
    while address:
        page = server.get(address).json()
        found, address = found + [task["taskId"] for task in page["tasks"]], page["next"]
    assert sorted(found) == sorted(f"t{n}" for n in range(0, 25, 2))
    assert found[0] == "t24"


def test_names_may_hold_any_character(server):
    names = [(agent, task) for agent in ("plain", "a/b", "é %") for task in ODD] + [("a", "b/c"), ("a/b", "c")]
    server.send(*(ev.task(task, agent=agent) for agent, task in names))
    assert [(found["agent"], found["taskId"]) for found in (server.task(*name) for name in names)] == names


def test_an_id_of_dots_is_found_by_query(server):
    server.send(ev.task(".."), agent="plain")
    assert server.get("/api/v1/task", params={"agent": "plain", "taskId": ".."}).json()["taskId"] == ".."


def test_a_task_is_what_report_prints_and_what_openapi_describes(server):
    server.send(
        ev.task("up", at=0),
        ev.chunk("up", "a1", at=1),
        ev.task("full", references=["up"], at=2),
        ev.chunk("full", "a1", at=3),
        ev.spend("full", "0.5", tokens={"input": 1, "output": 2}, at=4),
        *(
            event
            for task in ("up", "full")
            for event in (ev.cancel_request(task, at=5), ev.status(task, "canceled", at=6))
        ),
        agent="described",
    )
    task = server.task("described", "full")
    assert all(task[key] for key in ("cancel", "spend", "tokens", "artifacts", "references", "warnings"))
    assert task in server.report("--agent", "described")
    assert Task.model_validate(task).model_dump() == task


@pytest.mark.parametrize(
    ("address", "status", "cause"),
    [
        ("tasks?state=done", 400, "state: 'done' is not one of"),
        ("tasks?stat=working", 400, "stat: there is no such parameter"),
        ("tasks?agent=a&agent=b", 400, "agent: it is given more than once"),
        ("tasks?limit=0", 400, "limit: Input should be greater than or equal to 1"),
        ("tasks?since=soon", 400, "since: 'soon' is not a date"),
        ("tasks?cursor=x", 400, "cursor: 'x' was not given by this server"),
        ("tasks/listed/none", 404, "No such task"),
        ("tasks/listed/%00%ff", 404, "No such task"),
        ("impact?agent=listed", 400, "taskId: Field required"),
        ("nothing", 404, "There is no such route"),
    ],
)
def test_an_error_is_json_and_names_its_cause(server, address, status, cause):
    response = server.get(f"/api/v1/{address}")
    assert (response.status_code, response.json()["error"][: len(cause)]) == (status, cause)


@pytest.mark.parametrize("query", [f"cursor={'9' * 30}_1", "agent=%00", "since=0001-01-01T00:00:00%2B23:00"])
def test_extreme_parameters_are_no_server_error(server, query):
    assert server.get(f"/api/v1/tasks?{query}").status_code in (200, 400)


def test_a_wrong_method_or_token_is_explained(server):
    assert server.post("/api/v1/tasks").json() == {"error": "This route takes GET."}
    anonymous = server.http.get("/api/v1/tasks")
    assert (anonymous.status_code, anonymous.headers["WWW-Authenticate"]) == (401, "Bearer")
    ingest = server.get("/api/v1/tasks/listed/t1", token=server.add_agent("listed"))
    assert (ingest.status_code, ingest.json()) == (403, {"error": "This needs the role viewer, and yours is ingest."})


def test_openapi_describes_the_routes(server):
    paths = server.http.get("/api/v1/openapi.json").json()["paths"]
    assert {f"/api/v1/{path}" for path in ("events", "tasks", "tasks/{agent}/{taskId}", "cancels", "impact")} <= set(
        paths
    )
    assert {"state", "limit", "cursor"} <= {each["name"] for each in paths["/api/v1/tasks"]["get"]["parameters"]}
