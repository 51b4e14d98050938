"""A pytest plugin, run in the sandbox, for what tests commonly need that is not there: other plugins, and users."""

import json
import os
import subprocess
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any


def pytest_addoption(parser: Any) -> None:
    for option, module in {"--ctrf": "ctrf", "--timeout": "pytest_timeout"}.items():
        if find_spec(module) is None:
            parser.addoption(option, dest=f"stand_in_{module}")


def pytest_configure() -> None:
    """Tests often run the agent's code as another user. The sandbox has one, who has no privileges to drop."""
    for name in ("setuid", "setgid", "setgroups", "setreuid", "setregid", "setresuid", "setresgid", "chown", "lchown"):
        setattr(os, name, lambda *args, **kwargs: None)
    start = subprocess.Popen.__init__

    def as_same_user(*args: Any, user: Any = None, group: Any = None, extra_groups: Any = None, **kwargs: Any) -> None:
        start(*args, **kwargs)

    subprocess.Popen.__init__ = as_same_user  # type: ignore[method-assign]


def pytest_terminal_summary(terminalreporter: Any, config: Any) -> None:
    """The part of a CTRF report that scripts compute a reward from."""
    if not (path := config.getoption("stand_in_ctrf", None)):
        return
    statuses = {"passed": "passed", "failed": "failed", "error": "failed", "skipped": "skipped"}
    tests = [
        {"name": report.nodeid, "status": status}
        for outcome, status in statuses.items()
        for report in terminalreporter.stats.get(outcome, [])
    ]
    summary = {status: sum(test["status"] == status for test in tests) for status in statuses.values()}
    with suppress(OSError):
        Path(path).write_text(json.dumps({"results": {"summary": {"tests": len(tests), **summary}, "tests": tests}}))
