"""People, tokens, and the record of what they did. Secrets are kept only as digests."""

from django.conf import settings
from django.db import models


class Grant(models.Model):
    role = models.TextField()
    agents = models.JSONField(null=True)  # sorted names; null is every agent
    created_at = models.BigIntegerField()

    class Meta:
        abstract = True


class Person(Grant):
    user = models.OneToOneField(settings.AUTH_USER_MODEL, on_delete=models.CASCADE, related_name="person")
    identity = models.TextField(null=True, unique=True)  # an OIDC issuer and subject
    by_group = models.BooleanField(default=False)  # the role follows the provider's groups


class Token(Grant):
    name = models.TextField()
    digest = models.TextField(unique=True)
    ending = models.TextField()  # its last characters, to tell it from the others
    used_at = models.BigIntegerField(null=True)
    ends_at = models.BigIntegerField(null=True)  # when it was revoked, or will be after a rotation


class LoginLink(models.Model):
    person = models.ForeignKey(Person, on_delete=models.CASCADE, related_name="+")
    digest = models.TextField(unique=True)
    ends_at = models.BigIntegerField()


class ShownSecret(models.Model):
    """A form that made a secret. See `services.shown_secrets`."""

    digest = models.TextField(unique=True)
    page = models.TextField()  # encrypted under a key that is not stored, and soon emptied
    at = models.BigIntegerField()


class SignInTry(models.Model):
    """A password that was wrong, or is being checked."""

    name = models.TextField()
    address = models.TextField()
    at = models.BigIntegerField(db_index=True)


class AuditEntry(models.Model):
    at = models.BigIntegerField(db_index=True)
    actor = models.TextField()
    actor_key = models.TextField()  # names can be used twice; this cannot
    action = models.TextField()
    subject = models.TextField()
    detail = models.TextField()
