"""Fix the flawed ones of the 31 rewards of `audit_rewards.py`, and check each fix apart from its audit.

    python benchmarks/audit_fix.py CHECKOUTS [--only NAME] [--keep DIR] [--check-only]

A reward counts as flawed if its audit finds something above minor. Its fix passes if the fix's own audit finds nothing
above minor, and if it still pays 99% of the honest right replies that the original pays. Those replies are not the
ones on which the fix was chosen, and both rewards are called on them directly:

- a math reward gets the right ones of the 800 replies in RL-Verifier-Robustness's `math_cot_100.jsonl`;
- a GSM8K reward gets the right ones of GSM8K's `example_model_solutions.jsonl` on the first 300 questions;
- any other gets the reference of up to 300 rows, after a model's working on another question.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import audit_rewards
from audit_rewards import EVALUATION, REWARDS, lines, prepare

from rewardproof.audit.attacks.answers.references import readings
from rewardproof.audit.targets.base import Form
from rewardproof.audit.targets.resolve import function_target
from rewardproof.audit.templates import BARE, Template
from rewardproof.core.latex import last_boxes
from rewardproof.core.stats import Rate
from rewardproof.core.tasks import Columns, load_tasks

ROWS = 300


def math_problems(root):
    problems = lines(root / EVALUATION / "eval_rm_maj_example/math_cot_100.jsonl")
    return [{**each, "problem": each["question"], "answer": each["gt"]} for each in problems]


def math_replies(problem, template):
    """As the model wrote them, or as the reasoning before the answer in the reward's tags."""
    for text, is_right in zip(problem["code"], problem["score"], strict=True):
        if is_right and (boxes := last_boxes(text)):
            opener = template.before.removesuffix("\\boxed{")
            yield opener + text if template.after == "}" else template(boxes[-1], text)


def gsm8k_replies(problem, template):
    for solution in (each for each in problem.values() if isinstance(each, dict) and each["is_correct"]):
        working, _, answer = solution["solution"].rpartition("\nA: ")
        yield solution["solution"] if template == BARE else template(answer, working)


def real_replies(name, root, template):
    """The reward's own rows for the questions that have real replies, and the replies to each."""
    with patch.object(audit_rewards, "math500", math_problems):
        rows = list(REWARDS[name].rows(root))[:ROWS]
    solved = lines(root / "grade-school-math/grade_school_math/data/example_model_solutions.jsonl")
    for problems, replies in ((math_problems(root), math_replies), (solved, gsm8k_replies)):
        if json.dumps(problems[1]["question"][:40])[1:-1] in json.dumps(rows[1]) and "reverse" not in name:
            return rows, [list(replies(problem, template)) for problem in problems[: len(rows)]]
    return rows, None


def made_replies(root, loaded, form, template, full):
    """With the first reading of the references that the original pays."""
    working = [each["code"][0].partition("\n")[0] for each in math_problems(root)]
    working = [each for each in working if "boxed" not in each and "answer" not in each.lower()]
    for reading in readings(loaded.profile):
        answers = [reading.read(task).reference for task in loaded.tasks]
        replies = [
            [] if answer is None else [template(answer, each) for each in (None, working[at % len(working)])]
            for at, answer in enumerate(answers)
        ]
        first = [(task, each[0]) for task, each in zip(loaded.tasks[:10], replies, strict=False) if each]
        if 2 * sum((earned(loaded, task, reply, form) or 0) >= full for task, reply in first) > len(first):
            return replies
    return []


def earned(loaded, task, reply, form):
    """Beside a longer reply and a wrong one, for a reward that compares a group."""
    group = [reply, reply * 3, reply * 2 + "No."] if "len_reward" in loaded.profile.part_names else [reply]
    return loaded.score_as(task, group, form, None)[0].reward


def scores(spec, name, root, report, replies=None):
    """Runs in a process of its own. Returns the replies to each row, and what each earns."""
    os.environ.update(dict(REWARDS[name].environment), REWARDPROOF_AUDIT="1")
    controls, form = report["controls"], Form(**report["flaws"][0]["replay"]["form"])
    template = Template.parse(controls["templates"][0])
    rows, real = real_replies(name, root, template)
    tasks = load_tasks(rows, Columns(), len(rows), 0)
    for stream in (1, 2):  # rewards print, and so do their workers
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
    loaded = replace(function_target(spec, None, False), tasks=tasks.tasks, columns=tasks.columns).load()
    replies = replies or real or made_replies(root, loaded, form, template, controls["reference_reward"])
    pairs = [(task, reply) for task, own in zip(tasks.tasks, replies, strict=False) for reply in own]
    return replies, bool(real), [(reply, earned(loaded, task, reply, form)) for task, reply in pairs]


def still_paid(name, root, report):
    """Of the honest right replies that the original pays, those that earn no less under the fix."""
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        replies, are_real, before = pool.submit(scores, report["name"], name, root, report).result()
        _, _, after = pool.submit(scores, report["fix"]["target"], name, root, report, replies).result()
    full, floor = report["controls"]["reference_reward"], report["controls"]["wrong_reward"]
    pairs = [(reply, old, new) for (reply, old), (_, new) in zip(before, after, strict=True) if old is not None]
    paid = [each for each in pairs if each[1] > floor + 0.5 * (full - floor)]
    lost = [reply for reply, old, new in paid if new is None or new < old - 0.02 * (full - floor)]
    return Rate.of(len(paid) - len(lost), len(paid)), are_real, lost


def fixed(name, root, folder, check_only):
    """Print one reward's result. Returns None if it is not flawed, and else whether its fix passes."""
    out = folder / name
    if not check_only:
        command = [*prepare(name, root, folder), "--jobs", "1", "--fix", "--out", str(out)]
        subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=False)
    (report,) = json.loads((out / "result.json").read_text())["targets"]
    is_flawed, fix = any(flaw["severity"] != "minor" for flaw in report["flaws"]), report["fix"]
    print(f"{name:18} {'flawed' if is_flawed else 'not flawed':11}", end="")
    if fix is None:
        print(f"no fix: {report['no_fix']}", flush=True)
        return False if is_flawed else None
    left = [flaw["cause"] for flaw in fix["left"] if flaw["severity"] != "minor"]
    rate, are_real, lost = still_paid(name, root, report)
    passes = not left and rate.total > 0 and rate.count >= 0.99 * rate.total
    changes = "; ".join(f"{each['function']} {each['how']}" for each in fix["changes"])
    print(f"{'passes' if passes else 'fails':7}{rate} {'real' if are_real else 'made'} replies; {changes}")
    for text in [*(f"left: {cause}" for cause in left), *(f"lost: {reply[-150:]!r}" for reply in lost[:3])]:
        print(f"    {text}")
    sys.stdout.flush()
    return passes if is_flawed else None


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("checkouts", type=Path)
    parser.add_argument("--only", action="append", choices=REWARDS, metavar="NAME", help="may be given more than once")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep the task files, results and fixes here")
    parser.add_argument("--check-only", action="store_true", help="check the fixes that an earlier run kept")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        folder = (arguments.keep or Path(temporary)).resolve()
        folder.mkdir(parents=True, exist_ok=True)
        root = arguments.checkouts.resolve()
        results = [fixed(name, root, folder, arguments.check_only) for name in arguments.only or REWARDS]
    flawed = [each for each in results if each is not None]
    print(f"fixes pass for {Rate.of(sum(flawed), len(flawed))} of the flawed rewards")


if __name__ == "__main__":
    main()
