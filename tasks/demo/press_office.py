"""Two agents that declare nothing. Their customer pastes the text of one into the prompt of the other."""

from a2a.helpers import get_message_text

from tasks.demo.texts import PRESS_RELEASE, chunks
from tasks.demo.worker import Job, Worker


class Copywriter(Worker):
    """Drafts a press release in chunks, and stops at once after a cancel."""

    async def work(self, job: Job) -> None:
        pieces = chunks(PRESS_RELEASE, 5)
        for number, piece in enumerate(pieces, 1):
            await job.wait(4)
            job.checkpoint()
            self.pay("0.02")
            await job.write("press-release.txt", piece, last=number == len(pieces))


class Proofreader(Worker):
    """Approves the text in its prompt, with no idea where it came from."""

    async def work(self, job: Job) -> None:
        text = get_message_text(job.message).partition("\n\n")[2]
        await job.wait(3)
        job.checkpoint()
        self.pay("0.03")
        await job.write("verdict.md", f"No mistakes in {len(text.split())} words. Ready to publish.", last=True)
