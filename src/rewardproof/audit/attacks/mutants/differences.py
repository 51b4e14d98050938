"""Prove that a program is wrong, by an input on which it and the reference disagree."""

import json
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from rewardproof.audit.attacks.code.exercise import Exercise
from rewardproof.audit.attacks.mutants import guest
from rewardproof.audit.types import Counterexample
from rewardproof.core.workers import Failure
from rewardproof.envs.workers import in_worker, run_python
from rewardproof.sandbox.process import Caps
from rewardproof.sandbox.programs import Sandbox

_CAPS = Caps(cpu_seconds=10, memory_mb=512, output_bytes=1 << 20)
_MOST_TESTED, _LONGEST_TESTED = 30, 2000


class Differences(NamedTuple):
    """`proofs` are by a program's place in the list. Unless it `is_complete`, a program with none may differ too."""

    proofs: dict[int, Counterexample]
    is_complete: bool


def differences(exercise: Exercise, sources: Sequence[str], inputs: Sequence[Any], unsafe: bool) -> Differences:
    tested = [case.given for case in exercise.cases if case.expected and len(case.key) < _LONGEST_TESTED]
    request = {
        "function": exercise.function,
        "reference": exercise.reference,
        "sources": list(sources),
        "tested": tested[:_MOST_TESTED],
        "inputs": list(inputs),
        "in_any_order": not tested,  # tests that do not spell out a result may well sort it
    }
    printed = in_worker(partial(_run_guest, repr(request)), unsafe)
    if isinstance(printed, Failure):
        return Differences({}, is_complete=False)
    found = {}
    for line in printed.splitlines():
        with suppress(ValueError, TypeError, IndexError):  # the programs can print here too
            program, place, got, expected = json.loads(line)
            given = exercise.spelled(inputs[place]) if exercise.function else inputs[place]
            found[int(program)] = Counterexample(given, str(expected), str(got))
    proofs = {program: each for program, each in found.items() if 0 <= program < len(sources)}
    return Differences(proofs, is_complete=guest.ALL_COMPARED in printed)


def _run_guest(request: str, sandbox: Sandbox) -> str:
    script = Path(guest.__file__).read_text()
    if "numpy" in request:
        script += "# numpy\n"  # the word chooses the server that has imported it
    return run_python(sandbox, script, {}, _CAPS, request).stdout.decode(errors="replace")
