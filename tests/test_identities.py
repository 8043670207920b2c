"""The identities of the policy gradient, each on generated problems, policies and tables.

Every moment is exact, so each identity must hold to rounding. Numbers are the notes' equations.
"""

from functools import partial

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

import varsim as vs
from varsim import estimators, testing
from varsim.testing import baselines, behaviors, critics

# Problems with masks, termination, noise, discounts and random starts; some have no horizon.
cases = partial(testing.cases, horizons=st.sampled_from([3, None, 2, 6, 1]))
# For estimators whose exact moments come from listing every draw.
tiny_cases = partial(testing.cases, max_states=2, max_actions=2, horizons=st.sampled_from([2, 1]))
numbers, lambdas, sizes = st.floats(-10, 10), st.floats(0, 1), st.integers(2, 64)
data = st.data()

SLACK = 1e-9


def assert_equal(left, right):
    np.testing.assert_allclose(left, right, rtol=SLACK, atol=SLACK)


def assert_unbiased(case, estimator):
    assert_equal(mean(case, estimator), vs.gradient(*case))


def assert_same(case, estimator, other, *, times=1.0):
    """``estimator`` has the mean and the variance of ``times`` times ``other``."""
    left, right = vs.exact(*case, estimator), vs.exact(*case, other)
    assert_equal(left.mean, times * right.mean)
    assert_equal(left.variance, times**2 * right.variance)


def mean(case, estimator):
    return vs.exact(*case, estimator).mean


def variance(case, estimator):
    return vs.exact(*case, estimator).variance


def with_rewards(case, change):
    mdp, policy = case
    return mdp.replace(reward=change(mdp.outcomes.reward)), policy


def moved(policy, step):
    return vs.Softmax(policy.parameters + step, policy.features)


# The gradient and the score


@given(cases())
def test_the_gradient_is_the_derivative_of_J(case):
    (mdp, policy), h = case, 1e-5
    for index, component in np.ndenumerate(vs.gradient(*case)):
        step = np.zeros(policy.parameters.shape)
        step[index] = h
        above, below = (vs.values(mdp, moved(policy, sign * step)).J for sign in (1, -1))
        np.testing.assert_allclose(component, (above - below) / (2 * h), atol=1e-6)


@given(cases())
def test_the_score_has_mean_zero(case):  # 3.12
    assert_equal(mean(case, vs.BehaviorCloning(case[1])), 0)


@given(cases())
def test_reinforce_is_unbiased(case):  # 3.8
    assert_unbiased(case, vs.Reinforce())


@given(cases())
def test_past_rewards_add_nothing_to_the_mean(case):  # 3.10, 3.11
    assert_equal(mean(case, vs.RewardToGo()), mean(case, vs.Reinforce()))


@given(cases(horizons=st.just(1)), numbers)
def test_in_one_step_reward_to_go_is_reinforce(case, b):
    assert_same(case, vs.RewardToGo(b), vs.Reinforce(b))


@given(cases(gammas=st.just(1.0)))
def test_without_discounting_the_outer_discount_changes_nothing(case):  # 3.19
    assert_same(case, vs.RewardToGo(outer_discount=False), vs.RewardToGo())


@given(cases(), lambdas)
def test_a_smaller_discount_gives_the_gradient_of_another_objective(case, gamma):
    mdp, policy = case
    expected = vs.gradient(mdp.replace(gamma=gamma), policy)
    assert_equal(mean(case, vs.RewardToGo(discount=gamma)), expected)


@given(cases(), sizes)
def test_a_batch_divides_the_variance_and_keeps_the_bias(case, batch):  # 3.21′
    one, many = (vs.exact(*case, vs.TD(1.0), batch=size) for size in (1, batch))
    assert_equal(many.variance, one.variance / batch)
    assert_equal(many.bias, one.bias)


@given(st.integers(1, 200), numbers, st.floats(0, 3))
def test_variance_is_quadratic_in_the_horizon_and_cubic_with_a_mean_reward(T, mu, sigma):  # 3.21
    mdp = vs.MDP(np.ones((1, 2, 1)), [[mu, mu]], horizon=T, reward_std=sigma)
    case = mdp, vs.Softmax([0], features=[[[1], [-1]]])
    quadratic, cubic = T * (T + 1) / 2, T * (T + 1) * (2 * T + 1) / 6
    assert_equal(variance(case, vs.RewardToGo()), sigma**2 * quadratic + mu**2 * cubic)
    try:
        assert_equal(variance(case, vs.RewardToGo("value")), sigma**2 * quadratic)
    except vs.Intractable:  # only for noise that the baseline's last bits would drown
        assert sigma < 1e-8 * abs(mu) * T


@given(cases(horizons=st.none()))
def test_no_horizon_is_the_limit_of_a_long_one(case):
    mdp, policy = case
    endless, long = (
        vs.exact(mdp.replace(horizon=T), policy, vs.RewardToGo(1.0)) for T in (None, 200)
    )
    assert_equal(endless.mean, long.mean)
    assert_equal(endless.variance, long.variance)


# Baselines


@given(cases(), data)
def test_any_state_baseline_is_unbiased(case, data):  # 3.13
    assert_unbiased(case, vs.RewardToGo(data.draw(baselines(case[0]))))


@given(cases(), numbers)
def test_the_variance_is_a_parabola_about_the_optimal_baseline(case, b):  # 3.16 to 3.18
    best = vs.Reinforce("optimal")
    squared_score = variance(case, vs.BehaviorCloning(case[1]))
    excess = variance(case, vs.Reinforce(b)) - variance(case, best)
    assert_equal(excess, squared_score * (b - best.baseline_on(*case)) ** 2)


@given(cases(), numbers | st.just("mean"))
def test_no_number_beats_the_optimal_scalar_baseline(case, b):
    best, other = (variance(case, vs.Reinforce(x)).sum() for x in ("optimal-scalar", b))
    assert best <= other + SLACK


@given(cases(), st.booleans(), data)
def test_no_table_beats_the_optimal_state_baseline(case, outer_discount, data):
    best = vs.RewardToGo("optimal", outer_discount)
    nudge = 0.01 * data.draw(baselines(case[0]))
    for b in ("value", "per-step", best.baseline_on(*case) + nudge):
        other = vs.RewardToGo(b, outer_discount)
        assert variance(case, best).sum() <= variance(case, other).sum() + SLACK


@given(cases(horizons=st.just(1)))
def test_in_one_step_the_per_step_formula_is_optimal(case):
    assert_same(case, vs.RewardToGo("per-step"), vs.RewardToGo("optimal"))


@given(testing.cases(termination=False), st.floats(-1000, 1000))
def test_the_value_baseline_removes_an_offset_in_the_rewards(case, offset):
    shifted, estimator = with_rewards(case, lambda r: r + offset), vs.RewardToGo("value")
    assert_equal(mean(shifted, estimator), mean(case, estimator))
    assert_equal(variance(shifted, estimator), variance(case, estimator))


@given(cases(), data)
def test_an_action_baseline_is_biased_by_its_product_with_the_score(case, data):
    b = data.draw(critics(case[0], per_action=True))
    assert_equal(vs.exact(*case, vs.ActionBaseline(b)).bias, -mean(case, vs.QWeighted(b)))


@given(cases())
def test_q_as_the_baseline_leaves_no_signal(case):
    assert_equal(mean(case, vs.ActionBaseline("value")), 0)


@given(testing.cases(), data)
def test_the_analytic_correction_makes_an_action_baseline_unbiased(case, data):
    b = data.draw(critics(case[0], per_action=True))
    assert_unbiased(case, vs.ActionBaseline(b, corrected=True))


@given(cases(), sizes)
def test_the_mean_of_the_same_batch_scales_the_gradient(case, N):
    assert_equal(mean(case, vs.BatchMean(N)), (N - 1) / N * vs.gradient(*case))


@given(cases(), sizes)
def test_leaving_one_out_is_unbiased(case, N):
    assert_unbiased(case, vs.BatchMean(N, leave_one_out=True))


@given(cases(), sizes, lambdas)
def test_a_moving_average_is_the_mean_baseline_plus_its_own_noise(case, window, decay):
    moving = vs.MovingAverage(window, decay)
    assert_unbiased(case, moving)
    assert (variance(case, moving) >= variance(case, vs.Reinforce("mean")) - SLACK).all()


@given(tiny_cases(), st.integers(2, 3))
def test_a_cross_fitted_baseline_is_unbiased(case, folds):
    assert_unbiased(case, vs.FittedBaseline(3, folds))


@given(cases(), st.floats(0.1, 10))
def test_a_constant_divisor_only_rescales(case, divisor):
    assert_same(case, vs.Normalised(divisor), vs.RewardToGo(), times=1 / divisor)


@given(testing.cases(termination=False))
def test_a_length_that_cannot_vary_is_a_constant_divisor(case):
    assert_same(case, vs.Normalised("length"), vs.Normalised(case[0].horizon))


# Critics


@given(cases(), data)
def test_gae_at_lambda_one_is_a_baseline(case, data):
    critic = data.draw(critics(case[0]))
    assert_same(case, vs.GAE(critic, 1), vs.RewardToGo(critic))


@given(cases(), data)
def test_gae_at_lambda_zero_is_td_and_one_step(case, data):
    critic = data.draw(critics(case[0]))
    assert_same(case, vs.GAE(critic, 0), vs.TD(critic))
    assert_same(case, vs.NStep(critic, 1), vs.TD(critic))


@given(testing.cases(horizons=st.just(3)), lambdas, data)
def test_gae_is_a_geometric_mixture_of_n_step_estimators(case, lam, data):
    critic = data.draw(critics(case[0]))
    one, two, three = (mean(case, vs.NStep(critic, n)) for n in (1, 2, 3))
    assert_equal(mean(case, vs.GAE(critic, lam)), (1 - lam) * (one + lam * two) + lam**2 * three)


@given(cases(), lambdas)
def test_gae_with_the_exact_critic_is_unbiased(case, lam):
    assert_unbiased(case, vs.GAE("value", lam))


@given(testing.cases(), st.integers(1, 3))
def test_n_step_with_the_exact_critic_is_unbiased(case, n):
    assert_unbiased(case, vs.NStep("value", n))


@given(cases(), st.sampled_from(["value", "advantage"]))
def test_the_exact_q_or_advantage_is_an_unbiased_weight(case, critic):
    assert_unbiased(case, vs.QWeighted(critic))


@given(cases(), st.integers(1, 3))
def test_a_cut_without_bootstrap_gives_the_gradient_of_a_shorter_problem(case, cut):
    mdp, policy = case
    shorter = mdp.replace(horizon=min(cut, mdp.horizon or cut))
    estimator = vs.GAE("value", 1, cut=cut, bootstrap=False)
    assert_equal(mean(case, estimator), vs.gradient(shorter, policy))


@given(testing.cases(), lambdas, st.integers(1, 3))
def test_a_cut_with_an_exact_bootstrap_gives_the_gradient_through_the_steps_seen(case, lam, cut):
    Q = estimators.exact_critic(*case, of="Q")
    Q[cut:] = 0
    assert_equal(mean(case, vs.GAE("value", lam, cut=cut)), mean(case, vs.QWeighted(Q)))


@given(cases(), st.sampled_from(["V", "Q"]))
def test_a_critic_with_a_cluster_for_each_state_is_exact(case, of):
    critic = estimators.aggregated_critic(*case, np.arange(case[0].shape[0]), of=of)
    assert_unbiased(case, vs.TD(critic) if of == "V" else vs.QWeighted(critic))


@given(cases())
def test_the_compatible_critic_is_unbiased(case):
    assert_unbiased(case, vs.CompatibleCritic())


@given(cases())
def test_the_compatible_weights_are_the_natural_gradient(case):
    natural = np.linalg.pinv(estimators.fisher(*case), 1e-12) @ vs.gradient(*case).ravel()
    assert_equal(estimators.natural_gradient(*case).ravel(), natural)
    assert_equal(estimators.compatible_weights(*case).ravel(), natural)


# Off-policy


@given(testing.cases(), st.sampled_from(["trajectory", "per-decision"]), data)
def test_importance_weights_are_unbiased_however_far_the_behaviour(case, weights, data):  # 3.22
    weighted = partial(vs.ImportanceWeighted, data.draw(behaviors(case[0])), weights)
    assert_unbiased(case, weighted())
    assert_equal(mean(case, weighted(estimand="J")), vs.values(*case).J)


@given(cases(max_states=1, termination=False, horizons=st.integers(1, 20)), data)
def test_in_one_state_the_weights_second_moment_is_a_power_of_the_horizon(case, data):  # 3.23
    (mdp, policy), behavior = case, data.draw(behaviors(case[0]))
    pi, mu = (x.probabilities(mdp.available)[mdp.available] for x in (policy, behavior))
    v = mu @ (pi / mu - 1) ** 2
    assert_equal(vs.importance_weights(*case, behavior).variance, (1 + v) ** mdp.horizon - 1)


@given(cases())
def test_on_policy_weights_change_nothing(case):
    weighted = partial(vs.ImportanceWeighted, case[1])
    assert_same(case, weighted("trajectory"), vs.Reinforce())
    assert_same(case, weighted("none"), vs.Reinforce())
    assert_same(case, weighted("per-decision"), vs.RewardToGo())
    assert_same(case, weighted("one-step"), vs.RewardToGo())


@given(cases(), lambdas, data)
def test_on_policy_v_trace_and_ppo_are_gae(case, lam, data):
    policy, critic = case[1], data.draw(critics(case[0]))
    assert_same(case, vs.VTrace(policy, critic), vs.GAE(critic, 1))
    assert_same(case, vs.PPO(policy, critic=critic, lam=lam), vs.GAE(critic, lam))


@given(cases(), data)
def test_without_weights_the_estimate_of_J_is_the_behaviours(case, data):
    behavior = data.draw(behaviors(case[0]))
    estimator = vs.ImportanceWeighted(behavior, "none", estimand="J")
    assert_equal(mean(case, estimator), vs.values(case[0], behavior).J)


@given(testing.cases(), data)
def test_a_cap_that_no_weight_reaches_changes_nothing(case, data):
    weighted = partial(vs.ImportanceWeighted, data.draw(behaviors(case[0])))
    assert_same(case, weighted(cap=1e12), weighted())


@given(testing.cases(), data)
def test_uncapped_v_trace_estimates_J_whatever_the_critic(case, data):
    behavior, critic = data.draw(behaviors(case[0])), data.draw(critics(case[0]))
    estimator = vs.VTrace(behavior, critic, rho_cap=None, trace_cap=None, estimand="J")
    assert_equal(mean(case, estimator), vs.values(*case).J)


@given(cases(), data)
def test_unclipped_ppo_is_the_gradient_of_the_surrogate(case, data):  # 3.24′
    (mdp, policy), h = case, 1e-5
    behavior = data.draw(behaviors(mdp))
    direction = np.sin(1 + np.arange(policy.parameters.size)).reshape(policy.parameters.shape)
    above, below = (
        estimators.surrogate(mdp, moved(policy, x * direction), behavior).value for x in (h, -h)
    )
    slope = np.sum(mean(case, vs.PPO(behavior, clip=None)) * direction)
    np.testing.assert_allclose(slope, (above - below) / (2 * h), atol=1e-6)


@given(testing.cases(), data)
def test_the_surrogates_error_is_at_most_linear_in_kl(case, data):  # 3.24′
    (mdp, policy), behavior = case, data.draw(behaviors(case[0]))
    old, result = vs.values(mdp, behavior), estimators.surrogate(mdp, policy, behavior)
    largest = abs((old.Q - old.V[..., None]) * mdp.available).max()
    # By step t the policies have parted with probability at most t TV, and TV² <= KL / 2.
    assert abs(result.error) <= largest * mdp.horizon * (mdp.horizon - 1) * result.max_kl + SLACK


@given(cases(horizons=st.just(1), features=False), data)
def test_cloning_pushes_the_policy_towards_the_demonstrator(case, data):  # 3.25
    (mdp, policy), demonstrator = case, data.draw(behaviors(case[0]))
    gap = demonstrator.probabilities(mdp.available) - policy.probabilities(mdp.available)
    assert_equal(mean(case, vs.BehaviorCloning(demonstrator)), mdp.start[:, None] * gap)


# Groups


@given(cases(), sizes)
def test_rloo_is_unbiased(case, G):
    assert_unbiased(case, vs.RLOO(G))


@given(cases(), sizes)
def test_rloo_is_centring_times_g_over_g_minus_one(case, G):
    assert_same(case, vs.RLOO(G), vs.DrGRPO(G), times=G / (G - 1))


@given(cases(max_states=1), sizes)
def test_on_one_prompt_a_group_is_a_batch(case, G):
    assert_same(case, vs.DrGRPO(G), vs.BatchMean(G))


@given(tiny_cases(noise=False), st.integers(2, 5))
def test_grpo_with_a_huge_eps_is_centring(case, G):
    assert_same(case, vs.GRPO(G, eps=1e12, average=1e-12), vs.DrGRPO(G))


@given(tiny_cases(noise=False, termination=False), st.sampled_from([0.125, 4]), st.integers(-9, 9))
def test_grpo_ignores_the_scale_and_the_offset_of_rewards(case, scale, offset):
    changed, grpo = with_rewards(case, lambda r: scale * r + offset), vs.GRPO(3, eps=0)
    assert_equal(mean(changed, grpo), mean(case, grpo))
    assert_equal(variance(changed, grpo), variance(case, grpo))


@given(tiny_cases(noise=False), st.integers(2, 5))
def test_ddof_only_rescales_grpo(case, G):
    assert_same(case, vs.GRPO(G, 0, ddof=0), vs.GRPO(G, 0, ddof=1), times=(G / (G - 1)) ** 0.5)


@given(tiny_cases(noise=False, termination=False), st.sampled_from(["response", "batch"]))
def test_at_equal_lengths_the_token_averages_agree(case, average):
    grpo = partial(vs.GRPO, 3, prompts=3)
    assert_same(case, grpo(average=average), grpo(average=case[0].horizon))


@given(tiny_cases(noise=False))
def test_on_policy_the_clip_and_a_kl_term_to_the_policy_itself_change_nothing(case):
    policy = case[1]
    assert_same(case, vs.GRPO(3, behavior=policy, reference=policy, kl_coef=1), vs.GRPO(3))


@given(testing.cases(horizons=st.just(1), features=False, noise=False), data)
def test_the_kl_term_pulls_the_policy_towards_the_reference(case, data):
    reference = data.draw(behaviors(case[0]))
    pull = mean(case, vs.GRPO(2, reference=reference, kl_coef=0.5)) - mean(case, vs.GRPO(2))
    assert_equal(pull, 0.5 * mean(case, vs.BehaviorCloning(reference)))
