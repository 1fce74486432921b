#!/usr/bin/env python
"""Taskwake's command line: `python manage.py` in a checkout, `taskwake` once installed."""

import os
import sys
from pathlib import Path


def main() -> None:
    # First on the path, so that a user's own tasks.py cannot shadow the `tasks` package.
    sys.path.insert(0, str(Path(__file__).resolve().parent))
    os.environ["DJANGO_SETTINGS_MODULE"] = "dashboard.settings"
    from django.core.management import execute_from_command_line

    execute_from_command_line(sys.argv)


if __name__ == "__main__":
    main()
