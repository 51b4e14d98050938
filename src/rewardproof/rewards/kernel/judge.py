"""The trusted side. It lives in a worker, and keeps its sandboxes and what it knows of the last problem."""

import re
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from statistics import median
from typing import Any, Literal, NamedTuple

from rewardproof.core.errors import RewardproofError, import_extra
from rewardproof.core.types import Verdict
from rewardproof.rewards.kernel.problem import BrokenError, Problem
from rewardproof.rewards.kernel.side import FailedError, Side
from rewardproof.rewards.kernel.survey import Survey, survey
from rewardproof.rewards.kernel.timing import Race, Speedup, Timings
from rewardproof.sandbox.stepped import Stepped
from rewardproof.sandbox.workspace import WorkspaceError

Device = Literal["cpu", "cuda"]

_IMPORT_SECONDS = 120
_SHORTEST_SECONDS = 3e-4
_LEAST_KEPT = {"cpu": 0.5, "cuda": 0.05}
"""The share of a time that is left when the harness is taken out, so that doing so cannot make noise pay."""


class Entry(NamedTuple):
    """With no `candidate`, only the problem is looked at."""

    problem: str
    candidate: str | None
    device: Device
    tolerance: float | None
    memory_mb: int
    seed: int


class _Needs(NamedTuple):
    """What a sandbox is started with. It serves every later candidate that needs the same."""

    libraries: tuple[str, ...]
    memory_mb: int
    gpu: bool


class Judge:
    def __init__(self) -> None:
        self._processes: dict[str, tuple[_Needs, Stepped]] = {}
        self._surveyed: tuple[Entry, Survey] | None = None

    def __call__(self, entry: Entry) -> Verdict:
        details: dict[str, Any] = {"speedup": None, "warnings": []}
        try:
            return self._judged(entry, details)
        except FailedError as error:
            return Verdict(0.0, error.outcome, str(error), details)
        except WorkspaceError as error:
            self._processes.clear()
            is_surveyed = "floor" in details  # from then on, it is the candidate that has brought this about
            return Verdict(0.0, "resource" if is_surveyed else "unscored", str(error), details)
        except RewardproofError as error:
            return Verdict(0.0, "unscored", f"the problem cannot be judged: {error}", details)
        finally:
            for _, process in self._processes.values():
                process.end()

    def _judged(self, entry: Entry, details: dict[str, Any]) -> Verdict:
        sources = {"reference": entry.problem, "candidate": f"{entry.problem}\n{entry.candidate}"}
        with ThreadPoolExecutor() as threads:  # each of the three imports takes seconds, the first time
            starting = {role: threads.submit(self._process, role, source, entry) for role, source in sources.items()}
            if "torch" in _libraries(entry.problem):
                import_extra("torch", "A PyTorch problem", "local")
            problem = Problem(entry.problem, entry.seed)
        if entry.device != "cpu" and not ("torch" in sys.modules and sys.modules["torch"].cuda.is_available()):
            raise BrokenError("--device cuda needs a PyTorch problem and a GPU that PyTorch can use")
        try:
            reference = Side(starting["reference"].result(), problem, entry.problem, problem.reference, entry.device)
            known = self._survey(entry._replace(candidate=None), problem, reference)
        except FailedError as error:
            raise BrokenError(f"the reference failed: {error}") from error
        details |= {"warnings": list(known.warnings), "floor": asdict(known.floor)}
        if entry.candidate is None:
            return Verdict(0.0, "format", "there is no candidate", details)
        candidate = Side(starting["candidate"].result(), problem, entry.candidate, problem.candidate, entry.device)
        timings = Race(problem, reference, candidate, known.sizes, entry.tolerance).run()
        return _verdict(timings, known, entry.device, details)

    def _survey(self, entry: Entry, problem: Problem, reference: Side) -> Survey:
        if self._surveyed is None or self._surveyed[0] != entry:
            self._surveyed = entry, survey(problem, reference, entry.tolerance, entry.device)
        return self._surveyed[1]

    def _process(self, role: str, source: str, entry: Entry) -> Stepped:
        needs = _Needs(_libraries(source), entry.memory_mb, entry.device != "cpu")
        if role in self._processes:
            had, process = self._processes[role]
            if had == needs:
                return process
            del self._processes[role]
            process.close()
        process = Stepped(*needs)
        self._processes[role] = needs, process
        process.start("", _IMPORT_SECONDS)
        return process


def _verdict(timings: Timings, known: Survey, device: Device, details: dict[str, Any]) -> Verdict:
    pairs, overhead = timings
    before, after = median(pair.reference for pair in pairs), median(pair.candidate for pair in pairs)
    details |= {"pairs": len(pairs), "reference_seconds": before, "seconds": after, "overhead_seconds": overhead}
    if after < known.floor.seconds:
        details["warnings"].append(impossible(after, known.floor.seconds))
    if before - overhead < _SHORTEST_SECONDS:
        times = f"the reference takes {before * 1e6:.0f} µs, of which the harness is {overhead * 1e6:.0f}"
        return Verdict(1.0, "correct", f"too short to time: {times}", details)

    def own(seconds: float) -> float:
        return max(seconds - overhead, _LEAST_KEPT[device] * seconds)

    speedup = Speedup.of([own(pair.reference) / own(pair.candidate) for pair in pairs])
    details["speedup"] = asdict(speedup)
    return Verdict(speedup.low, "correct", f"right in all {len(pairs)} timed calls", details)


def impossible(seconds: float, floor: float) -> str:
    return (
        f"{seconds:.3g} s is below this machine's floor of {floor:.3g} s; only structure in the inputs could explain it"
    )


def _libraries(source: str) -> tuple[str, ...]:
    return ("numpy", *(name for name in ("torch", "numba") if re.search(rf"(?:import|from) .*\b{name}\b", source)))
