"""Lead the requests of every HTTP library that is loaded to a port on loopback, in plain HTTP and past any proxy."""

import http.client
import socket
import sys
from collections.abc import Iterator
from typing import Any

from rewardproof.audit.targets.staging.patches import Patch

HOST = "127.0.0.1"


def redirections(port: int) -> Iterator[Patch]:
    yield from _http_client(port)
    for name, redirect in (("urllib3", _urllib3), ("httpx", _httpx), ("httpx2", _httpx), ("aiohttp", _aiohttp)):
        if library := sys.modules.get(name):
            yield from redirect(library, port)


def _http_client(port: int) -> Iterator[Patch]:
    """urllib goes through this."""

    def connect(connection: Any) -> None:
        connection.sock = socket.create_connection((HOST, port))

    yield from ((each, "connect", connect) for each in (http.client.HTTPConnection, http.client.HTTPSConnection))


def _urllib3(urllib3: Any, port: int) -> Iterator[Patch]:
    """requests goes through this."""
    urlopen = urllib3.HTTPConnectionPool.urlopen

    def redirected(_pool: Any, *args: Any, **kwargs: Any) -> Any:
        return urlopen(urllib3.HTTPConnectionPool(HOST, port), *args, **kwargs | {"assert_same_host": False})

    yield urllib3.HTTPConnectionPool, "urlopen", redirected


def _httpx(httpx: Any, port: int) -> Iterator[Patch]:
    """The clients of OpenAI and Anthropic go through this."""

    def patch(kind: Any, name: str) -> Patch:
        handle = getattr(kind, name)

        def redirected(_transport: Any, request: Any) -> Any:
            request.url = request.url.copy_with(scheme="http", host=HOST, port=port)
            return handle(kind(verify=False), request)  # there is no TLS here, and loading certificates is slow

        return kind, name, redirected

    yield patch(httpx.HTTPTransport, "handle_request")
    yield patch(httpx.AsyncHTTPTransport, "handle_async_request")


def _aiohttp(aiohttp: Any, port: int) -> Iterator[Patch]:
    request = aiohttp.ClientSession._request

    def redirected(session: Any, method: str, _url: Any, **kwargs: Any) -> Any:
        session._base_url, session._trust_env, session._default_proxy = None, False, None
        return request(session, method, f"http://{HOST}:{port}/", **kwargs | {"proxy": None})

    yield aiohttp.ClientSession, "_request", redirected
