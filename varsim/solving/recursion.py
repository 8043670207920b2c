"""The exact mean and variance of a ``Recursion``, by dynamic programming.

X_t = B_t - V_t is a discounted sum of TD errors, and every weight is linear in it. The product of
ratios W is a change of measure: a branch counts p * ratio in means, and p * ratio² in squares.
"""

from functools import cached_property

import numpy as np

from varsim.common.arrays import Floats
from varsim.common.errors import Diverges
from varsim.dynamics.returns import Sum, live
from varsim.dynamics.sweeps import Sweeps, require_tractable
from varsim.estimators.branches import Branches
from varsim.estimators.forms import Recursion
from varsim.policies import Scores


def moments(form: Recursion, scores: Scores) -> tuple[Floats, Floats]:
    """The mean and the variance of one draw. Without a horizon, a variance may be infinite."""
    if form.estimand == "gradient":
        require_tractable(form.chain, scores)
    with np.errstate(over="ignore", invalid="ignore"):
        try:
            mean, variance = _Solver(form, scores).moments()
        except Diverges:
            # Whatever depends on how hard the diverging loops are damped is infinite.
            (mean, low), (_, high) = (_Solver(form, scores, d).moments() for d in (0.25, 0.75))
            variance = np.where(abs(high - low) > 1e-12 * (abs(high) + mean**2), np.inf, high)
    return mean, np.maximum(variance, 0)  # rounding can leave a true 0 just below


class _Solver:
    def __init__(self, form: Recursion, scores: Scores, damping: float | None = None) -> None:
        self.form, self.chain, self.scores = form, form.chain, scores
        self.sweeps, self.on = Sweeps(form.chain, damping), Branches(form)

    def moments(self) -> tuple[Floats, Floats]:
        form = self.form
        if form.estimand == "J":
            mean, variance = self._of_value()
        else:
            mean, square = self._of_causal() if form.whole is None else self._of_whole(form.whole)
            variance = square - mean**2
        if not np.isfinite(variance).all():
            raise ValueError("the estimate's second moment is past the range of float64")
        return mean, variance

    @cached_property
    def first(self) -> Sum:
        """X as it enters means."""
        chain, on = self.chain, self.on
        measure, decay, scale = live(chain) * on.ratio, on.trace * chain.gamma, on.trace + on.td

        def term(steps: slice) -> Floats:
            return scale * on.td_errors(steps)

        mean = self.sweeps.backward(
            lambda _: (measure * decay)[None, :, None, None],
            [0],
            lambda steps: (measure * term(steps))[..., None],
        )
        return Sum(self.sweeps, measure, term, scale * chain.reward_std, decay, mean[..., 0])

    @cached_property
    def second(self) -> Sum:
        """X as it enters squares."""
        x = self.first
        if np.all(self.on.ratio == 1):
            return x
        return Sum(x.sweeps, x.measure * self.on.ratio, x.term, x.noise, x.decay, x.centre)

    def _level(self) -> tuple[float, Floats]:
        """A number near B_0's mean, and what to add to Y_0 in each state to get the rest of B_0."""
        expected = self.first.centre[0, :-1] + self.on.critic[0, :-1]
        level = float(self.chain.start @ expected)
        return level, expected - level

    def _of_value(self) -> tuple[Floats, Floats]:
        level, shift = self._level()
        (w, wz, _), (ww, wwz, wwzz) = self.first.at_start(shift), self.second.at_start(shift)
        if self.second is self.first:  # W is 1
            return level + wz, wwzz - wz**2
        mean = level * w + wz
        return mean, wwzz + level * (2 * wwz + level * ww) - mean**2

    def _of_whole(self, baseline: float | Floats) -> tuple[Floats, Floats]:
        level, shift = self._level()
        gap = level - baseline
        g, gz, _ = self.first.against_scores(shift, self.scores, 1)
        gg, ggz, ggzz = self.second.against_scores(shift, self.scores, 2)
        # On policy, E[g] is 0 exactly; its rounding error times a large gap would not be.
        acting = self.chain.by_pair(self.first.measure)
        on_policy = np.allclose(acting, self.scores.pi * acting.any(1, keepdims=True), 1e-13, 0)
        return gz if on_policy else gz + gap * g, ggzz + gap * (2 * ggz + gap * gg)

    def _of_causal(self) -> tuple[Floats, Floats]:
        chain, on, x = self.chain, self.on, self.second
        slope, noise = on.gain * chain.gamma, on.gain * chain.reward_std
        once = self._visits(self.first.measure * on.carry)
        twice = self._visits(x.measure * on.carry**2)

        def weight(steps: slice) -> Floats:
            """A step's weight is this + noise * N(0, 1) + slope * Y_{t+1}."""
            advantage = on.td_errors(steps) + chain.gamma * chain.after(x.centre, steps)
            return on.gain * advantage + on.offsets(steps)

        def pairs(steps: slice) -> tuple[Floats, Floats, Floats]:
            """For the pair (E[G], E[Y * G])."""
            w, a = weight(steps), x.centred_term(steps)
            one, y, yy = np.moveaxis(chain.after(x.moments, steps), -1, 0)
            w_one, w_y = w * one + slope * y, w * y + slope * yy
            inject = np.stack([w_one, a * w_one + x.decay * w_y + x.noise * noise * one], -1)
            collect = np.stack(np.broadcast_arrays(w, slope), -1)
            collect *= (chain.here(twice, steps) * x.measure * on.carry)[..., None]
            move = x.move(steps)[..., :2, :2] * on.carry[:, None, None]
            return move, inject * x.measure[:, None], collect[:, :, None]

        linear, square = np.zeros((2, len(chain.state)))
        for steps in chain.slabs():
            w = weight(steps)
            one, y, _ = np.moveaxis(chain.after(self.first.moments, steps), -1, 0)
            linear += (chain.here(once, steps) * (w * one + slope * y)).sum(0)
            one, y, yy = np.moveaxis(chain.after(x.moments, steps), -1, 0)
            ww = (w * w + noise**2) * one + slope * (2 * w * y + slope * yy)
            square += (chain.here(twice, steps) * ww).sum(0)
        cross, _ = self.sweeps.pair_sums(self.scores, pairs)
        own = self.scores.sum_squares(chain.by_pair(x.measure * square))
        mean = self.scores.sum(chain.by_pair(self.first.measure * linear))
        return mean, own + 2 * cross.reshape(self.scores.shape)

    def _visits(self, factor: Floats) -> Floats:
        move = factor[None, :, None, None]
        return self.sweeps.forward(lambda _: move, self.chain.start[:, None])[..., 0]
