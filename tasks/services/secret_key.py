"""Rotating the secret key, which encrypts agents' credentials and alert destinations."""

from dataclasses import dataclass, field

from django.conf import settings
from django.db import transaction

from tasks import secret_file
from tasks.db import locks
from tasks.models.agents import Agent
from tasks.models.alerts import Destination
from tasks.rules.access import Principal
from tasks.rules.refusals import Refused
from tasks.services import audit, credentials

# Every column that `credentials.seal` fills.
SEALED = ((Agent, "credentials"), (Destination, "secrets"))


@dataclass
class Rotation:
    new_key: bool
    resealed: int = 0
    unreadable: list[str] = field(default_factory=list)  # what no known key opens; it is left as it is


def rotate(principal: Principal) -> Rotation:
    """Make a new key, unless the environment gives it, and encrypt everything again under the current key.

    The old key stays a fallback throughout, so everything is readable wherever this stops.
    """
    principal.require("admin", every_agent=True)
    rotation = Rotation(new_key=settings.SECRET_FILE is not None)
    with locks.lock("secret"):
        if settings.SECRET_FILE:
            try:
                secret_file.replace_key(settings.SECRET_FILE)
            except (OSError, ValueError) as error:
                raise Refused(f"Cannot replace the key in {settings.SECRET_FILE}: {error}") from None
        with transaction.atomic():
            _reseal(rotation)
            if rotation.new_key or rotation.resealed:
                audit.log(principal, "secret.rotate", "secret key", {"resealed": rotation.resealed})
    return rotation


def _reseal(rotation: Rotation) -> None:
    for model, column in SEALED:
        rows = model.objects.exclude(**{column: ""}).select_for_update(no_key=True).order_by("pk")
        for pk, name, stored in rows.values_list("pk", "name", column):
            try:
                if (sealed := credentials.reseal(stored)) != stored:
                    rotation.resealed += model.objects.filter(pk=pk).update(**{column: sealed})
            except credentials.Unreadable:
                rotation.unreadable.append(f"{model._meta.verbose_name} {name}")
