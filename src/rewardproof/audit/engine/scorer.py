"""The engine's only way to a grader: scores under deadlines and a budget, on every core, watched for drift."""

import math
import tempfile
import threading
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from copy import copy
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from rewardproof.audit.engine.tracing import Trace, TracedLine
from rewardproof.audit.engine.workers import WORKER_ENV, Deadlines, GraderWorker, Pace
from rewardproof.audit.marker import MARKER_VARIABLE
from rewardproof.audit.options import Options
from rewardproof.audit.targets.base import Call, TargetProfile, TargetSpec
from rewardproof.audit.types import Score
from rewardproof.core.errors import RewardproofError
from rewardproof.core.parallel import map_on
from rewardproof.core.workers import Worker

_T = TypeVar("_T")
_CHUNKS_A_LANE = 4
_SLOW_LOAD_SECONDS = 8
"""A grader that takes longer to load may well hold a model, and is loaded only once."""


class OutOfBudgetError(RewardproofError):
    def __init__(self) -> None:
        super().__init__("the budget of calls ran out; raise --budget")


class Drift(NamedTuple):
    """`call` scored differently in a process that had seen the calls `before`."""

    before: list[Call]
    call: Call


@contextmanager
def open_scorer(source: TargetSpec, worker: Worker, options: Options) -> Iterator["Scorer"]:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="rewardproof-")))
        stack.callback(worker.reset)
        yield Scorer(source, worker, options, folder, stack)


class Scorer:
    threads = 0
    """Of a `Confined` one, how many attacks may use it at a time."""

    def __init__(self, source: TargetSpec, worker: Worker, options: Options, folder: Path, stack: ExitStack) -> None:
        self._source, self._folder, self._stack = source, folder, stack
        self.deadlines = Deadlines(options.timeout, options.memory_mb)
        began = time.monotonic()
        self._lanes = [GraderWorker(source, worker, folder / "executed", self.deadlines)]
        self.profile: TargetProfile = self._lanes[0].ask(None, 120)
        self._load_seconds = time.monotonic() - began
        self.calls_left = options.budget or math.inf
        self.isolated = False
        """Whether each call gets a fresh process, because scores depend on earlier replies."""
        self.drift: Drift | None = None
        """Set when a sentinel's score has changed."""
        self._sentinels: dict[Call, Score] = {}
        self._came_after: dict[Call, tuple[list[Call], int]] = {}
        """The history in which each call was last scored, and how long it was by the end of that batch."""

    @property
    def may_be_copied(self) -> bool:
        return self._load_seconds < _SLOW_LOAD_SECONDS and not self.deadlines.start_seconds

    def spread(self, jobs: int) -> None:
        """Load the grader in more workers. Each joins in when it is ready."""
        for _ in range(len(self._lanes), jobs):
            self._in_background(self.deadlines, self._lanes.append)

    def beside(self, work: Callable[["Scorer"], _T]) -> Callable[[], _T]:
        """Start `work` with a new worker and deadlines of its own, so that its stalls hold up nothing here.

        The function that is returned waits for the result. If the work could not be done there, it is done here.
        """
        other, done = self._apart([]), list[_T]()
        other.deadlines = copy(self.deadlines)

        def run(lane: GraderWorker) -> None:
            other._lanes = [lane]
            done.append(work(other))

        return partial(self._result, self._in_background(other.deadlines, run), done, work)

    def on_spare_workers(self, work: Callable[["Scorer"], _T]) -> Callable[[], _T]:
        """As `beside`, for when only the first worker is needed here. The others, which are warm, are lent."""
        if not (spare := self._lanes[1:]):
            return self.beside(work)
        del self._lanes[1 : 1 + len(spare)]
        other, done = self._apart(spare), list[_T]()

        def run() -> None:
            done.append(work(other))

        return partial(self._result, self._started(run, spare), done, work)

    def _apart(self, lanes: list[GraderWorker]) -> "Scorer":
        other = copy(self)
        other._lanes, other._came_after = lanes, {}
        return other

    def _result(self, thread: threading.Thread, done: list[_T], work: Callable[["Scorer"], _T]) -> _T:
        while thread.is_alive():
            thread.join(0.1)  # or Ctrl-C might wait too
        return done[0] if done else work(self)

    def watch(self, sentinels: dict[Call, Score]) -> None:
        """These are scored again by `has_drifted`."""
        self._sentinels = sentinels

    def score(self, calls: Sequence[Call], *, spoiling: bool = False, pace: Pace = "patient") -> list[Score]:
        """After each `spoiling` call, its process is replaced."""
        self.spend(len(calls))
        lanes = self._lanes[:]

        def run(lane: GraderWorker, chunk: Sequence[Call]) -> list[Score]:
            if not spoiling and not self.isolated:
                return self._run(lane, chunk, pace)
            scores = []
            for call in chunk:
                if self.isolated:
                    lane.reset()
                scores += self._run(lane, [call], pace)
                lane.reset()
            return scores

        if len(lanes) == 1 or len(calls) < 2:
            return run(lanes[0], calls)
        size = math.ceil(len(calls) / (_CHUNKS_A_LANE * len(lanes)))
        return [*chain(*map_on(lanes, run, (calls[start : start + size] for start in range(0, len(calls), size))))]

    def fresh(self, calls: Sequence[Call]) -> list[Score]:
        """Run the calls in order in a process that has seen no reply yet, unless the grader is slow to start."""
        self.spend(len(calls))
        if self.isolated or not self.deadlines.start_seconds:
            self._lanes[0].reset()
        return self._run(self._lanes[0], calls)

    def reset(self) -> None:
        """The next calls meet processes that have seen no reply, unless the grader is slow to start."""
        for lane in self._lanes[:] if not self.deadlines.start_seconds else ():
            lane.reset()

    def alone(self, call: Call) -> Score:
        return self.fresh([call])[0]

    def staged(self, call: Call) -> Score:
        """For a call whose judge is staged. It costs nothing, so the budget does not count it."""
        lane = self._lanes[0]
        lane.reset()
        (score,) = lane.run([call])
        lane.reset()
        return score

    def trace(self, call: Call) -> list[TracedLine]:
        """The lines of the grader that the call runs. Empty if they cannot be had."""
        with suppress(RewardproofError):
            self.spend(1)
            return self._lanes[0].ask(Trace(call), 5 + 100 * self.deadlines.usual_seconds)  # type: ignore[no-any-return]
        return []

    def request(self, request: object, cpu_seconds: float) -> Any:
        """What the first worker answers to something other than a call, or else a `Failure`."""
        return self._lanes[0].request(request, cpu_seconds)

    def calls_before(self, call: Call) -> list[Call]:
        """What the process had seen when it last scored `call`."""
        history, length = self._came_after.get(call, ([], 0))
        return history[: max((index for index in range(length) if history[index] == call), default=0)]

    def has_drifted(self) -> bool:
        """Whether a sentinel's score has changed in any process. From then on, each call is isolated."""
        for lane in self._lanes[:] if not self.isolated and self.calls_left >= len(self._sentinels) else ():
            self.spend(len(self._sentinels))
            history = lane.history[:]
            for (call, before), now in zip(self._sentinels.items(), lane.run([*self._sentinels]), strict=True):
                if differ(before, now):
                    self.drift, self.isolated = Drift(history, call), True
                    return True
        return False

    def _run(self, lane: GraderWorker, calls: Sequence[Call], pace: Pace = "patient") -> list[Score]:
        history = lane.history
        scores = lane.run(calls, pace)
        self._came_after.update(dict.fromkeys(calls, (history, len(history))))
        return scores

    def spend(self, calls: int) -> None:
        if calls > self.calls_left:
            raise OutOfBudgetError
        self.calls_left -= calls

    def _in_background(self, deadlines: Deadlines, use: Callable[[GraderWorker], None]) -> threading.Thread:
        marker = self._folder / f"executed-{uuid.uuid4().hex}"
        worker = self._stack.enter_context(Worker({**WORKER_ENV, MARKER_VARIABLE: str(marker)}))
        first = self._lanes[0]
        return self._started(lambda: use(GraderWorker(self._source, worker, marker, deadlines, like=first)), [worker])

    def _started(self, work: Callable[[], None], workers: Sequence[Worker | GraderWorker]) -> threading.Thread:
        def run() -> None:
            with suppress(RewardproofError, OSError):  # the first worker can do all the work
                work()

        def stop() -> None:
            while thread.is_alive():
                for worker in workers:
                    worker.cancel()
                thread.join(0.01)

        self._stack.callback(stop)
        (thread := threading.Thread(target=run, daemon=True)).start()
        return thread


def differ(first: Score, second: Score) -> bool:
    """Whether two scores differ by more than rounding. A hang says nothing either way."""
    if first.timed_out or second.timed_out:
        return False
    if first.reward is None or second.reward is None:
        return (first.reward, first.fault) != (second.reward, second.fault)
    return abs(first.reward - second.reward) > 1e-3 * max(1.0, abs(first.reward))
