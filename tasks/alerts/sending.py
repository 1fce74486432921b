"""One try at one delivery. A destination's URL is a secret, so no error repeats it."""

import re
from datetime import UTC, datetime
from hashlib import blake2b
from urllib.parse import urlencode

import msgspec
from django.conf import settings
from django.urls import reverse

from tasks.models.alerts import Alert, Delivery, Kind
from tasks.rules.units import rfc3339
from tasks.services import alert_settings, credentials

_TIMEOUT = 10.0


def send(delivery: Delivery) -> str:
    """Returns what went wrong, or nothing."""
    alert, destination = delivery.alert, delivery.destination
    if destination is None:
        return "The destination was removed."
    try:
        url, key = alert_settings.address(destination)
    except credentials.Unreadable:
        return "Its URL was stored under another secret key. Add it again."
    link = (settings.PUBLIC_URL or destination.base_url) + path_of(alert)
    return _post(url, key, alert, link) if destination.webhook else _notify(url, alert, link)


def path_of(alert: Alert) -> str:
    if alert.agent is None:
        return reverse("alerts")
    if alert.a2a_id is None and alert.kind == Kind.WARNING:
        return reverse("review")
    if alert.a2a_id is None and alert.kind in (Kind.OVERDUE, Kind.ACTIVE):
        return f"{reverse('tasks')}?{urlencode({'agent': alert.agent.name, 'check': alert.kind})}"
    if alert.a2a_id is None:
        return f"{reverse('agent')}?{urlencode({'agent': alert.agent.name})}"
    page = "workflow" if alert.kind == Kind.BUDGET else "task"
    return f"{reverse(page)}?{urlencode({'agent': alert.agent.name, 'task': alert.a2a_id})}"


def _post(url: str, key: str, alert: Alert, link: str) -> str:
    # Loaded late, to keep the start of the server quick.
    import httpx
    from standardwebhooks import Webhook

    about = {"agent": alert.agent.name if alert.agent else None, "taskId": alert.a2a_id}
    data = {"title": alert.title, "text": alert.text, "url": link, **about}
    body = msgspec.json.encode({"type": alert.kind, "timestamp": rfc3339(alert.at), "data": data}).decode()
    id, sent = "msg_" + blake2b(f"{alert.incident} {alert.at}".encode(), digest_size=12).hexdigest(), datetime.now(UTC)
    headers = {
        "content-type": "application/json",
        "webhook-id": id,
        "webhook-timestamp": str(int(sent.timestamp())),
        "webhook-signature": Webhook(key).sign(id, sent, body),
    }
    try:
        # Streamed and never read: only the status matters, and a redirect is not followed.
        with httpx.stream("POST", url, content=body, headers=headers, timeout=_TIMEOUT) as answer:
            return "" if answer.is_success else f"It answered {answer.status_code}."
    except httpx.TimeoutException:
        return f"No answer in {_TIMEOUT:g} s."
    except (httpx.HTTPError, httpx.InvalidURL):
        return "It could not be reached."


def _notify(url: str, alert: Alert, link: str) -> str:
    body = f"{alert.text}\n{link}"
    sent = alert_settings.apprise_for(url).notify(
        title=_inert(alert.title), body=body, notify_type="warning", body_format="text"
    )
    return "" if sent else "The service refused it, or could not be reached."


def _inert(text: str) -> str:
    """An agent's name must not be able to mention a whole channel."""
    return re.sub("([@<])", "\\1\u200b", text)
