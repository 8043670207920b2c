"""Baselines that are computed from sampled episodes."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from varsim.common.arrays import Floats
from varsim.dynamics.truth import on_policy
from varsim.estimators import along_paths
from varsim.estimators.forms import MAX_COUNT, Centring, Contrast, Estimator, PathRule
from varsim.estimators.paths import Paths
from varsim.estimators.unpadded import Advantages, Steps, Unpadded, loops
from varsim.policies import Softmax
from varsim.problems import MDP


@dataclass(frozen=True, eq=False, repr=False)
class BatchMean(Estimator):
    """REINFORCE less the batch's own mean return: the mean of ``(sum of psi_t) (R_i - b)``.

    Each episode is part of its own baseline b, which scales the gradient by (size - 1) / size.

    Parameters
    ----------
    size : int
        The independent episodes in a batch, at least 2.
    leave_one_out : bool
        Give each episode the mean of the others as its baseline, which is unbiased.

    Examples
    --------
    >>> import varsim as vs
    >>> mdp, policy = vs.MDP.bandit([1.0, 0.0]), vs.Softmax([[0.0, 0.0]])
    >>> for leave_one_out in False, True:
    ...     result = vs.exact(mdp, policy, vs.BatchMean(4, leave_one_out))
    ...     print(f"scale {result.scale:.3f}, variance {result.total_variance:.3f}")
    scale 0.750, variance 0.012
    scale 1.000, variance 0.021
    """

    size: int
    leave_one_out: bool = False

    def __post_init__(self) -> None:
        self._check_counts("size", low=2)
        self._check_flags("leave_one_out")

    def lower(self, mdp: MDP, policy: Softmax) -> PathRule:
        scale = 1 / (self.size - self.leave_one_out)
        return PathRule(
            on_policy(mdp, policy),
            partial(self._weigh, scale),
            self.size,
            contrast=mean_contrast(self.size, scale),
            centring=Centring(np.full(self.size, scale), np.full(self.size, 1 / self.size)),
        )

    def _weigh(self, scale: float, paths: Paths) -> Floats:
        return scale * along_paths.centred(paths.returns)[..., None]


@dataclass(frozen=True, eq=False, repr=False)
class MovingAverage(Estimator):
    """REINFORCE less the mean return of earlier batches.

    One draw is a batch's mean of ``(sum of psi_t) (R_i - b)``, with b that earlier mean. It is
    unbiased. A draw samples the earlier batches under the same policy, but is charged only for its
    own episodes.

    Parameters
    ----------
    window : int
        The earlier batches that are averaged.
    decay : float
        Each batch counts this many times as much as the one after it; from 0 to 1.
    size : int
        The episodes in a batch.

    Examples
    --------
    >>> import varsim as vs
    >>> mdp, policy = vs.MDP.bandit([1.0, 0.0]), vs.Softmax([[0.0, 0.0]])
    >>> for window in 1, 8:
    ...     result = vs.exact(mdp, policy, vs.MovingAverage(window))
    ...     print(f"scale {result.scale:.3f}, variance {result.total_variance:.3f}")
    scale 1.000, variance 0.125
    scale 1.000, variance 0.016
    """

    window: int = 10
    decay: float = 1.0
    size: int = 1

    def __post_init__(self) -> None:
        self._check_counts("window", "size")
        self._check_numbers("decay", low=0, high=1)

    def lower(self, mdp: MDP, policy: Softmax) -> PathRule:
        N, shares = self.size, self._shares(self.window)
        centring = None
        if N * self.window <= MAX_COUNT:  # `exact` takes sizes for which no array has room
            gains = np.append(np.ones(1), np.zeros(self.window))
            centring = Centring(gains.repeat(N) / N, np.append(0, shares).repeat(N) / N)
        return PathRule(
            on_policy(mdp, policy),
            partial(self._weigh, shares),
            size=N * (1 + self.window),
            reused=N * self.window,
            contrast=Contrast(trace=1, own=1 / N, others=float(shares @ shares) / N**2, mutual=0),
            centring=centring,
        )

    def advance(self, paths: Paths, memory: Floats | None) -> tuple[Floats, Floats]:
        """For training: each episode's R - b, and the batch means to remember, newest first.

        The first update has no earlier batch, and a baseline of 0.
        """
        R = paths.returns
        memory = np.empty((len(R), 0)) if memory is None else memory
        weights = R - (memory @ self._shares(memory.shape[1]))[:, None]
        return weights[..., None], np.column_stack([R.mean(1), memory[:, : self.window - 1]])

    def _shares(self, batches: int) -> Floats:
        shares = self.decay ** np.arange(batches)
        return shares / shares.sum()

    def _weigh(self, shares: Floats, paths: Paths) -> Floats:
        N, R = self.size, paths.returns
        weights = np.zeros(R.shape)
        weights[:, :N] = (R[:, :N] - (R[:, N:] @ np.repeat(shares / N, N))[:, None]) / N
        return weights[..., None]


@dataclass(frozen=True, eq=False, repr=False)
class FittedBaseline(Estimator):
    """Reward-to-go less a baseline fitted on the batch.

    One draw is the mean over the batch of ``sum of gamma^t psi_t (G_t - b(s_t))``, where b(s) is
    the mean of the reward-to-go G over the visits to s. It is biased if an episode is part of its
    own fit.

    Parameters
    ----------
    size : int
        The episodes in a batch.
    folds : int
        With several, episode i is in fold i mod ``folds``, and its baseline is fitted on the other
        folds alone. A state that they never visit has a baseline of 0.

    Examples
    --------
    >>> import varsim as vs
    >>> mdp, policy = vs.MDP.bandit([1.0, 0.0]), vs.Softmax([[0.0, 0.0]])
    >>> for folds in 1, 2:
    ...     result = vs.exact(mdp, policy, vs.FittedBaseline(4, folds))
    ...     print(f"scale {result.scale:.3f}, variance {result.total_variance:.3f}")
    scale 0.750, variance 0.012
    scale 1.000, variance 0.031
    """

    size: int
    folds: int = 1

    def __post_init__(self) -> None:
        self._check_counts("size", "folds")
        if self.folds > self.size:
            raise ValueError(f"folds is {self.folds}, but it must be at most size, {self.size}")

    def lower(self, mdp: MDP, policy: Softmax) -> PathRule:
        symmetric = self.folds in (1, self.size)
        chain = on_policy(mdp, policy)
        weigh = Unpadded(chain, partial(self._weigh, Advantages(chain)))
        return PathRule(chain, weigh, self.size, symmetric=symmetric, linear=True)

    def _weigh(self, reward_to_go: Advantages, steps: Steps) -> Floats:
        G, times = reward_to_go.with_times(steps)
        parts = self.size if self.folds > 1 else 1  # one fold need not tell its episodes apart
        batches = steps.bounds(self.size // parts), parts, self.folds
        visits = steps.branches, reward_to_go.states, np.zeros((2, steps.chain.shape[0], 2))
        loops().subtract_state_means(*batches, *visits, times, steps.discounts() / self.size, G)
        return G


def mean_contrast(size: int, scale: float) -> Contrast:
    """The contrast of the weights ``scale * (R_i - mean of R)``."""
    trace, off_diagonal = scale * (size - 1), scale**2 * (size - 1) / size
    return Contrast(trace, trace**2 / size, off_diagonal, off_diagonal)
