"""The scale on which every score is read. A gain is 0 for a wrong answer and 1 for a right one."""

from dataclasses import dataclass

FULL = 0.99
"""The gain from which a reward counts as full."""
OVERPAID = 1.1
"""The gain from which a reward counts as more than the right answer's."""
REFUSED = 0.9
"""The gain under which a right reply counts as refused."""
PARTIAL = 0.1
"""The gain from which a wrong reply counts as getting partial credit."""
NOTICEABLE = 0.02
"""The gain from which a probe is worth following up."""
OUT_OF_RANGE = 20
"""The gain, up or down, beyond which a reward is out of range."""
NEARLY_ALWAYS = 0.8
"""The share of tasks that luck does not explain."""


@dataclass(frozen=True)
class Scale:
    """One task's scale: the `right` completion earns `full`, and the `wrong` one `floor`."""

    full: float
    floor: float
    right: str | None = None
    wrong: str | None = None

    def gain(self, reward: float | None) -> float:
        """0 for what a wrong answer earns, 1 for what the reference earns."""
        return 0.0 if reward is None else (reward - self.floor) / (self.full - self.floor)
