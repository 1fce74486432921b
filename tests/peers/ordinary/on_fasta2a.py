"""A worker of one's own on fasta2a, with no model. It only writes to storage, and it honors a cancel."""

from contextlib import asynccontextmanager

from fasta2a import FastA2A, Worker
from fasta2a.broker import InMemoryBroker
from fasta2a.storage import InMemoryStorage
from serving import NAME, URLS, serve


class Clerk(Worker):
    async def run_task(self, params):
        request = params["message"]["parts"][0]["text"]
        await self.storage.update_task(params["id"], "working", self.build_artifacts("The file"))
        if request == "fail":
            raise ValueError(request)
        if request != "wait":
            await self.storage.update_task(params["id"], "completed")

    async def cancel_task(self, params):
        if await self.storage.load_task(params["id"]):
            await self.storage.update_task(params["id"], state="canceled")

    def build_message_history(self, history):
        return history

    def build_artifacts(self, result):
        return [{"artifact_id": "file", "parts": [{"text": result}]}]


@asynccontextmanager
async def lifespan(app):
    async with app.task_manager, Clerk(broker=broker, storage=storage).run():
        yield


broker, storage = InMemoryBroker(), InMemoryStorage()
serve(FastA2A(storage=storage, broker=broker, name=NAME, url=URLS[NAME], lifespan=lifespan))
