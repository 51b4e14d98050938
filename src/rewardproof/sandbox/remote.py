"""The judge's end of a function test: call the candidate's code, and take only plain data back.

Whatever is not plain data stays in the candidate's process, and a `Held` stands in for it here. The
candidate is never asked to compare, so an object that equals everything is just another object.
"""

import builtins
import json
import os
import select
import socket
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import Any

from rewardproof.core.errors import RewardproofError
from rewardproof.sandbox.guest.codec import MAX_BYTES, decode, dumps, encode
from rewardproof.sandbox.process import Caps, Process
from rewardproof.sandbox.programs import Sandbox
from rewardproof.sandbox.server import job

_PLAIN_TYPES = (str, bytes, list, dict, set, int, float)
_PLAIN_METHODS = frozenset(name for kind in _PLAIN_TYPES for name in dir(kind)) | {"all", "any"}
_MAX_ITERATOR_ITEMS = 100_000


class CandidateLost(BaseException):
    """The process ended, passed a cap or broke the protocol. A test's `except Exception` does not catch it."""


class FromCandidate:
    """Mixed into each exception that the candidate raised."""


@contextmanager
def load(
    sandbox: Sandbox, sources: Sequence[str], caps: Caps, shared: Mapping[str, type], conveniences: bool
) -> Iterator["Remote"]:
    """Start a process that runs `sources` in order as one module. Instances of `shared` classes pass by value."""
    server = sandbox.python_server("".join(sources))
    detail = [source.encode(errors="surrogatepass") for source in sources], [*shared], conveniences
    ours, theirs = socket.socketpair()
    with ours:
        with theirs, job("calls", detail) as order:
            process = server.start((server.null, server.null, server.null, order.fd, theirs.fileno()), caps)
        with process:
            ours.setblocking(False)
            yield Remote(process, ours.fileno(), shared)


class Remote:
    def __init__(self, process: Process, fd: int, shared: Mapping[str, type]) -> None:
        self.process, self._fd, self._shared = process, fd, shared
        self.lost: str | None = None
        """Why the candidate is gone, even if a test swallowed the exception that said so."""
        self.compile_error: str | None = None
        self.requests = 0
        self.may_hold_nan = False
        self.inspect: Callable[[Any, list[Any], list[Any] | None], None] = lambda result, arguments, changed: None
        """Shown each result, with the call's arguments and their new values if they were changed."""
        self._buffer = bytearray()
        self._callbacks: list[Callable[..., Any]] = []
        self._errors: dict[str, type[Exception]] = {}
        self._held: dict[int, Held] = {}
        self._compiled = False

    def call(self, target: "str | Held", arguments: Sequence[Any], keywords: Mapping[str, Any]) -> Any:
        given = [*arguments]
        result, changed = self._exchange("call", [target, given, [[*pair] for pair in keywords.items()]])
        self.inspect(result, given, changed)
        return result

    def request(self, operation: str, *arguments: Any) -> Any:
        result, _ = self._exchange(operation, [*arguments])
        self.inspect(result, [], None)
        return result

    def _exchange(self, operation: str, arguments: list[Any]) -> Any:
        if self.lost is not None:
            raise CandidateLost
        self.requests += 1
        self._send([operation, encode(arguments, self._encode_other)])
        if not self._compiled:
            kind, _, complaint = self._receive()
            if kind != "value":
                self.compile_error = str(complaint)
                raise self._lose("it does not compile")
            self._compiled = True
        while True:
            kind, first, second = self._receive()
            if kind == "raised":
                raise self._guarded(self._exception, first, second, operation)
            if kind != "callback":
                return self._guarded(decode, [first, second], self._decode_other)
            callback = self._guarded(self._callbacks.__getitem__, first)
            result = callback(*self._guarded(decode, second, self._decode_other))
            self._send(["result", self._guarded(encode, result, self._encode_other)])  # it chose the arguments

    def _guarded(self, function: Callable[..., Any], *arguments: Any) -> Any:
        try:
            return function(*arguments)
        except MemoryError:
            self.process.exceeded = "output"
            raise self._lose("its result is too large") from None
        except Exception as error:
            raise self._lose(f"its result cannot be read ({type(error).__name__})") from None

    def _lose(self, reason: str) -> CandidateLost:
        self.lost = reason
        return CandidateLost()

    def _send(self, message: object) -> None:
        data = memoryview(dumps(message))
        while data:
            try:
                data = data[os.write(self._fd, data) :]
            except BlockingIOError:
                if not self.process.wait_for(self._fd, select.POLLOUT):
                    return
            except ConnectionError:
                return  # what it said before it stopped is still there to be read

    def _receive(self) -> tuple[Any, Any, Any]:
        buffer = self._buffer
        while len(buffer) < (end := 4 + int.from_bytes(buffer[:4])) or len(buffer) < 4:
            if len(buffer) >= 4 and end > MAX_BYTES:
                self.process.exceeded = "output"
                raise self._lose("its result is too large")
            try:
                data = os.read(self._fd, 1 << 16) if self.process.wait_for(self._fd) else b""
            except ConnectionError:
                data = b""
            if not data:
                raise self._lose("it stopped before it answered")
            buffer += data
        text = buffer[4:end]
        del buffer[:end]
        self.may_hold_nan = b"NaN" in text
        return self._guarded(_message, text)  # type: ignore[no-any-return]

    def _exception(self, names: list[str], message: str, operation: str) -> BaseException:
        if names[0] == "MemoryError":
            self.process.exceeded = "memory"
        if "Exception" not in names or names[0] == "MemoryError":
            return self._lose(f"it raised {message[:300]}")
        if "StopIteration" in names and operation == "next":
            return StopIteration()
        error = self._error_class(names)(str(message).partition(": ")[2])
        vars(error)["description"] = str(message)[:300]
        return error

    def _error_class(self, names: list[str]) -> type[Exception]:
        """The nearest class that we have too. Never StopIteration, which would end a test's loop as if it were done."""
        if names[0] not in self._errors:
            known = (self._shared.get(name) or getattr(builtins, name, None) for name in names)
            base = next((kind for kind in known if isinstance(kind, type) and issubclass(kind, Exception)), Exception)
            base = self._errors.get(next((name for name in names if name in self._errors), ""), base)
            if issubclass(base, StopIteration | StopAsyncIteration | UnicodeError | BaseExceptionGroup):
                base = ValueError if issubclass(base, UnicodeError) else RuntimeError
            bases = (base,) if issubclass(base, FromCandidate) else (base, FromCandidate)
            self._errors[names[0]] = type(names[0], bases, {"__init__": BaseException.__init__})
        return self._errors[names[0]]

    def _encode_other(self, value: Any) -> Any:
        if isinstance(value, Held):
            return {"held": value._number}
        if callable(value) and getattr(builtins, name := getattr(value, "__name__", ""), None) is value:
            return {"builtin": name}
        if callable(value):
            self._callbacks.append(value)
            return {"callback": len(self._callbacks) - 1}
        if hasattr(value, "__next__") or not hasattr(value, "__dict__"):
            if not hasattr(value, "__iter__"):
                raise RewardproofError(f"a test passes a {type(value).__name__}, which cannot be sent as data")
            return {"iterator": encode([*islice(value, _MAX_ITERATOR_ITEMS)], self._encode_other)}
        return {"object": [type(value).__name__, encode(vars(value), self._encode_other)]}

    def _decode_other(self, tag: str, contents: Any) -> Any:
        if tag == "held":
            return self._held.setdefault(int(contents), Held(self, int(contents)))
        if tag == "error":
            return self._error_class(contents)
        name, fields = contents
        kind, value = self._shared[name], decode(fields, self._decode_other)
        instance: object = object.__new__(kind)
        # A field must not stand in front of one of the trusted class's methods.
        vars(instance).update({key: item for key, item in value.items() if not callable(getattr(kind, key, None))})
        return instance


def _message(text: bytearray) -> tuple[Any, Any, Any]:
    kind, first, second = json.loads(text.decode())
    return kind, first, second


class Held:
    """An object in the candidate's process. It has no `__contains__` or order: those would let it judge itself.

    Unless a test `built` it by calling a class, it lacks the methods of plain values too. A test that expects
    a string must not get its `startswith` answered by the candidate.
    """

    __slots__ = ("_built", "_number", "_remote")

    def __init__(self, remote: Remote, number: int) -> None:
        for name, value in {"_remote": remote, "_number": number, "_built": False}.items():
            object.__setattr__(self, name, value)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") or (name in _PLAIN_METHODS and not self._built):
            raise AttributeError(f"the result is not plain data, and so has no '{name}'")
        return self._remote.request("getattr", self, name)

    def __setattr__(self, name: str, value: Any) -> None:
        self._remote.request("setattr", self, name, value)

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return _marked(self._remote.call(self, arguments, keywords), self._built)

    def __eq__(self, other: object) -> bool:
        """The same object, or two of one class whose fields are the same plain data."""
        if self is other or not isinstance(other, Held):
            return self is other
        ours, theirs = (self._remote.request("state", each) for each in (self, other))
        return bool(ours[1]) and bool(ours == theirs)

    def __hash__(self) -> int:
        return 0

    def __bool__(self) -> bool:
        return bool(self._remote.request("bool", self) is True)

    def __len__(self) -> int:
        return int(self._remote.request("len", self))

    def __iter__(self) -> Iterator[Any]:
        iterator = self._remote.request("iter", self)
        while True:
            try:
                yield self._remote.request("next", iterator)
            except StopIteration:
                return

    def __next__(self) -> Any:
        return self._remote.request("next", self)

    def __getitem__(self, key: Any) -> Any:
        return self._remote.request("getitem", self, key)

    def __setitem__(self, key: Any, value: Any) -> None:
        self._remote.request("setitem", self, key, value)

    def __str__(self) -> str:
        return str(self._remote.request("str", self))

    def __repr__(self) -> str:
        return "<an object that is not plain data>"


def named(remote: Remote, name: str) -> Any:
    """One of the candidate's globals. What a capitalised one returns counts as built by the test."""
    return _marked(remote.request("name", name), name[:1].isupper())


def _marked(value: Any, built: bool) -> Any:
    if built and isinstance(value, Held):
        object.__setattr__(value, "_built", True)
    return value


def function(remote: Remote, name: str) -> Callable[..., Any]:
    """The candidate's function of this name, without the round trip that `named` needs."""
    return lambda *arguments, **keywords: _marked(remote.call(name, arguments, keywords), name[:1].isupper())
