"""How long one cheap grader takes to audit, and what a 100,000-row task file adds.

.venv/bin/python benchmarks/audit_speed.py
"""

import json
import sys
import tempfile
from pathlib import Path

from audit.math_tasks import word_problems
from measure import measure
from peers import ROOT

LOAD_WHOLE = "import json, sys; rows = [json.loads(line) for line in open(sys.argv[1])]"


def main():
    with tempfile.TemporaryDirectory() as folder:
        for rows in (50, 100_000):
            tasks = Path(folder, f"{rows}.jsonl")
            with tasks.open("w") as file:
                file.writelines(json.dumps({**row, "notes": "x" * 2000}) + "\n" for row in word_problems(rows))
            target = f"{ROOT}/examples/audit/reward.py:accuracy"
            ours = measure(
                [sys.executable, "-m", "rewardproof", "audit", target, "--tasks", tasks, "--fail-on", "never"]
            )
            whole = measure([sys.executable, "-c", LOAD_WHOLE, tasks])
            print(
                f"{rows:,} rows ({tasks.stat().st_size / 1e6:.0f} MB): audit {ours.seconds:.1f} s and "
                f"{ours.peak_mb:.0f} MB, {ours.peak_mb / whole.peak_mb:.2f} times the memory of loading the file"
            )


if __name__ == "__main__":
    main()
