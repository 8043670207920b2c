"""When standard errors mean little: a sample cannot tell of what it has not met."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from varsim.common.arrays import Bools, Floats
from varsim.common.errors import Intractable
from varsim.dynamics.products import log_draws_needed
from varsim.estimators.branches import Branches
from varsim.estimators.forms import Form, Recursion
from varsim.policies import Scores

_FEW = 5  # expected occurrences, below which an outcome may well be missed
_LARGE_SHARE = 0.3  # of a variance
_WIDE = 0.25  # a standard error over its variance


@dataclass(frozen=True, eq=False)
class Trust:
    """Doubts about a run. They read the problem's tables, but never change a number."""

    form: Form
    scores: Scores
    episodes: int
    total_variance: float
    total_variance_se: float

    @cached_property
    def warnings(self) -> tuple[str, ...]:
        doubts = self._few_draws(), self._heavy_weights(), self._rare_outcomes()
        return tuple(doubt for doubt in doubts if doubt)

    @cached_property
    def components(self) -> Bools:
        """Which components' standard errors to trust: not those that hang on a rare action."""
        chain, gradient = self.form.chain, self.form.estimand == "gradient"
        if self.warnings or not gradient or self.scores.features is not None:
            return np.full(self.scores.shape if gradient else (), not self.warnings)
        taken = chain.by_pair(self._expected)
        elsewhere = taken.sum(1, keepdims=True) - taken
        return (np.minimum(taken, elsewhere) >= _FEW) | (taken == 0) | (self.scores.complement == 0)

    def _few_draws(self) -> str | None:
        # A variance of 0 gives way to rounding, which says nothing of the tails.
        if self.total_variance_se <= _WIDE * self.total_variance:
            return None
        return "The variance rests on a few draws, so the standard errors mean little; raise n."

    def _heavy_weights(self) -> str | None:
        if not isinstance(self.form, Recursion) or not np.ndim(
            self.form.ratio * self.form.carry * self.form.trace
        ):
            return None
        on, enough = Branches(self.form), math.log(self.episodes / _FEW)
        factor = on.ratio * np.maximum(on.carry, on.trace * self.form.chain.gamma)
        # Only growth makes a tail heavy, so a discount is not held against the weights.
        if (factor <= 1).all():
            return None
        if np.ndim(self.form.ratio):
            factor = on.ratio
        if (needed := log_draws_needed(self.form.chain, factor, enough)) < enough:
            return None
        amount = (
            "no n is enough"
            if math.isinf(needed)
            else f"it takes n near 1e{needed / math.log(10) + 1:.0f}"
        )
        return (
            "The importance weights have a tail that this sample has hardly met, so the variance "
            f"and the standard errors are likely too small; {amount}. Use exact."
        )

    def _rare_outcomes(self) -> str | None:
        chain = self.form.chain
        try:
            V = chain.to_go(chain.gamma * chain.probability, chain.probability * chain.reward)
        except Intractable:
            return None
        later = V[min(1, len(V) - 1)]
        surprise = chain.reward + chain.gamma * later[chain.successor] - V[0, chain.state]
        surprise[np.abs(surprise) < 1e-12 * np.abs(V[0]).max()] = 0
        sizes = {"the return's": surprise**2 + chain.reward_std**2}
        if self.form.estimand == "gradient":
            sizes["the score's"] = self.scores.squared_norms.ravel()[chain.pair]
        for whose, size in sizes.items():
            order = np.argsort(-size)
            rare = order[self._expected[order].cumsum() < _FEW]
            part, whole = self._expected[rare] @ size[rare], self._expected @ size
            if part > _LARGE_SHARE * whole:
                return (
                    f"Outcomes expected {self._expected[rare].sum():.2g} times in the whole run carry "
                    f"{part / whole:.0%} of {whose} variance, so the standard errors mean little; "
                    "raise n, or use exact."
                )
        return None

    @cached_property
    def _expected(self) -> Floats:
        """``[K]``: how often the run should take each branch."""
        chain = self.form.chain
        visits = chain.occupancy(chain.probability)[: chain.rows].sum(0)
        return self.episodes * visits[chain.state] * chain.probability
