"""A ``Recursion`` as one linear step, and its mean.

Let b be the table of the mean of B, and give each step t four random variables, all of which
depend only on what happens from t on:

    W_t   the product of the ratios              Y_t = W_t (B_t - b_t)
    P_t   W_t times the sum of the scores        G_t   W_t times the estimate from t on

With a prime for the next step, and xi for the reward's noise, which is N(0, 1):

    W = ratio * W'
    Y = ratio * ((innovation + return_noise * xi) W' + decay * Y')
    P = ratio * (psi W' + P')
    G = ratio * (psi ((weight + weight_noise * xi) W' + slope * Y') + carry * G')

Past the end W is 1 and the others are 0. A draw is G_0, and P is not needed.

For a whole return, G is Y times the sum of the scores. Then weight, weight_noise, slope and carry
are Y's own coefficients, G gains the term ratio * (innovation + return_noise * xi) P', and a draw
is G_0 + gap * P_0, where gap is b_0 minus the baseline. An estimate of J is Y_0 + b_0 W_0.

No coefficient holds a large mean that a baseline has removed.
"""

from collections.abc import Callable, Hashable
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from varsim.common.arrays import Bools, Floats, divide_or_zero
from varsim.dynamics.chain import PerBranch
from varsim.dynamics.products import mean_product
from varsim.dynamics.returns import Return
from varsim.dynamics.truth import weighted_by_visits
from varsim.estimators.branches import Branches
from varsim.estimators.forms import Recursion
from varsim.policies import Scores

_KEPT = 2**22  # steps x branches, up to which coefficients are computed only once
_Kept = TypeVar("_Kept")


class LinearStep:
    """The coefficients above. Those that depend on t are ``[step, K]``, for a range of steps."""

    def __init__(self, form: Recursion, scores: Scores) -> None:
        self.form, self.chain, self.scores = form, (chain := form.chain), scores
        self.on = on = Branches(form)
        self.causal = form.whole is None and form.estimand == "gradient"
        self.ratio, self.weighted = on.ratio, bool((on.ratio != 1).any())
        self.decay = on.trace * chain.gamma
        self.carry = on.carry if self.causal else self.decay
        self.slope = on.gain * chain.gamma if self.causal else self.decay
        critic = None
        if form.critic is not None or form.bootstrap is not None:
            critic = chain.table()
            critic[: chain.rows], critic[chain.rows :] = on.critic, on.bootstrap
        self.returns = Return(chain, on.trace, on.tds, on.ratio, critic, on.rewards)
        self._kept: dict[Hashable, Any] = {}

    def innovation(self, steps: slice) -> Floats:
        return self._errors(steps)[1]

    def weight(self, steps: slice, excess: PerBranch | Bools = 1.0) -> Floats:
        """``excess`` multiplies the part that is the same for all of a state's actions."""
        if not self.causal:
            return self.innovation(steps)
        above_critic = self._errors(steps)[0]
        if np.any(excess):
            above_critic = above_critic + excess * self.returns.excess(steps)
        weight = self.on.gain * above_critic
        return weight if self.form.offset is None else weight + self.on.offsets(steps)

    def return_noise(self, steps: slice) -> Floats:
        return (self.on.trace + self.on.tds(steps)) * self.chain.reward_std

    def weight_noise(self, steps: slice) -> Floats:
        if not self.causal:
            return self.return_noise(steps)
        return (self.on.gain * self.chain.reward_std)[None]

    @cached_property
    def means(self) -> tuple[Floats, Floats] | None:
        """The tables of E[W] and E[Y]; None if they are 1 and 0, as with full coverage."""
        chain = self.chain
        if not self.weighted or ((W := mean_product(chain, self.ratio)) == 1).all():
            return None

        def gain(steps: slice) -> Floats:
            return self.ratio * self.innovation(steps) * chain.after(W, steps)

        return W, chain.backward(self.ratio * self.decay, gain)

    def means_after(self, steps: slice) -> tuple[PerBranch, PerBranch]:
        """E[W'] and E[Y'] on each branch."""
        if self.means is None:
            return 1.0, 0.0
        return self.chain.after(self.means[0], steps), self.chain.after(self.means[1], steps)

    def mean_of(self, first: Floats, second: Floats, steps: slice) -> Floats:
        """ratio * E[first * W' + second * Y'] on each branch."""
        if not self.weighted:
            return first
        W, Y = self.means_after(steps)
        return self.ratio * (first * W + second * Y)

    @cached_property
    def unbalanced(self) -> Bools:
        """``[K]``: false in states where a weight that ignores the action adds nothing to the mean.

        That is so on policy. The rounding of such a term would swamp the rest, so it is left out.
        """
        chain, pi = self.chain, self.scores.pi
        acting = chain.by_pair(
            chain.probability * self.ratio * (self.on.gain if self.causal else 1)
        )
        expected = pi * acting.sum(1, keepdims=True)
        differs = (abs(acting - expected) > 1e-13 * abs(expected) + 1e-305).any(1)
        return (differs[chain.state] | (self.means is not None)) & chain.counted

    def mean(self, baseline: float) -> Floats:
        """The mean of a draw: each step's term in G, times the earlier ratios and carries."""
        chain, factor = self.chain, self.ratio * self.carry
        if self.form.estimand == "J":
            W, Y = (1.0, 0.0) if self.means is None else (x[0, :-1] for x in self.means)
            return np.asarray(chain.start @ (self.returns.first() * W + Y))

        def own(steps: slice) -> Floats:
            return self.mean_of(self.weight(steps, self.unbalanced), self.slope, steps)

        weights = weighted_by_visits(chain, factor, own)
        if not self.causal and self.unbalanced.any():  # scores also meet the return before them
            visits, gap = chain.forward(factor), self.returns.first(baseline)

            def earned(steps: slice) -> Floats:
                return self.ratio * chain.here(visits, steps) * self.innovation(steps)

            before = chain.forward(self.ratio, chain.start * gap, earned)
            for steps in chain.slabs():
                terms = chain.here(before, steps) * self.means_after(steps)[0] * self.unbalanced
                weights += chain.by_pair(chain.probability * self.ratio * terms.sum(0))
        return self.scores.sum(weights)

    def magnitudes(self) -> tuple[Floats, float]:
        """What the mean's terms add up to without their signs, and the size of a weight."""
        chain, on, sizes = self.chain, self.on, self.returns.magnitudes()
        baseline = np.max(np.abs(0.0 if self.form.whole is None else self.form.whole))
        largest = max(sizes.max(), abs(chain.reward).max(), baseline)
        if self.form.estimand == "J":
            return np.asarray(chain.start @ sizes[0, :-1]), largest
        gain = abs(on.gain) if self.causal else 1.0
        visits, terms = chain.forward(abs(self.ratio * self.carry)), np.zeros(len(chain.state))
        for steps in chain.slabs():
            offsets = np.abs(on.offsets(steps)) if self.causal else baseline * self.unbalanced
            own = np.atleast_2d(gain * abs(on.rewards(steps)) + offsets).max(0)
            now = np.einsum("ts,ts->s", visits[steps], sizes[steps]).take(chain.state)
            later = np.einsum("tk,tk->k", chain.here(visits, steps), chain.after(sizes, steps))
            terms += own * visits[steps].sum(0).take(chain.state) + gain * (now + later)
            largest = max(largest, np.max(offsets))
        weights = chain.by_pair(chain.probability * abs(self.ratio) * terms)
        return self.scores.sum_magnitudes(weights), largest

    @cached_property
    def outcome_shares(self) -> Floats:
        """``[K]``: each branch's probability, given its action."""
        chain = self.chain
        return divide_or_zero(chain.probability, chain.by_pair(chain.probability).take(chain.pair))

    def kept(self, key: Hashable, compute: Callable[[], _Kept]) -> _Kept:
        """What several passes need of a range of steps; kept, unless the problem is large."""
        if (found := self._kept.get(key)) is None:
            found = compute()
            if self.chain.rows * len(self.ratio) <= _KEPT:
                self._kept[key] = found
        return found

    def _errors(self, steps: slice) -> tuple[Floats, Floats]:
        def compute() -> tuple[Floats, Floats]:
            advantages = self.returns.advantages(steps)
            return advantages, self.returns.innovations(steps, advantages)

        return self.kept(steps.start, compute)
