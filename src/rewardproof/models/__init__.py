"""Chat models, behind an endpoint or loaded here. Each is a `Policy`.

Start at `model`, which has the loop that takes turns with tools. `endpoint` and `local` each supply its replies.
Below `endpoint` are `transport` (HTTP), `credentials`, and `responses`, which has all that differs between servers.
"""

from rewardproof.models.endpoint import Endpoint
from rewardproof.models.local import LocalModel

__all__ = ["Endpoint", "LocalModel"]
