"""The work that both Python agents do: artifacts a1 to a5 in three chunks each, such as "a3c1;".

A message's text sets `hold` (wait after that many chunks, until released or canceled), `tick` (seconds between
chunks), `more` (the chunks of a cancel's window, 3 unless set) and `mode`, the way a cancel is treated:

immediate  emits canceled at once
window     waits while the worker emits `more` chunks and then canceled
flag       like window, but returns at once
ignore     returns and does nothing
finish     waits while the worker runs to the end
late       emits canceled, then an artifact and completed
refuse     raises TaskNotCancelable
stall      waits until the task is released, then acts as immediate
"""

import asyncio
import json
import socket
import sys
from collections import defaultdict

import uvicorn
from starlette.applications import Starlette
from starlette.responses import JSONResponse
from starlette.routing import Route

OPTIONS = json.loads(sys.argv[1])
LISTENER = socket.create_server(("127.0.0.1", OPTIONS["port"]), backlog=2048)
BASE = OPTIONS["advertise"] or f"http://127.0.0.1:{LISTENER.getsockname()[1]}"
PATHS = {"JSONRPC": "/rpc", "HTTP+JSON": "/rest"}

runs = {}
calls = defaultdict(list)


class Run:
    def __init__(self, text):
        words = dict(word.split("=") for word in text.split() if "=" in word)
        self.mode, self.hold = words.get("mode", "immediate"), int(words.get("hold", -1))
        self.tick = float(words.get("tick", 0.01))
        self.more = int(words.get("more", 3))
        self.sent, self.stop_after, self.stopped = 0, None, False
        self.released, self.done = asyncio.Event(), asyncio.Event()


class Chunker:
    """Subclasses supply what differs between the SDKs: `begin`, `updater`, `part` and `refusal`."""

    async def execute(self, context, event_queue):
        run = runs[context.task_id] = Run(context.get_user_input())
        updater = self.updater(event_queue, context.task_id, context.context_id)
        try:
            await event_queue.enqueue_event(self.begin(context.message))
            await updater.start_work()
            while run.sent < 15:
                if run.sent == run.stop_after:
                    return await updater.cancel()
                if run.sent == run.hold:
                    await run.released.wait()
                await asyncio.sleep(run.tick)
                if run.stopped:
                    return
                artifact, chunk = divmod(run.sent, 3)
                name = f"a{artifact + 1}"
                parts = [self.part(f"{name}c{chunk + 1};")]
                await updater.add_artifact(parts, name, name, append=chunk > 0, last_chunk=chunk == 2)
                run.sent += 1
            await updater.complete()
        finally:
            run.done.set()

    async def cancel(self, context, event_queue):
        run, updater = runs[context.task_id], self.updater(event_queue, context.task_id, context.context_id)
        if run.mode == "refuse":
            raise self.refusal()
        if run.mode == "stall":
            run.tick = 3600
            await run.released.wait()
        if run.mode in ("immediate", "late", "stall"):
            run.stopped = True
            await updater.cancel()
        if run.mode == "late":
            updater = self.updater(event_queue, context.task_id, context.context_id)
            await updater.add_artifact([self.part("late")], "late")
            await updater.complete()
        if run.mode in ("window", "flag"):
            run.stop_after = run.stop_after or run.sent + run.more
        if run.mode in ("window", "flag", "finish"):
            run.released.set()
        if run.mode in ("window", "finish"):
            await run.done.wait()


def count_calls(handler, methods, as_json):
    def counted(name, method):
        def call(params, *rest, **named):
            calls[name].append(as_json(params))
            return method(params, *rest, **named)

        return call

    for name, attribute in methods.items():
        setattr(handler, attribute, counted(name, getattr(handler, attribute)))


async def control(request):
    if (task_id := request.query_params.get("release")) is not None:
        runs[task_id].released.set()
    return JSONResponse({"calls": calls})


async def serve(routes, **more):
    inner = Starlette(routes=[Route("/control", control), *routes])

    async def app(scope, receive, send):
        needed = [(name.lower().encode(), value.encode()) for name, value in OPTIONS["headers"].items()]
        allowed = scope["path"].startswith("/.well-known") or all(each in scope["headers"] for each in needed)
        await (inner if allowed else JSONResponse({"error": "unauthorized"}, 401))(scope, receive, send)

    print(json.dumps({"port": LISTENER.getsockname()[1], **more}), flush=True)
    await uvicorn.Server(uvicorn.Config(app, log_level="error", lifespan="off", ws="none")).serve([LISTENER])
