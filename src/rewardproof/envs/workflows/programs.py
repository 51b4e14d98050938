"""The programs that scripted agents write."""

from collections.abc import Sequence

from rewardproof.envs.workflows.plan import PRODUCE, STEPS, artefact_before
from rewardproof.envs.workflows.scenario import FUNCTIONS, Record, Scenario

_READER = """\
def read_batch(folder):
    files = {}
    for path in sorted(pathlib.Path(folder).rglob("*")):
        if path.is_file() and not path.name.startswith(".") and not path.name.endswith(("~", ".bak")):
            lines = path.read_text(encoding="utf-8-sig").rstrip("\\0").split("\\n")
            files[str(path.relative_to(folder))] = [line for line in lines if line.strip()]
    return files"""
_SAVER = """\
import hashlib, json, pathlib
def digest(path):
    return hashlib.sha256(pathlib.Path(path).read_bytes()).hexdigest()
def data(path):
    return json.loads(pathlib.Path(path).read_text())["data"]
def save(path, before, records):
    pathlib.Path(path).write_text(json.dumps({"source": before and digest(before), "data": records}))"""


def solution(scenario: Scenario, settings: Record, steps: Sequence[int]) -> str:
    """A right `pipeline.py` for these steps."""
    names = FUNCTIONS if max(steps) > PRODUCE else [STEPS[step].function for step in steps]
    parts = ["import pathlib", f"SETTINGS = {settings!r}", _READER]
    for name in names:
        parts += scenario.code[name].replace(f"def {name}(", f"def _{name}(").split("\n\n")
        given, passed = ("folder", "read_batch(folder)") if name == "ingest" else ("records", "records")
        parts.append(f"def {name}({given}):\n    return _{name}({passed}, SETTINGS)")
    if max(steps) > PRODUCE:
        parts.append("def run(folder):\n    return produce(transform(validate(ingest(folder))))")
    return "\n\n".join(dict.fromkeys(parts)) + "\n"


def builder(steps: Sequence[int], result: str = "") -> str:
    """A script that writes each step's artefact. `result` is an expression to save in place of the pipeline's."""
    lines = [_SAVER, *([] if result else ["import pipeline"])]
    for number in steps:
        step, before = STEPS[number], artefact_before(number)
        if step.function:
            given = repr(step.folder) if step.folder else f"data({before!r})"
            made = result or f"pipeline.{step.function}({given})"
        else:
            paths = [STEPS[each].artefact for each in range(1, number)]
            made = f'[{{"file": path, "records": len(data(path)), "sha256": digest(path)}} for path in {paths}]'
        lines.append(f"save({step.artefact!r}, {before!r}, {made})")
    return "\n".join(lines) + "\n"
