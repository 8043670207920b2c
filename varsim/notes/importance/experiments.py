"""Section 9: importance weights are unbiased, and their variance is exponential in T."""

from typing import Annotated, Any

import numpy as np

import varsim as vs
from varsim import closed_forms
from varsim.common import checks
from varsim.common.arrays import Floats
from varsim.common.results import Result
from varsim.common.text import Text
from varsim.common.typeset import formula
from varsim.estimators import ImportanceWeighted
from varsim.notes.framework.budget import Budget
from varsim.notes.framework.parameters import Ascending, Horizon, Share, Within, experiment
from varsim.notes.framework.setting import standard_setting
from varsim.notes.framework.variations import policies_apart, shifted
from varsim.policies import Softmax
from varsim.problems import MDP, counterexamples, toys
from varsim.statistics.estimate import Estimate

_PARTICLES = 10**10  # they are kept as counts, so their number costs nothing
_LARGEST_LOG = 600
_PLAIN_STEPS = 1e9  # at the longest horizon
_TAIL_LEVELS = np.array([0.99, 0.9, 0.5, 0.1, 0.03, 0.01, 0.003, 1e-3, 3e-4, 1e-4])

_Variance = Annotated[float, Within(1e-4, 100)]
_Horizons = Annotated[tuple[int, ...], Ascending(1, 10**4)]


class SecondMoments(Result):
    """E[W²] at each of ``horizons``. It can pass the range of float64, so it is kept as a log."""

    shown = ("horizons", "v", "particles")

    horizons: tuple[int, ...]
    v: float
    particles: Estimate

    @property
    def in_range(self) -> bool:
        return bool(self.particles.value.max() < _LARGEST_LOG)

    @property
    def symbol(self) -> Text:
        """What ``readable`` gives."""
        return formula(r"\mathbb{E}[W^2]" if self.in_range else r"\log\mathbb{E}[W^2]")

    def readable(self, logs: Any) -> Any:
        """An array or ``Estimate`` of logs as plain numbers, if float64 can hold these results."""
        if not self.in_range:
            return logs
        return (
            logs.apply(np.exp, np.exp(logs.value)) if isinstance(logs, Estimate) else np.exp(logs)
        )


class WeightMoments(SecondMoments):
    plain: Estimate  # the log of the mean of W² over n trajectories, with the error it reports
    mean: Estimate  # of W, by particles
    ratio_std: Estimate  # of a single step's ratio
    n: int  # trajectories for plain sampling
    mixing: SecondMoments  # on two states, where the ratios depend on the state
    particle_count: int

    @property
    def log_closed_form(self) -> Floats:
        return closed_forms.log_weight_second_moment(self.horizons, self.v)


@experiment
def weights(
    *,
    v: _Variance = 0.1,
    horizons: _Horizons = (10, 100, 1000),
    rng: Any = None,
    quick: bool = False,
) -> WeightMoments:
    """E[W²] = (1 + v)ᵀ by the exact engine, by particles and by plain sampling.

    At long horizons plain sampling fails, which is the lesson, and is marked as unreliable.

    Parameters
    ----------
    v : float
        The variance of one step's ratio.
    horizons : tuple of int
        The horizons T.
    rng : int or numpy.random.Generator, optional
        The seed.
    quick : bool
        Draw a sixteenth of the samples.

    Returns
    -------
    WeightMoments
        The logs of E[W²] by each route, on one state. Its ``mixing`` has them for two states, where
        the ratios depend on the state.

    Examples
    --------
    >>> import varsim as vs
    >>> result = vs.experiments.weights(horizons=(10,), rng=0, quick=True)
    >>> print(result.readable(result.particles).exact.round(4))
    [2.5937]
    """
    budget = Budget(rng, quick)
    n, policies = budget.draws(min(1e6, _PLAIN_STEPS / horizons[-1])), policies_apart(v)
    problems = [toys.pure_noise(horizon=T) for T in horizons]
    particles = Estimate.stack(_by_particles(mdp, *policies, budget) for mdp in problems)
    plain = Estimate.stack(_moments(mdp, *policies, "plain", n, budget) for mdp in problems)
    one_step = _by_particles(toys.pure_noise(horizon=1), *policies, budget)[1]
    variance = one_step.apply(np.expm1, np.exp(one_step.value))
    std = variance.apply(np.sqrt, 0.5 / np.sqrt(variance.value))
    # On one state, resampling does nothing, and particles only multiply the steps' sampled means.
    # Where action a leads to state a, a step's ratio decides whether the next one varies.
    moving = MDP(np.tile(np.eye(2), (2, 1, 1)), np.zeros((2, 2)), horizon=1)
    mixing = SecondMoments(horizons, v, _on_two_states(moving, v, horizons, budget))
    moments = particles[:, 1], plain[:, 1], particles[:, 0], std
    return WeightMoments(horizons, v, *moments, n, mixing, budget.draws(_PARTICLES))


def _on_two_states(mdp: MDP, v: float, horizons: tuple[int, ...], budget: Budget) -> Estimate:
    """log E[W²] by particles, where ratios have variance v in state 0, and none in state 1."""
    target, behavior = (Softmax(np.vstack([each.logits, [0, 0]])) for each in policies_apart(v))
    problems = (mdp.replace(horizon=T) for T in horizons)
    return Estimate.stack(_by_particles(each, target, behavior, budget) for each in problems)[:, 1]


@experiment
def uneven_ratios(
    *,
    v: Annotated[float, Within(1e-4, 50)] = 0.1,
    horizons: _Horizons = (10, 100, 1000),
    rng: Any = None,
    quick: bool = False,
) -> SecondMoments:
    """E[W²] where half of all episodes have ratios of variance 2v, and half have none.

    It is (1 + (1 + 2v)ᵀ)/2, and not (1 + v)ᵀ.

    Parameters
    ----------
    v : float
        The variance of one step's ratio, on average.
    horizons : tuple of int
        The horizons T.
    rng : int or numpy.random.Generator, optional
        The seed.
    quick : bool
        Draw a sixteenth of the samples.

    Returns
    -------
    SecondMoments
        The logs of E[W²], exact and by particles.

    Examples
    --------
    >>> import varsim as vs
    >>> result = vs.experiments.uneven_ratios(horizons=(2,), rng=0, quick=True)
    >>> print(result.readable(result.particles).exact.round(4))
    [1.22]
    """
    budget, mdp = Budget(rng, quick), counterexamples.separate_states()
    return SecondMoments(horizons, v, _on_two_states(mdp, 2 * v, horizons, budget))


class EffectiveSamples(Result):
    """What batches of ``batch`` weights look like, on average over many batches."""

    shown = ("batch", "grid", "ess")

    batch: int
    v: float | None  # None for the caller's own policies
    grid: tuple[int, ...]  # of horizons
    ess: Estimate  # [grid]
    log_second_moment: Floats  # [grid], exact
    horizons: tuple[int, ...]  # those of the grid that the rest are for
    ranks: tuple[int, ...]
    shares: Estimate  # [horizon, rank]: of a batch's total weight, in its largest `rank` weights
    log_thresholds: Floats  # [horizon, level], rising
    tail: Estimate  # [horizon, level]: the share of weights that reach the threshold

    @property
    def log_median(self) -> Floats:
        """``[horizon]``."""
        return self.log_thresholds[:, _TAIL_LEVELS.tolist().index(0.5)]


@experiment
def effective_samples(
    *,
    v: _Variance = 0.1,
    horizons: _Horizons = (10, 100, 1000),
    batch: Annotated[int, Within(10, 10**5)] = 10_000,
    mdp: MDP | None = None,
    target: Softmax | None = None,
    behavior: Softmax | None = None,
    rng: Any = None,
    quick: bool = False,
) -> EffectiveSamples:
    """The tail of the weight W, the share of the largest weights, and the effective size.

    A batch's effective sample size is (ΣW)² / ΣW². It estimates N / E[W²].

    Parameters
    ----------
    v : float
        The variance of one step's ratio.
    horizons : tuple of int
        The horizons T.
    batch : int
        The number N of trajectories in a batch.
    mdp : MDP, optional
        Your own problem, with both policies. Its horizon is replaced, and ``v`` is not used.
    target : Softmax, optional
        The policy that is evaluated.
    behavior : Softmax, optional
        The policy that acts.
    rng : int or numpy.random.Generator, optional
        The seed.
    quick : bool
        Draw half of the batches.

    Returns
    -------
    EffectiveSamples
        Means over many batches.

    Examples
    --------
    >>> import varsim as vs
    >>> result = vs.experiments.effective_samples(horizons=(5,), batch=100, rng=0)
    >>> print(result.grid, result.ess.value[0] > result.ess.value[-1])
    (1, 2, 5) True
    """
    from varsim.importance import sample_log_weights

    budget, N = Budget(rng, quick), batch
    standard = mdp is None and target is None and behavior is None
    if standard:
        mdp, (target, behavior) = toys.pure_noise(), policies_apart(v)
    mdp = checks.instance("mdp", mdp, MDP)
    target = checks.instance("target", target, Softmax)
    behavior = checks.instance("behavior", behavior, Softmax)
    grid, ranks = tuple(sorted({*_ladder(horizons[-1]), *horizons})), _ladder(N, (1, 3))

    batches = 2 * min((64 if quick else 128), 3_200_000 // N)
    ess, exact, shares, thresholds, tails = [], [], [], [], []
    for T in grid:
        problem = mdp.replace(horizon=T)
        logs = sample_log_weights(problem, target, behavior, n=N * batches, rng=budget.rng)
        logs = logs.reshape(batches, N)
        if not np.isfinite(top := logs.max(1, keepdims=True)).all():
            raise ValueError(f"at horizon {T}, every weight of a batch of {N:,} is 0")
        W = np.exp(logs - top)
        ess.append(Estimate.mean_of(W.sum(1) ** 2 / np.square(W).sum(1)))
        exact.append(vs.importance_weights(problem, target, behavior).log_second_moment)
        if T in horizons:
            running = np.sort(W)[:, ::-1].cumsum(1)
            shares.append(Estimate.mean_of(running[:, np.subtract(ranks, 1)] / running[:, -1:]))
            # Half of the batches place the thresholds, and the others measure the tail there.
            placing, measuring = np.split(logs, 2)
            thresholds.append(np.quantile(placing, 1 - _TAIL_LEVELS, method="lower"))
            reached = [(measuring >= each - 1e-3).mean(1) for each in thresholds[-1]]
            tails.append(Estimate.mean_of(np.transpose(reached)))
    return EffectiveSamples(
        batch=N,
        v=v if standard else None,
        grid=grid,
        ess=Estimate.stack(ess),
        log_second_moment=np.array(exact),
        horizons=horizons,
        ranks=ranks,
        shares=Estimate.stack(shares),
        log_thresholds=np.array(thresholds),
        tail=Estimate.stack(tails),
    )


def _by_particles(mdp: MDP, target: Softmax, behavior: Softmax, budget: Budget) -> Estimate:
    return _moments(mdp, target, behavior, "particles", budget.draws(_PARTICLES), budget)


def _moments(
    mdp: MDP, target: Softmax, behavior: Softmax, method: Any, n: int, budget: Budget
) -> Estimate:
    """E[W], and log E[W²]."""
    run = vs.importance_weights(
        mdp, target, behavior, method=method, n=n, rng=budget.rng, warn=False
    )
    exact = vs.importance_weights(mdp, target, behavior)
    value, solved = ((each.mean, each.log_second_moment) for each in (run, exact))
    se = run.mean_se, run.log_second_moment_se
    return Estimate(value, se, run.dof or np.inf, run.reliable, solved)


def _ladder(top: int, leading: tuple[int, ...] = (1, 2, 5)) -> tuple[int, ...]:
    """1, 2, 5, 10, 20, ... and ``top``."""
    rungs = (digit * 10**power for power in range(len(str(top))) for digit in leading)
    return (*(rung for rung in rungs if rung < top), top)


class OffPolicyMeans(Result):
    """Entries are for each of ``lags``, then without weights, and last without coverage."""

    shown = ("lags", "J", "estimates_of_J")

    lags: tuple[float, ...]
    J: float
    gradient: Floats  # found without the score function
    estimates_of_J: Estimate
    estimates_of_gradient: Estimate


@experiment
def off_policy_means(
    *,
    horizon: Horizon = 3,
    gamma: Share = 0.9,
    lags: Annotated[tuple[float, ...], Ascending(-20, 20)] = (-1.5, 0.5, 1.5),
    rng: Any = None,
    quick: bool = False,
) -> OffPolicyMeans:
    """The mean estimates of J and of its gradient, with whole-trajectory weights.

    Parameters
    ----------
    horizon : int
        The number of steps T.
    gamma : float
        The discount.
    lags : tuple of float
        How much higher each behaviour's logit of action 0 is than the target's.
    rng : int or numpy.random.Generator, optional
        The seed.
    quick : bool
        Draw a sixteenth of the samples.

    Returns
    -------
    OffPolicyMeans
        The means for each behaviour, then without weights, and last without coverage.

    Examples
    --------
    >>> import varsim as vs
    >>> result = vs.experiments.off_policy_means(lags=(0.5,), rng=0, quick=True)
    >>> print(abs(result.estimates_of_J.exact - result.J) < 1e-9)
    [ True False False]
    """
    budget, (mdp, policy) = Budget(rng, quick), standard_setting(horizon=horizon, gamma=gamma)
    behaviors = [shifted(policy, lag) for lag in lags]
    never_action_0 = Softmax(policy.logits - [[np.inf, 0], [0, 0], [0, 0]])
    cases: list[dict[str, Any]] = [
        *({"behavior": behavior} for behavior in behaviors),
        {"behavior": shifted(policy, max(lags, key=abs)), "weights": "none"},
        {"behavior": never_action_0, "allow_uncovered": True},
    ]

    def means(estimand: Any, steps: float) -> Estimate:
        weighted = (ImportanceWeighted(**case, estimand=estimand) for case in cases)
        shares = [1.0] * len(lags) + [0.1, 0.1]  # a bias takes fewer samples to show than none
        return Estimate.stack(
            budget.measure(mdp, policy, each, n=share * steps / horizon).mean
            for each, share in zip(weighted, shares, strict=True)
        )

    truth = vs.values(mdp, policy).J, closed_forms.direct_gradient(mdp, policy)
    return OffPolicyMeans(lags, *truth, means("J", 2e7), means("gradient", 8e7))
