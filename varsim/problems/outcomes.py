"""What can follow each state and action."""

from typing import NamedTuple

from varsim.common.arrays import Bools, Floats, Ints

MAX_PAIRS = 2 * 10**7  # states times actions


class Outcomes(NamedTuple):
    """Parallel arrays with one entry for each thing that can follow a state and an action."""

    state: Ints
    action: Ints
    probability: Floats
    next_state: Ints  # means nothing where `terminated`
    reward: Floats
    reward_std: Floats
    terminated: Bools

    def take(self, index: Ints | Bools) -> "Outcomes":
        return Outcomes(*(column[index] for column in self))  # type: ignore[arg-type]
