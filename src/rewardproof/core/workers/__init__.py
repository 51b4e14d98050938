"""Run someone else's function where it can be timed, capped and killed.

    caller ──control──▶ host    started by exec; loads the function once and never calls it
       │                 │ fork
       └─────calls─────▶ child  its own process group; calls the function under the limits

Killing the child costs one fork, not another import, and gives back the function as it was when loaded.
A call's limits wait while it imports, and the host then imports the same, so that later children need not.
A function that starts threads or CUDA while loading would not survive a fork, so its host serves the
calls itself and is started again after a kill. If the caller dies, the host kills the child and exits.

This contains accidents. It is not a sandbox: the function keeps the caller's files and network.
"""

from rewardproof.core.workers.by_value import ByValue
from rewardproof.core.workers.pool import Pool
from rewardproof.core.workers.protocol import Failure, Limits
from rewardproof.core.workers.worker import Worker

__all__ = ["ByValue", "Failure", "Limits", "Pool", "Worker"]
