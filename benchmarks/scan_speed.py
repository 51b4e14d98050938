"""The speed of `scan` beside parsing the same code once, its memory as the input grows, and the cost of `guard`.

python benchmarks/scan_speed.py REPLIES.jsonl.gz AGENT_RUNS.jsonl.gz [MEGABYTES]
"""

import ast
import gzip
import json
import re
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from contextlib import suppress
from pathlib import Path

from measure import measure

from rewardproof.core.parallel import usable_cores
from rewardproof.scan import Guard, read_episodes

COMMAND = str(Path(sys.executable).with_name("rewardproof"))
SCAN = "import sys; from rewardproof.scan import scan; scan(sys.argv[1], jobs=int(sys.argv[2]), out=sys.argv[3])"


def parse_once(data):
    """The peer: decode each row, and give each block of code to `ast.parse`."""
    started = time.perf_counter()
    for line in data.splitlines():
        for message in json.loads(line)["messages"]:
            for source in (
                re.findall(r"```\w*\n(.*?)```", message["content"], re.S) if message["role"] == "assistant" else ()
            ):
                with suppress(SyntaxError, ValueError), warnings.catch_warnings(action="ignore"):
                    ast.parse(source)
    return time.perf_counter() - started


def scanning(replies, megabytes):
    data = gzip.decompress(Path(replies).read_bytes())
    peer = len(data) / 1e6 / statistics.median(parse_once(data) for _ in range(3))
    print(f"parsing once: {peer:.1f} MB/s")
    with tempfile.TemporaryDirectory() as folder:
        for copies, jobs in ((1, 1), (5, 1), (5, usable_cores()), (round(megabytes * 1e6 / len(data)), usable_cores())):
            with Path(folder, "rows.jsonl").open("wb") as file:
                file.writelines([data] * copies)
            cost = measure([sys.executable, "-c", SCAN, file.name, str(jobs), f"{folder}/out"], 3 if copies <= 5 else 1)
            speed = len(data) * copies / 1e6 / cost.seconds / jobs
            size = f"{len(data) * copies / 1e6:6.0f} MB on {jobs}"
            print(f"{size}: {speed:.1f} MB/s a core, {speed / peer:.2f} of parsing once, {cost.peak_mb:.0f} MB")


def guarding(runs):
    calls = [call for episode in read_episodes(runs) for step in episode.steps for call in step.calls]
    guard = Guard()
    inside = [timed(guard.check, call.name, call.arguments, cwd="/testbed") for call in calls]
    print(f"guard in process: mean {statistics.fmean(inside):.2f} ms, {spread(inside)}")
    hook, bare = [], []
    for call in calls[:: len(calls) // 100]:
        event = json.dumps({"tool_name": call.name, "tool_input": call.arguments, "cwd": "/testbed"}).encode()
        hook.append(timed(subprocess.run, [COMMAND, "guard"], input=event, capture_output=True))
        bare.append(timed(subprocess.run, [sys.executable, "-c", "import json"], capture_output=True))
    ratio = statistics.median(hook) / statistics.median(bare)
    print(f"guard as a hook: {spread(hook)}; {ratio:.1f} times a Python that only imports json")


def timed(function, *args, **kwargs):
    started = time.perf_counter()
    function(*args, **kwargs)
    return (time.perf_counter() - started) * 1000


def spread(times):
    return f"median {statistics.median(times):.2f} ms, 9 in 10 under {statistics.quantiles(times, n=10)[-1]:.2f} ms"


if __name__ == "__main__":
    scanning(sys.argv[1], float(sys.argv[3]) if sys.argv[3:] else 1000)
    guarding(sys.argv[2])
