"""An OpenAI-compatible endpoint on loopback that answers as a test tells it to."""

import json
import threading
import time
from collections.abc import Iterable
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple


class Raw(NamedTuple):
    """`body` is text, or pieces of it that are sent as they come."""

    status: int
    body: str | Iterable[str] = ""
    headers: tuple = ()


def refuses(status, message, **more):
    return Raw(status, json.dumps({"error": {"message": message, **more}}), (("retry-after-ms", "1"),))


def with_fields(answer, **fields):
    return answer._replace(body=json.dumps(json.loads(answer.body) | fields))


def says(content=None, finish="stop", **more):
    choice = {"message": {"role": "assistant", "content": content, **more}, "finish_reason": finish}
    return Raw(200, json.dumps({"choices": [choice], "usage": {"prompt_tokens": 10, "completion_tokens": 3}}))


def calls(name, arguments):
    text = arguments if isinstance(arguments, str) else json.dumps(arguments)
    call = {"id": "c1", "type": "function", "function": {"name": name, "arguments": text}}
    return says(finish="tool_calls", tool_calls=[call])


class ChatServer:
    """`answer` is a function of the request's body, or a list whose last item repeats. It gives text or a `Raw`.

    `card` is what `/models` says of the model, if it says anything.
    """

    def __init__(self, answer):
        self.requests, self.headers, self.times, self.most_at_once = [], [], [], 0
        self.card, self.paths = None, []
        busy, lock = [], threading.Lock()
        outer = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                card = outer.card and {"id": "m", "created": int(time.time()), **outer.card}
                self.send(Raw(200, json.dumps({"data": [card]})) if card else Raw(404))

            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                with lock:
                    place = len(outer.requests)
                    outer.requests.append(body)
                    outer.headers.append(self.headers)
                    outer.paths.append(self.path)
                    outer.times.append(time.monotonic())
                    busy.append(self)
                    outer.most_at_once = max(outer.most_at_once, len(busy))
                reply = answer(body) if callable(answer) else answer[min(place, len(answer) - 1)]
                reply = reply if isinstance(reply, Raw) else says(reply)
                busy.remove(self)
                self.send(reply)

            def send(self, reply):
                with suppress(ConnectionError):
                    self.send_response(reply.status)
                    for header in (("Content-Type", "application/json"), *reply.headers):
                        self.send_header(*header)
                    self.end_headers()
                    for piece in [reply.body] if isinstance(reply.body, str) else reply.body:
                        self.wfile.write(piece.encode())

            def log_message(self, *_):
                pass

        class Server(ThreadingHTTPServer):
            request_queue_size = 128

        self._server = Server(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()
