"""What is known of each agent's reporting."""

from django.db import models

from tasks.models.agents import Agent


class Heard(models.Model):
    """When an agent's events last arrived from one source, such as the reporter or push."""

    agent = models.ForeignKey(Agent, on_delete=models.CASCADE, related_name="+")
    source = models.TextField()
    at = models.BigIntegerField()
    offset = models.BigIntegerField(null=True)  # our clock minus the sender's, transit included

    class Meta:
        constraints = [models.UniqueConstraint(fields=["agent", "source"], name="heard_identity")]


class Refusal(models.Model):
    """The events of one agent that were refused for one cause."""

    agent = models.ForeignKey(Agent, on_delete=models.CASCADE, related_name="+")
    cause = models.TextField()
    count = models.BigIntegerField(default=0)
    at = models.BigIntegerField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["agent", "cause"], name="refusal_identity")]


class GreetingRow(models.Model):
    """What the agent's reporter said about itself when it last connected: a `wire.greeting.Greeting`."""

    agent = models.OneToOneField(Agent, primary_key=True, on_delete=models.CASCADE, related_name="+")
    at = models.BigIntegerField()
    version = models.TextField()
    automatic = models.BooleanField()
    found = models.JSONField()
    sees = models.JSONField()
    blind = models.JSONField()

    class Meta:
        db_table = "greeting"


class Contact(models.Model):
    """Whether the dashboard's last call to the agent got through."""

    agent = models.OneToOneField(Agent, primary_key=True, on_delete=models.CASCADE, related_name="+")
    at = models.BigIntegerField()
    connection = models.TextField()  # `Agent.connection` at the time; it says nothing of another address
    problem = models.TextField()

    class Meta:
        db_table = "contact"
