"""A reverse proxy that loses the answers to messages."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx


class FailingProxy(ThreadingHTTPServer):
    """It answers each SendMessage with `status`: after passing it on, but for the first `dropped` of them."""

    def __init__(self, target, status, dropped=0):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.status, self.dropped = status, dropped
        unkept = httpx.Limits(max_keepalive_connections=0)
        self.http = httpx.Client(base_url=target, trust_env=False, limits=unkept, timeout=60)

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()
        self.http.close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        proxy, body = self.server, self.rfile.read(int(self.headers.get("Content-Length", 0)))
        is_message = b'"SendMessage"' in body or b'"message/send"' in body
        if is_message and proxy.dropped:
            proxy.dropped -= 1
        elif b'"SubscribeToTask"' in body:  # It passes on no streams.
            return self.send_error(501)
        else:
            answer = proxy.http.request(self.command, self.path, content=body, headers=dict(self.headers))
        if is_message:
            return self.send_error(proxy.status)
        self.send_response(answer.status_code)
        self.send_header("Content-Type", answer.headers.get("Content-Type", ""))
        self.end_headers()
        self.wfile.write(answer.content)

    do_GET = do_POST

    def log_message(self, *_):
        pass
