"""Pages, downloads, the API and `report` read filters alike."""

from html import unescape

import pytest
from django.core.management import CommandError, call_command

from tasks.queries.search import Filters
from tasks.services import tokens

TASKS = ("/", "/tasks", "/tasks.csv", "/tasks.json", "/api/v1/tasks")
EFFECTS = ("/effects", "/api/v1/effects", "/api/v1/effects.csv")
STATEMENTS = ("/statements", "/api/v1/statement", "/api/v1/statement.csv")


@pytest.mark.parametrize(
    ("addresses", "query", "cause"),
    [
        (TASKS, "state=100%25", "state: '100%' is not one of"),
        (TASKS, "within=soon", "within: 'soon' is not a length of time"),
        ((*TASKS, *EFFECTS), "q=" + "x" * 513, "q: a search is at most 512 characters"),
        ((*TASKS, *EFFECTS, "/spend/tasks"), "since=soon", "since: 'soon' is not a date or time"),
        (EFFECTS, "flag=red", "flag: 'red' is not one of"),
        (STATEMENTS, "zone=Mars", "zone: 'Mars' is not a time zone"),
        (("/spend", "/scorecard.csv"), "range=1y", "range: '1y' is not one of"),
        (("/tasks", "/effects", "/statements", "/spend/tasks", "/api/v1/effects"), "cursor=x", "cursor: 'x' was not"),
    ],
    ids=lambda value: value[:12] if isinstance(value, str) else "",
)
def test_a_bad_filter_is_named_everywhere(client, db, addresses, query, cause):
    headers = {"Authorization": f"Bearer {tokens.create_token('reader', 'viewer')}"}
    for address in addresses:
        response = client.get(f"{address}?{query}", headers=headers)
        assert (response.status_code, cause.lower() in unescape(response.text).lower()) == (400, True), address


@pytest.mark.django_db(transaction=True)
def test_report_names_a_bad_filter():
    with pytest.raises(CommandError, match="state: 'done' is not one of"):
        call_command("report", "--state", "done")


def test_links_keep_what_was_given():
    given = {"agent": " spaced ", "since": "1970-01-01", "within": "0m"}
    assert Filters({**given, "q": "  ", "cursor": "1_1"}).given() == given
