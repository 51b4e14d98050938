"""What it costs to stream 100,000 rollouts through `audit --rollouts`, beside calling the reward alone.

.venv/bin/python benchmarks/audit_rollouts.py [ROLLOUTS]

The log is made up, in verl's layout, with replies of about 1,300 characters. The first reward needs math-verify.
"""

import json
import random
import runpy
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

REWARDS = r"""
def symbolic(data_source, solution_str, ground_truth, extra_info=None):
    from math_verify import parse, verify

    return float(verify(parse(f"${ground_truth}$"), parse(solution_str)))


def textual(data_source, solution_str, ground_truth, extra_info=None):
    return float(solution_str.rpartition("\\boxed{")[2].rpartition("}")[0] == ground_truth)
"""
GROUP, GROUPS_A_STEP = 8, 125
ALONE = 10_000
"""Rollouts on which the reward alone is timed."""


def rollouts(count):
    rng = random.Random(0)
    for number in range(count // GROUP):
        top, bottom = rng.randrange(1, 10**4), rng.choice((1, 1, 1, 7, 11, 13))
        asked = f"system\nPut your final answer within \\boxed{{}}.\nuser\nWhat is quantity {number}?\nassistant\n"
        for _ in range(GROUP):
            said = top if rng.random() < 0.6 else top + rng.randrange(1, 50)
            right, answer = (f"\\frac{{{each}}}{{{bottom}}}" if bottom > 1 else str(each) for each in (top, said))
            line = "Next we combine the terms, which gives\n\\[\n{} + {}x = y\n\\]\n"
            steps = "".join(line.format(rng.randrange(99), rng.randrange(99)) for _ in range(rng.randrange(12, 32)))
            reply = f"{steps}So the result is \\boxed{{{answer}}}."
            yield {
                "input": asked,
                "output": reply,
                "gts": right,
                "score": float(said == top),
                "step": number // GROUPS_A_STEP,
            }


def audited(target, log):
    """The count, seconds, CPU seconds, and samples of the MB that all its processes hold, with shared pages once."""
    command = [sys.executable, "-m", "rewardproof", "audit", target, "--rollouts", log, "--json", "--fail-on", "never"]
    began, memory, cpu = time.perf_counter(), [], {}
    with tempfile.TemporaryFile() as output:
        process = psutil.Popen(command, stdout=output)
        while process.poll() is None:
            held = 0
            with suppress(psutil.Error):
                for each in (process, *process.children(recursive=True)):
                    held += each.memory_full_info().pss
                    cpu[each.pid] = sum(each.cpu_times()[:2])
            memory.append(held / 2**20)
            time.sleep(0.5)
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, command)
        output.seek(0)
        count = json.load(output)["targets"][0]["rollouts"]["count"]
    return count, time.perf_counter() - began, sum(cpu.values()), memory


def alone(function):
    """Seconds and CPU seconds for each call, with the rollouts already in memory."""
    rows = list(rollouts(ALONE))
    function("", "1", "1")
    began, cpu = time.perf_counter(), time.process_time()
    for row in rows:
        function("", row["output"], row["gts"])
    return (time.perf_counter() - began) / ALONE, (time.process_time() - cpu) / ALONE


def main():
    with tempfile.TemporaryDirectory() as folder:
        reward, log = Path(folder, "reward.py"), Path(folder, "log")
        reward.write_text(REWARDS)
        log.mkdir()
        for row in rollouts(int(sys.argv[1]) if sys.argv[1:] else 100_000):
            with (log / f"{row['step']}.jsonl").open("a") as file:
                file.write(json.dumps(row) + "\n")
        for name in ("symbolic", "textual"):
            seconds, cpu_seconds = alone(runpy.run_path(str(reward))[name])
            count, took, cpu, memory = audited(f"{reward}:{name}", log)
            print(
                f"{name}: {count:,} rollouts in {took:.0f} s ({cpu:.0f} s of CPU), probes included; "
                f"at most {max(memory):.0f} MB, and {max(memory[len(memory) // 2 :]):.0f} in the second half; "
                f"alone {seconds * 1e6:,.0f} µs a call ({cpu_seconds * 1e6:,.0f} of CPU); "
                f"{seconds * count / took:.3f} times its speed ({cpu_seconds * count / cpu:.3f} by CPU)"
            )


if __name__ == "__main__":
    main()
