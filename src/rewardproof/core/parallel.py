"""Spread jobs over workers."""

import os
import queue
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Protocol, TypeVar


class Lane(Protocol):
    """A process that does one job at a time, and that another thread can interrupt."""

    def cancel(self) -> None: ...


Job = TypeVar("Job")
Result = TypeVar("Result")
AnyLane = TypeVar("AnyLane", bound=Lane)


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def default_jobs() -> int:
    """For workers that each import a user's function, and whatever that holds in memory."""
    return min(usable_cores(), 8)


def map_on(lanes: Sequence[AnyLane], work: Callable[[AnyLane, Job], Result], jobs: Iterable[Job]) -> Iterator[Result]:
    """Do each job on a free lane and yield the results in order. An error or Ctrl-C cancels every lane."""
    free: queue.SimpleQueue[AnyLane] = queue.SimpleQueue()
    for lane in lanes:
        free.put(lane)

    def run(job: Job) -> Result:
        lane = free.get()
        try:
            return work(lane, job)
        finally:
            free.put(lane)

    with ThreadPoolExecutor(len(lanes)) as threads:
        try:
            yield from threads.map(run, jobs)
        except BaseException:
            threads.shutdown(wait=False, cancel_futures=True)
            for lane in lanes:
                lane.cancel()
            raise
