"""``exact`` equals the textbook formula, for every estimator and option, on generated problems."""
# ruff: noqa: E501

import inspect
from functools import partial

import enumerator
import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import varsim as vs
from varsim import testing

MOST_DRAWS = 500
FLAG = st.booleans()
ESTIMAND = st.sampled_from(["gradient", "J"])
DISCOUNTING = {"outer_discount": FLAG, "discount": st.sampled_from([None, 0.25])}


def among(*options):
    return st.sampled_from(options)


def critic(mdp, *names, **options):
    return st.one_of(testing.critics(mdp, **options), among("value", *names))


def bootstrapped(kind, mdp, **own):
    return st.builds(kind, critic(mdp), cut=among(None, 1, 2), bootstrap=FLAG, **own, **DISCOUNTING)


def weighted(weights, mdp, cap=(None, 1.25), size=1):
    return st.builds(
        partial(vs.ImportanceWeighted, weights=weights, size=size),
        testing.behaviors(mdp),
        cap=among(*cap),
        estimand=ESTIMAND,
    )


def group(kind, size, mdp, *, prompts=1, stale=False, **own):
    return st.builds(
        partial(kind, size, prompts=prompts),
        average=among("batch", "response", 2.5),
        behavior=testing.behaviors(mdp) if stale else st.none(),
        clip=among(0.2, None),
        reference=testing.behaviors(mdp),
        kl_coef=among(0, 0.5),
        **own,
    )


def normalised(by, mdp, size=1):
    return st.builds(
        partial(vs.Normalised, by, size=size),
        testing.baselines(mdp),
        eps=among(0.125, 0),
        outer_discount=FLAG,
    )


# Each line: the episodes in a draw, whether the estimator is linear in the rewards, a strategy.
VARIANTS = {
    "reinforce": (1, True, lambda m: st.builds(vs.Reinforce, among(1.5, "mean", "optimal-scalar"))),
    "reinforce-optimal": (1, True, lambda m: st.just(vs.Reinforce("optimal"))),
    "reward-to-go": (1, True, lambda m: st.builds(vs.RewardToGo, testing.baselines(m) | among("value"), **DISCOUNTING)),
    "reward-to-go-optimal": (1, True, lambda m: st.builds(vs.RewardToGo, among("optimal", "per-step"), **DISCOUNTING)),
    "gae": (1, True, partial(bootstrapped, vs.GAE, lam=among(0.5, 1, 0))),
    "td": (1, True, partial(bootstrapped, vs.TD)),
    "n-step": (1, True, partial(bootstrapped, vs.NStep, n=among(2, 1))),
    "q": (1, True, lambda m: st.builds(vs.QWeighted, critic(m, "advantage", per_action=True))),
    "compatible": (1, True, lambda m: st.builds(vs.CompatibleCritic, st.none() | testing.policies(m, features=True).map(lambda p: p.features))),
    "action-baseline": (1, True, lambda m: st.builds(vs.ActionBaseline, critic(m, per_action=True), FLAG)),
    "batch-mean": (3, True, lambda m: st.builds(vs.BatchMean, among(3, 2), FLAG)),
    "moving-average": (3, True, lambda m: st.builds(vs.MovingAverage, among(2, 1), among(0.5, 1, 0))),
    "moving-average-of-batches": (4, True, lambda m: st.just(vs.MovingAverage(1, size=2))),
    "fitted": (2, True, lambda m: st.builds(vs.FittedBaseline, among(2), among(1, 2))),
    "cross-fitted": (3, True, lambda m: st.builds(vs.FittedBaseline, among(3), among(2, 3))),
    "by-constant": (1, True, partial(normalised, 2.5)),
    "by-length": (1, True, partial(normalised, "length")),
    "by-return": (1, False, partial(normalised, "return")),
    "by-std": (2, False, partial(normalised, "std", size=2)),
    "whitened": (1, False, partial(normalised, "whiten")),
    "whitened-batch": (2, False, partial(normalised, "whiten", size=2)),
    "uncorrected": (1, True, partial(weighted, "none", cap=[None])),
    "trajectory": (1, True, partial(weighted, "trajectory")),
    "per-decision": (1, True, partial(weighted, "per-decision")),
    "one-step": (1, True, partial(weighted, "one-step")),
    "self-normalised": (2, True, partial(weighted, "self-normalised", size=2)),
    "v-trace": (1, True, lambda m: st.builds(vs.VTrace, testing.behaviors(m), critic(m), rho_cap=among(1.25, None), trace_cap=among(1, None), discount=DISCOUNTING["discount"], estimand=ESTIMAND)),
    "doubly-robust": (1, True, lambda m: st.builds(vs.DoublyRobust, testing.behaviors(m), critic(m, 1.5, 0, per_action=True))),
    "marginal": (1, True, lambda m: st.builds(vs.DoublyRobust, testing.behaviors(m), critic(m, 0, per_action=True), among("marginal"))),
    "ppo": (1, False, lambda m: st.builds(vs.PPO, testing.behaviors(m), among(0.2, None), critic=critic(m, "advantage"), lam=among(0.5, 1), **DISCOUNTING)),
    "cloning": (1, True, lambda m: st.builds(vs.BehaviorCloning, testing.behaviors(m))),
    "rloo": (3, True, lambda m: st.builds(vs.RLOO, among(3, 2), average=among(1, 2.5))),
    "rloo-averaged": (2, True, partial(group, vs.RLOO, 2)),
    "dr-grpo": (2, True, partial(group, vs.DrGRPO, 2)),
    "dr-grpo-prompts": (4, True, lambda m: st.just(vs.DrGRPO(2, prompts=2))),
    "grpo": (3, False, partial(group, vs.GRPO, 3, eps=among(1e-6, 0), ddof=among(1, 0))),
    "grpo-stale": (2, False, partial(group, vs.GRPO, 2, stale=True)),
    "grpo-prompts": (4, False, partial(group, vs.GRPO, 2, prompts=2, stale=True)),
}  # fmt: skip


def affordable(mdp, size):
    """``mdp`` on the longest horizon at which its draws can be listed one by one."""
    for horizon in range(mdp.horizon, 0, -1):
        mdp = mdp.replace(horizon=horizon)
        episodes = enumerator.World(mdp, vs.Softmax(np.zeros(mdp.shape))).episodes()
        if len(episodes) ** size <= MOST_DRAWS:
            return mdp
    return assume(False)


def assert_enumerated(mdp, policy, estimator):
    mean, variance = enumerator.moments(mdp, policy, estimator)
    result = vs.exact(mdp, policy, estimator)
    np.testing.assert_allclose(result.mean, mean, rtol=1e-9, atol=1e-9)
    np.testing.assert_allclose(result.variance, variance, rtol=1e-9, atol=1e-9)


@pytest.mark.parametrize("variant", VARIANTS)
@given(data=st.data())
def test_exact_equals_enumeration(variant, data):
    size, linear, estimators = VARIANTS[variant]
    sizes = {} if size == 1 else {"max_states": 2, "max_actions": 2}
    mdp = affordable(data.draw(testing.problems(noise=linear, **sizes)), size)
    assert_enumerated(mdp, data.draw(testing.policies(mdp)), data.draw(estimators(mdp)))


@pytest.mark.parametrize("bootstrap", [True, False])
def test_n_step_on_a_rollout_that_is_cut_after_more_than_n_steps(bootstrap):
    mdp, rng = vs.problems.chain(3, horizon=4, gamma=0.75), np.random.default_rng(0)
    estimator = vs.NStep(rng.normal(size=(4, 3)), 2, cut=3, bootstrap=bootstrap)
    assert_enumerated(mdp, vs.Softmax(rng.normal(size=mdp.shape)), estimator)


@given(testing.cases())
def test_the_gradient_equals_the_derivative_of_the_enumerated_objective(case):
    np.testing.assert_allclose(vs.gradient(*case), enumerator.gradient(*case), atol=1e-9)


def test_every_estimator_has_a_formula():
    public = {name: getattr(vs.estimators, name) for name in vs.estimators.__all__}
    kinds = {
        name for name, x in public.items() if inspect.isclass(x) and vs.Estimator in x.__mro__[1:]
    }
    assert kinds == {*enumerator.FORMULAS, "FromPaths"}  # whose formula is its argument
