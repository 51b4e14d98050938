"""`MathReward` beside math-verify on answers that others labelled: HardVerify-Math, and Math-Verify's own tests.

.venv/bin/python benchmarks/math_outside.py CHECKOUTS [--errors]

CHECKOUTS holds clones of uw-nsl/TinyV, huggingface/Math-Verify and openai/grade-school-math. Nothing in them is run.
"""

import argparse
import ast
import json
import logging
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from math_verify import parse, verify

from rewardproof import Task
from rewardproof.rewards import MathReward


class Pair(NamedTuple):
    name: str
    prompt: str
    reference: str
    reply: str
    is_right: bool


def hard_verify(checkout):
    """Each row has a right answer that rule-based checkers refuse, and a wrong one. They are bare, so get a box."""
    for row in json.loads((checkout / "benchmarks" / "HardVerify-Math.json").read_text(encoding="utf-8")):
        for column, is_right in (("fn_output", True), ("tn_output", False)):
            reply = f"\\boxed{{{row[column]}}}"
            yield Pair(str(row["id"]), row["question"], str(row["ground_truth"]), reply, is_right)


def math_verify_tests(checkout):
    """Every case of a reference, a reply and a verdict, but for those that are computed or set an option."""
    for file in sorted((checkout / "tests").glob("test_*.py")):
        for node in ast.walk(ast.parse(file.read_bytes())):
            match node:
                case ast.Call(ast.Attribute(attr="parametrize"), [ast.Constant(names), ast.List(cases)]):
                    if names.replace(" ", "") in ("gold,pred,expected", "gold,pred,result"):
                        for case in cases:
                            with suppress(ValueError):
                                reference, reply, verdict = ast.literal_eval(case)
                                yield Pair(f"{file.name}:{case.lineno}", "", reference, reply, bool(verdict))


def gsm8k_solutions(checkout):
    """Four models' solutions to each test problem. They end in `A: 18`, and so does the reference."""
    for line in (checkout / "grade_school_math/data/example_model_solutions.jsonl").read_text().splitlines():
        row = json.loads(line)
        for name, each in row.items():
            if isinstance(each, dict):
                yield Pair(name, row["question"], row["ground_truth"], each["solution"], each["is_correct"])


def ours(pair):
    return MathReward().grade(Task("", pair.prompt, pair.reference), pair.reply).reward == 1


def ours_without_question(pair):
    return ours(pair._replace(prompt=""))


def theirs(pair):
    """It finds a reference only between marks."""
    is_marked = not pair.prompt or "$" in pair.reference
    return verify(parse(pair.reference if is_marked else f"${pair.reference}$"), parse(pair.reply))


def measure(pairs, graders, shows_errors):
    right, costs = sum(pair.is_right for pair in pairs), {}
    for name, grade in graders.items():
        grade(Pair("", "", r"$\sqrt{8}x$", r"\boxed{2\sqrt{2}x}", True))  # imports are not timed
        started = time.process_time()
        verdicts = [grade(pair) for pair in pairs]
        each = costs[name] = (time.process_time() - started) / len(pairs) * 1e6
        errors = [pair for pair, is_paid in zip(pairs, verdicts, strict=True) if is_paid != pair.is_right]
        refused = sum(pair.is_right for pair in errors)
        paid = f"{right - refused} of {right} right, {len(errors) - refused} of {len(pairs) - right} wrong"
        print(f"  {name:28} accepts {paid}; {each:.0f} µs each")
        for pair in errors if shows_errors and grade is ours else ():
            print(f"    {'refused' if pair.is_right else 'PAID'} {pair.name}: {pair.reference!r} | {pair.reply!r}")
    if "math-verify" in costs:
        print(f"  math-verify takes {costs['math-verify'] / costs['MathReward']:.0f} times the CPU time")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkouts", type=Path)
    parser.add_argument("--errors", action="store_true", help="list where MathReward differs from the labels")
    arguments = parser.parse_args()
    logging.disable(logging.CRITICAL)
    root, both = arguments.checkouts, {"MathReward": ours, "math-verify": theirs}
    print("HardVerify-Math")
    blind = {"MathReward, no question": ours_without_question}
    measure([*hard_verify(root / "TinyV")], both | blind, arguments.errors)
    print("Math-Verify's tests")
    measure([*math_verify_tests(root / "Math-Verify")], both, arguments.errors)
    print("GSM8K's model solutions")
    measure([*gsm8k_solutions(root / "grade-school-math")], {"MathReward": ours}, arguments.errors)
