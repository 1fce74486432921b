import os
from argparse import ArgumentParser, BooleanOptionalAction
from typing import Any

from django.core.management import CommandError

from tasks.agents.diagnosis import test_connection
from tasks.derived import freshness
from tasks.eventlog import health
from tasks.management.base import ActionsCommand, AddAction
from tasks.queries.agents import agent_named, as_typed, meant, visible
from tasks.rules.access import COMMAND_LINE
from tasks.services import agent_lifecycle, agents, credentials, tracking


class Command(ActionsCommand):
    help = "Register, rename, remove, list and test agents, and follow a task by its id."

    def add_actions(self, action: AddAction) -> None:
        _describe_add(
            action(
                "add",
                help="register an agent; its ingest token is the last line printed",
                description="For a known agent, only the options given change, and its earlier tokens go on working.",
            )
        )
        rename = action("rename", help="rename an agent; it keeps its tasks, edges and tokens")
        rename.add_argument("old")
        rename.add_argument("new")
        action("remove", help="delete an agent, or retire it if it has tasks").add_argument("name")
        action("list", help="list the agents")
        action("test", help="test the connection to an agent").add_argument("name")
        follow = action("follow", help="follow one task by its id")
        follow.add_argument("name")
        follow.add_argument("task_id")

    def add(self, name: str, rotate: bool, **options: Any) -> None:
        changes = {field: options[field] for field in agents.SETTINGS if options[field] is not None}
        if (secret := _credentials(options)) or options["no_credentials"]:
            changes["credentials"] = credentials.encrypt(secret)
        saved = agents.add_or_change(COMMAND_LINE, name, rotate, **changes)
        name = saved.agent.name
        self.point_out_lookalikes(name)
        self.say(f"Added {name!r}." if saved.created else f"Updated {name!r}; the settings not given are unchanged.")
        if saved.dropped_credentials:
            self.say("Its credentials were approved for the old address, so they were dropped. Give them again.")
        if saved.earlier_tokens:
            self.say(
                "Its earlier tokens are revoked." if rotate else "Its earlier tokens still work; --rotate ends them."
            )
        self.say("Its ingest token is shown only this once:")
        self.stdout.write(str(saved.token))

    def rename(self, old: str, new: str, **options: Any) -> None:
        old, new = as_typed(old), new.strip()
        if agent_lifecycle.rename(COMMAND_LINE, old, new):
            self.say(f"Renamed {old!r} to {new!r}. The old name goes on meaning this agent.")
        else:
            self.say(f"It is named {new!r} already.")
        self.point_out_lookalikes(new)
        freshness.for_answer()

    def remove(self, name: str, **options: Any) -> None:
        if agent_lifecycle.remove(COMMAND_LINE, name := as_typed(name)).retired:
            self.say(f"{name!r} is retired, and its tasks are kept. `agent add` brings it back.")
        else:
            self.say(f"{name!r} is deleted. It had no tasks.")

    def list(self, **options: Any) -> None:
        for agent in visible(None):
            state = "retired" if agent.retired else "watched" if agent.watch else "not watched"
            self.stdout.write(f"{agent.name!r}\t{agent.url or 'no URL'}\t{state}")
        self.point_out_lookalikes()

    def test(self, name: str, **options: Any) -> None:
        agents.start_test(COMMAND_LINE, name := meant(None, name).name)
        findings = test_connection(agent_named(None, name))
        health.flush()  # The agent's page shows whether the calls got through.
        for finding in findings:
            verdict = {True: "works", False: "FAILS", None: "note "}[finding.works]
            line = f"{verdict}  {finding.topic}: {finding.text} {finding.remedy}".rstrip()
            # An agent's words must not drive the terminal.
            self.stdout.write("".join(character if character.isprintable() else " " for character in line))
        if any(finding.works is False for finding in findings):
            raise CommandError("Part of the connection does not work.")

    def follow(self, name: str, task_id: str, **options: Any) -> None:
        tracking.follow(COMMAND_LINE, meant(None, name).name, task_id)
        self.say("The running dashboard will now ask the agent about this task.")


def _describe_add(add: ArgumentParser) -> None:
    add.add_argument("name")
    add.add_argument("--url", help="where its agent card is found")
    add.add_argument("--watch", action=BooleanOptionalAction, help="discover and follow its tasks through its URL")
    add.add_argument("--model", help="the model that prices tokens which name none")
    add.add_argument(
        "--spend-total", metavar="PATH", help="dotted path, in an event's metadata, to a running USD total"
    )
    add.add_argument("--caller-path", metavar="PATH", help="dotted path, in metadata, to who started a task")
    add.add_argument("--cancel-limit", type=int, metavar="SECONDS", help="when a cancel is overdue (default: 60)")
    add.add_argument("--stall-limit", type=int, metavar="SECONDS", help="when a task has stalled (default: 1800)")
    add.add_argument("--automatic-references", action=BooleanOptionalAction, help="its framework adds references")
    add.add_argument("--match-text", action=BooleanOptionalAction, help="look for quotes in its tasks (default: on)")
    add.add_argument("--subscribe-legacy", action=BooleanOptionalAction, help="subscribe although it speaks A2A 0.3")
    add.add_argument("--grpc", dest="grpc_address", metavar="HOST:PORT", help="call it over gRPC at this address")
    add.add_argument("--rotate", action="store_true", help="revoke its earlier ingest tokens")
    group = add.add_argument_group("what the agent wants from us; secrets are read from environment variables")
    kind = group.add_mutually_exclusive_group()
    kind.add_argument("--bearer-env", metavar="VAR", help="holds a bearer token")
    kind.add_argument("--api-key-env", metavar="VAR", help="holds an API key")
    kind.add_argument("--oauth-secret-env", metavar="VAR", help="holds an OAuth client secret")
    kind.add_argument("--no-credentials", action="store_true", help="forget the stored credentials")
    group.add_argument("--api-key-header", default="", metavar="NAME", help="default: where its card says")
    group.add_argument("--oauth-token-url", default="", metavar="URL")
    group.add_argument("--oauth-client-id", default="", metavar="ID")
    group.add_argument("--oauth-scope", default="", metavar="SCOPE")
    group.add_argument("--oauth-audience", default="", metavar="AUDIENCE")
    group.add_argument("--oauth-resource", default="", metavar="URI")


def _credentials(options: dict[str, Any]) -> credentials.Credentials | None:
    url, client = options["oauth_token_url"], options["oauth_client_id"]
    wanted = options["oauth_scope"], options["oauth_audience"], options["oauth_resource"]
    if options["api_key_header"] and options["api_key_env"] is None:
        raise CommandError("--api-key-header needs --api-key-env.")
    if options["oauth_secret_env"] is not None:
        return credentials.OAuthClient(url, client, _secret(options, "oauth_secret_env"), *wanted)
    if url or client or any(wanted):
        raise CommandError("The OAuth options need --oauth-secret-env.")
    if options["api_key_env"] is not None:
        return credentials.ApiKey(_secret(options, "api_key_env"), options["api_key_header"])
    return None if options["bearer_env"] is None else credentials.Bearer(_secret(options, "bearer_env"))


def _secret(options: dict[str, Any], option: str) -> str:
    variable, flag = options[option], f"--{option.replace('_', '-')}"
    if secret := os.environ.get(variable):
        return secret
    if variable.isidentifier() and variable.isupper():
        raise CommandError(f"{flag}: the environment variable {variable} is not set, or is empty.")
    # Not repeated, since it may be the secret itself.
    raise CommandError(f"{flag} takes the name of an environment variable, and none of that name is set.")
