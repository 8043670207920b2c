"""The sampler of a ``Recursion`` on episodes of one step, as in a bandit."""

from inspect import unwrap

import numpy as np
from numpy.typing import ArrayLike

from varsim.common.arrays import Bools, Floats, Ints, aligned, sum_by
from varsim.kernels.counting import count_branches
from varsim.kernels.random import BLOCK, SPARE, seeded
from varsim.kernels.recursion import CAUSAL, VALUE, Constants, episode_scale, step_back
from varsim.sampling.episodes import alias_table, ordered_edges
from varsim.sampling.plan import Sampler
from varsim.sampling.request import SamplingRequest
from varsim.statistics.summary import Groups

_FEW_BRANCHES = 24  # up to here, a pass for each branch beats the alias table
_MOST_BRANCHES = 2**17  # as each group keeps sums for every branch


class OneStepSampler(Sampler):
    """On branch k with noise z, a draw is (level[k] + slope[k] * z - excess * ratio[k]) * psi.

    So its moments need only each branch's sums of 1, z and z².
    """

    lanes = 1

    @staticmethod
    def suits(request: SamplingRequest) -> bool:
        """Whether a draw is a single step, of not too many kinds."""
        few = max(len(request.form.chain.state), request.scores.pi.size) <= _MOST_BRANCHES
        return few and request.members == 1 and request.walker.takes_one_step

    def __init__(self, request: SamplingRequest) -> None:
        chain, K = request.form.chain, len(request.form.chain.state)
        probability = chain.start[chain.state] * chain.probability
        order: Ints = np.arange(K)
        self._edges = np.zeros(0, np.int32)
        if K <= _FEW_BRANCHES:
            (order, self._edges), probability = ordered_edges(probability), probability[:0]
        self._table = alias_table(probability, np.array([0, len(probability)]), np.array([K]))

        given = {
            name: x[0].take(chain.pair, mode="clip") for name, x in request.coefficients.items()
        }
        delta, V = (
            request.branches.td_errors(slice(0, 1))[0],
            request.branches.critic[0, chain.state],
        )
        level = _coefficient(request.constants, given, delta, V, given["offset"])
        linear = request.constants._replace(baseline=0.0)
        slope = _coefficient(linear, given, chain.reward_std, 0.0, 0.0)
        self._level, self._slope = level[order], slope[order]
        self._ratio, self._pair = given["ratio"][order], chain.pair[order]
        self._scores = None if request.kind == VALUE else request.scores
        self._noisy, self._excess = request.walker.noisy, request.baselines[1]
        self.cost, self.width, self.shift = 1 / 3, max(4 * K, request.scores.size), request.shift

    def sample(
        self, seed: int, key: int, draws: int, groups: int, stop: Bools
    ) -> tuple[Groups, int]:
        groups = min(groups, draws)
        sizes, sums = (draws + np.arange(groups)) // groups, np.zeros((groups, 3, len(self._pair)))
        spaces = aligned(BLOCK + SPARE, np.uint32), aligned(BLOCK + SPARE, np.float32)
        tables = self._edges, self._table, self._noisy
        count_branches(*tables, sizes, sums, *spaces, seeded(seed, key), stop)
        count, z, zz = sums.swapaxes(0, 1)
        w = self._level * count + self._slope * z
        ww = self._level * (w + self._slope * z) + self._slope**2 * zz
        if self._scores is None:
            return Groups(sizes, w.sum(1, keepdims=True), ww.sum(1, keepdims=True)), draws
        g, gg = self._project(w, 1), self._project(ww, 2)
        if len(b := self._excess):
            g -= b * self._project(self._ratio * count, 1)
            gg += b * (
                b * self._project(self._ratio**2 * count, 2) - 2 * self._project(self._ratio * w, 2)
            )
        return Groups(sizes, g, gg), draws

    def _project(self, x: Floats, power: int) -> Floats:
        """``[G, D]``: the sum over the branches of ``x[G, K]`` times a power of the score."""
        assert self._scores is not None
        by_pair = sum_by(self._pair, x, self._scores.pi.size).reshape(-1, *self._scores.pi.shape)
        return (self._scores.sum if power == 1 else self._scores.sum_squares)(by_pair).reshape(
            len(x), -1
        )


def _coefficient(
    constants: Constants, given: dict[str, Floats], delta: Floats, V: ArrayLike, offset: ArrayLike
) -> Floats:
    """``[K]``: the multiple of psi that a draw is. The kernels' own formulas, run by NumPy."""
    factors = constants.gamma, given["gain"], given["trace"], given["td"], offset
    weight, D = unwrap(step_back)(delta, 0.0, *factors)
    scale = unwrap(episode_scale)(constants, V + D, given["ratio"])
    return scale * weight if constants.kind == CAUSAL else scale
