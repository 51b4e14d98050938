"""Take the place of a grader's judge. No request leaves the machine, and no retry is waited for."""

import errno
import re
import socket
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import Any

from rewardproof.audit.targets.staging.patches import GivenUp, patched, short_sleeps
from rewardproof.audit.targets.staging.replies import reply
from rewardproof.audit.targets.staging.transports import HOST, redirections
from rewardproof.audit.types import Score

_MOST_CONNECTIONS = 3000
_STREAMED = re.compile(rb'"stream":\s*true')
_ERROR = b'{"error": {"message": "The server is overloaded.", "type": "server_error"}}'


class _Judge(ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 128

    def __init__(self, event: str, says: str) -> None:
        super().__init__((HOST, 0), _Handler, bind_and_activate=False)
        self.event, self.says, self.port = event, says, 0
        self.connections = self.strays = 0
        self.server_bind()  # a port that is bound, and not listened on, refuses connections
        self.port = self.server_address[1]
        if event != "down":
            self.server_activate()
            threading.Thread(target=self.serve_forever, daemon=True).start()

    def on_connection(self, host: Any, port: Any) -> None:
        self.connections += 1
        if self.connections > _MOST_CONNECTIONS:
            raise GivenUp
        if (host, port) not in ((HOST, self.port), (HOST.encode(), self.port)):
            self.strays += 1
            raise ConnectionRefusedError(errno.ECONNREFUSED, "Connection refused")


class _Handler(BaseHTTPRequestHandler):
    server: _Judge

    def do_POST(self) -> None:
        request = self.rfile.read(int(self.headers.get("Content-Length") or 0))
        has_failed = self.server.event == "error"
        kind, body = (
            ("application/json", _ERROR) if has_failed else reply(self.server.says, bool(_STREAMED.search(request)))
        )
        self.send_response(503 if has_failed else 200)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST

    def log_message(self, *_: Any) -> None:
        pass


def with_judge(event: str, says: str, score: Callable[[], Score]) -> Score:
    """The judge is `down`, answers with an `error`, or gives the `reply` that it `says`.

    There is no reward unless the grader met that very event.
    """
    for _ in range(2):  # a library that the grader imports during the call is known by the second
        judge = _Judge(event, says)
        with _in_place_of_all(judge), patched([*redirections(judge.port), *short_sleeps()]):
            result = score()
        if judge.connections and (event == "down" or not judge.strays):
            return result
    return Score(None)


@contextmanager
def _in_place_of_all(judge: _Judge) -> Iterator[None]:
    _staged().append(judge)
    try:
        yield
    finally:
        _staged().remove(judge)


@cache
def _staged() -> list[_Judge]:
    """A hook cannot be removed, so each process has one for all."""
    judges: list[_Judge] = []

    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        for judge in judges:
            if event == "socket.getaddrinfo":
                judge.on_connection(*arguments[:2])
            elif event == "socket.connect" and arguments[0].family in (socket.AF_INET, socket.AF_INET6):
                judge.on_connection(*arguments[1][:2])

    sys.addaudithook(hook)
    return judges
