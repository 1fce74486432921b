from typing import Any

from tasks.management.base import TaskwakeCommand
from tasks.store.rebuild import rebuild


class Command(TaskwakeCommand):
    help = "Derives everything again from the event log. It sends nothing to any agent."

    def handle(self, *args: Any, **options: Any) -> None:
        count = rebuild()
        self.stdout.write(f"Rebuilt {count:,} tasks.")
