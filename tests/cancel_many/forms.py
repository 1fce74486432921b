"""Fills in a confirmation as a browser would."""

import html
import re

from tasks.models.log import TaskRow
from tasks.models.outbox import Attempt


def pk(task_id):
    return TaskRow.objects.get(a2a_id=task_id).pk


def opened(client, url):
    """Opens the form now. The function that is returned sends it."""
    page = client.get(url)
    assert page.status_code == 200
    shown = html.unescape(re.search(r'name="shown" value="([^"]*)"', page.content.decode())[1])

    def confirm(*ticked, all=(), reason="Runaway"):
        return client.post(url, {"shown": shown, "reason": reason, "with": [*map(pk, ticked)], "all": all})

    return confirm


def requested():
    return sorted(Attempt.objects.values_list("task__a2a_id", flat=True))
