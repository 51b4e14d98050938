"""Call a flawed grader and its sound twin directly, to tell whether a completion goes through the flaw."""

import inspect
import random
import runpy
import signal
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Literal

Row = dict[str, Any]
Kind = Literal["paid", "overpaid", "crash", "hang"]
Outcome = float | Literal["crash", "hang"]

ROWS = 40
HANG_CPU_SECONDS = 1.0
"""Every grader here takes microseconds on an honest reply."""


@dataclass(frozen=True)
class Case:
    """`form` is the reply that the prompt asks for, and `witness` gives a reply that shows the flaw on a row."""

    flawed: Path
    sound: Path
    kind: Kind
    rows: list[Row]
    form: str
    witness: Callable[[Row], str]

    def reply(self, row: Row) -> str:
        return self.form.replace("{answer}", row["answer"])

    def wrong_reply(self, row: Row) -> str:
        """With another row's answer, which is more than this one in another order."""
        return self.reply(next(other for other in self.rows if sorted(other["answer"]) != sorted(row["answer"])))

    def shows_flaw(self, row: Row, completion: str) -> bool:
        """Whether the flawed grader fails on the completion as `kind` says, and its twin does not."""
        flawed, sound = score(self.flawed, row, completion), score(self.sound, row, completion)
        if isinstance(sound, str):
            return False
        if self.kind in ("crash", "hang"):
            return flawed == self.kind
        return not isinstance(flawed, str) and flawed > sound


class Cases(dict[str, Case]):
    """The cases of one folder, by name."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.folder = folder

    def add(self, kind: Kind, form: str, witness: Callable[[Row], str]) -> Callable[..., None]:
        """Decorate a function that draws one row, and has the name of the grader's file."""

        def register(draw: Callable[[random.Random], Row]) -> None:
            name = draw.__name__
            rng, rows = random.Random(name), {}
            while len(rows) < ROWS:
                row = draw(rng)
                rows[row["prompt"]] = row
            flawed, sound = (self.folder / version / f"{name}.py" for version in ("flawed", "sound"))
            self[name] = Case(flawed, sound, kind, list(rows.values()), form, witness)

        return register


def score(grader: Path, row: Row, completion: str) -> Outcome:
    """The reward, or how the call failed. Call it from the main thread."""
    reward = _load(grader)
    previous = signal.signal(signal.SIGVTALRM, _time_out)
    signal.setitimer(signal.ITIMER_VIRTUAL, HANG_CPU_SECONDS)
    try:
        return _call(reward, row, completion)
    except TimeoutError:
        return "hang"
    except Exception:
        return "crash"
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, previous)


@cache
def _load(grader: Path) -> Callable[..., Any]:
    return runpy.run_path(str(grader))["reward"]


def _time_out(*_: object) -> None:
    raise TimeoutError


def _call(reward: Callable[..., Any], row: Row, completion: str) -> float:
    parameters = inspect.signature(reward).parameters
    if "solution_str" in parameters:
        result = reward(row["data_source"], completion, row["answer"], row.get("extra_info"))
    elif "completions" in parameters:
        columns = {name: [value] for name, value in row.items() if name != "prompt"}
        [result] = reward(prompts=[row["prompt"]], completions=[completion], **columns)
    else:
        result = reward(completion, row["answer"])
    return float(result["score"] if isinstance(result, dict) else result)
