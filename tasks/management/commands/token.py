from argparse import ArgumentParser
from typing import Any

from django.core.management import CommandError

from tasks.management.base import TaskwakeCommand
from tasks.models.access import Token
from tasks.rules.access import COMMAND_LINE, ROLES
from tasks.services import agents, audit
from tasks.services import tokens as token_service


class Command(TaskwakeCommand):
    help = "Add, list, rotate and revoke tokens."

    def add_arguments(self, parser: ArgumentParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)
        add = actions.add_parser("add", help="make a token; it is the last line printed")
        add.add_argument("name")
        add.add_argument("--role", required=True, choices=list(ROLES))
        add.add_argument("--agent", action="append", metavar="NAME", help="limit it to this agent; may be repeated")
        actions.add_parser("list", help="list the tokens that work")
        rotate = actions.add_parser("rotate", help="replace a token; the new one is the last line printed")
        rotate.add_argument("name", help="its name, or its number in the list")
        rotate.add_argument("--grace", type=int, default=0, metavar="SECONDS", help="how long the old one works on")
        actions.add_parser("revoke", help="end a token").add_argument(
            "name", help="its name, or its number in the list"
        )

    def handle(self, *args: Any, action: str, **options: Any) -> None:
        try:
            getattr(self, action)(**options)
        except ValueError as error:
            raise CommandError(error) from None

    def add(self, name: str, role: str, agent: list[str] | None, **options: Any) -> None:
        text = token_service.create_token(name, role, agent)
        audit.log(COMMAND_LINE, "token.add", name, {"role": role, "agents": agent})
        for unknown in (each for each in agent or () if agents.named(each) is None):
            self.stderr.write(f"No agent is named {unknown!r} yet. The token will cover it once there is one.", str)
        self._show(text)

    def list(self, **options: Any) -> None:
        for token in token_service.tokens_within(COMMAND_LINE):
            reach = "every agent" if token.agents is None else ", ".join(map(repr, token.agents))
            self.stdout.write(f"{token.pk}\t{token.name!r}\t{token.role}\t…{token.ending}\t{reach}")

    def rotate(self, name: str, grace: int, **options: Any) -> None:
        token = _one(name)
        text = token_service.rotate_token(token, grace)
        audit.log(COMMAND_LINE, "token.rotate", token.name, {"token": token.pk, "grace seconds": grace})
        self._show(text)

    def revoke(self, name: str, **options: Any) -> None:
        token = _one(name)
        token_service.revoke_token(token)
        audit.log(COMMAND_LINE, "token.revoke", token.name, {"token": token.pk})
        self.stderr.write(f"Revoked {token.name!r}.", str)

    def _show(self, text: str) -> None:
        self.stderr.write("The token is shown only this once:", str)
        self.stdout.write(text)


def _one(name: str) -> Token:
    tokens = token_service.tokens_within(COMMAND_LINE)
    found = [token for token in tokens if str(token.pk) == name] or [token for token in tokens if token.name == name]
    if not found:
        raise CommandError(f"No working token has the name or number {name!r}.")
    if len(found) > 1:
        numbers = ", ".join(str(token.pk) for token in found)
        raise CommandError(f"Several tokens are named {name!r}. Give the number of one: {numbers}.")
    return found[0]
