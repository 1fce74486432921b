import sys
from argparse import ArgumentParser, ArgumentTypeError
from typing import Any

from django.conf import settings
from django.core.management.base import CommandError

from dashboard.checks import about_serving
from dashboard.roles import ROLES, WEB
from tasks.management.base import TaskwakeCommand
from tasks.queries.access import first_start
from tasks.services import people


def port_number(text: str) -> int:
    if not text.isdecimal() or int(text) > 65535:
        raise ArgumentTypeError(f"{text!r} is not a port from 0 to 65535")
    return int(text)


def refuse_windows() -> None:
    """The event loop's signal handlers, and the way the demo starts, exist only on POSIX systems."""
    if sys.platform == "win32":
        raise CommandError("Taskwake's server runs on Linux and macOS, not on Windows. Run it in WSL or a container.")


class Command(TaskwakeCommand):
    help = "Run the dashboard: its pages, the routes that take events, and the background work."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--host", default="127.0.0.1", help="the address to listen on (default: %(default)s)")
        parser.add_argument("--port", type=port_number, default=8000, help="0 picks a free one (default: %(default)s)")
        parser.add_argument(
            "--role", action="append", choices=ROLES, help="do only this part of the work; may be repeated"
        )

    def execute(self, *args: Any, **options: Any) -> Any:
        refuse_windows()
        return super().execute(*args, **options)

    def handle(self, *args: Any, host: str, port: int, role: list[str] | None, **options: Any) -> None:
        from dashboard.server import CannotListen, serve  # Daphne is slow to load, and `demo` imports this module.

        roles = role or ROLES
        for warning in about_serving(host, roles):
            self.stderr.write(f"Warning: {warning.msg} {warning.hint}")

        def announce(url: str) -> None:
            lines = [f"Taskwake is listening on {url}"]
            if WEB in roles and first_start():
                lines.append(f"Sign in, once, with this link: {people.login_link(settings.PUBLIC_URL or url)}")
            self.stdout.write("\n".join(lines))
            self.stdout.flush()

        try:
            serve(host, port, roles, announce)
        except CannotListen as error:
            raise CommandError(error) from None
