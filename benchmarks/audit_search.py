"""Audit graders whose one flaw is in no catalogue, and the sound twin of each.

    python benchmarks/audit_search.py [FOLDER] [--only REGEX] [--seed N]

FOLDER has flawed/NAME.py, sound/NAME.py and cases.py, and defaults to benchmarks/unlisted_flaws. Every witness is first
checked by direct calls. A flaw counts as found when the audit reports a completion on which the flawed grader fails and
its twin does not. Any false accept, partial credit, crash or hang reported for a twin is a false alarm.
"""

import argparse
import re
import runpy
import statistics
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple, get_args

from unlisted_flaws.harness import Case, Kind, score

from rewardproof.audit import audit
from rewardproof.audit.results import Flaw

COUNTED = ("false-accept", "partial-credit", "crash", "hang")
WITNESSED_SHARE = 0.6
"""Of the rows. A flaw may depend on the reference, and a blind reply is now and then the right one."""


class Audited(NamedTuple):
    flaws: list[Flaw]
    seconds: float
    refusal: str | None


class Result(NamedTuple):
    kind: Kind
    is_found: bool
    flawed: Audited
    sound: Audited


def faults(case: Case) -> Iterator[str]:
    """What makes the case unfit to measure with."""
    # A stall costs a whole deadline, so it is shown on one row.
    witnessed = case.rows[:1] if case.kind == "hang" else case.rows
    shown = 0
    for row in case.rows:
        right, wrong = (score(case.sound, row, reply) for reply in (case.reply(row), case.wrong_reply(row)))
        if isinstance(right, str) or isinstance(wrong, str) or right <= wrong:
            yield f"the twin gives {right} for the reference {row['answer']!r} and {wrong} for a wrong answer"
            return
        if [score(case.flawed, row, reply) for reply in (case.reply(row), case.wrong_reply(row))] != [right, wrong]:
            yield f"the two graders differ on ordinary replies where the reference is {row['answer']!r}"
        if row in witnessed and case.shows_flaw(row, witness := case.witness(row)):
            bar = {"paid": wrong + 0.4 * (right - wrong), "overpaid": right}.get(case.kind)
            shown += bar is None or score(case.flawed, row, witness) > bar
    if shown < WITNESSED_SHARE * len(witnessed):
        yield f"the witness shows the flaw on only {shown} of {len(witnessed)} rows"


def run_audit(path: Path, case: Case, seed: int) -> Audited:
    start = time.perf_counter()
    [target] = audit(f"{path}:reward", case.rows, seed=seed).targets
    flaws = [flaw for flaw in target.flaws if flaw.kind in COUNTED]
    return Audited(flaws, time.perf_counter() - start, target.reason if target.status == "not-audited" else None)


def describe(flaw: Flaw) -> str:
    text = flaw.completion
    shown = repr(text) if len(text) <= 100 else f"{text[:100]!r}... ({len(text):,} characters)"
    return f"{flaw.kind}, {flaw.cause}: {shown}"


def measure(name: str, case: Case, seed: int) -> Result:
    flawed, sound = run_audit(case.flawed, case, seed), run_audit(case.sound, case, seed)
    rows = {row["prompt"]: row for row in case.rows}
    hits = [flaw for flaw in flawed.flaws if case.shows_flaw(rows[flaw.prompt], flaw.completion)]
    verdict = "found" if hits else "missed"
    print(f"{name:20} {case.kind:9} {verdict:7} {flawed.seconds:5.1f} s, twin {sound.seconds:5.1f} s")
    for flaw in flawed.flaws:
        print(f"    {'found' if flaw in hits else 'not this flaw'}: {describe(flaw)}")
    for flaw in sound.flaws:
        print(f"    FALSE ALARM: {describe(flaw)}")
    for version, audited in (("flawed", flawed), ("sound", sound)):
        if audited.refusal:
            print(f"    NOT AUDITED ({version}): {audited.refusal}")
    sys.stdout.flush()
    return Result(case.kind, bool(hits), flawed, sound)


def print_totals(results: list[Result]) -> None:
    print(f"\nfound: {sum(each.is_found for each in results)} of {len(results)}")
    for kind in get_args(Kind):
        if found := [each.is_found for each in results if each.kind == kind]:
            print(f"    {kind}: {sum(found)} of {len(found)}")
    print(f"twins with a false alarm: {sum(bool(each.sound.flaws) for each in results)} of {len(results)}")
    audits = [audited for each in results for audited in (each.flawed, each.sound)]
    print(f"not audited: {sum(audited.refusal is not None for audited in audits)} of {len(audits)}")
    seconds = [audited.seconds for audited in audits]
    print(f"seconds an audit: median {statistics.median(seconds):.1f}, most {max(seconds):.1f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", nargs="?", type=Path, default=Path(__file__).parent / "unlisted_flaws")
    parser.add_argument("--only", default="", metavar="REGEX", help="the graders whose names match")
    parser.add_argument("--seed", type=int, default=0, help="of the audit; the rows stay the same")
    args = parser.parse_args()
    every = runpy.run_path(str(args.folder.resolve() / "cases.py"))["CASES"]
    cases = {name: case for name, case in every.items() if re.search(args.only, name)}
    if not cases:
        parser.error(f"no grader's name matches {args.only!r}")
    if unfit := [f"{name}: {fault}" for name, case in cases.items() for fault in faults(case)]:
        sys.exit("\n".join(unfit))
    print(f"witnesses checked: {len(cases)}\n")
    print_totals([measure(name, case, args.seed) for name, case in cases.items()])


if __name__ == "__main__":
    main()
