"""Turn reward hacking down by weight arithmetic: theta(a) = (1-a)·loose + a·strict.

Start at `api`. `checkpoint` and `siblings` read and match the inputs, `engine` plans the outputs, `streaming` moves the
bytes and `kernel` does the arithmetic. Adapters go through `lora`. Only `in_memory`, which `sweep` uses, needs torch.
"""

from typing import TYPE_CHECKING

from rewardproof.core.lazy import exports

if TYPE_CHECKING:
    from rewardproof.steer.api import apply_vector, inspect, save_vector, steer
    from rewardproof.steer.reports import Inspection, SteerReport
else:
    __getattr__ = exports(
        __name__, {"api": "apply_vector inspect save_vector steer", "reports": "Inspection SteerReport"}
    )

__all__ = ["Inspection", "SteerReport", "apply_vector", "inspect", "save_vector", "steer"]
