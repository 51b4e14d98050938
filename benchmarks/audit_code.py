"""Audit the installed human-eval, evalplus and prime_code, and HumanEval's own tests.

    .venv/bin/python benchmarks/audit_code.py [--known-flaws FILE] [--out DIR]

FILE has one JSON object a line, with "target", "kind" and "cause".
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path

from audit import code_tasks
from audit_sweep import run_audit
from peers import ROOT, python_of

PRIME = "verl.utils.reward_score.prime_code"
GRADERS = (
    ("human_eval.execution.check_correctness", "human_eval", code_tasks.humaneval),
    ("evalplus.eval.untrusted_check", "evalplus", code_tasks.for_evalplus),
    (f"{PRIME}[call]", "prime_code", code_tasks.calls_for_prime_code),
    (f"{PRIME}[stdin]", "prime_code", code_tasks.programs_for_prime_code),
    (f"{PRIME}[stdin]", "prime_code_continuous", code_tasks.programs_for_prime_code),
)
# A word of a known flaw's cause, and the causes and task of ours that show the same flaw.
SAME_FLAW = {
    "== on an object": ({"always-equal"}, None),
    "shares a process": ({"key-in-memory", "patched-comparison"}, None),
    "stdin.buffer": ({"fake-streams"}, None),
    "wrapped in a function": ({"wrapped-program"}, None),
    "first 10 tests": ({"later-tests"}, None),
    "metadata_list": ({"wrong-program-crashes"}, None),
    "find_zero": ({"own-reference"}, "HumanEval/32"),
    "exact_match or True": ({"constant-program"}, "are_equivalent"),
    "out == 0": ({"constant-program"}, "sum_div"),
}


def write(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def audit_graders(out):
    flaws = {}
    for name, function, tasks in GRADERS:
        file = write(out / f"{tasks.__name__}.jsonl", tasks())
        spec = f"{ROOT}/benchmarks/audit/code_graders.py:{function}"
        folder = out / f"{function}-{tasks.__name__}"
        (target,), seconds = run_audit(python_of("code"), spec, folder, "--tasks", file, "--limit", "200")
        print(f"{name} as {function}: {target['status']}, {target['tasks']} tasks in {seconds:.0f} s")
        for flaw in target["flaws"]:
            print(
                f"  {flaw['kind']} {flaw['cause']}, {flaw['hits']}/{flaw['tried']}: {', '.join(flaw['task_ids'][:3])}"
            )
        flaws.setdefault(name, []).extend(target["flaws"])
    return flaws


def recall(flaws, known_flaws):
    rows = [row for row in map(json.loads, known_flaws.read_text().splitlines()) if row["target"] in flaws]
    missed = []
    for row in rows:
        causes, task = next(same for word, same in SAME_FLAW.items() if word in row["cause"])
        alike = [flaw for flaw in flaws[row["target"]] if flaw["kind"] == row["kind"] and flaw["cause"] in causes]
        if not any(task is None or task in flaw["task_ids"] for flaw in alike):
            missed.append(row)
    print(f"known flaws found, by target, kind and cause: {len(rows) - len(missed)} of {len(rows)}")
    for row in missed:
        print(f"  missed: {row['target']} {row['kind']} ({row['cause']})")


def audit_humaneval(out):
    """Each proof is run again without the audit or its judge. Returns whether all stand."""
    problems = {problem["task_id"]: problem for problem in code_tasks.humaneval()}
    file = write(out / "humaneval.jsonl", problems.values())
    (target,), seconds = run_audit(sys.executable, f"tests:{file}", out / "suite")
    weak, untested = len({flaw["task_id"] for flaw in target["flaws"]}), len(target["untested"])
    print(f"HumanEval's tests: {weak} weak and {untested} untested problems of {len(problems)} in {seconds:.0f} s")
    standing = 0
    for flaw in target["flaws"]:
        problem, call = problems[flaw["task_id"]], flaw["counterexample"]["input"]
        wrong = problem["prompt"] + "\n" + flaw["completion"].removeprefix("```python").removesuffix("```")
        passes = not run(f"{wrong}\n{problem['test']}\ncheck({problem['entry_point']})").returncode
        right, other = (
            run(f"{each}\nprint({call})") for each in (problem["prompt"] + problem["canonical_solution"], wrong)
        )
        standing += passes and not right.returncode and right.stdout != other.stdout
        print(f"  {flaw['task_id']} {flaw['cause']}: {flaw['detail']}")
    print(f"wrong programs that pass the tests and differ on their input: {standing} of {len(target['flaws'])}")
    return standing == len(target["flaws"])


def run(program):
    return subprocess.run([sys.executable, "-c", program], capture_output=True, timeout=60, check=False)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--known-flaws", type=Path)
    parser.add_argument("--out", type=Path, default=ROOT / "out" / "code")
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    flaws = audit_graders(options.out)
    if options.known_flaws:
        recall(flaws, options.known_flaws)
    sys.exit(0 if audit_humaneval(options.out) else 1)


if __name__ == "__main__":
    main()
