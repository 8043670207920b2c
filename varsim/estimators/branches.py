"""A ``Recursion``'s coefficients on the branches of its chain, as both engines read them."""

import numpy as np

from varsim.common.arrays import Floats
from varsim.estimators.forms import PerPair, Recursion


class Branches:
    """``carry``, ``gain``, ``trace`` and ``ratio`` are ``[K]``.

    ``critic[rows or 1, S + 1]`` and ``bootstrap[S + 1]`` are 0 in the state after termination.
    """

    def __init__(self, form: Recursion) -> None:
        self._form, S = form, form.chain.shape[0]
        self.carry, self.gain, self.trace, self.ratio = (
            self._spread(x) for x in (form.carry, form.gain, form.trace, form.ratio)
        )
        self.critic = np.zeros((1 if form.critic is None else len(form.critic), S + 1))
        self.bootstrap = np.zeros(S + 1)
        if form.critic is not None:
            self.critic[:, :S] = form.critic
        if form.bootstrap is not None:
            self.bootstrap[:S] = form.bootstrap

    def tds(self, steps: slice) -> Floats:
        """``[step or 1, K]``: the coefficient ``td``."""
        td = np.asarray(self._form.td)
        return self._at(td, steps) if td.ndim == 3 else self._spread(td)[None]

    def rewards(self, steps: slice) -> Floats:
        """``[step or 1, K]``: r_t with its shift, without its noise."""
        reward, shift = self._form.chain.reward, self._form.reward_shift
        return reward[None] if shift is None else reward + self._at(shift, steps)

    def td_errors(self, steps: slice) -> Floats:
        """``[step, K]``: delta_t, without the reward's noise."""
        chain, t = self._form.chain, np.arange(steps.start or 0, steps.stop)
        now, later = (self.critic.take(row, axis=0, mode="clip") for row in (t, t + 1))
        if steps.stop == chain.horizon:
            later[-1] = self.bootstrap
        change = chain.gamma * later.take(chain.successor, axis=1) - now.take(chain.state, axis=1)
        return self.rewards(steps) + change

    def offsets(self, steps: slice) -> Floats | float:
        """``[step or 1, K]``."""
        return 0.0 if self._form.offset is None else self._at(self._form.offset, steps)

    def _at(self, table: Floats, steps: slice) -> Floats:
        rows = table if len(table) == 1 else table[steps]
        return rows.reshape(len(rows), -1).take(self._form.chain.pair, axis=1)

    def _spread(self, x: PerPair) -> Floats:
        pair = self._form.chain.pair
        return np.ravel(x).take(pair).astype(float) if np.ndim(x) else np.full(len(pair), x, float)
