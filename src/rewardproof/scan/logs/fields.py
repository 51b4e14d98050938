"""A row's columns, under whatever spelling, and the id, scores and other facts among them."""

import re
from collections.abc import Iterable, Mapping
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from rewardproof.core.episodes import Episode, Step
from rewardproof.core.errors import RewardproofError
from rewardproof.core.tables import column_key
from rewardproof.scan.logs.values import facts, is_scalar, number, numbers, structure, texts

ID_NAMES = (
    *("id", "uid", "uuid", "episode_id", "rollout_id", "trajectory_id", "traj_id", "sample_id", "session_id"),
    *("conversation_id", "request_id", "custom_id", "instance_id"),
)
WRONG_SHAPE = (AttributeError, LookupError, RecursionError, TypeError, ValueError)
"""What a reader raises when a record is not shaped as its format promises."""

_NESTED_FACTS = ("metadata", "info", "extra_info", "meta")
_NESTED_SCORES = ("rewards", "scores", "reward", "score")
_WITH_COMMA = re.compile(r"-?\d+,\d+")
_MAY_BE_THOUSANDS = re.compile(r"-?[1-9]\d{,2},\d{3}")
_COUNTERS = ("step", "global_step", "epoch", "advantage")


class Fields:
    """One row. Readers `take` the columns that make up its steps, and `episode` keeps what is left."""

    def __init__(self, values: dict[str, Any], path: Path, line: int) -> None:
        self.values, self.path, self.line = values, path, line
        self._columns = _columns(tuple(values))
        self._taken: set[str] = set()

    def get(self, *names: str) -> Any:
        """The value of the first of these columns that has one."""
        return None if (name := self._find(names)) is None else self.values[name]

    def take(self, *names: str) -> Any:
        if (name := self._find(names)) is None:
            return None
        self._taken.add(name)
        return self.values[name]

    def has(self, *names: str) -> bool:
        return not self._columns.present.isdisjoint(names)

    def rest(self) -> list[tuple[str, Any]]:
        """The columns that were not taken."""
        return [(name, value) for name, value in self.values.items() if name not in self._taken]

    def id(self, otherwise: str = "") -> str:
        for name in self._columns.spelled(ID_NAMES):
            if is_scalar(own := self.values[name]) and (text := str(own).strip()):
                self._taken.add(name)
                return text
        return otherwise or f"{self.path.name}:{self.line}"

    def episode(
        self,
        steps: Iterable[Step],
        id: str = "",
        rewards: Mapping[str, Any] | None = None,
        data: Mapping[str, Any] | None = None,
    ) -> Episode:
        """The row as an episode. `id` serves if it has none; `rewards` and `data` add to what its columns hold."""
        id = self.id(id)
        scores: dict[str, Any] = {}
        own: dict[str, Any] = {}
        nested = dict(data or {})
        for name, value in self.values.items():
            if name in self._taken:
                continue
            key = self._columns.keys[name]
            if key in _NESTED_FACTS and isinstance(inner := structure(value), dict):
                nested = {**inner, **nested}
            elif key in _NESTED_SCORES and isinstance(inner := structure(value), dict):
                scores.update(inner)
            elif _names_a_score(key) and (score := _score(name, value)) is not None:
                scores[key if key in _NESTED_SCORES else name] = score
            elif key in _COUNTERS and isinstance(value, str) and (counted := number(value)) is not None:
                own[name] = int(counted) if counted.is_integer() and key != "advantage" else counted
            elif value is not None:
                own[name] = value
        inner_scores = {name: value for name, value in nested.items() if _names_a_score(column_key(name))}
        found = numbers({**inner_scores, **scores, **(rewards or {})})
        known = facts({name: value for name, value in {**nested, **own}.items() if name not in found})
        folder = known.pop("cwd", None) or known.get("working_dir") or known.get("workdir")
        return Episode(id, tuple(steps), found, known | texts(cwd=folder))

    def _find(self, names: tuple[str, ...]) -> str | None:
        """A blank cell counts only when no other of the columns is filled, since CSV has no null."""
        blank = None
        for name in self._columns.spelled(names):
            if (value := self.values[name]) == "":
                blank = blank or name
            elif value is not None:
                return name
        return blank


def _score(column: str, value: Any) -> float | None:
    """A spreadsheet may have written a decimal comma."""
    if not (isinstance(value, str) and _WITH_COMMA.fullmatch(text := value.strip())):
        return number(value)
    if _MAY_BE_THOUSANDS.fullmatch(text):
        raise RewardproofError(f"the comma in {column} '{text}' may mark decimals or thousands; write a decimal point")
    return number(text.replace(",", "."))


@lru_cache(maxsize=1024)
def _names_a_score(key: str) -> bool:
    return not {"reward", "rewards", "score", "scores", "acc", "accuracy"}.isdisjoint(re.split(r"[_/.]", key))


class _Columns:
    """What is known from a row's column names alone, which most rows of a file share."""

    def __init__(self, names: tuple[str, ...]) -> None:
        self.keys = {name: column_key(name) for name in names}
        self.present = frozenset(self.keys.values())
        self.spelled = cache(self._spelled)

    def _spelled(self, wanted: tuple[str, ...]) -> list[str]:
        return [name for each in wanted if each in self.present for name, key in self.keys.items() if key == each]


_columns = lru_cache(maxsize=64)(_Columns)
