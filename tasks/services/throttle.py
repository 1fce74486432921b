"""Limits on guessing passwords. They are kept in the database, so they hold across processes and restarts."""

from django.contrib.auth.models import User

from tasks import clock
from tasks.models.access import SignInTry
from tasks.rules.units import SECOND
from tasks.services.tokens import digest

MINUTES = 15
MOST_FOR_NAME_AND_ADDRESS = 5
MOST_FOR_ADDRESS = 30
MOST_FOR_NAME = 100  # well above one address's share, so that one stranger cannot lock a person out


def allow(name: str, address: str) -> bool:
    """Count a try. It is counted before it is checked, so that many at once gain nothing."""
    now, name = clock.now(), _key(name)
    SignInTry.objects.filter(at__lt=now - MINUTES * 60 * SECOND).delete()
    this = SignInTry.objects.create(name=name, address=address, at=now)
    tries = SignInTry.objects
    if (
        tries.filter(name=name, address=address).count() <= MOST_FOR_NAME_AND_ADDRESS
        and tries.filter(address=address).count() <= MOST_FOR_ADDRESS
        and tries.filter(name=name).count() <= MOST_FOR_NAME
    ):
        return True
    this.delete()
    return False


def succeeded(name: str, address: str) -> None:
    SignInTry.objects.filter(name=_key(name), address=address).delete()


def _key(name: str) -> str:
    """The same for every spelling that `person_named` takes. A digest, since people do type their password here."""
    return digest(User.normalize_username(name.strip()).upper().casefold())
