"""Previews and downloads. An artifact's content never runs in this origin, and its URLs are never fetched."""

from collections.abc import Iterator
from contextlib import closing
from typing import Any

from django.http import Http404, HttpResponse, HttpResponseBase
from django.shortcuts import render
from django.urls import path
from django.utils.http import content_disposition_header

from dashboard import artifact_files, preview, wording
from dashboard.access import Request, viewer_page
from dashboard.responses import asked_task, problem, whole_number
from tasks.api.spreadsheet import Download
from tasks.queries import content
from tasks.queries.pieces import slices
from tasks.queries.tasks import TaskView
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
    return closing(content.stored_parts(view.pk, output, preview.HEAD))  # type: ignore[type-var]


@viewer_page
def show(request: Request) -> HttpResponse:
    view, artifact_id, output = _asked(request)
    if output.erased:
        return _erased(request)
    offset = whole_number(request.GET, "offset") or 0
    with _parts(view, output) as parts:
        blocks, rest = preview.blocks(parts, offset)
    status = wording.artifact_status(view.task, artifact_id, view.cut_copies)
    several = _has_several(view, output)
    named = [(block, artifact_files.name_of(block.run, output.name or artifact_id, not several)) for block in blocks]
    context = {"task": view.task, "id": artifact_id, "output": output, "status": status, "several": several}
    context["discarded"] = uses(view.task).get(artifact_id) == "discarded"
    template = "task/piece.html" if "HX-Request" in request.headers and offset else "task/preview.html"
    return render(request, template, {**context, "blocks": named, "offset": offset, "rest": rest})


def _run_at(view: TaskView, output: Output, start: int) -> preview.Run | None:
    with _parts(view, output) as parts:
        return preview.run_at(parts, start)


def _has_several(view: TaskView, output: Output) -> bool:
    if content.is_one_text(view.pk, output):
        return False
    with _parts(view, output) as parts:
        return any(run.number > 1 for run, _, _ in preview.runs(parts))


@viewer_page
def image(request: Request) -> HttpResponseBase:
    view, _, output = _asked(request)
    run = _run_at(view, output, whole_number(request.GET, "offset") or 0)
    if run is None or run.kind != "image":
        raise Http404
    chunks = preview.content_of(content.stored_parts(view.pk, output), run)
    return Download(_buffered(chunks), run.media_type, headers=SANDBOX_HEADERS)


@viewer_page
def download(request: Request) -> HttpResponseBase:
    """One part if `offset` says where it begins. Else all of them joined, or with `split` several as an archive."""
    view, artifact_id, output = _asked(request)
    if output.erased:
        return _erased(request)
    whole, offset = output.name or artifact_id, whole_number(request.GET, "offset")
    prefix = "DISCARDED-" if uses(view.task).get(artifact_id) == "discarded" else ""
    run, several = _run_at(view, output, offset or 0), _has_several(view, output)
    parts = content.stored_parts(view.pk, output)
    chunks: Iterator[bytes]
    if run is None and offset is not None:
        return problem(request, 404, "No part begins there", "The artifact may have been replaced. Open it again.")
    if run is not None and (offset is not None or not several):
        name, chunks = artifact_files.name_of(run, whole, not several), preview.content_of(parts, run)
    elif several and "split" in request.GET:
        name, chunks = artifact_files.plain(f"{whole}.zip"), artifact_files.archive(parts, whole, prefix)
    else:
        name, chunks = artifact_files.plain(whole), (some for part in parts for some in slices(part.data))
    headers = SANDBOX_HEADERS | {"Content-Disposition": content_disposition_header(True, prefix + name) or "attachment"}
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
