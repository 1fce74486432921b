"""Three well-behaved agents, each building on the one before."""

from a2a.helpers import get_artifact_text
from a2a.types import GetTaskRequest, Task

from tasks.demo.calls import has_ended
from tasks.demo.model import model_call
from tasks.demo.texts import DOCUMENTS, chunks, document
from tasks.demo.worker import Job, Worker

SHORT_DOCUMENT = 6  # chunks
CHECKPOINT_EVERY = 2  # chunks


class Translator(Worker):
    """Translates five documents in chunks, and stops at its next checkpoint after a cancel."""

    async def work(self, job: Job) -> None:
        carried = set()
        if resumed := job.follows("resumes"):
            self.reporter.consumed(resumed["taskId"], agent=resumed["agent"], resumes=True)
            carried = {part.metadata["artifactId"] for part in job.message.parts if "artifactId" in part.metadata}
        for name in DOCUMENTS:
            if name not in carried:
                await self._translate(job, name, chunks(document(name, job.context_id), 3), hurry=bool(resumed))

    async def _translate(self, job: Job, name: str, pieces: list[str], hurry: bool) -> None:
        seconds = 0.1 if len(pieces) <= SHORT_DOCUMENT else 0.5 if hurry else 2.4
        for number, piece in enumerate(pieces, 1):
            asked_before_this_call = job.cancel_requested
            async with model_call(job, input_tokens=10_000) as call:
                await call.generate(2_000, seconds)
            await job.write(name, piece, last=number == len(pieces))
            if asked_before_this_call and number % CHECKPOINT_EVERY == 0 and number < len(pieces):
                job.checkpoint()


class Reader(Worker):
    async def read(self, job: Job, agent: str) -> dict[str, str]:
        """What the referenced tasks have made so far, by name. A redo has learned to wait for their end."""
        texts: dict[str, str] = {}
        resumed = (job.follows("resumes") or {}).get("taskId")
        for task_id in (id for id in job.message.reference_task_ids if id != resumed):
            request = GetTaskRequest(id=task_id)
            while not has_ended(task := await self.peers[agent].get_task(request)) and job.follows("redoes"):
                await job.wait(1)
                job.checkpoint()
            texts |= _carried_into(task)
            for artifact in task.artifacts:
                self.reporter.consumed(task_id, artifact.artifact_id, agent=agent)
                texts[artifact.name] = get_artifact_text(artifact, delimiter="")
        return texts


def _carried_into(task: Task) -> dict[str, str]:
    parts = task.history[0].parts
    return {str(part.metadata["artifactId"]): part.text for part in parts if "artifactId" in part.metadata}


class Summarizer(Reader):
    """Summarizes a translation as far as it has got."""

    async def work(self, job: Job) -> None:
        documents = await self.read(job, "translator")
        await job.wait(0.5)
        job.checkpoint()
        self.pay("0.12")
        lines = [f"- {name}: {text.split('. ')[0].strip()}" for name, text in documents.items()]
        await job.write("summary.md", "\n".join(lines) or "Nothing to summarize.", last=True)


class Publisher(Reader):
    """Writes a newsletter from a summary, and mails it."""

    async def work(self, job: Job) -> None:
        summary = "\n".join((await self.read(job, "summarizer")).values())
        pieces = chunks(f"# La lettre du mois\n\nVoici ce qui change pour vous :\n\n{summary}\n\nÀ bientôt !", 2)
        seconds = (15 if job.follows("redoes") or job.follows("resumes") else 170) / len(pieces)
        for number, piece in enumerate(pieces, 1):
            self.pay("0.02")
            await job.write("newsletter.md", piece, last=number == len(pieces))
            await job.wait(seconds)
            job.checkpoint()
        self.reporter.effect("email", key=f"newsletter-{job.id}", description="Mailed the newsletter (simulated)")
