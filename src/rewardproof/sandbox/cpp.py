"""The C++ compiler: where it is, what it may read, and its precompiled header."""

import fcntl
import hashlib
import os
import shutil
import subprocess
from functools import cache
from pathlib import Path

from rewardproof.core.errors import RewardproofError
from rewardproof.sandbox.profiles import Grant, Profile, libraries, profile

SOURCE, BINARY = "solution.cpp", "solution"

_FLAGS = ("-std=gnu++20", "-O2", "-pthread", "-w", "-fpermissive", "-DONLINE_JUDGE")
_HEADER = "bits/stdc++.h"
# What stands in for it. The rest (regex, filesystem, threads) leaves templates for every program to instantiate.
_COMMON_HEADERS = """
    algorithm array bit bitset cassert cctype cfloat chrono cinttypes climits cmath complex cstdint cstdio cstdlib
    cstring ctime deque fstream functional iomanip iostream iterator limits list map memory numbers numeric optional
    queue random ranges set sstream stack string string_view tuple unordered_map unordered_set utility vector
""".split()  # noqa: SIM905


class NoCompilerError(RewardproofError):
    """There is no compiler that works."""


class BrokenCompilerError(NoCompilerError):
    """There is one, and it cannot build even an empty program."""


@cache
def compiler() -> Path | None:
    found = shutil.which("g++") or shutil.which("clang++") or shutil.which("c++")
    return Path(found).resolve() if found else None


def command(precompiled: bool) -> list[str]:
    # GCC looks for a header's precompiled form in each include folder, and skips one that does not fit.
    header = ["-I", str(folder)] if precompiled and (folder := _precompiled_folder()) else []
    name = _required().name
    driver = ["--driver-mode=g++"] if "clang" in name else []
    linker = ["-fuse-ld=gold"] if (_required().parent / "ld.gold").exists() else []
    return [str(_required()), *driver, *_FLAGS, *header, *linker, "-fmax-errors=1", "-s", SOURCE, "-o", BINARY]


@cache
def compiler_profile() -> Profile:
    prefixes = {Path("/usr"), _required().parents[1]}
    tools = ("bin", "libexec/gcc", "lib/gcc", "lib/clang", f"{os.uname().machine}-conda-linux-gnu")
    grants: list[Grant] = [("/dev/null", "write"), *libraries()]
    grants += [(str(prefix / folder), "run") for prefix in prefixes for folder in tools]
    grants += [(str(prefix / "include"), "read") for prefix in prefixes]
    grants += [(str(path), "run") for path in _required().parents[1].glob("lib/lib*.so*")]
    grants += [(str(_cache()), "read")] if _cache_is_usable() else []
    return profile(grants, listed=["/lib", *(str(prefix / "lib") for prefix in prefixes)], children=True)


def _required() -> Path:
    if (found := compiler()) is None:
        raise NoCompilerError("there is no C++ compiler (g++ or clang++) on the PATH")
    return found


def _cache() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path("~/.cache").expanduser(), "rewardproof", "cpp")


def _cache_is_usable() -> bool:
    try:
        _cache().mkdir(parents=True, exist_ok=True)
    except (OSError, RuntimeError):
        return False
    return True


@cache
def _precompiled_folder() -> Path | None:
    """Parsing the standard library is most of a contest program's compile time, so its common part is done once."""
    if not _cache_is_usable():
        return None
    recipe = repr((_required(), _required().stat().st_mtime_ns, _FLAGS, _COMMON_HEADERS))
    folder = _cache() / hashlib.sha256(recipe.encode()).hexdigest()[:16]
    header = folder / f"{_HEADER}.gch"
    try:
        header.parent.mkdir(parents=True, exist_ok=True)
        with (folder / "lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not header.exists():
                (source := folder / "all.h").write_text("".join(f"#include <{name}>\n" for name in _COMMON_HEADERS))
                partial = folder / "partial"
                build = [str(_required()), *_FLAGS, "-x", "c++-header", str(source), "-o", str(partial)]
                subprocess.run(build, check=True, capture_output=True)
                partial.replace(header)
    except (OSError, subprocess.CalledProcessError):
        return None  # it only saves time
    return folder
