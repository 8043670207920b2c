"""Bad arguments, the limits of ``exact``, extreme numbers, and estimators that users define."""

import subprocess
import sys
from dataclasses import dataclass

import numpy as np
import pytest
from pytest import approx

import varsim as vs
from varsim import estimators, problems
from varsim.estimators import PathRule, Recursion, on_policy

CHAIN = problems.chain(3, horizon=4)
UNIFORM = vs.Softmax(np.zeros(CHAIN.shape))
FORWARD = vs.Softmax.from_probabilities([[0.5, 0.5], [0, 1], [0.5, 0.5]])
ARMS = vs.Softmax([[0.0, 0.5]])


def on_chain(estimator):
    return vs.exact(CHAIN, UNIFORM, estimator)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: vs.Reinforce("optimum"), "Did you mean 'optimal'"),
        (lambda: vs.Reinforce([1, 2]), "baseline must be a number"),
        (lambda: vs.RewardToGo([0, np.nan]), r"baseline\[1\] is nan"),
        (lambda: vs.RewardToGo(0, "no"), "outer_discount must be True or False"),
        (lambda: vs.GAE("value", 1.5), "lam is 1.5"),
        (lambda: on_chain(vs.GAE(np.zeros((2, 2, 2)), 1)), r"critic has shape \(2, 2, 2\)"),
        (lambda: vs.TD("value", cut=0), "cut is 0"),
        (lambda: vs.NStep("value", 1.5), "n is 1.5"),
        (lambda: vs.QWeighted([1, 2]), r"\[S, A\] or \[T, S, A\]"),
        (lambda: vs.RLOO(1), "size is 1, but it must be at least 2"),
        (lambda: vs.GRPO(2, ddof=2), "ddof is 2"),
        (lambda: vs.GRPO(2, eps=-1), "eps is -1"),
        (lambda: vs.GRPO(2, average=0), "average is 0"),
        (lambda: vs.GRPO(2, kl_coef=0.1), "reference must be an instance of Softmax"),
        (lambda: vs.FittedBaseline(2, folds=3), "folds is 3"),
        (lambda: vs.Normalised("std"), "size is 1"),
        (lambda: vs.Normalised("length", size=4), "treats each episode alone"),
        (lambda: vs.ImportanceWeighted([[0.5, 0.5]]), "behavior must be an instance of Softmax"),
        (lambda: vs.ImportanceWeighted(UNIFORM, "self-normalised"), "size is 1"),
        (lambda: vs.ImportanceWeighted(UNIFORM, "none", cap=1), "nothing to cap"),
        (lambda: on_chain(vs.RewardToGo(np.zeros((5, 3)))), r"\(5, 3\).*\[T, S\] = \(4, 3\)"),
        (lambda: on_chain(vs.CompatibleCritic(np.zeros((3, 2)))), r"features has shape \(3, 2\)"),
        (lambda: on_chain(vs.PPO(ARMS)), r"behavior is for \(states, actions\) = \(1, 2\)"),
        (lambda: on_chain(vs.GRPO(2, reference=FORWARD, kl_coef=1)), "KL term is infinite"),
        (lambda: on_chain(vs.Reinforce), "estimator is the class Reinforce; make one"),
        (lambda: on_chain(on_chain), "wrap it as vs.estimators.FromPaths"),
        (lambda: on_chain("reinforce"), "estimator must be an instance of Estimator"),
        (lambda: vs.exact(CHAIN, UNIFORM, vs.Reinforce(), batch=0), "batch is 0"),
        (lambda: estimators.aggregated_critic(CHAIN, UNIFORM, [0, 1]), "clusters has shape"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()


def test_an_estimator_keeps_its_own_copy_of_a_table():
    table = np.ones(3)
    estimator = vs.TD(table)
    table[:] = 2
    assert estimator.critic.tolist() == [1, 1, 1]


@pytest.mark.parametrize(
    "make",
    [
        vs.ImportanceWeighted,
        vs.VTrace,
        vs.PPO,
        lambda behavior, **options: vs.GRPO(2, behavior=behavior, **options),
    ],
)
def test_a_behaviour_that_does_not_cover_the_target_is_refused_unless_allowed(make):
    with pytest.raises(ValueError, match="does not cover the target: at state 1, action 'back'"):
        on_chain(make(FORWARD))
    assert abs(on_chain(make(FORWARD, allow_uncovered=True)).bias).max() > 1e-3


def test_a_large_ratio_of_probabilities_that_both_underflow_is_refused():
    mdp, target = vs.MDP.bandit([1, 0]), vs.Softmax([[-760, 0]])
    behavior = vs.Softmax([[-2000, 0]])  # E[W²] is e^480
    with pytest.raises(ValueError, match="too large to leave out"):
        vs.exact(mdp, target, vs.ImportanceWeighted(behavior))
    with pytest.raises(ValueError, match="too large to leave out"):
        vs.importance_weights(mdp, target, behavior)
    assert vs.importance_weights(mdp, target, vs.Softmax([[-900, 0]])).log_second_moment == 0


def test_coverage_is_not_needed_in_a_state_beyond_the_horizon():
    result = vs.exact(CHAIN.replace(horizon=1), UNIFORM, vs.ImportanceWeighted(FORWARD))
    assert result.mean == approx(result.gradient)


@pytest.mark.parametrize(
    ("mdp", "estimator", "reason"),
    [
        (problems.gaussian_bandit(), vs.GRPO(4), "noise makes the returns continuous"),
        (problems.gaussian_bandit(), vs.Normalised("return"), "not linear in the rewards"),
        (problems.gaussian_bandit(), vs.FittedBaseline(100), "too many draws of 100"),
        (problems.chain(), vs.GRPO(64), "distinct returns make too many groups of 64"),
        (problems.random_sparse(), vs.GRPO(2), "too many pairs of a state and a return"),
        (problems.chain(horizon=10**6), vs.NStep(0, 2), "too many episodes"),
        (problems.short_corridor(), vs.Normalised("length"), "without a horizon"),
        (problems.prompts(), vs.GRPO(4, prompts=10**5, average="batch"), "tokens"),
    ],
)
def test_exact_says_why_it_cannot_and_points_to_simulate(mdp, estimator, reason):
    with pytest.raises(vs.Intractable, match=f"{reason}.*simulate"):
        vs.exact(mdp, vs.Softmax(np.zeros(mdp.shape)), estimator)


@pytest.mark.parametrize(
    "estimator",
    [
        vs.Reinforce("optimal"),
        vs.RewardToGo("per-step"),
        vs.ActionBaseline("value", corrected=True),
        vs.CompatibleCritic(),
        vs.BatchMean(4),
        vs.MovingAverage(),
        vs.FittedBaseline(3),
        vs.RLOO(4),
        vs.GRPO(3),
        vs.GRPO(1024),
    ],
    ids=repr,
)
def test_an_offset_of_a_billion_is_removed(estimator):
    plain, shifted = (vs.exact(vs.MDP.bandit([x, x + 1]), ARMS, estimator) for x in (0, 1e9))
    assert shifted.mean == approx(plain.mean, abs=1e-6)
    assert shifted.variance == approx(plain.variance, abs=1e-6)


@pytest.mark.parametrize("estimator", [vs.GRPO(3, eps=0), vs.Normalised("std", size=3, eps=0)])
def test_rounding_in_equal_returns_is_not_standardised_into_a_signal(estimator):
    # One action pays 0.1 and then 0.2, and the other 0.3 at once.
    mdp = vs.MDP.from_outcomes(
        [0, 0, 1], [0, 1, 0], 1, 1, [0.1, 0.3, 0.2], terminated=[False, True, True], horizon=2
    )
    policy = vs.Softmax(np.zeros((2, 2)))
    assert vs.exact(mdp, policy, estimator).total_variance == 0
    assert vs.simulate(mdp, policy, estimator, n=100, rng=0).total_variance == 0


def test_counts_agree_with_contrasts_where_listing_cannot_reach():
    mdp, G = vs.MDP.from_gymnasium("FrozenLake-v1"), 256
    policy = vs.Softmax(np.random.default_rng(0).normal(size=mdp.shape))
    for problem in (mdp, mdp.replace(horizon=None)):
        counted = vs.exact(problem, policy, vs.GRPO(G, eps=1e12, average=1e-12))
        linear = vs.exact(problem, policy, vs.DrGRPO(G))
        assert counted.mean == approx(linear.mean, rel=1e-9, abs=1e-15)
        assert counted.variance == approx(linear.variance, rel=1e-9, abs=1e-18)


def test_counts_survive_episodes_whose_probability_underflows():
    mdp = vs.MDP.from_outcomes(
        0, [0, 1, 2], 1, 0, [0, 1, 0], terminated=[True, True, False], horizon=5000
    )
    result = vs.exact(mdp, vs.Softmax(np.zeros((1, 3))), vs.GRPO(2, eps=0))
    assert result.scale == approx(0.5**0.5)


def test_a_noisy_critic_has_one_error_for_each_state():
    mdp = problems.random_sparse(2000, horizon=3)
    case = mdp, vs.Softmax(np.zeros(mdp.shape))
    error = estimators.noisy_critic(*case, 0.5, rng=0) - estimators.exact_critic(*case)
    assert error[0] == approx(error[2])
    assert error[0].std() == approx(0.5, abs=6 * 0.5 / (2 * 2000) ** 0.5)


def test_an_aggregated_critic_is_the_mean_over_a_clusters_visits():
    mdp = problems.bernoulli_bandit([[0.1, 0.1], [0.5, 0.5], [0.9, 0.9]])
    critic = estimators.aggregated_critic(mdp.replace(start=[0.6, 0.2, 0.2]), UNIFORM, [7, 7, 3])
    assert critic == approx(np.array([[0.2, 0.2, 0.9]]))


def test_the_surrogate_reports_the_kl_from_the_policy_to_the_behaviour():
    target, behavior = (vs.Softmax.from_probabilities([[p, 1 - p]]) for p in (0.9, 0.5))
    result = estimators.surrogate(vs.MDP.bandit([1, 0]), target, behavior)
    assert (result.J, result.value) == approx((0.9, 0.9))
    assert result.kl == result.max_kl == approx(0.9 * np.log(1.8) + 0.1 * np.log(0.2))


def test_in_training_a_moving_average_remembers_its_window_of_earlier_batches():
    estimator, memory, weights = vs.MovingAverage(window=2, decay=0.5), None, []
    for reward in 3, 6, 9, 10:
        paths = vs.sample_paths(vs.MDP.bandit([reward, reward]), ARMS, n=2, rng=0)
        weight, memory = estimator.advance(paths, memory)
        weights.append(weight[0].item())
    assert weights == approx([3, 6 - 3, 9 - (6 + 3 / 2) / 1.5, 10 - (9 + 6 / 2) / 1.5])


@dataclass(frozen=True, eq=False, repr=False)
class Custom(vs.Estimator):
    weigh: object

    def lower(self, mdp, policy):
        return PathRule(estimators.on_policy(mdp, policy), self.weigh)


def test_a_users_own_rule_is_solved():
    own = on_chain(Custom(lambda paths: paths.returns[..., None]))
    assert own.variance == approx(on_chain(vs.Reinforce()).variance)


@pytest.mark.parametrize(
    ("weigh", "message"),
    [
        (lambda paths: paths.returns, "what weigh returns has shape"),
        (lambda paths: paths.rewards * np.nan, "gives NaN"),
    ],
)
def test_a_users_faulty_rule_is_refused(weigh, message):
    with pytest.raises(ValueError, match=message):
        on_chain(Custom(weigh))


def test_assert_unbiased_needs_no_hypothesis():
    code = (
        "import sys; from varsim.testing import assert_unbiased; print('hypothesis' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


@pytest.mark.parametrize(
    ("name", "shape"),
    [("trace", (2, 3)), ("critic", (3,)), ("critic", (2, 3)), ("offset", (3, 2)), ("gain", (3,))],
)
def test_a_recursion_refuses_coefficients_of_the_wrong_shape(name, shape):
    with pytest.raises(ValueError, match=f"{name} has shape"):
        Recursion(on_policy(CHAIN, UNIFORM), **{name: np.ones(shape)})


@pytest.mark.parametrize(
    ("form", "error", "message"),
    [
        (None, TypeError, "Own.lower must return a Recursion or a PathRule, not None"),
        (Recursion(on_policy(CHAIN, UNIFORM), whole=np.ones(3)), ValueError, "whole has shape"),
    ],
)
def test_both_engines_refuse_a_faulty_form(form, error, message):
    estimator = type("Own", (vs.Estimator,), {"lower": lambda *_: form})()
    with pytest.raises(error, match=message):
        vs.exact(CHAIN, UNIFORM, estimator)
    with pytest.raises(error, match=message):
        vs.simulate(CHAIN, UNIFORM, estimator, n=10)


@pytest.mark.parametrize(
    "estimator", [vs.Reinforce("optimal"), vs.RewardToGo("optimal"), vs.GAE(1, 0.5), vs.RLOO(3)]
)
def test_components_solved_apart_give_the_moments_of_the_whole(estimator):
    """Interleaved classes of states, each with a one-way exit. Features are never solved apart."""
    rng, S, A = np.random.default_rng(0), 120, 2
    level = np.arange(S) % 3
    allowed = (level[:, None] == level) + 0.1 * (level[:, None] < level)
    transitions = rng.random((S, A, S)) ** 8 * allowed[:, None]
    transitions /= transitions.sum(2, keepdims=True)
    mdp = vs.MDP(transitions, rng.normal(size=(S, A)), horizon=6, gamma=0.9, reward_std=0.5)
    logits, one_hot = rng.normal(size=(S, A)), np.eye(S * A).reshape(S, A, -1)
    apart = vs.exact(mdp, vs.Softmax(logits), estimator)
    whole = vs.exact(mdp, vs.Softmax(logits.ravel(), features=one_hot), estimator)
    assert apart.variance.ravel() == approx(whole.variance, rel=1e-9)
