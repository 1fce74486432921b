"""A workflow that spends ever faster, until a budget stops it."""

from tasks.demo import calls
from tasks.demo.worker import Job, Worker

# Both loops have an end, for when someone removes the budget.
LEADS = 8
PAGES = 40


class Investigator(Worker):
    """Sends out one scout after another, and does not pass a cancel on to them."""

    async def work(self, job: Job) -> None:
        scouts = []
        for lead in range(1, LEADS + 1):
            self.pay("0.05")
            await job.write("leads.md", f"- Lead {lead} needs a closer look.\n", last=lead == LEADS)
            scouts.append(await calls.start(self.peers["scout"], f"Follow lead {lead}", "scouting", speed=job.speed))
            for _ in range(5):
                await job.wait(2)
                job.checkpoint()
        for scout in scouts:
            while not calls.has_ended(await calls.until(self.peers["scout"], scout.id, lambda _: True)):
                await job.wait(2)
                job.checkpoint()


class Scout(Worker):
    """Reads page after page. A cancel stops it once it has paid for the page that it is reading."""

    async def work(self, job: Job) -> None:
        for page in range(1, PAGES + 1):
            await job.wait(3)
            self.pay("0.06")
            await job.write("trail.md", f"- Page {page} points to another page.\n", last=page == PAGES)
            job.checkpoint()
