"""Two agents that declare nothing. Their customer pastes the text of one into the prompt of the other."""

from a2a.helpers import get_message_text

from tasks.demo.model import model_call
from tasks.demo.texts import PRESS_RELEASE, chunks
from tasks.demo.worker import Job, Worker


class Copywriter(Worker):
    """Streams a press release from one long model call, which a cancel aborts at once."""

    async def work(self, job: Job) -> None:
        pieces = chunks(PRESS_RELEASE, 5)
        for brief in (6_000, 9_000):
            async with model_call(job, input_tokens=brief) as call:
                await call.stream(400, 5)
        async with model_call(job, input_tokens=24_000) as call:
            for number, piece in enumerate(pieces, 1):
                await call.stream(300, 4)
                await job.write("press-release.txt", piece, last=number == len(pieces))


class Proofreader(Worker):
    """Approves the text in its prompt, with no idea where it came from."""

    async def work(self, job: Job) -> None:
        text = get_message_text(job.message).partition("\n\n")[2]
        await job.wait(3)
        job.checkpoint()
        self.pay("0.03")
        await job.write("verdict.md", f"No mistakes in {len(text.split())} words. Ready to publish.", last=True)
