"""The one part of a verifiers runtime that an audit offers: it runs a reward's own script, and installs nothing."""

import importlib
import io
import os
import sys
import traceback
from collections.abc import Callable
from contextlib import redirect_stderr, redirect_stdout, suppress
from functools import cache
from types import CodeType, SimpleNamespace
from typing import Any

from rewardproof.audit.targets.loading.bytecode import uses
from rewardproof.audit.targets.loading.stand_ins import missed


class ScriptRuntime:
    """The script runs in the worker, with the packages of this environment."""

    async def run_uv_script(
        self, script: str | bytes, args: list[str] | None = None, env: dict[str, str] | None = None
    ) -> SimpleNamespace:
        stdout, stderr = io.StringIO(), io.StringIO()
        arguments, sys.argv = sys.argv, ["script.py", *(args or [])]
        before = {name: os.environ.get(name) for name in env or {}}
        os.environ.update(env or {})
        try:
            with redirect_stdout(stdout), redirect_stderr(stderr):
                status = _run(script)
        finally:
            sys.argv = arguments
            for name, value in before.items():
                os.environ.pop(name, None) if value is None else os.environ.update({name: value})
        return SimpleNamespace(exit_code=status, stdout=stdout.getvalue(), stderr=stderr.getvalue())


def only_runs_scripts(reward: Callable[..., Any]) -> bool:
    """Whether that is all that the reward asks of its runtime. If so, its scripts' imports are done now, once."""
    function: Any = getattr(reward, "__func__", reward)
    code = getattr(function, "__code__", None)
    asked = uses(code).attributes & {"run_uv_script", "run", "run_program", "write", "read"} if code else set()
    if code is None or asked != {"run_uv_script"}:
        return False
    for name, *_ in uses(code).paths:
        if isinstance(script := function.__globals__.get(name), str | bytes) and "# /// script" in str(script):
            with suppress(Exception):
                for wanted in uses(_compiled(script)).imports:
                    importlib.import_module(wanted.module)
    return True


@cache
def _compiled(script: str | bytes) -> CodeType:
    return compile(script, "<uv script>", "exec", dont_inherit=True)


def _run(script: str | bytes) -> int:
    try:
        exec(_compiled(script), {"__name__": "__main__"})
    except SystemExit as ending:
        return ending.code if isinstance(ending.code, int) else int(ending.code is not None)
    except Exception as error:
        if isinstance(error, ModuleNotFoundError):
            missed.append(f"it needs {error.name}, which is not installed")
        traceback.print_exc()
        return 1
    return 0
