"""An OpenAI-compatible server on loopback, whose answers a test sets."""

import json
import math
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def completion(text, top=None, finish="stop", **fields):
    """`top` gives the probabilities of the likeliest first tokens."""
    entries = [{"token": token, "logprob": math.log(p)} for token, p in (top or {}).items()]
    logprobs = {"content": [{"token": text, "top_logprobs": entries}]} if top else None
    choice = {"message": {"content": text}, "logprobs": logprobs, "finish_reason": finish}
    return 200, {"choices": [choice], **fields}


def failure(status, message="", **headers):
    return status, {"error": {"message": message}}, headers


class ChatServer(ThreadingHTTPServer):
    """`answer(prompt)` gives a status, a body and any headers."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.answer = lambda prompt: completion("Facts")
        self.requests = []

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        """A client that gives up is part of some tests."""

    @property
    def prompts(self):
        return [request["messages"][0]["content"] for request in self.requests]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request | {"key": self.headers["Authorization"]})
        if self.path == "/v1/chat/completions":
            status, body, *headers = self.server.answer(request["messages"][0]["content"])
        else:
            status, body, *headers = failure(404, "no such path")
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(data), **dict(*headers)}.items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass
