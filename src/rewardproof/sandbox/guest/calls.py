"""The candidate's end of a function test: load the code, then do what the judge asks until it hangs up.

A request is `[operation, arguments]`. A reply is `["value", result, changed arguments]`,
`["raised", class names, message]`, or `["callback", number, arguments]` for a function that a test passed in.
"""

import builtins
import json
import operator
import os
import sys
from types import ModuleType
from typing import Any

from .codec import decode, dumps, encode
from .wire import EXTRA

_TAKEN_FOR_GRANTED = (
    *("math", "operator", "string", "bisect", "heapq"),
    *("itertools", "functools", "typing", "collections"),
)
_REHEARSED = """
from typing import Any, Dict, List, Optional, Tuple
def f(items: List[int], a: List[str] = [], b: List[float] = [], c: Tuple[int, int] = (0, 0)) -> Optional[int]:
    return sorted(len(str(item).split()) for item in items)[:1]
"""
_conveniences: dict[str, Any] = {}


def prepare() -> None:
    """Gather the names that LeetCode-style solutions use without importing them."""
    _conveniences.update(taken_for_granted())


def taken_for_granted() -> dict[str, Any]:
    modules = {name: __import__(name) for name in (*_TAKEN_FOR_GRANTED, "re", "sys")}
    return {key: value for name in _TAKEN_FOR_GRANTED for key, value in _public(modules[name]).items()} | modules


def _public(module: ModuleType) -> dict[str, Any]:
    names = getattr(module, "__all__", None) or [key for key in vars(module) if key[0] != "_"]
    return {key: getattr(module, key) for key in names if not hasattr(builtins, key)}


def rehearse() -> None:
    session = _Session({}, [])
    session.codes = [compile(_REHEARSED, "solution.py", "exec", dont_inherit=True)]
    dumps(session.answer(*json.loads('["call",["f",[[1,2.5,"a",{"tuple":[1]}]],[]]]')))


def describe(error: BaseException) -> str:
    line = f" (line {error.lineno})" if isinstance(error, SyntaxError) else ""
    return f"{type(error).__name__}: {getattr(error, 'msg', error)}{line}"[:300].removesuffix(": ")


def serve(sources: list[bytes], shared_classes: list[str], conveniences: bool) -> None:
    module = sys.modules["solution"] = ModuleType("solution")
    if conveniences:
        vars(module).update(_conveniences)
        for name, hints in {"copy": (b"deepcopy",), "random": (b"rand", b"shuffle", b"choice")}.items():
            if any(hint in sources[-1] for hint in hints):  # too slow to import for every solution
                vars(module).update(_public(__import__(name)), **{name: sys.modules[name]})
    session = _Session(vars(module), shared_classes)
    try:
        codes = [
            compile(text.decode(errors="surrogatepass"), "solution.py", "exec", dont_inherit=True) for text in sources
        ]
    except Exception as error:
        session.send(["raised", [], describe(error)])
        return
    session.send(["value", None, None])  # sent before any of the candidate's code has run
    session.codes = codes
    while request := session.receive():
        session.send(session.answer(*request))


class _Session:
    def __init__(self, names: dict[str, Any], shared_classes: list[str]) -> None:
        self.codes: list[Any] = []
        self._names, self._shared = names, shared_classes
        self._held: list[Any] = []
        self._numbers: dict[int, int] = {}

    def send(self, message: object) -> None:
        data = memoryview(dumps(message))
        while data:
            data = data[os.write(EXTRA, data) :]

    def receive(self) -> Any:
        data = bytearray(os.read(EXTRA, 4096))
        while data and len(data) < 4 + int.from_bytes(data[:4]):
            data += os.read(EXTRA, 1 << 16)
        return json.loads(data[4:].decode()) if data else None

    def answer(self, operation: str, encoded: list[Any]) -> list[Any]:
        try:
            while self.codes:
                exec(self.codes.pop(0), self._names)
            arguments = decode(encoded, self._decode_other)
            result = encode(self._perform(operation, arguments), self._encode_other)
            if operation == "call" and (after := encode(arguments[1], self._encode_other)) != encoded[1]:
                return ["value", result, after]
            return ["value", result, None]
        except BaseException as error:
            return ["raised", [kind.__name__ for kind in type(error).__mro__], describe(error)]

    def _perform(self, operation: str, arguments: list[Any]) -> Any:
        if operation == "call":
            target, positional, keywords = arguments
            return (self._find(target) if type(target) is str else target)(*positional, **dict(keywords))
        if operation == "name":
            return self._find(*arguments)
        if operation == "state":
            (held,) = arguments
            slots = {name: getattr(held, name) for name in getattr(held, "__slots__", ())}
            return type(held).__name__, getattr(held, "__dict__", slots)
        function = getattr(builtins, operation, None) or getattr(operator, operation)
        return function(*arguments)

    def _find(self, name: str) -> Any:
        """A global, or a method of the `Solution` class."""
        if "Solution" in self._names and hasattr(self._names["Solution"], name):
            return getattr(self._names["Solution"](), name)
        if name not in self._names:
            raise NameError(f"the code does not define '{name}'")
        return self._names[name]

    def _encode_other(self, value: Any) -> Any:
        if type(value).__name__ in self._shared:
            return {"object": [type(value).__name__, encode(vars(value), self._encode_other)]}
        if isinstance(value, type) and issubclass(value, Exception):
            return {"error": [kind.__name__ for kind in value.__mro__]}
        if id(value) not in self._numbers:
            self._numbers[id(value)] = len(self._held)
            self._held.append(value)
        return {"held": self._numbers[id(value)]}

    def _decode_other(self, tag: str, contents: Any) -> Any:
        if tag == "held":
            return self._held[contents]
        if tag == "builtin":
            return getattr(builtins, contents)
        if tag == "callback":
            return lambda *arguments: self._call_back(contents, [*arguments])
        if tag == "iterator":
            return iter(decode(contents, self._decode_other))
        name, fields = contents
        value = object.__new__(self._names.get(name) or type(name, (), {}))
        vars(value).update(decode(fields, self._decode_other))
        return value

    def _call_back(self, number: int, arguments: list[Any]) -> Any:
        self.send(["callback", number, encode(arguments, self._encode_other)])
        return decode(self.receive()[1], self._decode_other)
