"""The sampler of a ``Recursion`` on episodes of one step, as in a bandit."""

from typing import Any

import numpy as np

from varsim.common.arrays import Bools, Floats, aligned, sum_by
from varsim.estimators.branches import Branches
from varsim.estimators.forms import Recursion
from varsim.kernels import one_step
from varsim.kernels.random import SPARE, seeded
from varsim.policies import Scores
from varsim.sampling.plan import Sampler
from varsim.sampling.rules import baselines
from varsim.sampling.walker import Walker, alias_links, edges
from varsim.statistics.summary import Groups

_FEW_BRANCHES = 24  # up to here, a pass for each branch beats scattering


class OneStep(Sampler):
    """On branch k, a draw is (level[k] + slope[k] * z - excess * ratio[k]) * psi."""

    lanes = 1

    def __init__(
        self, form: Recursion, scores: Scores, walker: Walker, batch: int, seed: int, shift: float
    ) -> None:
        chain, on, first = form.chain, Branches(form), slice(0, 1)
        baseline, self.excess = baselines(form, shift)
        self.scores = None if form.estimand == "J" else scores
        delta, V = on.td_errors(first)[0], on.critic[0, chain.state]
        factor = on.ratio * (on.trace + on.td)
        if self.scores is None:
            self.level = on.ratio * V + factor * delta - baseline
        elif form.whole is None:
            factor = on.ratio * on.gain
            self.level = factor * delta + on.ratio * np.ravel(on.offsets(first))
        else:
            self.level = on.ratio * (V - baseline) + factor * delta
        self.slope, self.ratio, self.pair = factor * chain.reward_std, on.ratio, chain.pair
        self.noisy, self.shift, K = walker.noisy, shift, len(chain.state)
        self.cost, self.width = 1 / 2, max(4 * K, scores.size)

        probability = chain.start[chain.state] * chain.probability
        self.few = K <= _FEW_BRANCHES
        self.table: Any = (
            edges(probability) if self.few else alias_links(probability, np.array([0, K]), 0, K)
        )

    def sample(
        self, seed: int, key: int, draws: int, groups: int, stop: Bools
    ) -> tuple[Groups, int]:
        groups = min(groups, draws)
        sizes, sums = (draws + np.arange(groups)) // groups, np.zeros((groups, len(self.pair), 3))
        tally = one_step.tally_few if self.few else one_step.tally_many
        size = one_step.BLOCK + SPARE
        room = one_step.Room(*(aligned(size, kind) for kind in (np.uint32, np.uint32, np.float32)))
        tally(self.table, seeded(seed, key), room, self.noisy, sizes, sums, stop)
        count, z, zz = np.moveaxis(sums, -1, 0)
        w = self.level * count + self.slope * z
        ww = self.level * (w + self.slope * z) + self.slope**2 * zz
        if self.scores is None:
            return Groups(sizes, w.sum(1, keepdims=True), ww.sum(1, keepdims=True)), draws
        g, gg = self._project(w, 1), self._project(ww, 2)
        if len(b := self.excess):
            g -= b * self._project(self.ratio * count, 1)
            gg += b * (
                b * self._project(self.ratio**2 * count, 2) - 2 * self._project(self.ratio * w, 2)
            )
        return Groups(sizes, g, gg), draws

    def _project(self, x: Floats, power: int) -> Floats:
        """``[G, D]``: the sum over the branches of ``x[G, K]`` times a power of the score."""
        assert self.scores is not None
        by_pair = sum_by(self.pair, x, self.scores.pi.size).reshape(-1, *self.scores.pi.shape)
        return (self.scores.sum if power == 1 else self.scores.sum_squares)(by_pair).reshape(
            len(x), -1
        )
