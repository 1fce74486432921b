"""Importing a file of events, and erasing a task's content."""

from dataclasses import asdict
from typing import Any

from ninja import Field, File, Form, Router, Schema, UploadedFile

from tasks.api.errors import errors
from tasks.api.identity import Needs, Request
from tasks.api.schemas import AboutTask, Body, Done
from tasks.rules.refusals import INVALID, Refused
from tasks.services import erasure, imports

router = Router(auth=Needs("admin"), tags=["Data"])


class Erasure(AboutTask, Body):
    reason: str


class ErasureDone(Done):
    stillInFiles: bool = Field(description=f"True: {erasure.STILL_IN_FILES}")


class LineMessage(Schema):
    line: int
    text: str


class ImportDone(Done):
    added: int
    duplicates: int
    refused: int
    incomplete: int = Field(description="Stored, but without a bad optional part.")
    messages: list[LineMessage]
    moreMessages: int


@router.post("erasures", response={200: ErasureDone, **errors(404)})
def erase_task(request: Request, given: Erasure) -> ErasureDone:
    """Erase a task's messages, artifact content and raw events, for good. Its figures stay."""
    erased = erasure.erase(request.principal, given.agent, given.taskId, given.reason)
    return ErasureDone(repeat=erased.repeat, stillInFiles=erased.still_in_files)


@router.post("imports", auth=Needs("admin", every_agent=True), response={200: ImportDone, **errors()})
def import_file(request: Request, file: File[UploadedFile], agent: Form[str] = "") -> dict[str, Any]:
    """`agent` is for events that name none. Bad events are named and the rest stored. 400 if none could be read."""
    if len(request.FILES.getlist("file")) > 1:
        raise Refused("file: send one file at a time", INVALID)
    upload = imports.import_upload(request.principal, file, agent or None)
    if not (upload.imported.added or upload.imported.duplicates):
        causes = "; ".join(f"line {line}: {text}" for line, text in upload.messages[:5])
        raise Refused(f"No event could be read: {causes or 'the file holds none'}", INVALID)
    messages = [{"line": line, "text": text} for line, text in upload.messages]
    return asdict(upload.imported) | {
        "repeat": not upload.imported.added,
        "messages": messages,
        "moreMessages": upload.more,
    }
