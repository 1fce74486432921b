from argparse import ArgumentParser
from typing import Any

from django.conf import settings
from django.core.management import CommandError

from tasks import addresses
from tasks.management.base import TaskwakeCommand
from tasks.queries.access import person_named
from tasks.rules.access import COMMAND_LINE
from tasks.services import people


class Command(TaskwakeCommand):
    help = "Print a one-time sign-in link for the first administrator."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "--port", type=int, help="the dashboard's port on this machine (default: the running server's, else 8000)"
        )
        parser.add_argument("--user", metavar="NAME", help="make the link for this person instead")

    def handle(self, *args: Any, port: int | None, user: str | None, **options: Any) -> None:
        if port is not None and not 0 < port < 65536:
            raise CommandError("port: it must be from 1 to 65535")
        person = people.first_administrator() if user is None else person_named(user)
        if person is None or not person.user.is_active:
            raise CommandError(f"There is no one named {user!r} who may sign in.")
        url = f"http://127.0.0.1:{port}" if port else settings.PUBLIC_URL or addresses.newest(settings.DATA_DIR)
        if not url:
            self.say(f"No server is running on {settings.DATA_DIR}, so port 8000 is assumed. --port sets another.")
        link = people.make_link(COMMAND_LINE, person.pk, url or "http://127.0.0.1:8000")
        self.say(
            f"This signs in {person.user.username}, once, within {people.LINK_HOURS} hours, and ends any earlier link:"
        )
        self.stdout.write(str(link))
