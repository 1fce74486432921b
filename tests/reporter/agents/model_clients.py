"""Calls the scripted model server through each provider's real client, in every way that a call can end.

Each scenario is one task, named as its call is at the server. tests/reporter/test_model_clients.py judges the events.
"""

import asyncio
import gc
import json
import logging
import os
import socket
import sys
import threading
import time
import traceback
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from types import SimpleNamespace

import taskwake_reporter

reporter = taskwake_reporter.instrument()
logging.basicConfig(level=logging.WARNING)
logging.getLogger("taskwake_reporter").setLevel(logging.DEBUG)

import anthropic  # noqa: E402
import boto3  # noqa: E402
import botocore.config  # noqa: E402
import litellm  # noqa: E402
import openai  # noqa: E402
import requests  # noqa: E402
from google import genai  # noqa: E402

PLAN = json.load(sys.stdin)
URL, KEY = PLAN["url"], PLAN["key"]
CLAUDE, BEDROCK_CLAUDE = "claude-sonnet-4-5", "us.anthropic.claude-sonnet-4-5-20250929-v1:0"
AWS = {"aws_access_key": KEY, "aws_secret_key": KEY, "aws_region": "us-east-1"}
QUERY = {"default_query": {"key": KEY}}
litellm.suppress_debug_info = True

gpt = openai.OpenAI(base_url=f"{URL}/v1", api_key=KEY, max_retries=0, **QUERY)
async_gpt = openai.AsyncOpenAI(base_url=f"{URL}/some/prefix", api_key=KEY, max_retries=0)
azure = openai.AzureOpenAI(azure_endpoint=URL, api_key=KEY, api_version="2025-01-01", max_retries=0)
claude = anthropic.Anthropic(base_url=URL, api_key=KEY, max_retries=0)
async_claude = anthropic.AsyncAnthropic(base_url=URL, api_key=KEY, max_retries=0)
bedrock_claude = anthropic.AnthropicBedrock(base_url=URL, max_retries=0, **AWS)
vertex_claude = anthropic.AnthropicVertex(base_url=URL, access_token=KEY, project_id="p", region="r", max_retries=0)
gemini = genai.Client(api_key=KEY, http_options={"base_url": URL})
once = botocore.config.Config(retries={"total_max_attempts": 1})
bedrock = boto3.client("bedrock-runtime", endpoint_url=URL, config=once)


def user(text):
    return [{"role": "user", "content": text}]


def chat(client):
    def call(text, stream, **more):
        usage = {"stream_options": {"include_usage": True}} if stream else {}
        return client.chat.completions.create(model="gpt-4o", messages=user(text), stream=stream, **usage, **more)

    return call


def responses(client):
    return lambda text, stream: client.responses.create(model="gpt-4o", input=text, stream=stream)


def messages(client, model=CLAUDE):
    return lambda text, stream: client.messages.create(model=model, max_tokens=999, messages=user(text), stream=stream)


def generate(models):
    def call(text, stream):
        method = models.generate_content_stream if stream else models.generate_content
        return method(model="gemini-2.5-flash", contents=text)

    return call


def converse(text, stream):
    request = {"modelId": BEDROCK_CLAUDE, "messages": [{"role": "user", "content": [{"text": text}]}]}
    return bedrock.converse_stream(**request)["stream"] if stream else bedrock.converse(**request)


def invoke(text, stream):
    request = {"modelId": BEDROCK_CLAUDE, "body": json.dumps({"messages": user(text), "max_tokens": 999})}
    if stream:
        return bedrock.invoke_model_with_response_stream(**request)["body"]
    return json.load(bedrock.invoke_model(**request)["body"])


def lite(completion, model, base=URL):
    def call(text, stream):
        more = {"stream_options": {"include_usage": True}} if stream else {}
        more |= {} if model.startswith("bedrock") else {"api_key": KEY}
        return completion(model=model, messages=user(text), stream=stream, api_base=base, max_retries=0, **more)

    return call


def by_hand(text, stream):
    body = {"model": "gpt-4o", "messages": user(text), "stream": stream, "stream_options": {"include_usage": True}}
    answer = requests.post(f"{URL}/v1/chat/completions?key={KEY}", json=body, stream=stream)
    return filter(None, answer.iter_lines()) if stream else answer.json()


CLIENTS = {
    "openai": chat(gpt),
    "openai-async": chat(async_gpt),
    "azure": chat(azure),
    "responses": responses(gpt),
    "responses-async": responses(async_gpt),
    "anthropic": messages(claude),
    "anthropic-async": messages(async_claude),
    "anthropic-bedrock": messages(bedrock_claude, BEDROCK_CLAUDE),
    "anthropic-vertex": messages(vertex_claude),
    "gemini": generate(gemini.models),
    "gemini-async": generate(gemini.aio.models),
    "converse": converse,
    "invoke": invoke,
    "litellm-openai": lite(litellm.completion, "openai/gpt-4o", f"{URL}/v1"),
    "litellm-openai-async": lite(litellm.acompletion, "openai/gpt-4o", f"{URL}/v1"),
    "litellm-anthropic-async": lite(litellm.acompletion, f"anthropic/{CLAUDE}"),
    "litellm-gemini-async": lite(litellm.acompletion, "gemini/gemini-2.5-flash"),
    "litellm-bedrock-async": lite(litellm.acompletion, f"bedrock/converse/{BEDROCK_CLAUDE}"),
    "requests": by_hand,
}


def ask_server(path, name):
    with urllib.request.urlopen(f"{URL}/{path}?name={name}") as answer:
        return json.load(answer)


def wait_until(name, state):
    deadline = time.monotonic() + 30
    while [call["state"] for call in ask_server("calls", name)] != [state]:
        assert time.monotonic() < deadline, f"{name} was never {state}"
        time.sleep(0.005)


def read(stream, most=None):
    for count, _ in enumerate(stream, 1):
        if count == most:
            break
    return stream


async def read_async(call, text, stream, enough=None):
    answer = await call(text, stream)
    if stream:
        count = 0
        async for _ in answer:
            count += 1
            if enough and count == PLAN["chunks_before_abort"]:
                enough.set()


async def complete(client, text, stream):
    if client.endswith("async"):
        await read_async(CLIENTS[client], text, stream)
    else:
        answer = CLIENTS[client](text, stream)
        if stream:
            read(answer)


async def whole(name, client, text):
    await complete(client, text, False)


async def streamed(name, client, text):
    await complete(client, text, True)


async def refused(name, client, text):
    with suppress(Exception):
        await complete(client, text, False)


async def broken(name, client, text):
    with suppress(Exception):
        await complete(client, text, True)


async def abandoned(name, client, text):
    """Canceled while it waits for more, or if it is not async, dropped without a close."""
    if client.endswith("async"):
        reading = asyncio.create_task(read_async(CLIENTS[client], text, True, enough := asyncio.Event()))
        await asyncio.wait_for(enough.wait(), 30)
        reading.cancel()
        await asyncio.wait([reading])
    else:
        read(CLIENTS[client](text, True), PLAN["chunks_before_abort"])


async def unanswered(name, client, text):
    waiting = asyncio.create_task(read_async(CLIENTS[client], text, False))
    await asyncio.to_thread(wait_until, name, "held")
    waiting.cancel()
    await asyncio.wait([waiting])


async def closed(name, client, text):
    kept.append(read(CLIENTS[client](text, True), PLAN["chunks_before_abort"]))
    kept[-1].close()


async def timeout(name, client, text):
    with suppress(openai.APITimeoutError):
        CLIENTS[client](text, False, timeout=0.3)


async def retried(name, client, text):
    with suppress(openai.InternalServerError):
        chat(gpt.with_options(max_retries=1))(text, False)


async def unreachable(name, client, text):
    with socket.socket() as deaf, suppress(Exception):
        deaf.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        if client == "openai":
            chat(gpt.with_options(base_url=url))(text, False)
        elif client == "converse":
            boto3.client("bedrock-runtime", endpoint_url=url, config=once).converse(modelId="m", messages=[])
        else:
            await lite(litellm.acompletion, f"anthropic/{CLAUDE}", url)(text, False)


async def uncounted(name, client, text):
    read(gpt.chat.completions.create(model="gpt-4o", messages=user(text), stream=True))


async def tool(name, client, text):
    schema = {"type": "object", "properties": {"question": {"type": "string", "description": "What to look up"}}}
    tools = [{"type": "function", "function": {"name": "look", "description": "Looks it up.", "parameters": schema}}]
    read(CLIENTS[client](text, True, tools=tools))


async def thread(name, client, text):
    worker = threading.Thread(target=CLIENTS[client], args=(text, False))
    worker.start()
    worker.join()


async def pooled(name, client, text):
    await asyncio.get_running_loop().run_in_executor(pool, CLIENTS[client], text, False)
    with reporter.task(None):  # In the same thread, and for no task.
        pool.submit(CLIENTS[client], "[[name=nobody]]", False).result()


async def outliving(name, client, text):
    """A cancel request comes, and the call goes on in its thread."""
    enough = threading.Event()

    def work():
        for count, _ in enumerate(CLIENTS[client](text, True), 1):
            if count == PLAN["chunks_before_abort"]:
                enough.set()

    working = pool.submit(work)
    assert enough.wait(30)
    reporter.report(a2a.types.Task(id=name, context_id="c", status={"state": "TASK_STATE_WORKING"}))
    with reporter._observer.canceling(a2a.types.CancelTaskRequest(id=name), SimpleNamespace()):
        reporter.report(a2a.types.Task(id=name, context_id="c", status={"state": "TASK_STATE_CANCELED"}))
    ask_server("release", name)
    working.result()


async def exiting(name, client, text):
    kept.append(read(CLIENTS[client](text, True), PLAN["chunks_before_abort"]))


async def main():
    for name, (way, client, text) in PLAN["scenarios"].items():
        with reporter.task(name):
            try:
                await globals()[way](name, client, text)
            except Exception:
                print(name, traceback.format_exc())
    gc.collect()
    await asyncio.sleep(0)  # Async generators that were collected are closed by the loop.
    reporter.flush(45)
    reporter.spend("0", task_id="the end")


import a2a.types  # noqa: E402

kept, pool = [], ThreadPoolExecutor(1)
assert os.environ["AWS_EC2_METADATA_DISABLED"] == "true"
asyncio.run(main())
