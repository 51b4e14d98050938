"""The few C calls that Python does not wrap."""

import ctypes
import os

_libc = ctypes.CDLL(None, use_errno=True)

ARCHITECTURE = {"x86_64": 0, "aarch64": 1}.get(os.uname().machine) if ctypes.sizeof(ctypes.c_long) == 8 else None
"""This machine's column in the tables of `syscalls`."""


def call(name: str, *arguments: int | bytes | None) -> int:
    words = [ctypes.c_long(value) if isinstance(value, int) else value for value in arguments]
    result: int = getattr(_libc, name)(*words)
    if result < 0:
        code = ctypes.get_errno()
        raise OSError(code, f"{name}: {os.strerror(code)}")
    return result


def prepared(name: str, *arguments: object) -> tuple[object, ...]:
    """A function and its arguments, converted now so that a fork has less to do."""
    return getattr(_libc, name), *(ctypes.c_long(value) if isinstance(value, int) else value for value in arguments)
