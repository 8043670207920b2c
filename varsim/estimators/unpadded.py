"""Episodes laid end to end, on which the built-in rules weigh with compiled loops.

Padding episodes to the longest would multiply the work wherever they end early.
"""

from collections.abc import Callable
from dataclasses import dataclass
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from varsim.common.arrays import Floats, Ints
from varsim.dynamics import Chain
from varsim.estimators.forms import Estimand
from varsim.estimators.paths import Paths

_NO_HORIZON = -1


def loops() -> ModuleType:
    """The kernels, imported late because numba is slow to import and ``exact`` may not need it."""
    from varsim.kernels import path_weights

    return path_weights


class Steps(NamedTuple):
    """The steps of some draws, episode after episode."""

    chain: Chain
    lengths: Ints  # [draw, member]
    branches: NDArray[np.uint32]  # [step]
    rewards: Floats  # [step]

    def returns(self) -> Floats:
        """``[draw, member]``."""
        sums = np.empty(self.lengths.shape)
        loops().returns(self.lengths.ravel(), self.rewards, float(self.chain.gamma), sums.ravel())
        return sums

    def sums(self, values: Floats) -> Floats:
        """``[draw, member]``: each episode's sum of ``values[K]``."""
        sums = np.empty(self.lengths.shape)
        loops().add_up(self.lengths.ravel(), self.branches, values, sums.ravel())
        return sums

    def discounts(self, wanted: bool = True) -> Floats:
        """gamma^t, or 1s, for as many steps as the longest episode has."""
        powers = (self.chain.gamma if wanted else 1.0) ** np.arange(self.lengths.max(), dtype=float)
        return np.where(powers < 1e-300, 0, powers)  # subnormal numbers are slow

    def scaled(self, x: Floats, factor: Any = 1.0, shift: Any = 0.0, *, discounted: bool) -> Floats:
        """``(x - shift) * factor * gamma^t``, in place. Each is a number, or ``[draw, member]``."""
        if (
            np.ndim(factor)
            or np.ndim(shift)
            or (factor, shift) != (1, 0)
            or (discounted and self.chain.gamma < 1)
        ):
            shifts, factors = (
                np.full(self.lengths.shape, y, float).ravel() for y in (shift, factor)
            )
            loops().rescale(self.lengths.ravel(), shifts, factors, self.discounts(discounted), x)
        return x


class Advantages:
    """A_t = delta_t + gamma * lam * A_{t+1}. At ``lam=1``, the reward-to-go less the critic."""

    def __init__(
        self,
        chain: Chain,
        critic: Floats | None = None,
        lam: float = 1.0,
        bootstrap: Floats | None = None,
    ) -> None:
        S = chain.shape[0]
        self.states = chain.state.astype(np.uint32)
        self._critic = np.zeros((1, S)) if critic is None else np.array(critic, float, order="C")
        self._following = np.append(np.zeros(S) if bootstrap is None else bootstrap, 0)[
            chain.successor
        ]
        self._horizon = _NO_HORIZON if bootstrap is None else chain.horizon
        self._gamma, self._lam = float(chain.gamma), float(lam)

    def __call__(self, steps: Steps) -> Floats:
        out = np.empty(len(steps.rewards))
        tables = self.states, self._critic, self._horizon, self._following, self._gamma, self._lam
        loops().advantages(steps.lengths.ravel(), steps.branches, steps.rewards, *tables, out)
        return out


@dataclass(frozen=True, eq=False)
class Unpadded:
    """A ``PathRule``'s ``weigh``, from a function of ``Steps`` that the sampler calls directly.

    ``on_steps`` gives weights ``[step]`` or ``[step, A]``, or the estimates ``[draw]`` of J.
    """

    chain: Chain
    on_steps: Callable[[Steps], Floats]
    estimand: Estimand = "gradient"

    def __call__(self, paths: Paths) -> Floats:
        alive = paths.branches >= 0
        branches, rewards = paths.branches[alive], paths.rewards[alive].astype(float, copy=False)
        lengths, most = alive.sum(-1), self.chain.horizon or np.inf
        if lengths.min() < 1 or lengths.max() > most or branches.max() >= len(self.chain.state):
            raise ValueError("the paths are not episodes of the rule's chain")  # kernels check none
        weights = self.on_steps(Steps(self.chain, lengths, branches.astype(np.uint32), rewards))
        if self.estimand == "J":
            return weights
        padded = np.zeros((*alive.shape, *weights.shape[1:]))
        padded[alive] = weights
        return padded
