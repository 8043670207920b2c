"""How an experiment samples: on fresh seeds, less when quick, and beside the exact engine."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

import varsim as vs
from varsim.common import checks
from varsim.common.arrays import Floats
from varsim.common.results import Result
from varsim.statistics.estimate import Estimate

# A quick run has standard errors, and so margins, this many times as wide.
QUICK_WIDENING = 4

_MOST_STEPS = 1e9  # that extra effort may raise one measurement to
_effort = ContextVar("effort", default=1)


@contextmanager
def sampling_effort(factor: int) -> Iterator[None]:
    """Within this, each new ``Budget`` of this thread draws up to ``factor`` times as much."""
    token = _effort.set(factor)
    try:
        yield
    finally:
        _effort.reset(token)


class Measurement(Result):
    """One estimator on one problem, by the sampler and by the exact engine.

    Attributes
    ----------
    mean, variance : Estimate
        Those of each component of one estimate.
    total_variance : Estimate
        The sum of the components' variances.
    truth : ndarray
        The gradient, or J, that the estimator aims at.
    n : int
        The number of estimates that were sampled.

    Examples
    --------
    >>> import varsim as vs
    >>> setting = vs.experiments.standard_setting()
    >>> found = vs.experiments.Budget(0, False).measure(*setting, vs.Reinforce(), n=1000)
    >>> print(abs(found.bias.exact).max() < 1e-12)
    True
    """

    shown = ("mean", "total_variance", "truth", "n")

    mean: Estimate
    variance: Estimate
    total_variance: Estimate
    truth: Floats
    n: int

    @property
    def bias(self) -> Estimate:
        """The mean less the truth."""
        return self.mean - self.truth


class Budget:
    """The source of an experiment's samples. No two of them share a seed.

    Parameters
    ----------
    rng : int, numpy.random.Generator or None
        The seed.
    quick : bool
        Draw a sixteenth of the samples that are asked for.

    Examples
    --------
    >>> import varsim as vs
    >>> budget = vs.experiments.Budget(0, quick=True)
    >>> result = budget.measure(*vs.experiments.standard_setting(), vs.Reinforce(), n=16_000)
    >>> result.n
    1000
    """

    def __init__(self, rng: Any, quick: bool) -> None:
        self.rng = np.random.default_rng(checks.seed(rng))
        self.quick, self._effort = quick, _effort.get()
        self._fewer = QUICK_WIDENING**2 if quick else 1

    def draws(self, n: float) -> int:
        """How many draws stand for the ``n`` of a full run; never more, so they fit in memory."""
        return max(min(int(n) * self._effort // self._fewer, int(n)), 2)

    def measure(
        self,
        mdp: "vs.MDP | vs.LQG",
        policy: "vs.Softmax | vs.Gaussian",
        estimator: "vs.Estimator",
        *,
        n: float,
        batch: int = 1,
        exact: bool = True,
        warn: bool = True,
    ) -> Measurement:
        """Sample an estimator, and set its exact moments beside the samples.

        Parameters
        ----------
        mdp, policy, estimator
            As in ``simulate``.
        n : float
            The number of estimates in a full run.
        batch : int
            The number of draws that one estimate averages.
        exact : bool
            Whether to add the exact moments, where they are tractable.
        warn : bool
            Whether unreliable samples raise a warning. The result marks them either way.

        Returns
        -------
        Measurement
        """
        try:
            solved = vs.exact(mdp, policy, estimator, batch=batch) if exact else None
        except vs.Intractable:
            solved = None
        affordable = _MOST_STEPS / (batch * (mdp.horizon or 100))
        draws = max(int(n) // self._fewer, 2)
        draws = int(np.clip(affordable, draws, draws * self._effort))
        sampled = vs.simulate(mdp, policy, estimator, n=draws, batch=batch, rng=self.rng, warn=warn)

        def both(name: str, dof: float, trusted: ArrayLike) -> Estimate:
            value, se = getattr(sampled, name), getattr(sampled, f"{name}_se")
            return Estimate(value, se, dof, trusted, getattr(solved, name, None))

        return Measurement(
            mean=both("mean", sampled.n - 1, sampled.trusted),
            variance=both("variance", sampled.dof, sampled.trusted),
            total_variance=both("total_variance", sampled.dof, sampled.reliable),
            truth=np.asarray((solved or sampled).gradient),
            n=sampled.n,
        )
