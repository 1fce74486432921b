"""Keeps a page that shows a new secret for a few minutes, so that a repeated request can be given the same page.

`request` is a text that only the browser can send again. The page is encrypted under it and only its digest is
stored, so the database and the secret key together do not give the secret.
"""

import base64
import hmac

from cryptography.fernet import Fernet
from django.conf import settings

from tasks.clock import now
from tasks.models.access import ShownSecret
from tasks.rules.refusals import Refused
from tasks.rules.units import SECOND

KEPT_FOR = 300 * SECOND


def keep(request: str, page: bytes) -> None:
    ShownSecret.objects.create(
        digest=_derive(request, "digest").hex(), page=_key(request).encrypt(page).decode(), at=now()
    )


def recall(request: str) -> bytes | None:
    """None for a new request. Refuses a repeat whose page is no longer kept."""
    ShownSecret.objects.filter(at__lt=now() - KEPT_FOR).exclude(page="").update(page="")
    ShownSecret.objects.filter(at__lt=now() - settings.SESSION_COOKIE_AGE * SECOND).delete()
    shown = ShownSecret.objects.filter(digest=_derive(request, "digest").hex()).first()
    if shown and not shown.page:
        raise Refused("This was done already, and its secret cannot be shown again. If it is lost, make a new one.")
    return _key(request).decrypt(shown.page) if shown else None


def _derive(request: str, purpose: str) -> bytes:
    return hmac.digest(request.encode(), purpose.encode(), "sha256")


def _key(request: str) -> Fernet:
    return Fernet(base64.urlsafe_b64encode(_derive(request, "key")))
