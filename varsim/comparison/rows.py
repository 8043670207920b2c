"""One estimator's line in a comparison: what its moments show, and None for what they do not."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from varsim.common.arrays import Floats
from varsim.common.results import Result
from varsim.statistics import Moments, SampledMoments, scale_and_cosine
from varsim.statistics.bias import resolution

# The widest standard error, as a share of a sampled figure, at which that figure is given.
_SCALE_ERROR, _COSINE_ERROR, _ERROR = 0.02, 0.05, 0.1
_AGREEMENT = 1 / 3  # of a variance: a cross-check that could not see such a gap confirms nothing
_UNSEEN = 1e-10  # an estimate this small may be 0 in every draw, and come from one too rare to meet
_EXACT_ROUNDING, _SAMPLER_ROUNDING = 1e-6, 1e-5  # what each engine promises, of a result's size


class CrossCheck(Result):
    """An exact row, sampled too. ``agrees`` is None where the sample cannot tell."""

    shown = ("variance", "variance_se", "agrees")

    variance: float | None = None  # per trajectory
    variance_se: float | None = None
    agrees: bool | None = None  # in the mean and in the total variance
    trajectories: int = 0
    warnings: tuple[str, ...] = ()

    @classmethod
    def of(cls, exact: Moments, sampled: SampledMoments) -> Self:
        variance, se, cost = exact.total_variance, sampled.total_variance_se, sampled.cost
        if not (sampled.reliable and math.isfinite(variance)):
            return cls(trajectories=sampled.trajectories, warnings=sampled.warnings)
        size = math.hypot(math.sqrt(variance), length(exact.mean))
        mean_gap = resolution(size, math.sqrt(variance / sampled.n), rounding=_SAMPLER_ROUNDING)
        chance = resolution(0, se, max(sampled.dof, 1))
        rounding = _SAMPLER_ROUNDING * size**2
        close = length(sampled.mean - exact.mean) <= mean_gap
        close &= abs(sampled.total_variance - variance) <= chance + rounding
        agrees: bool | None = bool(close)
        if close and chance > _AGREEMENT * variance + rounding:
            agrees = None
        if not close and sampled.total_variance == 0 and size < _UNSEEN:
            agrees = None
        return cls(sampled.total_variance * cost, se * cost, agrees, sampled.trajectories)


class EstimatorRow(Result, kw_only=True):
    """One estimator in a `Comparison`. A figure is None if it is undefined, or was not resolved.

    The truth is what the estimator aims at: the gradient, or J.

    Attributes
    ----------
    name : str
    cost : int
        The trajectories in one draw.
    bias : float or None
        The length of the mean minus the truth. A sampled bias is None where chance could explain
        it, which a bias of 0 and a small one have in common.
    bias_bound : float or None
        What a sampled bias lies below.
    biased : bool or None
        Whether there is a bias. A sampled scale may show one whose length is not resolved.
    scale, cosine : float or None
        How far the mean goes along the truth, as a multiple of it, and the cosine of their angle.
    variance : float or None
        The total variance of a draw, times its cost.
    mse : float or None
        bias² + variance / budget.
    batch : float or None
        The trajectories that reach the signal-to-noise ratio; infinite if no number does.
    bias_se, scale_se, variance_se : float or None
        Standard errors, which are 0 in an exact row.
    shares : dict or None
        The fractions of the variance that come from "start", "actions", "transitions" and "noise".
    cross_check : CrossCheck or None
        An exact row's sample, if one was asked for.
    why_sampled, failure : str or None
        Why the row is not exact, and why it has no figures.
    trajectories : int
        Those behind a sampled row.
    warnings : tuple of str
        Why its sample cannot be trusted.

    Examples
    --------
    >>> import varsim as vs
    >>> row = vs.compare(vs.MDP.bandit([1, 0]), vs.Softmax([[0, 0]]), [vs.DrGRPO(2)])[0]
    >>> row.method, row.biased, round(row.scale, 6)
    ('exact', True, 0.5)
    """

    shown = ("name", "method", "bias", "scale", "cosine", "variance", "mse", "batch")
    exported = (
        *shown,
        *("cost", "total_variance", "biased", "bias_bound", "bias_se", "scale_se", "variance_se"),
        *("shares", "cross_check", "why_sampled", "failure", "trajectories", "warnings"),
    )

    name: str
    cost: int = 1
    bias: float | None = None
    bias_bound: float | None = None
    biased: bool | None = None
    scale: float | None = None
    cosine: float | None = None
    variance: float | None = None
    mse: float | None = None
    batch: float | None = None
    bias_se: float | None = None
    scale_se: float | None = None
    variance_se: float | None = None
    shares: dict[str, float] | None = None
    cross_check: CrossCheck | None = None
    why_sampled: str | None = None
    failure: str | None = None
    trajectories: int = 0
    warnings: tuple[str, ...] = ()
    _moments: Moments | None = None

    @property
    def moments(self) -> Moments:
        """Those of one draw, component by component."""
        if self._moments is None:
            raise ValueError(f"{self.name} has no moments: {self.failure}")
        return self._moments

    @property
    def total_variance(self) -> float | None:
        """Of one draw."""
        return None if self.variance is None else self.moments.total_variance

    @property
    def method(self) -> str:
        """One of "exact", "sampled" and "failed"."""
        return "failed" if self.failure else "sampled" if self.why_sampled else "exact"


@dataclass(frozen=True)
class Yardstick:
    """What every row of a comparison is held against."""

    truth: Floats  # the gradient, or J
    budget: int
    snr: float

    @property
    def direction(self) -> Floats:
        return self.truth / (length(self.truth) or 1)

    def exact_row(
        self, name: str, moments: Moments, shares: dict[str, float] | None
    ) -> EstimatorRow:
        variance, gap = moments.variance_per_trajectory, length(moments.mean - self.truth)
        biased = bool(gap > resolution(length(self.truth), rounding=_EXACT_ROUNDING))
        scale, cosine = scale_and_cosine(moments.mean, self.truth)
        return EstimatorRow(
            name=name,
            cost=moments.cost,
            bias=gap * biased,
            biased=biased,
            scale=scale,
            cosine=cosine if self.truth.ndim else None,
            variance=variance,
            mse=gap * gap * biased + variance / self.budget,
            batch=self._batch(scale, variance, moments.cost),
            bias_se=0.0,
            scale_se=None if scale is None else 0.0,
            variance_se=0.0,
            shares=shares,
            _moments=moments,
        )

    def sampled_row(self, name: str, run: SampledMoments, why: str) -> EstimatorRow:
        """``run`` must have measured its error along ``direction``."""
        row = EstimatorRow(
            name=name,
            cost=run.cost,
            why_sampled=why,
            trajectories=run.trajectories,
            warnings=run.warnings,
            _moments=run,
        )
        if not run.reliable:
            return row
        size, noise, gap = length(self.truth), length(run.mean_se), length(run.mean - self.truth)
        variance, variance_se = run.variance_per_trajectory, run.total_variance_se * run.cost

        # Noise adds its square to that of any length.
        squared_bias = max(gap * gap - noise * noise, 0)
        chance = float(resolution(size, noise, run.n - 1, _SAMPLER_ROUNDING))
        bias, mse = math.sqrt(squared_bias), squared_bias + variance / self.budget
        mse_error = noise * (2 * gap + noise) + variance_se / self.budget

        scale, cosine = scale_and_cosine(run.mean, self.truth)
        scale_se, batch, biased = (run.along_se or 0.0) / (size or 1), None, gap > chance
        if scale is not None:
            doubt = float(resolution(1, scale_se, run.dof, _SAMPLER_ROUNDING))
            biased |= abs(scale - 1) > doubt
            sharp = scale_se <= _SCALE_ERROR * scale and variance_se <= _ERROR * variance
            batch = self._batch(scale, variance, run.cost) if sharp or scale < -doubt else None
            scale = scale if scale_se <= _SCALE_ERROR * max(abs(scale), 1) else None
        return replace(
            row,
            bias=bias if gap > chance or not chance else None,
            bias_bound=gap + chance,
            biased=biased or None,
            scale=scale,
            cosine=cosine
            if self.truth.ndim and noise <= _COSINE_ERROR * length(run.mean)
            else None,
            variance=variance,
            mse=mse if mse_error <= _ERROR * mse else None,
            batch=batch,
            bias_se=noise,
            scale_se=scale_se if size else None,
            variance_se=variance_se,
        )

    def is_settled(self, row: EstimatorRow, growth: float) -> bool:
        """Whether a sample ``growth`` times as large would fill no gap worth the work.

        A bias that may well be 0 is no such gap, nor is a cosine that would stay out of reach.
        """
        wanted = [row.mse, *[row.scale, row.batch] * bool(self.truth.any())]
        noise = (row.bias_se or 0) / math.sqrt(growth)
        within_reach = noise < _COSINE_ERROR * length(row.moments.mean)
        wanted += [row.cosine] * bool(within_reach and self.truth.ndim and self.truth.any())
        return None not in wanted and not (row.biased and row.bias is None)

    def _batch(self, scale: float | None, variance: float, cost: int) -> float | None:
        """Only the part of the mean that goes along the truth is signal."""
        if scale is None:
            return None
        if scale <= 0 or variance == math.inf:
            return math.inf
        ratio = self.snr * math.sqrt(variance) / scale / length(self.truth)
        draws = max(float(np.ceil(ratio * ratio / cost * (1 - 1e-9))), 1.0)
        return draws * cost if draws * cost < math.inf else None


def check_range(moments: Moments) -> None:
    """Refuse moments whose squares, or a sample's fourth powers, have underflowed to 0."""
    least = 1e-70 if isinstance(moments, SampledMoments) else 1e-140
    size = (
        max(length(moments.mean), length(moments.truth)) if moments.total_variance < least**2 else 1
    )
    if 0 < size < least:
        raise ValueError("the estimates are too small for float64 to hold their variance")


def length(x: Floats) -> float:
    from scipy.linalg import norm  # survives entries whose squares would not

    return float(norm(np.ravel(x), check_finite=False))
