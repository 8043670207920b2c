"""Log weights of independent trajectories, and their moments."""

from collections.abc import Callable, Iterator
from functools import reduce
from typing import NamedTuple, Self, TypeVar

import numpy as np

from varsim.common.arrays import Floats
from varsim.common.tasks import run_tasks
from varsim.importance.ratios import LogWeightSampler
from varsim.statistics.summary import Groups, Summary

_TASK_DRAWS, _TASK_STEPS = 2**18, 2**25
_Part = TypeVar("_Part")


class ScaledSummary(NamedTuple):
    """A summary of (w, w²) for w = W / e^top, where ``top`` is the largest log weight."""

    top: float
    summary: Summary

    @classmethod
    def of(cls, logs: Floats) -> Self:
        """It works in ``logs`` itself, as a fresh array costs more than the arithmetic."""
        top, w = max(logs.max(), -1e300), logs
        mean, squares = np.zeros(2), np.zeros((1, 2))
        if top > -1e300:
            w -= top
            np.exp(np.maximum(w, -150, out=w), out=w)  # no subnormals
            mean[0], squares[0, 0] = _centre(w)
            w += mean[0]
            mean[1], squares[0, 1] = _centre(np.square(w, out=w))
        centred = Summary.of(Groups(np.array([len(w)]), np.zeros((1, 2)), squares))
        return cls(float(top), centred._replace(mean=mean))

    def merge(self, other: Self) -> Self:
        top = max(self.top, other.top)
        return type(self)(top, self._at(top).merge(other._at(top)))

    def _at(self, top: float) -> Summary:
        scale, old = np.exp((self.top - top) * np.array([1, 2])), self.summary
        return old._replace(mean=old.mean * scale, deviations=old.deviations * scale**2)


def log_weights(sampler: LogWeightSampler, n: int) -> Floats:
    logs, done = np.empty(n), 0
    for part in _in_tasks(sampler, n, np.asarray):
        logs[done : done + len(part)] = part
        done += len(part)
    return logs


def summarise(sampler: LogWeightSampler, n: int) -> ScaledSummary:
    return reduce(ScaledSummary.merge, _in_tasks(sampler, n, ScaledSummary.of))


def _in_tasks(
    sampler: LogWeightSampler, n: int, finish: Callable[[Floats], _Part]
) -> Iterator[_Part]:
    """The tasks depend on the request alone."""
    tasks = -(-n // int(np.clip(_TASK_STEPS / sampler.cost, 64, _TASK_DRAWS)))
    return run_tasks(
        lambda task: finish(sampler.draw(task, (n + task) // tasks)), range(tasks), label="Sampling"
    )


def _centre(x: Floats) -> tuple[float, float]:
    """Take its mean off ``x``, and return that mean and the sum of the squares left."""
    mean = x.mean()
    x -= mean
    return mean, np.einsum("i,i", x, x)
