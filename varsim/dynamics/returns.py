"""The expected return from each step and state, precise enough to take differences of."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from varsim.common.arrays import Floats, plain_array
from varsim.dynamics.chain import Chain, PerBranch, PerStep, at
from varsim.dynamics.rounding import lost

MAX_ENTRIES = 10**8  # steps x states; three such tables are held
_LONG = 1e13  # mean steps in an episode, past which values differ by less than they are rounded
_FAR = 1e8  # mean steps to the most visited state, up to which measuring from there mends that


class _Mean(NamedTuple):
    """Two tables whose sum has about twice the digits of float64."""

    coarse: Floats
    fine: Floats
    solved: PerBranch  # 0 on the branches of a state that all others are measured from


@dataclass(frozen=True, eq=False)
class Return:
    """B_t = V_t + trace * (r_t + gamma * B_{t+1} - V_t) + td * delta_t, as in ``Recursion``.

    By default that is the discounted return. Its mean b[t, s] weighs each branch by ``ratio``.

    An advantage is a difference of such means, which may be tiny beside them. So b is found twice:
    roughly, and then as the mean of the TD errors that the rough table leaves.
    """

    chain: Chain
    trace: PerBranch = 1.0
    td: PerStep = 0.0
    ratio: PerBranch = 1.0
    critic: Floats | None = None  # a table of V, with the bootstrap in its last row
    reward: PerStep | None = None  # in place of the chain's

    def first(self, minus: float = 0.0) -> Floats:
        """``[S]``: b at the first step, ``minus`` a number that may be near it."""
        coarse, fine, solved = self._mean
        return (self.rough()[0] - minus if np.ndim(solved) else coarse[0] - minus + fine[0])[:-1]

    def advantages(self, steps: slice) -> Floats:
        """``[step, K]``: r_t + gamma * b_{t+1} - b_t."""
        chain, (coarse, fine, _) = self.chain, self._mean
        errors = self._td_errors(coarse, steps)
        errors += chain.gamma * chain.after(fine, steps) - chain.here(fine, steps)
        return errors

    def excess(self, steps: slice) -> Floats:
        """``[step, K]``: b_t - V_t."""
        return self._above_critic(self._mean.coarse, steps) + self.chain.here(
            self._mean.fine, steps
        )

    def innovations(self, steps: slice, advantages: Floats | None = None) -> Floats:
        """``[step, K]``: E[B_t | branch] - b_t."""
        advantages = self.advantages(steps) if advantages is None else advantages
        return self._blend(advantages, self.excess, steps)

    def magnitudes(self) -> Floats:
        """The table of the size of the terms in b, or in its differences: what rounding is of."""
        chain, solved = self.chain, 1.0 if self.chain.horizon else self._mean.solved

        def sizes(steps: slice) -> PerBranch:
            size = np.abs(self._td_errors(None, steps))
            if np.ndim(solved):
                size = size + abs(self._td_errors(self._mean.coarse, steps))
            return (
                size
                * (np.abs(self.trace) + np.abs(at(self.td, steps)))
                * np.abs(self.ratio * solved)
            )

        table = chain.backward(np.abs(self._factor) * solved, sizes)
        if self.critic is not None:
            table += abs(self.critic)
        return table

    def rough(self) -> Floats:
        """The table of b, right to the last bits of its terms."""

        def gain(steps: slice) -> Floats:
            scale = self.ratio * (self.trace + at(self.td, steps))
            return scale * self._td_errors(self.critic, steps)

        table = self.chain.backward(self._factor, gain)
        if self.critic is not None:
            table += self.critic
        return table

    def correction(self, table: Floats, solved: PerBranch = 1.0) -> Floats:
        """The table of b - ``table``, taken as 0 in a state where ``solved`` is."""

        def gain(steps: slice) -> Floats:
            errors = self._td_errors(table, steps)
            residual = self._blend(errors, lambda t: self._above_critic(table, t), steps)
            return residual * (self.ratio * solved)

        return self.chain.backward(self._factor * solved, gain)

    @cached_property
    def _factor(self) -> PerBranch:
        return self.ratio * self.trace * self.chain.gamma

    @cached_property
    def _mean(self) -> _Mean:
        chain = self.chain
        coarse, solved = self.rough(), 1.0
        if chain.horizon is None and not chain.backward(self._factor, 1.0).max() < _LONG:
            # Nearly all steps are near the most visited state. Measure from there: to reach it
            # takes few steps, and the difference is what is earned on the way.
            anchor = chain.forward(self._factor)[0, :-1].argmax()
            coarse[0, :-1], solved = coarse[0, anchor], 1.0 * (chain.state != anchor)
        fine = self.correction(coarse, solved)
        varied = np.ndim(solved) and abs(fine).max() > 1e-12 * abs(coarse).max()
        if varied and not chain.backward(self._factor * solved, solved).max() < _FAR:
            raise lost("an advantage", f"episodes linger for over {_FAR:.0e} steps in two places")
        return _Mean(coarse, fine, solved)

    def _blend(self, errors: Floats, excess: PerStep, steps: slice) -> Floats:
        """B_t - b_t, from b's own TD errors and its excess over the critic."""
        if np.any(self.trace != 1):
            errors = self.trace * errors - (1 - self.trace) * at(excess, steps)
        if np.any(td := at(self.td, steps)):
            errors = errors + td * self._td_errors(self.critic, steps)
        return errors

    def _above_critic(self, table: Floats, steps: slice) -> Floats:
        rows = table[steps] if self.critic is None else table[steps] - self.critic[steps]
        return rows.take(self.chain.state, axis=1)

    def _td_errors(self, table: Floats | None, steps: slice) -> Floats:
        from varsim.kernels.scan import td_errors

        chain = self.chain
        reward = np.atleast_2d(chain.reward if self.reward is None else at(self.reward, steps))
        if table is None:
            return reward
        out = np.empty((steps.stop - steps.start, len(chain.state)))
        ends = plain_array(chain.state), plain_array(chain.successor)
        rows = table[steps], chain.later(table, steps)
        td_errors(plain_array(reward), float(chain.gamma), *rows, *ends, out)
        return out
