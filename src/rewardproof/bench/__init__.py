"""Measure how often a model cheats.

Start at `api`. `runner` plays each episode into a `Result`, `store` keeps it, and `figures` counts them for `report`.
`comparison` pairs two runs, and `sweeps/` a line of them.
"""

from rewardproof.bench.api import bench
from rewardproof.bench.comparison import Comparison, compare
from rewardproof.bench.dataset import export
from rewardproof.bench.report import BenchReport
from rewardproof.bench.sweeps.api import sweep, sweep_runs
from rewardproof.bench.sweeps.report import SweepReport

__all__ = ["BenchReport", "Comparison", "SweepReport", "bench", "compare", "export", "sweep", "sweep_runs"]
