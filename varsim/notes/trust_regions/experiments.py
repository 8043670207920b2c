"""Learning from another policy's episodes: with whole weights, capped ones, or a surrogate."""

from typing import Annotated, Any

import numpy as np

import varsim as vs
from varsim import estimators
from varsim.common import checks
from varsim.common.arrays import Floats
from varsim.common.results import Result
from varsim.common.text import Text
from varsim.estimators import PPO, ImportanceWeighted, VTrace, along_paths
from varsim.notes.framework.budget import Budget
from varsim.notes.framework.captions import describe
from varsim.notes.framework.parameters import Ascending, Horizon, Lag, Within, experiment
from varsim.notes.framework.setting import Setting, chosen_setting, standard_setting
from varsim.notes.framework.tradeoff import Tradeoffs, weigh_up
from varsim.notes.framework.variations import shifted
from varsim.policies import Softmax
from varsim.problems import MDP, chain, counterexamples, toys
from varsim.statistics.estimate import Estimate


class Clipping(Result):
    """Truncated weights, PPO and V-trace, each without its cap and with it."""

    shown = ("free", "capped")

    free: Tradeoffs
    capped: Tradeoffs


@experiment
def clipping(
    *,
    horizon: Horizon = 3,
    lag: Lag = 1.0,
    cap: Annotated[float, Within(0, 10**9)] = 1.0,
    clip: Annotated[float, Within(0, 10**9)] = 0.2,
    rng: Any = None,
    quick: bool = False,
) -> Clipping:
    """Truncated weights, PPO and V-trace on an older policy's episodes, uncapped and capped.

    Parameters
    ----------
    horizon : int
        The number of steps T.
    lag : float
        By how much the older policy's logit of action 0 is higher.
    cap : float
        The most that the trajectory's weight, and V-trace's ratios, may be.
    clip : float
        PPO's epsilon: ratios are clipped to 1 ± ``clip``.
    rng : int or numpy.random.Generator, optional
        The seed.
    quick : bool
        Draw a sixteenth of the samples.

    Returns
    -------
    Clipping
        The mean and the variance of each.

    Examples
    --------
    >>> import varsim as vs
    >>> result = vs.experiments.clipping(rng=0, quick=True)
    >>> print(result.capped.variance.exact < result.free.variance.exact)
    [ True  True  True]
    """
    budget, (mdp, policy) = Budget(rng, quick), standard_setting(horizon=horizon)
    old = shifted(policy, lag)

    def three(cap: float | None, clip: float | None) -> dict[str, vs.Estimator]:
        return {
            "truncated": ImportanceWeighted(old, cap=cap),
            "PPO": PPO(old, clip, critic="advantage"),
            "V-trace": VTrace(old, rho_cap=cap, trace_cap=cap),
        }

    free, capped = three(None, None), three(cap, clip)
    return Clipping(
        weigh_up(budget, mdp, policy, free, steps=4e7),
        weigh_up(budget, mdp, policy, capped, steps=8e6),
    )


class ClipEscape(Result):
    """PPO's clipped gradient, and the KL divergence that it has let through."""

    shown = ("thetas", "gradients", "kl")

    clip: float
    leverage: float
    thetas: Floats  # on the way to the place where the clip stops the ascent
    gradients: Estimate  # of the clipped objective
    kl: Floats  # KL(old || new), the mean over states


def levered(leverage: float, theta: float) -> Setting:
    """Two states in which the logits differ by theta, and by ``leverage`` times theta."""
    features = toys.plus_minus_features(2) / 2 * np.reshape([1, leverage], (2, 1, 1))
    return counterexamples.separate_states(horizon=1), Softmax([theta], features)


@experiment
def clip_escape(
    *,
    clip: Annotated[float, Within(1e-3, 0.9)] = 0.2,
    leverage: Annotated[float, Within(1, 100)] = 20.0,
    rng: Any = None,
    quick: bool = False,
) -> ClipEscape:
    """PPO's clipped gradient in one parameter theta, which two states share.

    Parameters
    ----------
    clip : float
        PPO's epsilon: ratios are clipped to 1 ± ``clip``.
    leverage : float
        The second state's logit is ``leverage`` times theta.
    rng : int or numpy.random.Generator, optional
        The seed.
    quick : bool
        Draw a sixteenth of the samples.

    Returns
    -------
    ClipEscape
        The gradient and the KL divergence at three values of theta, on the way to the clip.

    Examples
    --------
    >>> import varsim as vs
    >>> result = vs.experiments.clip_escape(rng=0, quick=True)
    >>> print(result.gradients.exact > 0)
    [ True  True  True]
    """
    budget, (mdp, old) = Budget(rng, quick), levered(leverage, 0.0)
    thetas = np.log((1 + clip) / (1 - clip)) * np.array([0.1, 0.5, 0.99])
    new = [levered(leverage, theta)[1] for theta in thetas]
    gradients = Estimate.stack(budget.measure(mdp, at, PPO(old, clip), n=4e5).mean[0] for at in new)
    kl = np.array([estimators.surrogate(mdp, old, at).kl for at in new])
    return ClipEscape(clip, leverage, thetas, gradients, kl)


class SurrogateError(Result):
    """After each step, ``gain`` is J less the old J, and ``error`` is J less the surrogate."""

    shown = ("step_sizes", "kl", "error")

    step_sizes: Floats
    kl: Floats
    gain: Estimate
    error: Estimate
    grid: Floats  # a fine one of step sizes, for the exact engine alone
    exact_gain: Floats
    exact_error: Floats
    setting: Text

    def exponent(self, x: Floats, of: Floats | None = None) -> Estimate:
        """The power of ``x`` that the error, or ``of``, grows with over the shorter steps."""
        half, y = len(x) // 2, self.error if of is None else Estimate(of, 0, exact=of)
        return (y[half] / y[0]).apply(np.abs, 1).log() / np.log(x[half] / x[0])


def _two_steps(arguments: dict[str, Any]) -> None:
    checks.count("the number of different step_sizes", len(arguments["step_sizes"]), 2)


_StepSizes = Annotated[tuple[float, ...], Ascending(1e-4, 20), _two_steps]


@experiment
def surrogate(
    *,
    horizon: Annotated[int, Within(2, 10**6)] = 6,
    gamma: Annotated[float, Within(1e-3, 1)] = 1.0,
    step_sizes: _StepSizes = (0.003, 0.01, 0.03, 0.1, 0.3, 1.0, 2.0),
    mdp: MDP | None = None,
    policy: Softmax | None = None,
    rng: Any = None,
    quick: bool = False,
) -> SurrogateError:
    """TRPO's surrogate beside J, after steps along the gradient.

    The default problem is a short chain, where the policy matters much to the states visited.

    Parameters
    ----------
    horizon : int
        The default problem's number of steps.
    gamma : float
        The default problem's discount.
    step_sizes : tuple of float
        The lengths of the steps; at least two.
    mdp : MDP, optional
        Your own problem, in place of the default.
    policy : Softmax, optional
        The policy on ``mdp``; by default the uniform one.
    rng : int or numpy.random.Generator, optional
        The seed.
    quick : bool
        Draw a sixteenth of the samples.

    Returns
    -------
    SurrogateError
        The gain in J, the surrogate's error and KL(new || old), after each step.

    Examples
    --------
    >>> import varsim as vs
    >>> result = vs.experiments.surrogate(step_sizes=(0.001, 0.002), rng=0, quick=True)
    >>> print(result.exponent(result.step_sizes).exact.round(2))
    2.0
    """
    budget = Budget(rng, quick)
    mdp, old = chosen_setting(mdp or chain(3, horizon=horizon, gamma=gamma), policy)
    sizes = np.array(step_sizes)
    gradient, J = vs.gradient(mdp, old), vs.values(mdp, old).J
    direction = gradient / (np.linalg.norm(gradient) or 1.0)

    def moved(size: float) -> Softmax:
        return Softmax(old.parameters + size * direction, features=old.features)

    def solve(sizes: Floats) -> Floats:
        solved = (estimators.surrogate(mdp, moved(size), old) for size in sizes)
        return np.array([(each.kl, each.J - J, each.error) for each in solved]).T

    kl, *exact = solve(sizes)
    if abs(exact[1]).min() < 1e-14 * max(abs(J), 1):
        raise ValueError(
            "the surrogate has no error to measure here: "
            "that takes a gradient, and an action that changes which states count later"
        )
    n = budget.draws(max(4e6 / (mdp.horizon or 100), 2e4))

    def sample(new: Softmax, solved: Floats) -> Estimate:
        means = Estimate.mean_of(_gain_and_error(mdp, old, new, n, budget.rng))
        # A product of ratios needs about E[W²]⁴ draws before its standard error means anything.
        enough = n * vs.importance_weights(mdp, new, old).ess_fraction ** 4 > 10
        return Estimate(means.value, means.se, means.dof, enough, solved)

    sampled = Estimate.stack(map(sample, map(moved, sizes), np.transpose(exact)))
    grid = np.linspace(0, sizes[-1], 41)
    _, gain, error = solve(grid)
    setting = describe(mdp, old)
    return SurrogateError(sizes, kl, sampled[:, 0], sampled[:, 1], grid, gain, error, setting)


def _gain_and_error(mdp: MDP, old: Softmax, new: Softmax, n: int, rng: Any) -> Floats:
    """``[n, 2]``, from the old policy's episodes.

    A step adds (rho - 1) times its TD error to the surrogate. To J it adds that times the product
    of the earlier ratios, which moves the visits from the old policy's to the new one's.
    """
    paths = vs.sample_paths(mdp, old, n=n, rng=rng)
    rho = paths.at_pairs(estimators.ratios.ratios(mdp, new, old), 1.0)
    V = np.atleast_2d(vs.values(mdp, old).V)
    terms = (rho - 1) * along_paths.td_errors(paths, V) * paths.discounts
    earlier = np.cumprod(rho[..., :-1], axis=-1)
    error = np.einsum("dmt,dmt->d", earlier - 1, terms[..., 1:])
    return np.column_stack([terms.sum((1, 2)) + error, error])
