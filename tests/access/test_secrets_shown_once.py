"""A form that makes a secret may be sent twice."""

import pytest
from bs4 import BeautifulSoup
from django.db.models import F

from tasks.models.access import AuditEntry, ShownSecret, Token
from tasks.rules.access import COMMAND_LINE
from tasks.services import agents, people, shown_secrets, tokens

pytestmark = pytest.mark.django_db

GRANT = {"name": "new", "role": "viewer", "reach": "all"}
HOOK = {"name": "Pager", "way": "webhook", "url": "http://127.0.0.1:9", "kinds": "spend"}
FORMS = {
    "token": ("/tokens/new", "", GRANT),
    "rotate": ("/tokens/{token}/rotate", "", {"grace": 0}),
    "agent": ("/agents/new", "", {"name": "new"}),
    "agent's token": ("/agents/setup?agent=worker", "/agents/token", {}),
    "person": ("/people/new", "", GRANT),
    "link": ("/people", "/link", {}),
    "restore": ("/people", "/restore", {}),
    "webhook": ("/alerts/destinations/new", "", HOOK),
}


def opened(client, url, action, entered):
    forms = BeautifulSoup(client.get(url).text, "html.parser").select("main form[method=post]")
    form = next(form for form in forms if action in form.get("action", ""))
    return form.get("action") or url, entered | {"once": form.select_one("[name=once]")["value"]}


def secret_in(response):
    assert response.status_code == 200
    return BeautifulSoup(response.text, "html.parser").select_one("#secret, #token").text


@pytest.mark.parametrize("name", FORMS)
def test_a_repeat_shows_the_same_secret_and_later_none(signed_in, name):
    agents.save("worker")
    tokens.create_token("old", "viewer")
    people.add("kim", "viewer")
    people.revoke_access(COMMAND_LINE, people.add("lee", "viewer").pk)
    admin, (url, action, entered) = signed_in("admin"), FORMS[name]
    sent = opened(admin, url.format(token=Token.objects.get().pk), action, entered)
    secret, entries = secret_in(admin.post(*sent)), AuditEntry.objects.count()
    assert secret_in(admin.post(*sent)) == secret
    assert secret not in str(list(ShownSecret.objects.values()))

    ShownSecret.objects.update(at=F("at") - shown_secrets.KEPT_FOR - 1)
    late = admin.post(*sent)
    assert (late.status_code, "done already" in late.text, secret in late.text) == (409, True, False)
    assert (AuditEntry.objects.count(), ShownSecret.objects.get().page) == (entries, "")


def test_another_form_entry_or_person_is_no_repeat(signed_in):
    admin = signed_in("admin")
    url, sent = opened(admin, "/tokens/new", "", GRANT)
    assert admin.post(url, sent | {"name": ""}).status_code == 400
    answers = [
        admin.post(url, sent),
        admin.post(url, sent | {"name": "other"}),
        admin.post(*opened(admin, url, "", GRANT)),
        signed_in("admin", name="second").post(url, sent),
    ]
    assert len(set(map(secret_in, answers))) == Token.objects.count() == 4
