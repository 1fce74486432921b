from typing import Any

from tasks.management.base import ActionsCommand, AddAction
from tasks.queries import agents
from tasks.queries.access import token_named, tokens_within
from tasks.rules.access import COMMAND_LINE, ROLES
from tasks.rules.lookalikes import did_you_mean
from tasks.services import tokens


class Command(ActionsCommand):
    help = "Add, list, rotate and revoke tokens."

    def add_actions(self, action: AddAction) -> None:
        add = action("add", help="make a token; it is the last line printed")
        add.add_argument("name")
        add.add_argument("--role", required=True, choices=list(ROLES))
        add.add_argument("--agent", action="append", metavar="NAME", help="limit it to this agent; may be repeated")
        action("list", help="list the tokens that work")
        rotate = action("rotate", help="replace a token; the new one is the last line printed")
        rotate.add_argument("name", help="its name, or its number in the list")
        rotate.add_argument("--grace", type=int, default=0, metavar="SECONDS", help="how long the old one works on")
        action("revoke", help="end a token").add_argument("name", help="its name, or its number in the list")

    def add(self, name: str, role: str, agent: list[str] | None, **options: Any) -> None:
        secret = tokens.add(COMMAND_LINE, name, role, agent)
        for unknown in (each for each in map(agents.as_typed, agent or ()) if agents.named(each) is None):
            hint = did_you_mean(unknown, agents.names(None))
            self.say(f"No agent is named {unknown!r} yet. The token will cover it once there is one.{hint}")
        self._show(secret)

    def list(self, **options: Any) -> None:
        for token in tokens_within(COMMAND_LINE):
            reach = "every agent" if token.agents is None else ", ".join(map(repr, token.agents))
            self.stdout.write(f"{token.pk}\t{token.name!r}\t{token.role}\t…{token.ending}\t{reach}")

    def rotate(self, name: str, grace: int, **options: Any) -> None:
        self._show(tokens.rotate(COMMAND_LINE, token_named(COMMAND_LINE, name).pk, grace))

    def revoke(self, name: str, **options: Any) -> None:
        token = token_named(COMMAND_LINE, name)
        tokens.revoke(COMMAND_LINE, token.pk)
        self.say(f"Revoked {token.name!r}.")

    def _show(self, secret: str | None) -> None:
        self.say("The token is shown only this once:")
        self.stdout.write(str(secret))
