"""`CodeReward` beside human-eval, evalplus, verl's prime_code and a plain compile-and-run.

    .venv/bin/python benchmarks/judge_speed.py [--contests problems.jsonl.gz]

The judges take turns, so that a slow spell of the machine hits all alike. Each figure is a median.
"""

import argparse
import gzip
import json
import statistics
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path

from human_eval.data import read_problems
from judge.contest_solutions import CPP, PYTHON
from peers import ROOT, python_of

ROUNDS = 7


def compare(title, cases, runners, rounds=ROUNDS):
    results = {name: [] for name in runners}
    with tempfile.NamedTemporaryFile("w", suffix=".json") as workload, ExitStack() as stack:
        json.dump(cases, workload)
        workload.flush()
        processes = {}
        for name in runners:
            command = [python_of("code"), ROOT / "benchmarks/judge/runners.py", name, workload.name]
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
            processes[name] = stack.enter_context(subprocess.Popen(command, **pipes))
            processes[name].stdout.readline()
        for _ in range(rounds):
            for name, process in processes.items():
                print(file=process.stdin, flush=True)
                results[name].append(json.loads(process.stdout.readline()))
    print(f"{title}: {len(cases)} submissions")
    ours = statistics.median(result["cpu"] for result in results["rewardproof"])
    for name, rounds in results.items():
        cpu, wall = (statistics.median(result[key] for result in rounds) for key in ("cpu", "wall"))
        passed = min(result["passed"] for result in rounds)
        print(f"  {name:22} {cpu:7.1f} ms CPU each ({cpu / ours:.2f} times ours), {wall:7.1f} ms wall, {passed} passed")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--contests", type=Path, help="rows with id, tests, time_limit_s and case_sensitive")
    options = parser.parse_args()
    functions = [{"problem": problem, "code": problem["canonical_solution"]} for problem in read_problems().values()]
    compare("HumanEval", functions, ["rewardproof", "rewardproof_two_cores", "human_eval", "evalplus", "bare_fork"])
    short = [case for case in functions if case["problem"]["entry_point"] == "has_close_elements"] * 100
    compare("HumanEval/0 alone, which runs in no time", short, ["rewardproof", "human_eval", "evalplus", "bare_fork"])
    if options.contests:
        with gzip.open(options.contests, "rt") as lines:
            problems = {row["id"].rpartition("/")[2]: row for row in map(json.loads, lines)}
        python, cpp = (
            [{"problem": problems[name], "code": code} for name, code in each.items()] for each in (PYTHON, CPP)
        )
        compare("Contests in Python, all tests", python, ["rewardproof", "prime_code"])
        few = [{**case, "problem": {**case["problem"], "tests": case["problem"]["tests"][:5]}} for case in python]
        compare("Contests in Python, 5 tests each", few, ["rewardproof", "prime_code"])
        compare("Contests in C++, all tests", cpp, ["rewardproof", "plain_compile"], rounds=3)


if __name__ == "__main__":
    main()
