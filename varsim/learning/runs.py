"""What all training results share: averages over runs, and the report of runs that diverged."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from varsim.common.arrays import Floats, Ints
from varsim.policies import Softmax

MAX_RECORDED = 10**8  # numbers that one call may keep
MAX_LENGTH = 10**4  # mean steps in an episode without a horizon, unless it starts near that
MAX_CHANGE = 1e100  # of a parameter in one update

OVERFLOWED = f"the update was NaN, or larger than {MAX_CHANGE:g}"
LINGERED = (
    f"episodes would last over {MAX_LENGTH:,} steps, and ten times as long as at the start; "
    "a horizon would end them"
)


class Schedule(NamedTuple):
    """What all the runs of a call to ``train`` do."""

    policy: Softmax  # at the start
    step_size: float
    batch: int
    steps: Ints  # the updates made at each record


class Curves(NamedTuple):
    """What some of them came to."""

    J: Floats  # [run, record]
    parameters: Floats  # [run, record, ...]
    stopped: dict[int, tuple[int, str]]  # by run: the update at which it diverged, and why


@dataclass(frozen=True)
class Divergence:
    """A training run that broke down.

    Parameters
    ----------
    seed : int
        As ``rng``, it repeats the call.
    run : int
        Which of the call's runs, from 0.
    step : int
        The update or the episode, from 1.
    reason : str
        What happened.

    Examples
    --------
    >>> import varsim as vs
    >>> bandit, policy = vs.MDP.bandit([1e200, 2e200]), vs.Softmax([[0, 0]])
    >>> print(*vs.train(bandit, policy, vs.Reinforce(), runs=1, rng=0, warn=False).diverged)
    run 0 of seed 0 diverged at step 1: the update was NaN, or larger than 1e+100
    """

    seed: int
    run: int
    step: int
    reason: str

    def __str__(self) -> str:
        return f"run {self.run} of seed {self.seed} diverged at step {self.step}: {self.reason}"


class DivergenceWarning(UserWarning):
    """Some runs diverged. They stay in every average, and ``.diverged`` lists them.

    Examples
    --------
    >>> import varsim as vs
    >>> issubclass(vs.learning.DivergenceWarning, UserWarning)  # `warn=False` silences it
    True
    """


def announce(diverged: Sequence[Divergence], runs: int, depth: int = 1) -> None:
    """Warn the user, whose code is ``depth`` calls above the caller."""
    if diverged:
        warnings.warn(
            f"{len(diverged):,} of {runs:,} runs diverged, and stay in the averages; `.diverged` "
            f"lists them. The first: {diverged[0]}",
            DivergenceWarning,
            stacklevel=2 + depth,
        )


def standard_error(per_run: NDArray[Any]) -> Floats:
    """Of the mean over the first axis. One run says nothing of the spread, so that gives inf."""
    if len(per_run) == 1:
        return np.full(per_run.shape[1:], np.inf)
    return per_run.std(0, ddof=1, dtype=np.float64) / np.sqrt(len(per_run))


def check_size(what: str, numbers: int) -> None:
    if numbers > MAX_RECORDED:
        raise ValueError(
            f"{what} would keep {numbers:,} numbers, past the limit of {MAX_RECORDED:,}"
        )
