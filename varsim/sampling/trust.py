"""When standard errors mean little: a sample cannot tell of what it has not met."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from varsim.common.arrays import Bools, Floats
from varsim.common.errors import Intractable
from varsim.dynamics.products import FEW, unmet_tail
from varsim.estimators.branches import Branches
from varsim.estimators.forms import Form, Recursion
from varsim.policies import Scores

_LARGE_SHARE = 0.3  # of a variance
WIDE = 0.25  # a standard error over its variance


@dataclass(frozen=True, eq=False)
class Trust:
    """Doubts about a run. They read the problem's tables, but never change a number."""

    form: Form
    scores: Scores
    episodes: int
    relative_error: float  # of the total variance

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
        return (np.minimum(taken, elsewhere) >= FEW) | (taken == 0) | (self.scores.complement == 0)

    def _few_draws(self) -> str | None:
        if self.relative_error <= WIDE:
            return None
        return "The variance rests on a few draws, so the standard errors mean little; raise n."

    def _heavy_weights(self) -> str | None:
        form = self.form
        if not isinstance(form, Recursion) or not np.ndim(form.ratio * form.carry * form.trace):
            return None
        on = Branches(form)
        own = np.maximum(on.carry, on.trace * form.chain.gamma)
        return unmet_tail(form.chain, on.ratio if np.ndim(form.ratio) else own, self.episodes)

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
            rare = order[self._expected[order].cumsum() < FEW]
            part, whole = self._expected[rare] @ size[rare], self._expected @ size
            if part > _LARGE_SHARE * whole:
                return (
                    f"Outcomes expected {self._expected[rare].sum():.2g} times in the whole run "
                    f"carry {part / whole:.0%} of {whose} variance, so the standard errors mean "
                    "little; raise n, or use exact."
                )
        return None

    @cached_property
    def _expected(self) -> Floats:
        """``[K]``: how often the run should take each branch."""
        chain = self.form.chain
        visits = chain.occupancy(chain.probability)[: chain.rows].sum(0)
        return self.episodes * visits[chain.state] * chain.probability
