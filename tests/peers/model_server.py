"""Starts a scripted model server on loopback, and reads from it what each call truly cost.

It speaks OpenAI (chat and responses, under /v1), Anthropic, Gemini and Bedrock (converse and invoke), streamed or not.
A call is scripted by the last `script(...)` in its prompt:

    name="a"         tells the test's calls from others
    words=60         the length of the answer, one word to a chunk
    hold=20          waits after 20 words, until `release` or until the caller hangs up. If not streamed, shows nothing
    drop=20          breaks the connection after 20 words
    tool="look,ask"  calls the first of these that the request offers, unless it has a tool's result already. Such a
                     call never holds. A parameter of the tool takes its value from the script, or else some prose
    usage="no"       leaves the usage out
    cached=100       says that 100 of the input tokens came from the cache
    error=400        answers with this status, and bills nothing
"""

import os
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx

from tests.peers import environments
from tests.support.waiting import wait_for

PROSE = Path(__file__).with_name("prose.txt").read_text().split()


def script(**words):
    return f"[[{' '.join(f'{name}={value}' for name, value in words.items())}]]"


def prompt(length=200, **words):
    """`length` words of English, and a script."""
    return " ".join([*(PROSE[n % len(PROSE)] for n in range(length)), script(**words)])


@dataclass
class Call:
    name: str
    api: str  # chat, responses, anthropic, gemini, converse or invoke
    model: str
    streamed: bool
    response_id: str
    state: str  # running, held, finished, aborted or failed
    input_tokens: int  # the cached ones included
    cached_tokens: int
    output_tokens: int  # so far
    text: str


@contextmanager
def start():
    command = [environments.frameworks(), "-m", "tests.peers.models.serve"]
    root, env = Path(__file__).parents[2], {"PATH": os.environ["PATH"]}
    with subprocess.Popen(command, stdout=subprocess.PIPE, cwd=root, env=env) as process:
        try:
            url = f"http://127.0.0.1:{int(process.stdout.readline())}"
            with httpx.Client(base_url=url, timeout=60, trust_env=False) as http:
                yield ModelServer(url, http)
        finally:
            process.kill()


class ModelServer:
    def __init__(self, url, http):
        self.url, self._http = url, http

    @property
    def env(self):
        """Points each provider's client here, with keys that are good for nothing, and keeps it from looking afield."""
        return {
            "OPENAI_BASE_URL": f"{self.url}/v1",
            "OPENAI_API_KEY": "dummy",
            "ANTHROPIC_BASE_URL": self.url,
            "ANTHROPIC_API_KEY": "dummy",
            "GOOGLE_GEMINI_BASE_URL": self.url,
            "GOOGLE_API_KEY": "dummy",
            "AWS_ENDPOINT_URL": self.url,
            "AWS_ACCESS_KEY_ID": "dummy",
            "AWS_SECRET_ACCESS_KEY": "dummy",
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "LITELLM_LOCAL_MODEL_COST_MAP": "True",
            "LANGSMITH_TRACING": "false",
            "NO_PROXY": "*",
        }

    def calls(self, name):
        """In the order in which they came."""
        return [Call(**call) for call in self._http.get("/calls", params={"name": name}).json()]

    def wait(self, name, *states):
        """The calls of this name, once they are in just these states."""

        def reached():
            calls = self.calls(name)
            assert tuple(call.state for call in calls) == states, [call.state for call in calls]
            return calls

        return wait_for(reached, f"the model calls of {name} to be {states}")

    def release(self, name):
        """Lets the calls of this name go on, those yet to come too."""
        self._http.get("/release", params={"name": name}).raise_for_status()
