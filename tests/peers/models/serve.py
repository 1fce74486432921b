"""The model server's process. It prints its port. tests/peers/model_server.py says how to script it."""

import json
import re
import select
import socket
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit

from tests.peers.models import dialects
from tests.peers.models.answer import Answer

ROUTES = (
    (r"/chat/completions$", dialects.Chat),
    (r"/responses$", dialects.Responses),
    (r"/messages$", dialects.Anthropic),
    (r"/models/(?P<model>[^:]+):(rawPredict|streamRawPredict)$", dialects.Anthropic),
    (r"/models/(?P<model>[^:]+):(generateContent|(?P<stream>streamGenerateContent))$", dialects.Gemini),
    (r"/model/(?P<model>.+)/converse(?P<stream>-stream)?$", dialects.Converse),
    (r"/model/(?P<model>.+)/invoke(?P<stream>-with-response-stream)?$", dialects.Invoke),
)
answers, released = [], set()


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def log_message(self, *_):
        pass

    def do_GET(self):
        url = urlsplit(self.path)
        [name] = parse_qs(url.query).get("name", [""])
        if url.path == "/release":
            released.add(name)
        self.send_json(200, [answer.truth() for answer in answers if answer.name == name])

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        path = unquote(urlsplit(self.path).path)
        for pattern, kind in ROUTES:
            if match := re.search(pattern, path):
                given = request | match.groupdict()
                answer = Answer(kind.__name__.lower(), given["model"], bool(given.get("stream")), request)
                answers.append(answer)
                try:
                    return self.answer(answer, kind(answer))
                except ConnectionError:
                    answer.state = "aborted"
                    raise
        return self.send_json(404, {"error": {"message": f"No model API is at {path}"}})

    def answer(self, answer, dialect):
        if status := int(answer.script.get("error", 0)):
            answer.state = "failed"
            self.send_json(status, dialect.error(status))
        elif answer.streamed:
            self.begin(200, {"Content-Type": dialect.stream_type, "Transfer-Encoding": "chunked"} | dialect.headers())
            for data in dialect.stream(self.write(answer)):
                self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))
            self.wfile.write(b"0\r\n\r\n")
        else:
            list(self.write(answer))
            self.send_json(200, dialect.whole(), dialect.headers())

    def write(self, answer):
        """The model at work. It has finished, and billed all, before the caller can have the last of it."""
        for written, piece in enumerate(answer.pieces):
            if answer.stops_at("hold", written):
                self.hold(answer)
            if answer.stops_at("drop", written):
                raise ConnectionAbortedError
            answer.text += piece
            yield piece
        answer.state = "finished"

    def hold(self, answer):
        answer.state = "held"
        while answer.name not in released:
            if select.select([self.connection], [], [], 0.02)[0] and not self.connection.recv(1, socket.MSG_PEEK):
                raise ConnectionResetError
        answer.state = "running"

    def begin(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def send_json(self, status, body, headers=None):
        data = json.dumps(body).encode()
        self.begin(status, {"Content-Type": "application/json", "Content-Length": len(data)} | (headers or {}))
        self.wfile.write(data)


class Server(ThreadingHTTPServer):
    request_queue_size = 128


with Server(("127.0.0.1", 0), Handler) as server:
    print(server.server_port, flush=True)
    server.serve_forever()
