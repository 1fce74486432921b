"""What these agents share. None has any Taskwake code: each is as its framework's manual would have it."""

import json
import os
import socket

import uvicorn

NAME = os.environ["AGENT_NAME"]
URLS = json.loads(os.environ["AGENT_URLS"])
LISTENER = socket.socket(fileno=int(os.environ["AGENT_SOCKET"]))  # The test opened it, so the others know its port.
PORT = LISTENER.getsockname()[1]
INSTRUCTIONS = (
    "You answer questions from residents about road works. Be brief, and check the records before you answer."
)


def look_up(question: str) -> str:
    """Searches the council's records, and returns the passage that best answers the question."""
    return "The bridge was last inspected in October, when the engineers advised repairs within the year."


def serve(app):
    uvicorn.Server(uvicorn.Config(app, ws="none", log_level="warning", timeout_keep_alive=600)).run([LISTENER])
