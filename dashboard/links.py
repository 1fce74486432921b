"""The addresses of pages about a task, whose agent and id may hold any character."""

from urllib.parse import quote, urlencode

from django.urls import reverse


def task_url(agent: str, task_id: str) -> str:
    if {agent, task_id} & {".", ".."} or "/" in agent:  # Browsers and proxies rewrite such paths.
        return about("task", agent, task_id)
    return f"/tasks/{quote(agent, safe='')}/{quote(task_id, safe='')}"


def about(url_name: str, agent: str, task_id: str, **more: str | int) -> str:
    return f"{reverse(url_name)}?{urlencode({'agent': agent, 'task': task_id, **more})}"
