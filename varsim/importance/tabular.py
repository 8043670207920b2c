"""Importance weights between two softmax policies on an MDP."""

import math
from dataclasses import replace
from functools import cached_property

import numpy as np

from varsim.common import checks
from varsim.common.arrays import Floats, Ints
from varsim.dynamics import Chain
from varsim.dynamics.products import log_moment
from varsim.dynamics.truth import on_policy
from varsim.estimators.ratios import acting, ratios
from varsim.importance import particles
from varsim.importance.ratios import LogWeightSampler
from varsim.kernels.random import seeded
from varsim.policies import Softmax
from varsim.problems import MDP
from varsim.problems.graph import reachable
from varsim.sampling.episodes import Walker

_SAME = 1e-13  # a ratio this near 1 is 1
_SMALL = 1e-4  # a log E[W²] below which its rounding would show in Var[W]


class TabularRatios:
    def __init__(self, mdp: object, target: object, behavior: object) -> None:
        mdp, target = checks.instance("mdp", mdp, MDP), checks.instance("target", target, Softmax)
        behavior = checks.instance("behavior", behavior, Softmax)
        self._chain = chain = acting(mdp, behavior)
        self._ratio = ratio = ratios(mdp, target, behavior).ravel()[chain.pair]
        self._endless = False
        if chain.horizon is None:
            on_policy(mdp, target)  # refuses a target that the problem does not allow
            self._chain = chain = _until_settled(chain, ratio)
            ended, taken = np.arange(chain.shape[0] + 1) == chain.shape[0], ratio > 0
            can_end = reachable(chain.successor[taken], chain.state[taken], ended)[:-1]
            self._endless = bool((chain.visited & ~can_end).any())

    def log_moment(self, power: int) -> float:
        if (self._ratio == 1).all():
            return 0.0
        if self._endless:  # the limit as the horizon grows
            return 0.0 if power == 1 else math.inf
        result = log_moment(self._chain, self._ratio, power)
        if power == 2 and result < _SMALL:
            return math.log1p(self._chain.start @ self._variances[:-1])
        return result

    def kurtosis_near_one(self) -> float:
        """From the recursion of E[(W - 1)⁴], without its term in the third moment."""
        ratio, variances = self._ratio, self._variances
        own = (ratio - 1) ** 2 * (
            (ratio - 1) ** 2 + 6 * ratio**2 * variances[self._chain.successor]
        )
        fourth = self._chain.start @ self._chain.backward(ratio**4, own)[0, :-1]
        variance = self._chain.start @ variances[:-1]
        return float(fourth / variance / variance)

    def sampler(self, n: int, seed: int) -> LogWeightSampler:
        if self._endless:
            raise ValueError(
                "horizon is None, and an episode may go on for ever where the policies differ, "
                "so W has no value to sample; give the problem a horizon"
            )
        walker, ratio = Walker(self._chain), self._ratio
        walker.require_resolution(n)
        # A finite stand-in for log 0 survives being multiplied by a count of 0.
        logs = np.log(ratio, out=np.full(len(ratio), -1e300), where=ratio > 0)

        def draw(key: int, count: int) -> Floats:
            sums = walker.sum_along(logs, count, seeded(seed, key))
            return sums if ratio.all() else np.where(sums < -1e299, -np.inf, sums)

        return LogWeightSampler(walker.mean_length(seed), draw)

    def particles(self, power: int, sizes: Ints, rng: np.random.Generator) -> Floats:
        with np.errstate(divide="ignore"):
            return particles.log_estimates(self._chain, power * np.log(self._ratio), sizes, rng)

    def particle_spread(self) -> tuple[float, float]:
        particles.require_small(self._chain)
        if self._chain.horizon is not None:
            return particles.spread(self._chain, self._ratio)
        if math.isinf(self.log_moment(2)):
            raise ValueError("horizon is None and E[W²] is infinite, so particles would never end")
        return particles.spread(self._chain, self._ratio, np.log1p(self._variances))

    @cached_property
    def _variances(self) -> Floats:
        """``[S + 1]``: Var[W] from each state, as a sum of squared changes, with no 1 taken off."""
        return self._chain.backward(self._ratio**2, (self._ratio - 1) ** 2)[0]


def _until_settled(chain: Chain, ratio: Floats) -> Chain:
    """The chain that ends once W can no longer change: at 0, or where the policies agree."""
    S = chain.shape[0]
    differ = np.append(chain.by_state(np.abs(ratio - 1)) > _SAME, False)
    goes_on = reachable(chain.successor, chain.state, differ)[chain.successor] & (ratio > 0)
    return replace(chain, successor=np.where(goes_on, chain.successor, S), gamma=1.0)
