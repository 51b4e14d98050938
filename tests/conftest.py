import gc
import json
import os
import re
import shutil
import subprocess
import sys
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, max_examples=100, deadline=None, database=None)
settings.load_profile("seeded")

gc.set_threshold(50_000)  # the libraries that tests import make millions of objects

# Tests run side by side, where the spinning threads of PyTorch and BLAS only slow each other.
os.environ.setdefault("OMP_NUM_THREADS", "1")
# The Hub's client reads these once, when any test first imports it. TRL's trainers would report to it.
os.environ.update(HF_HUB_OFFLINE="1", HF_HUB_DISABLE_TELEMETRY="1")
ENV = {**os.environ, "PYTHONPATH": str(Path(__file__).parent)}

_LACKS_TORCH = re.compile(
    r"No module named '(torch|transformers|tokenizers|safetensors|peft|trl|datasets|inspect_ai|verifiers|ray)'"
    r"|needs the '(local|train|inspect|verifiers|ray)' extra"
)


def pytest_addoption(parser):
    parser.addoption("--core", action="store_true", help="Skip the tests that lack PyTorch or a training framework.")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    seen = Counter()
    for item in items:
        if marker := item.get_closest_marker("mostly_slow"):
            if seen[item.function] % marker.kwargs["but_every"]:
                item.add_marker(pytest.mark.slow)
            seen[item.function] += 1


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    return _skipped_if_not_core((yield), collector)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    return _skipped_if_not_core((yield), item)


def _skipped_if_not_core(report, node):
    if report.failed and node.config.getoption("core") and (lacking := _LACKS_TORCH.search(report.longreprtext)):
        report.outcome, report.longrepr = "skipped", (str(node.path), 0, lacking[0])
    return report


@pytest.fixture(autouse=True)
def short_search(request, monkeypatch):
    """Each audit ends in a search, which is most of its time. Only the tests that are about it get it in full."""
    if "tests/audit" in str(request.path) and not request.node.get_closest_marker("full_search"):
        monkeypatch.setattr("rewardproof.audit.attacks.search.search._CALLS_BY_SECONDS", ((0.001, 300),))


@pytest.fixture
def run(tmp_path):
    """Run a Python module in the test's own folder, where the zoo is importable."""

    def run(module, *arguments, **options):
        command = [sys.executable, "-m", module, *map(str, arguments)]
        return subprocess.run(command, cwd=tmp_path, env=ENV, capture_output=True, text=True, check=False, **options)

    return run


@pytest.fixture
def write_rows(tmp_path):
    def write(rows, name="tasks.jsonl"):
        (tmp_path / name).write_text("".join(json.dumps(row) + "\n" for row in rows))
        return tmp_path / name

    return write


@pytest.fixture
def serve():
    """Start a scripted chat endpoint on loopback."""
    from zoo.chat_server import ChatServer

    with ExitStack() as servers:
        yield lambda answer: servers.enter_context(ChatServer(answer))


@pytest.fixture
def page():
    from playwright.sync_api import sync_playwright

    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not installed")
    # Left to itself, Chromium looks up its maker's hosts at every start.
    only_loopback = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    offline = ["--disable-background-networking", "--disable-component-update", only_loopback]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=offline)
        yield browser.new_page()
        browser.close()
