"""Log weights of independent trajectories."""

from functools import reduce
from typing import NamedTuple

import numpy as np

from varsim.common.arrays import Floats, aligned
from varsim.common.tasks import run_tasks
from varsim.dynamics import Chain
from varsim.kernels import one_state, tapes
from varsim.kernels.random import SPARE, seeded
from varsim.kernels.vectors import WIDTH
from varsim.sampling.walker import Walker, edges

_TASK_DRAWS, _TASK_STEPS, _BLOCK_STEPS = 2**16, 2**24, 2**16


class PowerSums(NamedTuple):
    """Sums over the draws of (W / e^top)^k, where ``top`` is the largest log weight."""

    top: float
    sums: Floats  # for k = 1, 2, 4

    @classmethod
    def of(cls, logs: Floats) -> "PowerSums":
        top = max(logs.max(), -1e300)
        w = np.exp(np.maximum(logs - top, -150)) if top > -1e300 else np.zeros(1)  # no subnormals
        ww = w * w
        return cls(top, np.array([w.sum(), ww.sum(), np.einsum("i,i", ww, ww)]))

    def merge(self, other: "PowerSums") -> "PowerSums":
        top = max(self.top, other.top)
        first, second = (
            x.sums * np.exp((x.top - top) * np.array([1, 2, 4])) for x in (self, other)
        )
        return PowerSums(top, first + second)


class LogWeights:
    """``n`` log weights, in tasks that depend on the request alone."""

    def __init__(self, chain: Chain, ratio: Floats, n: int, seed: int) -> None:
        self._walker, self._n, self._seed = Walker(chain), n, seed
        self._walker.noisy = False  # no reward is needed
        # A finite stand-in for log 0 survives being multiplied by a count of 0.
        self._logs = np.log(ratio, out=np.full(len(ratio), -1e300), where=ratio > 0)
        length = self._walker.mean_length(seed)
        self._each = int(np.clip(_TASK_STEPS / length, WIDTH, _TASK_DRAWS))
        self._firsts = range(0, n, self._each)
        self._block = max(int(_BLOCK_STEPS / length), WIDTH)

    def all(self) -> Floats:
        logs = np.concatenate(list(run_tasks(self._draw, self._firsts, label="Sampling")))
        return np.where(logs < -1e299, -np.inf, logs)

    def power_sums(self) -> PowerSums:
        return reduce(PowerSums.merge, run_tasks(self._reduced, self._firsts, label="Sampling"))

    def _reduced(self, first: int) -> PowerSums:
        return PowerSums.of(self._draw(first))

    def _draw(self, first: int) -> Floats:
        walker, draws = self._walker, min(self._each, self._n - first)
        generators, sums = seeded(self._seed, first), aligned(draws + -draws % WIDTH)
        if walker.has_one_small_state:
            words = aligned(256 * WIDTH + SPARE, np.uint32)[: 256 * WIDTH]
            tables = edges(walker.chain.probability), self._logs, walker.horizon
            one_state.sum_along(*tables, generators, words, sums)
            return sums[:draws]
        rng = np.random.default_rng([self._seed, first, 1])
        for done in range(0, draws, self._block):
            part = sums[done : min(done + self._block, draws)]
            recorded = walker.record(walker.starts(rng, len(part)), generators)
            tapes.add_returns(*recorded, self._logs, np.zeros_like(self._logs), 1.0, part)
        return sums[:draws]
