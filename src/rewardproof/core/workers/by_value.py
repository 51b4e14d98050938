"""Send a worker what plain pickle cannot."""

import pickle
from typing import Any

import cloudpickle


class ByValue:
    """Unpickles as the object that it holds, even a lambda or a class from a script or notebook."""

    def __init__(self, held: object) -> None:
        self._pickled = cloudpickle.dumps(held)

    def __reduce__(self) -> tuple[Any, ...]:
        return pickle.loads, (self._pickled,)
