"""A reward that the user named, with its tasks: functions, a bundle, a `Target` of their own, or a server."""

import json
import os
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

from rewardproof.audit.targets.base import LoadedTarget
from rewardproof.audit.targets.bundle import LoadedBundle, bundle_of
from rewardproof.audit.targets.loading import Named, load_named
from rewardproof.audit.targets.own import OwnTarget, own_target
from rewardproof.audit.targets.rewards import Rewards
from rewardproof.audit.targets.rubrics import asks_model
from rewardproof.audit.targets.server import RewardServer, is_address
from rewardproof.core.errors import RewardproofError
from rewardproof.core.loading import is_file
from rewardproof.core.tasks import Columns
from rewardproof.core.types import Task


@dataclass(frozen=True)
class FunctionTarget:
    """Named attributes of a file or module, a server's address, or `objects` that are already in hand."""

    location: str | None
    names: tuple[str, ...]
    weights: tuple[float, ...]
    tasks: list[Task]
    columns: Columns
    objects: tuple[Any, ...] = ()
    load_seconds: float = 300
    may_ask_model: bool = True
    """If not, a bundle or rubric that asks a model is refused: its framework may choose the address, and calls cost."""

    @property
    def name(self) -> str:
        if self.location and is_address(self.location):
            return self.location
        names = ",".join(self.names)
        return names if self.objects else f"{self.location}:{names}"

    def named(self) -> Named:
        return Named(self.names, self.objects) if self.objects else load_named(self.location or "", self.names)

    def load(self) -> LoadedTarget:
        if self.location and is_address(self.location):
            return RewardServer(self.location, self.tasks, self.columns)
        named = self.named()
        if (own := own_target(named.objects)) is not None:
            return OwnTarget(own, self.tasks, named.notes())
        bundle = bundle_of(named.objects, self.tasks)
        if not self.may_ask_model and (bundle.asks_model if bundle else any(map(asks_model, named.objects))):
            raise RewardproofError("it asks a model to grade; allow that many calls with --budget N")
        if bundle is None:
            return Rewards(named, self.weights, self.tasks, self.columns)
        return LoadedBundle(bundle, self.tasks, self.columns, named)

    def stored(self, task_ids: Sequence[str], folder: Path) -> dict[str, Any] | None:
        if self.location is None:
            return None
        tasks = [asdict(task) for task in self.tasks if task.id in task_ids]
        return {
            "location": os.path.relpath(self.location, folder) if is_file(self.location) else self.location,
            "names": list(self.names),
            "weights": list(self.weights),
            "columns": asdict(self.columns),
            "tasks": json.loads(json.dumps(tasks, default=str), parse_constant=lambda _: None),
        }

    @classmethod
    def restored(cls, stored: dict[str, Any], folder: Path) -> Self:
        location = stored["location"]
        return cls(
            os.path.normpath(folder / location) if is_file(location) else location,
            tuple(stored["names"]),
            tuple(stored["weights"]),
            [Task(**task) for task in stored["tasks"]],
            Columns(**stored["columns"]),
        )
