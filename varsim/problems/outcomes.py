"""What can follow each state and action, and which episodes that allows."""

from typing import NamedTuple

import numpy as np

from varsim.common.arrays import Bools, Floats, Ints
from varsim.problems.graph import reachable

MAX_PAIRS = 2 * 10**7  # states times actions


class Outcomes(NamedTuple):
    """Parallel arrays with one entry for each thing that can follow a state and an action.

    Attributes
    ----------
    state, action : ndarray of int
    probability : ndarray
        Of this outcome, given the state and the action.
    next_state : ndarray of int
        It means nothing where ``terminated`` is true.
    reward, reward_std : ndarray
        The mean of the reward, and the standard deviation of its Gaussian noise.
    terminated : ndarray of bool
        Whether the episode ends here.

    Examples
    --------
    >>> import varsim as vs
    >>> vs.MDP.bandit([1, 0]).outcomes.reward
    array([1., 0.])
    """

    state: Ints
    action: Ints
    probability: Floats
    next_state: Ints
    reward: Floats
    reward_std: Floats
    terminated: Bools

    def take(self, index: Ints | Bools) -> "Outcomes":
        """The outcomes that an array of positions, or a mask, picks."""
        return Outcomes(*(column[index] for column in self))  # type: ignore[arg-type]


def check_size(S: int, A: int, where: str = "") -> None:
    if S * A > MAX_PAIRS:
        raise ValueError(
            f"{where}{S:,} states with {A:,} actions pass the limit of {MAX_PAIRS:,} pairs"
        )


def absorbing(o: Outcomes, start: Floats) -> Bools:
    """``[S]``: the states that an episode can reach, and where every action stays and pays 0."""
    idle = (o.next_state == o.state) & (o.reward == 0) & (o.reward_std == 0) & ~o.terminated
    found = np.zeros(len(start), bool)
    found[o.state[idle]] = True
    found[o.state[~idle]] = False
    return found & reachable(*_moves(o), start > 0) if found.any() else found


def trapped(o: Outcomes, start: Floats, terminal: Bools) -> Bools:
    """``[S]``: the states that an episode can reach, and from which it can never end."""
    (here, there), exits = _moves(o), terminal.copy()
    exits[o.state[o.terminated]] = True
    return reachable(here, there, start > 0) & ~reachable(there, here, exits)


def _moves(o: Outcomes) -> tuple[Ints, Ints]:
    return o.state[~o.terminated], o.next_state[~o.terminated]
