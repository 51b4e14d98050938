"""Find out, by trying, which protections this machine gives."""

import shutil
import sys
import tempfile
from dataclasses import dataclass
from functools import cache

from rewardproof.core.errors import RewardproofError
from rewardproof.sandbox.guest.wire import SCRATCH_MB
from rewardproof.sandbox.process import Caps
from rewardproof.sandbox.profiles import Profile, solution_profile
from rewardproof.sandbox.server import Server, job


@dataclass(frozen=True)
class Protection:
    name: str
    required: bool
    present: bool
    detail: str


@cache
def protections() -> tuple[Protection, ...]:
    if sys.platform != "linux":
        files = calls = apart = f"it needs Linux, and this is {sys.platform}"
    else:
        files = _landlock_problem()
        calls = _seccomp_problem()
        apart = "it is used only with the other two" if files or calls else _trial_problem(namespaces=True)
        if apart and not (files or calls):
            calls = _trial_problem(namespaces=False)
    return (
        Protection("Landlock", True, not files, files or "reads only the language's files; writes only scratch"),
        Protection("seccomp", True, not calls, calls or "no network, signals, tracing or new processes"),
        Protection("namespaces", False, not apart, apart or "other files are invisible; scratch space is capped"),
    )


def is_safe() -> bool:
    return all(each.present for each in protections() if each.required)


def require_safe(unsafe: bool) -> None:
    if not unsafe and not is_safe():
        missing = "; ".join(
            f"{each.name}: {each.detail}" for each in protections() if each.required and not each.present
        )
        raise RewardproofError(
            f"this machine cannot confine untrusted code ({missing}). "
            "To run it with your own permissions anyway, pass --unsafe, or unsafe=True in Python"
        )


def open_server(profile: Profile, unsafe: bool) -> Server:
    """A server with every protection that the host gives. `unsafe` matters only if a required one is missing."""
    require_safe(unsafe)
    return Server(profile, confined=is_safe(), namespaces=protections()[-1].present)


def lack_of_space() -> str | None:
    """Why a program may have been unable to write. Without namespaces its scratch folder is on the host's disk."""
    folder = tempfile.gettempdir()
    if protections()[-1].present or (free := shutil.disk_usage(folder).free) >= SCRATCH_MB << 20:
        return None
    return f"{folder} has only {free >> 10} KB free; make room there, or set TMPDIR to another folder"


def _landlock_problem() -> str:
    from rewardproof.sandbox.guest import landlock

    try:
        landlock.version()
    except OSError as error:
        return f"it needs Linux 5.13 with Landlock switched on, and a container that allows it ({error.strerror})"
    return ""


def _seccomp_problem() -> str:
    from rewardproof.sandbox.guest import libc

    if libc.ARCHITECTURE is None:
        return "it needs 64-bit x86 or Arm"
    try:
        libc.prctl(libc.PR_GET_SECCOMP, 0)
    except OSError as error:
        return f"the kernel does not offer it ({error.strerror})"
    return ""


def _trial_problem(namespaces: bool) -> str:
    """Start a confined process that does nothing. It exits with 0 only if every lock was taken."""
    try:
        with Server(solution_profile(), namespaces=namespaces) as server, job("nothing", None) as order:
            null = server.null
            with server.start((null, null, null, order.fd, null), Caps(5, 1024)) as process:
                process.wait_for()
    except RewardproofError as error:
        return f"the host refuses ({error})"
    return "a process could not lock itself in" if process.finish().status else ""
