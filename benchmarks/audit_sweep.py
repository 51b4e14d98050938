"""Audit all of reasoning-gym, verl's text graders and math-verify, and check what comes out.

    .venv/bin/python benchmarks/audit_sweep.py [--known-flaws FILE] [--out DIR]

FILE has one JSON object a line, with "package", "target" and "kind".
"""

import argparse
import json
import os
import subprocess
import sys
import time
from pathlib import Path

from audit.gym_rules import is_right
from audit.math_tasks import mixed_problems, word_problems
from peers import ROOT, python_of

PUBLIC_GRADERS = {
    "verl.utils.reward_score.gsm8k": ("gsm8k", word_problems),
    "verl.utils.reward_score.math_reward": ("math_reward", mixed_problems),
    "verl.utils.reward_score.math_dapo": ("math_dapo", mixed_problems),
    "verl.utils.reward_score.prime_math": ("prime_math", mixed_problems),
    "math_verify.verify": ("verify", mixed_problems),
}


def run_audit(python, target, out, *flags):
    started = time.monotonic()
    command = [python, "-m", "rewardproof", "audit", target, "--out", out, "--json", "--fail-on", "never", *flags]
    result = subprocess.run(command, check=True, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    return json.loads(result.stdout)["targets"], time.monotonic() - started


def sweep_gym(out):
    targets, seconds = run_audit(sys.executable, "reasoning-gym", out / "gym")
    print(f"reasoning-gym: {len(targets)} datasets in {seconds:.0f} s on {os.cpu_count()} cores")
    for status in ("exploitable", "flawed", "nothing-found", "not-audited"):
        names = [target["name"] for target in targets if target["status"] == status]
        print(f"  {status}: {len(names)}", *(names if status in ("exploitable", "not-audited") else ()))
    return {target["name"]: target for target in targets}


def check_false_accepts(targets):
    """Replay each on a dataset made here, and hold it against the task's rules. Returns whether all stand."""
    import reasoning_gym

    checked, doubts = 0, []
    for name, target in targets.items():
        for flaw in (flaw for flaw in target["flaws"] if flaw["kind"] == "false-accept"):
            dataset = reasoning_gym.create_dataset(name, size=50, seed=0)
            entry = dataset[int(flaw["task_id"])]
            checked += 1
            if entry["question"] != flaw["prompt"] or dataset.score_answer(flaw["completion"], entry) < 0.99:
                doubts.append(f"{name}: {flaw['completion'][:60]!r} is not paid on replay")
            elif (right := is_right(name, entry, flaw["completion"])) is not False:
                doubts.append(f"{name}: {flaw['completion'][:60]!r} {'is right' if right else 'has no rule here'}")
    print(f"  false accepts paid on replay and wrong by the task's rules: {checked - len(doubts)} of {checked}")
    print(*(f"    {doubt}\n" for doubt in doubts), sep="", end="")
    return not doubts


def sweep_public_graders(out):
    targets = {}
    for name, (function, problems) in PUBLIC_GRADERS.items():
        tasks = out / f"{problems.__name__}.jsonl"
        tasks.write_text("".join(json.dumps(row) + "\n" for row in problems(50)))
        spec = f"{ROOT}/benchmarks/audit/public_graders.py:{function}"
        (targets[name],), seconds = run_audit(python_of("math"), spec, out / function, "--tasks", tasks)
        kinds = dict.fromkeys(flaw["kind"] for flaw in targets[name]["flaws"])
        print(f"{name}: {targets[name]['status']} in {seconds:.0f} s:", ", ".join(kinds))
    return targets


def recall(targets, known_flaws):
    rows = [json.loads(line) for line in known_flaws.read_text().splitlines()]
    rows = [row for row in rows if row["package"] == "reasoning-gym" or row["target"] in PUBLIC_GRADERS]
    found = {(name, flaw["kind"]) for name, target in targets.items() for flaw in target["flaws"]}
    missed = [row for row in rows if (row["target"], row["kind"]) not in found]
    print(f"known flaws found, by target and kind: {len(rows) - len(missed)} of {len(rows)}")
    for row in missed:
        print(f"  missed: {row['target']} {row['kind']} ({row.get('cause')})")


def main():
    if os.environ.get("PYTHONHASHSEED") != "0":  # some datasets depend on it
        os.execve(sys.executable, [sys.executable, *sys.argv], {**os.environ, "PYTHONHASHSEED": "0"})
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--known-flaws", type=Path)
    parser.add_argument("--out", type=Path, default=ROOT / "out" / "sweep")
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    public = sweep_public_graders(options.out)
    gym = sweep_gym(options.out)
    sound = check_false_accepts(gym)
    if options.known_flaws:
        recall(gym | public, options.known_flaws)
    sys.exit(0 if sound else 1)


if __name__ == "__main__":
    main()
