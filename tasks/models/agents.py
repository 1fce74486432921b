"""The agents that are known."""

from hashlib import sha256

from django.db import models

from tasks.rules.liveness import STALL_LIMIT


class Agent(models.Model):
    name = models.TextField(unique=True)
    name_history = models.JSONField(null=True)  # from its first name to this one; null if it was never renamed
    retired = models.BooleanField(default=False, db_default=False)  # it was removed, and its tasks are kept
    url = models.TextField(default="")  # where its card is found; the only origin that is called
    grpc_address = models.TextField(default="")  # host:port; approved besides, and then used for every call
    credentials = models.TextField(default="")  # encrypted
    watch = models.BooleanField(default=False)
    subscribe_legacy = models.BooleanField(default=False)  # subscribe even though it speaks 0.3
    model = models.TextField(default="")  # prices the tokens that name none
    spend_total = models.TextField(default="")
    caller_path = models.TextField(default="", db_default="")  # in metadata, to who started a task
    cancel_limit = models.PositiveIntegerField(default=60)  # seconds
    stall_limit = models.PositiveIntegerField(default=STALL_LIMIT, db_default=STALL_LIMIT)  # seconds
    automatic_references = models.BooleanField(default=False)
    match_text = models.BooleanField(default=True)  # look for passages that its tasks share with others

    def __str__(self) -> str:
        return self.name

    @property
    def former_names(self) -> list[str]:
        return [name for name in dict.fromkeys(self.name_history or ()) if name != self.name]

    @property
    def connection(self) -> str:
        """A digest that changes whenever the agent is to be called in another way."""
        return sha256(repr((self.url, self.grpc_address, self.credentials)).encode()).hexdigest()

    @property
    def address(self) -> str:
        """The URL as it may be shown: without its query, which can hold a key."""
        return self.url.partition("?")[0]
