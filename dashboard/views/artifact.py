"""Previews and downloads. An artifact's content never runs in this origin, and its URLs are never fetched."""

import re
from collections.abc import Iterator
from contextlib import closing
from typing import Any

from django.http import Http404, HttpResponse, HttpResponseBase
from django.shortcuts import render
from django.urls import path
from django.utils.http import content_disposition_header

from dashboard import preview
from dashboard.access import Request, viewer_page
from dashboard.responses import asked_task, problem, whole_number
from tasks.api.spreadsheet import Download
from tasks.queries import content
from tasks.queries.tasks import TaskView
from tasks.rules.artifacts import status
from tasks.rules.policy import uses
from tasks.rules.task import Output

SANDBOX_HEADERS = {"Content-Security-Policy": "sandbox; default-src 'none'", "X-Content-Type-Options": "nosniff"}


def _asked(request: Request) -> tuple[TaskView, str, Output]:
    view, artifact_id = asked_task(request.GET, request.principal), request.GET.get("artifact", "")
    if artifact_id not in view.task.artifacts:
        raise Http404
    return view, artifact_id, view.task.artifacts[artifact_id]


def _erased(request: Request) -> HttpResponse:
    return problem(request, 410, "Its content was erased", "Only its name, size and hash are kept.")


def _parts(view: TaskView, output: Output) -> Any:
    return closing(content.parts(view.pk, output))  # type: ignore[type-var]


@viewer_page
def show(request: Request) -> HttpResponse:
    view, artifact_id, output = _asked(request)
    if output.erased:
        return _erased(request)
    offset = whole_number(request.GET, "offset") or 0
    with _parts(view, output) as parts:
        blocks, rest = preview.blocks(parts, offset)
    context = {"task": view.task, "id": artifact_id, "output": output, "status": status(view.task, output)}
    context["discarded"] = uses(view.task).get(artifact_id) == "discarded"
    template = "task/piece.html" if "HX-Request" in request.headers and offset else "task/preview.html"
    return render(request, template, {**context, "blocks": blocks, "rest": rest})


@viewer_page
def image(request: Request) -> HttpResponseBase:
    view, _, output = _asked(request)
    at = whole_number(request.GET, "offset") or 0
    with _parts(view, output) as parts:
        media_type = preview.picture_type(next(preview.picture(parts, at), b""))
    if media_type is None:
        raise Http404
    return Download(_buffered(preview.picture(content.parts(view.pk, output), at)), media_type, headers=SANDBOX_HEADERS)


@viewer_page
def download(request: Request) -> HttpResponseBase:
    view, artifact_id, output = _asked(request)
    if output.erased:
        return _erased(request)
    name = re.sub(r"[\x00-\x1f\x7f/\\\u202a-\u202e\u2066-\u2069]", "_", output.name or artifact_id)[-150:]
    name = f"DISCARDED-{name}" if uses(view.task).get(artifact_id) == "discarded" else name
    disposition = content_disposition_header(True, name or "artifact") or "attachment"
    headers = SANDBOX_HEADERS | {"Content-Disposition": disposition}
    chunks = (part.data for part in content.parts(view.pk, output))
    return Download(_buffered(chunks), "application/octet-stream", headers=headers)


def _buffered(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """Each write crosses a thread, which costs too much for a chunk of one word."""
    buffer = bytearray()
    for chunk in chunks:
        buffer += chunk
        if len(buffer) >= preview.PIECE:
            yield bytes(buffer)
            buffer.clear()
    yield bytes(buffer)


urlpatterns = [
    path("artifact", show, name="artifact"),
    path("artifact/image", image, name="artifact-image"),
    path("artifact/download", download, name="artifact-download"),
]
