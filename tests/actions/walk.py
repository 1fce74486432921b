"""How an action is described, and the two ways to take it. Each other module here lists its area's `ACTIONS`."""

from collections.abc import Callable
from dataclasses import dataclass

from bs4 import BeautifulSoup
from django.contrib.auth.models import User
from django.test import Client

from tasks.models.access import Person, Token
from tasks.services.tokens import digest

ACTOR = "robin"  # the name of both the person and the token, so that results can be compared


@dataclass
class Action:
    name: str
    audit: str  # the action of its one audit entry
    prepare: Callable[[], object]  # stores what it acts on
    by_page: Callable[["Browser"], object]
    by_api: Callable[["Script"], object]  # returns the answer; it is called twice
    result: Callable[[], object]  # what the action changes, without times, secrets or row ids
    role: str = "operator"  # the least that may take it
    also: tuple[str, ...] = ()  # further audit entries, for an action that changes several things


class Browser:
    """Someone who is signed in."""

    def __init__(self, role):
        user = User.objects.create_user(ACTOR)
        Person.objects.create(user=user, role=role, created_at=0)
        self.client = Client()
        self.client.force_login(user)

    def submit(self, url, action="", /, **entered):
        """Open a page and send one of its forms, as filled in. `action` is part of that form's address."""
        page = self.client.get(url)
        assert page.status_code == 200, f"{url} answered {page.status_code}"
        forms = BeautifulSoup(page.content, "html.parser").select("main form[method=post], dialog form[method=post]")
        form = next(form for form in forms if action in form.get("action", ""))
        return self.post(form.get("action") or url, **_values(form) | entered)

    def post(self, url, /, **fields):
        answer = self.client.post(url, fields)
        assert answer.status_code < 400, BeautifulSoup(answer.content, "html.parser").get_text(" ", strip=True)[-600:]
        return answer


class Script:
    """A program with a token. A call returns the response, whatever its status."""

    def __init__(self, role):
        Token.objects.create(name=ACTOR, role=role, digest=digest(secret := f"secret-{role}"), ending="", created_at=0)
        self.client = Client(headers={"Authorization": f"Bearer {secret}"})

    def get(self, path, **params):
        return self.client.get(f"/api/v1/{path}", params)

    def post(self, path, **body):
        return self.send("POST", path, **body)

    def send(self, method, path, **body):
        return getattr(self.client, method.lower())(f"/api/v1/{path}", body, content_type="application/json")


def _values(form):
    """What a browser would send, were nothing changed."""
    values = {}
    for field in form.select("input[name], textarea[name], select[name]"):
        if field.name == "select":
            chosen = field.select("option[selected]") or field.select("option")[: not field.has_attr("multiple")]
            found = [option.get("value", option.text) for option in chosen]
        elif field.get("type") in ("checkbox", "radio"):
            found = [field.get("value", "on")] if field.has_attr("checked") else []
        else:
            found = [field.text.strip() if field.name == "textarea" else field.get("value", "")]
        values.setdefault(field["name"], []).extend(found)
    return values
