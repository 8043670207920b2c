"""``compare``: each estimator's moments, exact where that is quick and otherwise sampled."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from varsim.common import checks
from varsim.common.arrays import Floats
from varsim.common.errors import Intractable
from varsim.common.progress import progress
from varsim.comparison.results import DISAGREEMENT, Comparison, CrossCheck, EstimatorRow
from varsim.comparison.standard import label, standard_for
from varsim.dynamics import Chain, gradient, values
from varsim.dynamics.sweeps import work
from varsim.dynamics.truth import on_policy
from varsim.estimators import Estimator, forms
from varsim.estimators.forms import Form
from varsim.policies import Softmax
from varsim.problems import MDP
from varsim.sampling import simulate
from varsim.solving import exact
from varsim.statistics import Moments, SampledMoments, scale_and_cosine

# Past either limit, `exact` takes seconds for each estimator, and sampling is quicker.
_MAX_WORK = 10**10  # steps x outcomes x parameters
_MAX_SWEEP = 2 * 10**6  # steps x outcomes
_SAMPLED_STEPS = 10**7  # for an estimator, unless `sample` says otherwise
_MIN_DRAWS, _MAX_TRAJECTORIES = 200, 10**6


def compare(
    mdp: MDP,
    policy: Softmax,
    estimators: Iterable[Estimator] | Mapping[str, Estimator] | None = None,
    *,
    budget: int = 64,
    snr: float = 1.0,
    sample: int | None = None,
    rng: Any = 0,
) -> Comparison:
    """One table of bias, variance and MSE, at equal cost in trajectories.

    Where ``exact`` is intractable or would be slow, a row is sampled, and is marked so.

    Args:
        estimators: A list, or a dict that names them; by default the standard ones.
        budget: The trajectories in the estimate whose MSE is shown.
        snr: The signal-to-noise ratio for which the batch size is shown.
        sample: Sample every estimator on this many trajectories, to cross-check the exact rows.
        rng: The seed of whatever is sampled.
    """
    chain = on_policy(mdp, policy)
    budget, snr = checks.count("budget", budget), checks.number("snr", snr, 1e-6, 1e6)
    sample = None if sample is None else checks.count("sample", sample, 2)
    large = work(chain, policy.scores(mdp.available)) > _MAX_WORK
    large |= chain.rows * len(chain.state) > _MAX_SWEEP
    named = _named(standard_for(mdp.gamma, large=large) if estimators is None else estimators)

    J, truth, seed = values(mdp, policy).J, gradient(mdp, policy), checks.seed(rng)
    rounding = 1e-13 * abs(J)  # what is left of a gradient of 0
    truth = truth * (_norm(truth) > rounding)
    bench = _Bench(mdp, policy, truth, rounding, large, budget, snr, sample, seed)
    rows = []
    with progress("Comparing", len(named)) as advance:
        for name, estimator in named.items():
            rows.append(bench.row(name, estimator))
            advance()
    return Comparison(J, truth, tuple(rows), budget, snr, seed, mdp)


@dataclass(frozen=True, eq=False, repr=False)
class _Lowered(Estimator):
    """Lowering can cost as much as solving, so it is done once."""

    estimator: Estimator
    form: Form

    def lower(self, mdp: MDP, policy: Softmax) -> Form:
        return self.form

    def __repr__(self) -> str:
        return label(self.estimator)


@dataclass(frozen=True)
class _Bench:
    mdp: MDP
    policy: Softmax
    truth: Floats
    rounding: float
    large: bool
    budget: int
    snr: float
    sample: int | None
    seed: int

    def row(self, name: str, estimator: Estimator) -> EstimatorRow:
        form, _ = forms.lowered(self.mdp, self.policy, estimator)
        if form.estimand != "gradient":
            raise ValueError(f"{name} estimates J, but compare is for estimators of the gradient")
        lowered = _Lowered(estimator, form)
        try:
            if self.large:
                raise Intractable("exact moments would be slow on a problem of this size")
            moments = exact(self.mdp, self.policy, lowered)
        except Intractable as reason:
            return self._summary(name, form.cost, self._sampled(lowered), why_sampled=str(reason))
        check = CrossCheck.of(moments, self._sampled(lowered), form.cost) if self.sample else None
        return self._summary(name, form.cost, moments, cross_check=check)

    def _sampled(self, lowered: _Lowered) -> SampledMoments:
        cost = lowered.form.cost
        if self.sample is None:
            trajectories = min(_SAMPLED_STEPS / _mean_length(lowered.form.chain), _MAX_TRAJECTORIES)
            n = max(int(trajectories) // cost, _MIN_DRAWS)
        else:
            n = max(self.sample // cost, 2)
        return simulate(self.mdp, self.policy, lowered, n=n, rng=self.seed, warn=False)

    def _summary(self, name: str, cost: int, moments: Moments, **evidence: Any) -> EstimatorRow:
        variance, mean = moments.total_variance * cost, moments.mean
        bias, bias_se, variance_se = _norm(mean - self.truth), 0.0, 0.0
        if isinstance(moments, SampledMoments):
            bias_se, variance_se = _norm(moments.mean_se), moments.total_variance_se * cost
            evidence |= {"trajectories": moments.trajectories, "warnings": moments.warnings}
        if bias <= DISAGREEMENT * bias_se + 1e-9 * _norm(self.truth) + self.rounding:
            bias, mean = 0.0, self.truth
        scale, cosine = scale_and_cosine(mean, self.truth)
        if bias and bias_se:  # sampling noise adds its square to that of any length
            bias, length = math.sqrt(bias**2 - bias_se**2), _norm(mean)
            if cosine is None or length < 2 * bias_se:
                cosine = None
            else:
                cosine = float(np.clip(cosine / math.sqrt(1 - (bias_se / length) ** 2), -1, 1))
        # Only the part of the mean that goes along the gradient is signal.
        signal = max(scale or 0.0, 0.0) * _norm(self.truth)
        ratio = self.snr * math.sqrt(variance) / signal if signal else math.inf
        draws = max(float(np.ceil(ratio * ratio / cost * (1 - 1e-9))), 1.0)
        return EstimatorRow(
            name=name,
            cost=cost,
            bias=bias,
            bias_se=bias_se,
            scale=scale,
            cosine=cosine,
            variance=variance,
            variance_se=variance_se,
            mse=bias * bias + variance / self.budget,
            batch=draws * cost,
            _moments=moments,
            **evidence,
        )


def _named(estimators: Iterable[Estimator] | Mapping[str, Estimator]) -> dict[str, Estimator]:
    if isinstance(estimators, Estimator):
        estimators = [estimators]
    if isinstance(estimators, str) or not isinstance(estimators, Iterable):
        raise TypeError(f"estimators must be a list or a dict of them, not {estimators!r:.60}")
    named: dict[str, Estimator] = {}
    keyed = isinstance(estimators, Mapping)
    listed: Any = estimators
    for key, estimator in listed.items() if keyed else enumerate(listed):
        checks.instance(f"estimators[{key!r}]", estimator, Estimator)  # type: ignore[type-abstract]
        name = str(key) if keyed else label(estimator)
        named[f"{name} #{len(named) + 1}" if name in named else name] = estimator
    if not named:
        raise ValueError("estimators is empty, so there is nothing to compare")
    return named


def _mean_length(chain: Chain) -> float:
    return float(chain.occupancy(chain.probability)[: chain.rows, :-1].sum())


def _norm(x: Floats) -> float:
    return float(np.linalg.norm(x))
