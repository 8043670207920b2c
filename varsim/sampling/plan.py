"""Split a request into tasks, by the request alone: never by the workers or the CPU."""

import math
from abc import abstractmethod
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from varsim.common.arrays import Bools
from varsim.statistics.summary import Groups

# Work is counted in steps of the general kernel, each a few nanoseconds.
BRIEF_TASK = 2**19
_LONG_TASK = 2**26  # hides a cluster's scheduler, yet moves a progress bar often
_TASKS = 16  # enough to keep a few cores evenly busy
_WORK_PER_SUM = 200  # keeps the handling of the groups' sums to a few percent of the time
_FREE_SUMS = 2**14
_FEWEST_GROUPS, _MOST_GROUPS = 32, 512
_FEWEST_DRAWS = 32  # in a task, whose own mean centres its fourth moments


class Sampler(Protocol):
    """Draws of one estimator on one problem, each the sum over a batch. It pickles."""

    cost: float  # the work in a draw
    width: int  # the sums that a group holds
    lanes: int  # groups come in multiples of this
    shift: float = 0.0  # taken off each episode's estimate, so that no large mean is squared

    @abstractmethod
    def sample(
        self, seed: int, key: int, draws: int, groups: int, stop: Bools
    ) -> tuple[Groups, int]:
        """About ``groups`` groups from the stream ``key``, and the steps taken.

        Returns early, with anything, once ``stop[0]`` is set.
        """


@dataclass(frozen=True)
class Plan:
    """``n`` draws, shared out evenly."""

    n: int
    tasks: int
    groups: int  # in each task

    def draws(self, task: int) -> int:
        return (self.n + task) // self.tasks


def plan(sampler: Sampler, n: int) -> Plan:
    """Enough tasks to keep the cores busy, and enough groups for the standard errors."""
    work, width = n * sampler.cost, sampler.width
    least = max(sampler.lanes, 8 if width < 2**17 else 4)  # groups in a task
    size = max(np.clip(work / _TASKS, BRIEF_TASK, _LONG_TASK), _WORK_PER_SUM * width * least)
    shared_out = min((work + width * _FEWEST_GROUPS) / BRIEF_TASK, _FEWEST_GROUPS / least)
    tasks = max(min(math.ceil(max(work / size, shared_out)), n // _FEWEST_DRAWS), 1)
    groups = np.clip((work / _WORK_PER_SUM + _FREE_SUMS) / width, _FEWEST_GROUPS, _MOST_GROUPS)
    return Plan(n, tasks, least * math.ceil(groups / tasks / least))
