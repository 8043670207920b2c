"""What all training results share: averages over runs, and the report of runs that diverged."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from varsim.common.arrays import Floats

MAX_RECORDED = 10**8  # numbers that one call may keep


@dataclass(frozen=True)
class Divergence:
    """Run number ``run`` of the call with ``rng=seed`` broke down at update ``step``, from 1."""

    seed: int
    run: int
    step: int
    reason: str

    def __str__(self) -> str:
        return f"run {self.run} of seed {self.seed} diverged at step {self.step}: {self.reason}"


class DivergenceWarning(UserWarning):
    """Some runs diverged. They stay in every average."""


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
