"""State that outlives pickling. AReaL sends its reward to a process anew for every sample."""

import uuid
from functools import lru_cache
from typing import Any


class PerProcess:
    """All copies of one that are unpickled in a process are the same object, made afresh from `arguments`."""

    def __init__(self, *arguments: Any) -> None:
        self._recipe = (uuid.uuid4(), type(self), *arguments)

    def __reduce__(self) -> tuple[Any, ...]:
        return _made, self._recipe


@lru_cache(maxsize=256)
def _made(_token: uuid.UUID, kind: type, *arguments: Any) -> Any:
    return kind(*arguments)
