"""``compare``: each estimator's moments, exact where that is quick and otherwise sampled."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from varsim import lqg
from varsim.common import checks
from varsim.common.errors import Intractable
from varsim.common.progress import progress
from varsim.comparison.results import Comparison
from varsim.comparison.rows import CrossCheck, EstimatorRow, Yardstick, check_range
from varsim.comparison.sources import Remedies, shares_of
from varsim.comparison.standard import default_policy, label, off_policy, standard_for
from varsim.dynamics import Chain, gradient, truth_of, values
from varsim.dynamics.components import work
from varsim.dynamics.truth import on_policy
from varsim.estimators import Estimator, Recursion, RewardToGo, forms
from varsim.estimators.forms import Form
from varsim.estimators.ratios import ratios
from varsim.lqg import LQG, Gaussian
from varsim.policies import Softmax
from varsim.problems import MDP
from varsim.sampling import simulate
from varsim.solving import exact
from varsim.solving.recursion import moments_by_source
from varsim.solving.split import VarianceSplit
from varsim.statistics import Moments, SampledMoments

# Past either limit, `exact` takes seconds for each estimator, and sampling is quicker.
_MAX_WORK = 10**10  # steps x outcomes x parameters
_MAX_SWEEP = 2 * 10**6  # steps x outcomes
# A row's first sample, and the one that replaces it if figures are left unresolved.
_STEPS, _TRAJECTORIES, _FURTHER = 10**7, 10**6, 10
_MIN_DRAWS, _MAX_STEPS = 200, 2 * 10**9

Estimators = Iterable[Estimator] | Mapping[str, Estimator]


def compare(
    mdp: MDP | LQG,
    policy: Softmax | Gaussian | None = None,
    estimators: Estimators | None = None,
    *,
    behavior: Softmax | None = None,
    budget: int = 64,
    snr: float = 1.0,
    sample: int | None = None,
    rng: Any = 0,
) -> Comparison:
    """One table of bias, variance and MSE, at equal cost in trajectories.

    For each estimator, with variance per trajectory v and a mean whose part along the gradient has
    length m, it gives MSE = bias² + v / ``budget`` and batch = ``snr``² v / m².

    Where `exact` is intractable or would be slow, a row is sampled: on about 1e7 steps, and on 1e8
    if that leaves a figure unresolved. What stays unresolved is None. A row that fails says why,
    and the others stand.

    Parameters
    ----------
    mdp : MDP or LQG
        The problem.
    policy : Softmax or Gaussian, optional
        The policy whose gradient is estimated. By default uniform, or ``Gaussian(0)``.
    estimators : list of Estimator, or dict, optional
        A dict names them. By default, the standard ones.
    behavior : Softmax, optional
        Compare estimates of ``policy``'s J from this policy's trajectories. By default they are
        whole-trajectory, per-decision and marginal importance sampling, and doubly robust.
    budget : int
        The trajectories in the estimate whose MSE is shown.
    snr : float
        The signal-to-noise ratio for which the batch size is shown.
    sample : int, optional
        Sample every estimator on this many trajectories, which cross-checks the exact rows.
    rng : int or numpy.random.Generator
        The seed of whatever is sampled.

    Returns
    -------
    Comparison

    Examples
    --------
    >>> import varsim as vs
    >>> mdp, policy = vs.MDP.bandit([1, 0]), vs.Softmax([[0, 0]])
    >>> result = vs.compare(mdp, policy, {"plain": vs.Reinforce()}, snr=3)
    >>> result["plain"].variance, result["plain"].batch
    (0.125, 9.0)
    """
    budget, snr = checks.count("budget", budget), checks.number("snr", snr, 1e-6, 1e6)
    sample = None if sample is None else checks.count("sample", sample, 2)
    policy = default_policy(mdp) if policy is None else policy
    J, slope, seed = values(mdp, policy).J, gradient(mdp, policy), checks.seed(rng)
    if behavior is None:
        large, truth = _is_large(mdp, policy), slope
        standard: Estimators = standard_for(mdp, large=large)
    elif isinstance(mdp, MDP) and isinstance(policy, Softmax):
        ratios(mdp, policy, behavior)  # refuses a behaviour that does not cover the policy
        large, truth, standard = False, np.array(J), off_policy(behavior)
    else:
        raise ValueError("behavior is for tabular problems; for an LQG, see importance_weights")
    named = _named(standard if estimators is None else estimators)
    table = _Measurer(mdp, policy, Yardstick(truth, budget, snr), large, sample, seed)

    rows = []
    with progress("Comparing", len(named)) as advance:
        for name, estimator in named.items():
            rows.append(table.row(name, estimator))
            advance()
    if len(table.refusals) == len(rows):
        raise table.refusals[0]
    return Comparison(
        J=J,
        gradient=slope,
        estimand="gradient" if behavior is None else "J",
        estimators=tuple(rows),
        remedies=table.remedies() if behavior is None else None,
        budget=budget,
        snr=snr,
        seed=seed,
        _mdp=mdp,
        _policies=(policy,) if behavior is None else (policy, behavior),
    )


@dataclass(frozen=True, eq=False, repr=False)
class _Lowered(Estimator):
    """Lowering can cost as much as solving, so it is done once."""

    estimator: Estimator
    form: Form

    def lower(self, mdp: MDP, policy: Softmax) -> Form:
        return self.form

    def __repr__(self) -> str:
        return label(self.estimator)


class _WrongEstimand(ValueError):
    pass


class _Measurer:
    def __init__(
        self,
        mdp: Any,
        policy: Any,
        yardstick: Yardstick,
        large: bool,
        sample: int | None,
        seed: int,
    ) -> None:
        self.mdp, self.policy, self.yardstick = mdp, policy, yardstick
        self.large, self.sample, self.seed = large, sample, seed
        self.refusals: list[Exception] = []  # of estimators that do not fit the problem at all
        self._reward_to_go: dict[str, EstimatorRow] = {}

    def row(self, name: str, estimator: Estimator) -> EstimatorRow:
        """Whatever goes wrong, in a user's own rule too, costs this row alone."""
        ready = None
        try:
            ready = self._lowered(name, estimator)
            row = self._measured(name, ready)
        except _WrongEstimand:
            raise
        except Exception as error:
            if not isinstance(ready, _Lowered):  # an LQG lowers as it solves
                self.refusals.append(error)
            return EstimatorRow(name=name, failure=_reason(error))
        if type(estimator) is RewardToGo:
            self._reward_to_go[repr(estimator)] = row
        return row

    def remedies(self) -> Remedies | None:
        if self.large or isinstance(self.mdp, LQG):
            return None
        self.sample = None
        plain, best = (
            self._reward_to_go.get(repr(estimator)) or self.row("", estimator)
            for estimator in (RewardToGo(), RewardToGo("optimal"))
        )
        if not (plain.shares and plain.variance):
            return None
        bound = plain.shares["actions"]
        if best.method != "exact" or best.variance is None:
            return Remedies(plain.shares, bound, sees_the_step=True)
        removable = min(max(1 - best.variance / plain.variance, 0), bound)
        return Remedies(plain.shares, removable, self.mdp.horizon is not None)

    def _lowered(self, name: str, estimator: Estimator) -> Estimator:
        if isinstance(self.mdp, LQG):
            return estimator
        form, _ = forms.lowered(self.mdp, self.policy, estimator)
        if form.estimand == "J" and self.yardstick.truth.ndim:
            raise _WrongEstimand(
                f"{name} estimates J; compare takes such estimators with behavior="
            )
        if form.estimand != "J" and not self.yardstick.truth.ndim:
            raise _WrongEstimand(
                f"{name} estimates the gradient, but behavior= compares those of J"
            )
        return _Lowered(estimator, form)

    def _measured(self, name: str, estimator: Estimator) -> EstimatorRow:
        form = estimator.form if isinstance(estimator, _Lowered) else None
        try:
            if self.large:
                raise Intractable("exact moments would be slow on a problem of this size")
            moments, shares = self._exact(estimator, form)
        except Intractable as reason:
            why = re.split("[.;] [Uu]se simulate", str(reason))[0]
            return self._sampled_row(name, estimator, form, why)
        check_range(moments)
        row = self.yardstick.exact_row(name, moments, shares)
        if self.sample:
            try:
                check = CrossCheck.of(moments, self._run(estimator, self.sample // row.cost))
            except ValueError as error:
                check = CrossCheck(warnings=(_reason(error),))
            row = replace(row, cross_check=check)
        return row

    def _exact(
        self, estimator: Estimator, form: Form | None
    ) -> tuple[Moments, dict[str, float] | None]:
        """One pass gives a recursion's moments and the parts of its variance."""
        if not isinstance(form, Recursion):
            return exact(self.mdp, self.policy, estimator), None
        mean, parts = moments_by_source(form, self.policy.scores(self.mdp.available))
        shaped = float if form.estimand == "J" else np.asarray
        truth = truth_of(self.mdp, self.policy, form.estimand)
        return Moments(shaped(mean), shaped(parts.sum(0)), truth), shares_of(VarianceSplit(*parts))

    def _sampled_row(
        self, name: str, estimator: Estimator, form: Form | None, why: str
    ) -> EstimatorRow:
        cost = form.cost if form else 1
        if self.sample:
            return self.yardstick.sampled_row(name, self._run(estimator, self.sample // cost), why)
        steps = round(_mean_length(form.chain), 6) if form else self.mdp.horizon
        if _MIN_DRAWS * cost * steps > _MAX_STEPS:
            raise ValueError(
                f"{why}, and a draw takes {cost * steps:.2g} steps, too many to sample unasked; "
                "give sample= or --sample"
            )
        first = min(_STEPS / steps, _TRAJECTORIES) / cost
        for draws in sorted({max(int(n), _MIN_DRAWS) for n in (first, _FURTHER * first)}):
            row = self.yardstick.sampled_row(name, self._run(estimator, draws), why)
            if self.yardstick.is_settled(row, _FURTHER):
                break
        return row

    def _run(self, estimator: Estimator, draws: int) -> SampledMoments:
        n, along = max(draws, 2), self.yardstick.direction
        run = simulate(
            self.mdp, self.policy, estimator, n=n, rng=self.seed, warn=False, along=along
        )
        check_range(run)
        return run


def _is_large(mdp: Any, policy: Any) -> bool:
    if isinstance(mdp, LQG):
        return lqg.is_large(mdp)
    chain = on_policy(mdp, policy)
    sweep = chain.rows * len(chain.state)
    return sweep > _MAX_SWEEP or work(chain, policy.scores(mdp.available)) > _MAX_WORK


def _named(estimators: Estimators) -> dict[str, Estimator]:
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
        while name in named:
            name += f" #{len(named) + 1}"
        named[name] = estimator
    if not named:
        raise ValueError("estimators is empty, so there is nothing to compare")
    return named


def _mean_length(chain: Chain) -> float:
    if chain.endless:
        return float(chain.max_steps or 1)
    return float(chain.forward(1.0)[: chain.rows, :-1].sum())


def _reason(error: Exception) -> str:
    return str(error) if isinstance(error, ValueError) and str(error) else repr(error)
