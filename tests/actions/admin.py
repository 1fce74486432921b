from django.core.files.uploadedfile import SimpleUploadedFile

from tasks.eventlog import health
from tasks.models.access import AuditEntry, LoginLink, Person, Token
from tasks.models.agents import Agent
from tasks.models.alerts import Delivery, Destination, Kind, Limit
from tasks.models.derived import ChargeRow
from tasks.models.health import Refusal
from tasks.models.log import EventRow
from tasks.models.prices import PriceRow
from tasks.queries.access import live_tokens
from tasks.rules.access import COMMAND_LINE
from tasks.services import agents, alert_settings, credentials, people, prices, tokens
from tests.actions.walk import ACTOR, Action
from tests.files.importing import lines
from tests.support import events as ev
from tests.support.recording import send

URL = "http://127.0.0.1:9"  # No job runs, so nothing is sent.
BEARER = {"kind": "bearer", "secret": "s3cret"}


def nothing():
    pass


def an_agent():
    agents.save("worker")


def a_refused_event():
    an_agent()
    health.refused("worker", "no task id")
    health.flush()


def a_token():
    tokens.create_token("script", "viewer")


def a_person():
    return people.add("kim", "viewer")


def a_destination():
    alert_settings.add_destination(COMMAND_LINE, "Pager", True, URL, Kind.values, "")


def token():
    return Token.objects.filter(name="script").earliest("pk").pk


def person():
    return Person.objects.get(user__username="kim").pk


def destination():
    return Destination.objects.values_list("pk", flat=True).first() or 1


def a_file():
    return SimpleUploadedFile("events.jsonl", lines(ev.task("t1", at=0), ev.status("t1", "completed", at=1)))


def stored_tokens():
    return list(live_tokens().exclude(name=ACTOR).order_by("pk").values_list("name", "role", "agents"))


def stored_agents():
    settings = Agent.objects.values_list("name", *agents.SETTINGS)
    return list(settings), [credentials.decrypt(agent.credentials) for agent in Agent.objects.all()], stored_tokens()


def stored_people():
    everyone = Person.objects.exclude(user__username=ACTOR)
    return list(everyone.values_list("user__username", "role", "agents", "user__is_active")), LoginLink.objects.count()


def a_mistyped_price():
    prices.set_price(COMMAND_LINE, "house", input=250_000_000, output=0)
    send(ev.spend("t", model="house", tokens={"input": 1000}))
    prices.set_price(COMMAND_LINE, "house", input=2_500_000, output=0)


def stored_prices():
    return list(PriceRow.objects.values_list("model", "input", "output", "cache_read", "cache_write"))


def stored_destinations():
    return [(to.name, to.webhook, to.kinds, alert_settings.address(to)[0]) for to in Destination.objects.all()]


def admin_action(*described, also=()):
    return Action(*described, role="admin", also=also)


ACTIONS = [
    admin_action(
        "add an agent",
        "agent.add",
        nothing,
        lambda browser: browser.submit("/agents/new", name="worker", url=URL, **BEARER),
        lambda script: script.post("agents", agent="worker", url=URL, credentials=BEARER),
        stored_agents,
    ),
    admin_action(
        "change an agent",
        "agent.change",
        an_agent,
        lambda browser: browser.submit("/agents/edit?agent=worker", url=URL, cancel_limit=5, **BEARER),
        lambda script: script.post("agents/change", agent="worker", url=URL, cancelLimit=5, credentials=BEARER),
        stored_agents,
    ),
    admin_action(
        "give an agent a token",
        "token.add",
        an_agent,
        lambda browser: browser.post("/agents/token?agent=worker"),
        lambda script: script.post("tokens", name="worker", role="ingest", agents=["worker"]),
        stored_tokens,
    ),
    Action(
        "test a connection",
        "agent.test",
        an_agent,
        lambda browser: browser.post("/agents/test?agent=worker"),
        lambda script: script.post("agents/test", agent="worker"),
        lambda: list(AuditEntry.objects.values_list("subject")),
    ),  # It changes nothing else.
    Action(
        "clear refusals",
        "agent.clear_refusals",
        a_refused_event,
        lambda browser: browser.post("/agents/clear-refusals?agent=worker"),
        lambda script: script.post("agents/clear-refusals", agent="worker"),
        Refusal.objects.count,
    ),
    admin_action(
        "add a token",
        "token.add",
        an_agent,
        lambda browser: browser.submit("/tokens/new", name="script", role="ask", reach="some", agents="worker"),
        lambda script: script.post("tokens", name="script", role="ask", agents=["worker"]),
        stored_tokens,
    ),
    admin_action(
        "rotate a token",
        "token.rotate",
        a_token,
        lambda browser: browser.submit(f"/tokens/{token()}/rotate", grace=3600),
        lambda script: script.post("tokens/rotate", id=token(), graceSeconds=3600),
        stored_tokens,
    ),
    admin_action(
        "revoke a token",
        "token.revoke",
        a_token,
        lambda browser: browser.submit(f"/tokens/{token()}/revoke"),
        lambda script: script.post("tokens/revoke", id=token()),
        stored_tokens,
    ),
    admin_action(
        "add a person",
        "person.add",
        nothing,
        lambda browser: browser.submit("/people/new", name="kim", role="operator"),
        lambda script: script.post("people", name="kim", role="operator", agents=None),
        stored_people,
        also=("person.link",),
    ),
    admin_action(
        "change a person",
        "person.change",
        a_person,
        lambda browser: browser.submit(f"/people/{person()}", role="admin"),
        lambda script: script.post("people/change", id=person(), role="admin", agents=None),
        stored_people,
    ),
    admin_action(
        "revoke a person",
        "person.revoke",
        a_person,
        lambda browser: browser.submit(f"/people/{person()}/revoke"),
        lambda script: script.post("people/revoke", id=person()),
        stored_people,
    ),
    admin_action(
        "restore a person",
        "person.restore",
        lambda: people.revoke(a_person()),
        lambda browser: browser.post(f"/people/{person()}/restore"),
        lambda script: script.post("people/restore", id=person()),
        stored_people,
        also=("person.link",),
    ),
    admin_action(
        "make a sign-in link",
        "person.link",
        a_person,
        lambda browser: browser.post(f"/people/{person()}/link"),
        lambda script: script.post("people/link", id=person()),
        stored_people,
    ),
    admin_action(
        "set a price",
        "price.set",
        nothing,
        lambda browser: browser.submit("/prices/preview?model=House&input=2.50&output=10&cache_read=0.1", "/set"),
        lambda script: script.post("prices", model="House", input="2.50", output=10, cacheRead=0.1),
        stored_prices,
    ),
    admin_action(
        "correct a price",
        "price.correct",
        a_mistyped_price,
        lambda browser: browser.submit("/prices/correct?model=house", reason="A typo"),
        lambda script: script.post("prices/correct", model="House", reason="A typo"),
        lambda: (list(ChargeRow.objects.values_list("amount")), EventRow.objects.filter(kind="Decision").count()),
    ),
    admin_action(
        "remove a price",
        "price.remove",
        lambda: prices.set_price(COMMAND_LINE, "house", input=1, output=1),
        lambda browser: browser.post("/prices/remove", model="house"),
        lambda script: script.post("prices/remove", model="house"),
        stored_prices,
    ),
    admin_action(
        "set limits",
        "alerts.limit",
        an_agent,
        lambda browser: browser.submit("/alerts/limits?agent=worker", currency="eur", spend="0.1", silence=60),
        lambda script: script.post("limits", agent="worker", currency="eur", spend="0.1", silence=60),
        lambda: list(Limit.objects.values_list("agent__name", "currency", "spend", "burn", "silence")),
    ),
    admin_action(
        "add a destination",
        "alerts.destination.add",
        nothing,
        lambda browser: browser.submit("/alerts/destinations/new", name="Pager", way="webhook", url=URL),
        lambda script: script.post("alert-destinations", name="Pager", webhook=True, url=URL),
        stored_destinations,
    ),
    admin_action(
        "remove a destination",
        "alerts.destination.remove",
        a_destination,
        lambda browser: browser.submit(f"/alerts/destinations/remove?id={destination()}"),
        lambda script: script.post("alert-destinations/remove", id=destination()),
        stored_destinations,
    ),
    admin_action(
        "test a destination",
        "alerts.test",
        a_destination,
        lambda browser: browser.post(f"/alerts/destinations/test?id={destination()}"),
        lambda script: script.post("alert-destinations/test", id=destination()),
        lambda: list(Delivery.objects.values_list("destination__name", "alert__text")),
    ),
    admin_action(
        "erase",
        "task.erase",
        lambda: send(ev.task("t1", text="Private words", at=0)),
        lambda browser: browser.submit("/erase?agent=worker&task=t1", reason="Asked for"),
        lambda script: script.post("erasures", agent="worker", taskId="t1", reason="Asked for"),
        lambda: [(row.kind, "Private" in row.raw, "Asked for" in row.raw) for row in EventRow.objects.order_by("pk")],
    ),
    admin_action(
        "import",
        "file.import",
        nothing,
        lambda browser: browser.post("/import", agent="worker", files=a_file()),
        lambda script: script.client.post("/api/v1/imports", {"agent": "worker", "file": a_file()}),
        lambda: list(EventRow.objects.order_by("pk").values_list("agent__name", "raw")),
    ),
]
