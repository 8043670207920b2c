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
        return self.returns_and_sums(None)[0]

    def returns_and_sums(self, terms: Floats | None) -> Floats:
        """``[2, draw, member]``: each episode's return, and its sum of ``terms[K]``."""
        sums, gamma = np.empty((2, self.lengths.size)), float(self.chain.gamma)
        loops().add_up(self.lengths.ravel(), self.branches, self.rewards, gamma, terms, sums)
        return sums.reshape(2, *self.lengths.shape)

    def spread(self, factors: Floats, values: Floats | None = None) -> Floats:
        """``[step]``: ``factors[3, draw, member]`` dotted with the branch's ``values[K, 3]``.

        Without ``values``, each step has its episode's ``factors[0]``.
        """
        weights, rows = np.empty(len(self.branches)), factors.reshape(len(factors), -1)
        loops().combine(
            self.lengths.ravel(), self.branches, np.ascontiguousarray(rows), values, weights
        )
        return weights

    def bounds(self, every: int) -> Ints:
        """Where each run of so many episodes begins, and where the last ends."""
        return np.append(0, self.lengths.cumsum()[every - 1 :: every])

    def discounts(self, wanted: bool = True) -> Floats:
        """gamma^t, or 1s, for as many steps as the longest episode has."""
        powers = (self.chain.gamma if wanted else 1.0) ** np.arange(self.lengths.max(), dtype=float)
        return np.where(powers < 1e-300, 0, powers)  # subnormal numbers are slow


class Advantages:
    """A_t = delta_t + gamma * lam * A_{t+1}. At ``lam=1``, the reward-to-go less the critic.

    With ``n``, the sum stops after n TD errors. ``by_sign[K, 2]`` multiplies A_t by its branch's
    first entry where it is not positive, and by the second where it is.
    """

    def __init__(
        self,
        chain: Chain,
        critic: Floats | None = None,
        lam: float = 1.0,
        *,
        bootstrap: Floats | None = None,
        n: int = 0,
        by_sign: Floats | None = None,
    ) -> None:
        nothing = np.zeros(chain.shape[0])
        self.states, self._n, self._by_sign = chain.state.astype(np.uint32), n, by_sign
        self._critic = (
            self.states,
            np.array(nothing if critic is None else critic, float, order="C", ndmin=2),
            _NO_HORIZON if bootstrap is None else chain.horizon,
            np.append(nothing if bootstrap is None else bootstrap, 0)[chain.successor],
            float(chain.gamma),
            float(lam),
        )

    def weights(self, steps: Steps, discounted: bool, factor: Floats | float = 1.0) -> Floats:
        """``[step]``: A_t, times its episode's ``factor``, and times gamma^t if ``discounted``."""
        return self._run(steps, discounted, factor, None)

    def with_times(self, steps: Steps) -> tuple[Floats, NDArray[np.uint32]]:
        """``[step]``: A_t, and t."""
        times = np.empty(len(steps.branches), np.uint32)
        return self._run(steps, False, 1.0, times), times

    def _run(self, steps: Steps, discounted: bool, factor: Floats | float, times: Any) -> Floats:
        out = np.empty(len(steps.branches))
        loops().advantages(
            *(steps.lengths.ravel(), steps.branches, steps.rewards),
            loops().CriticTables(*self._critic),
            *(np.full(steps.lengths.shape, factor).ravel(), steps.discounts(discounted)),
            *(self._by_sign, self._n, np.empty(len(out)) if self._n else None, times, out),
        )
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
