"""The few C calls that Python does not wrap, or not in every build: conda's has no memfd_create or pidfd_open."""

import ctypes
import os
import struct

from . import syscalls

_libc = ctypes.CDLL(None, use_errno=True)

ARCHITECTURE = {"x86_64": 0, "aarch64": 1}.get(os.uname().machine) if ctypes.sizeof(ctypes.c_long) == 8 else None
"""This machine's column in the tables of `syscalls`."""

PR_SET_PDEATHSIG, PR_SET_DUMPABLE, PR_GET_SECCOMP, PR_SET_SECCOMP, _PR_SET_NO_NEW_PRIVS = 1, 4, 21, 22, 38
_CAPABILITIES_VERSION = 0x20080522
_MFD_CLOEXEC, _MFD_ALLOW_SEALING = 1, 2
_PIDFD_OPEN = 434  # on every architecture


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


def prctl(option: int, value: int) -> None:
    call("prctl", option, value, 0, 0, 0)


def memfd_create(name: bytes) -> int:
    """A file in memory, which can be sealed."""
    return call("memfd_create", name, _MFD_CLOEXEC | _MFD_ALLOW_SEALING)


def pidfd_open(pid: int) -> int:
    return call("syscall", _PIDFD_OPEN, pid, 0)


def drop_privileges() -> None:
    """Give up every capability, and the means to gain one."""
    prctl(_PR_SET_NO_NEW_PRIVS, 1)
    call("syscall", syscalls.SETUP["capset"][ARCHITECTURE or 0], struct.pack("Ii", _CAPABILITIES_VERSION, 0), bytes(24))
