"""Run a program a step at a time, in a workspace, with memory that it shares with us."""

import fcntl
import mmap
import os
import sysconfig
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from rewardproof.core.parallel import usable_cores
from rewardproof.sandbox.core_sharing import current_core
from rewardproof.sandbox.guest import libc
from rewardproof.sandbox.guest.wire import F_ADD_SEALS, SEAL_SIZE
from rewardproof.sandbox.workspace import Keeper, Quota, inherited, usual_settings

SHARED_BYTES = 1 << 36
"""Address space. Only what is touched takes memory."""
_STEADY_HEAP = ":".join(
    f"glibc.malloc.{each}"
    for each in ("tcache_count=0", "mxfast=0", "mmap_threshold=33554432", "trim_threshold=1073741824")
)
"""A large block that is freed is used again. Otherwise the first few dozen calls mostly time page faults."""


class Stop(NamedTuple):
    """How long a step ran, and what went wrong: `exit`, or the name of a cap."""

    seconds: float
    failure: str | None


class Stepped(Keeper):
    """`preload` is imported once, and each program is a fork. See `guest.workspace.stepped`."""

    def __init__(self, preload: Sequence[str], memory_mb: int, gpu: bool, shared_bytes: int = SHARED_BYTES) -> None:
        quota = Quota(memory_mb, disk_mb=1024, processes=128 + 8 * usable_cores(), nice=0)
        usual = usual_settings("stepped", "/tmp", quota, packages=True)
        scripts = sysconfig.get_path("scripts")
        devices = [*map(str, Path("/dev").glob("nvidia*")), "/sys"] if gpu else []
        environment = {**usual.environment, **inherited("CUDA_VISIBLE_DEVICES", "CUDA_HOME")}
        environment["PATH"] += f":{scripts}:/usr/local/cuda/bin"
        shared = libc.memfd_create(b"shared")
        try:
            os.ftruncate(shared, shared_bytes)
            fcntl.fcntl(shared, F_ADD_SEALS, SEAL_SIZE)
            self.shared = mmap.mmap(shared, 0)
            settings = usual._replace(
                system=[*usual.system, "/sys/devices/system/cpu", f"{scripts}/ninja", *devices],
                environment=environment,
                preload=list(preload),
                shared_fd=shared,
                gpu=gpu,
            )
            super().__init__(settings, [shared], _STEADY_HEAP)
        finally:
            os.close(shared)

    def start(self, program: str, seconds: float) -> Stop:
        return Stop(*self.ask(("start", (program, seconds))))

    def step(self, seconds: float, may_compile: bool = False) -> Stop:
        return Stop(*self.ask(("step", (seconds, may_compile, current_core()))))

    def fetch(self, address: int, size: int, place: int) -> bool:
        return bool(self.ask(("fetch", (address, size, place))))

    def end(self) -> None:
        self.ask(("end", ()))
        self.shared.madvise(mmap.MADV_REMOVE)
