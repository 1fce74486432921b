"""An agent that answers as a test tells it to, for the behaviour that no SDK has."""

import json
import threading
from collections import namedtuple
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

CARD = "/.well-known/agent-card.json"
STREAM = {"Content-Type": "text/event-stream"}

Request = namedtuple("Request", "name params headers path method")
Raw = namedtuple("Raw", "pieces status headers", defaults=(200, {}))


def task(task_id, state="WORKING", **fields):
    return {"id": task_id, "contextId": "c", "status": {"state": f"TASK_STATE_{state}"}, **fields}


def error(code, message="no"):
    return Raw([json.dumps({"jsonrpc": "2.0", "id": 1, "error": {"code": code, "message": message}}).encode()])


def sse(result):
    return b"data: " + json.dumps({"jsonrpc": "2.0", "id": 1, "result": result}).encode() + b"\r\n\r\n"


class Scripted(ThreadingHTTPServer):
    """`answers` maps a JSON-RPC method or a path to a function of the request, which gives a result or a `Raw`."""

    request_queue_size = 256

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests, self.closing = [], threading.Event()
        interface = {"url": f"{self.url}/rpc", "protocolBinding": "JSONRPC", "protocolVersion": "1.0"}
        self.card = {"name": "scripted", "supportedInterfaces": [interface], "capabilities": {"streaming": False}}
        self.answers = {
            CARD: lambda _: Raw([json.dumps(self.card).encode()]),
            "GetTask": lambda request: task(request.params["id"]),
            "CancelTask": lambda request: task(request.params["id"], "CANCELED"),
            "ListTasks": lambda _: {"tasks": []},
        }

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def hang(self, _):
        self.closing.wait(120)
        return Raw([])

    def asked(self, name):
        return [request for request in self.requests if request.name == name]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        call = json.loads(body) if body.startswith(b"{") else {"method": self.path.partition("?")[0], "params": body}
        request = Request(call["method"], call["params"], self.headers, self.path, self.command)
        self.server.requests.append(request)
        answer = self.server.answers.get(request.name, lambda _: Raw([], 404))(request)
        if not isinstance(answer, Raw):
            answer = Raw([json.dumps({"jsonrpc": "2.0", "id": 1, "result": answer}).encode()])
        with suppress(ConnectionError):
            self.send_response(answer.status)
            for name, value in answer.headers.items():
                self.send_header(name, value)
            self.end_headers()
            for piece in answer.pieces:
                self.wfile.write(piece)

    do_GET = do_POST

    def log_message(self, *_):
        pass
