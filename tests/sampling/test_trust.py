"""``reliable`` is true of the estimator's own variance: seldom wrongly, and in ordinary runs."""

import warnings

import numpy as np
import pytest

import varsim as vs
from varsim.estimators import FromPaths
from varsim.estimators.evaluation import estimates
from varsim.estimators.forms import lowered
from varsim.sampling.trust_probes import Prober

COIN, bandit = vs.Softmax([[0, 0]]), vs.MDP.bandit


def run(*setting, n=10_000, rng=0, **options):
    return vs.simulate(*setting, n=n, rng=rng, warn=False, **options)


def sharp_problem(rng, states, horizon, noise):
    """Outcomes as rare as 1e-7, some with large rewards; rare starts; logits far apart."""
    S, A, rows = rng.integers(1, states + 1), rng.integers(2, 4), []
    for s, a in np.ndindex(S, A):
        p = 10 ** -rng.uniform(1, 7) if rng.random() < 0.3 else rng.choice([0.5, 0])
        reward, std = rng.integers(-1, 3), noise * rng.choice([0, 0.1, 1])
        rows.append((s, a, 1 - p, rng.integers(S), reward, std, rng.random() < 0.15))
        if p:
            other = rng.choice([reward + 1, 0, p ** -rng.uniform(0, 0.8)])
            rows.append((s, a, p, rng.integers(S), other, 0, False))
    options = {"start": rng.dirichlet(np.full(S, 0.3)), "gamma": rng.choice([1, 1, 0.9, 0.3])}
    mdp = vs.MDP.from_outcomes(*zip(*rows, strict=True), horizon=horizon, shape=(S, A), **options)
    return mdp, rng.normal(size=(S, A)) * rng.choice([0.5, 3, 6]), rng.choice([0.2, 1.5])


def ordinary_problem(rng, states, horizon, noise):
    S, A = rng.integers(1, 2 * states + 1), rng.integers(2, 4)
    tables = rng.dirichlet(np.ones(S), (S, A)), rng.normal(size=(S, A))
    mdp = vs.MDP(*tables, horizon=horizon, gamma=rng.choice([1, 0.9]), reward_std=1.0 * noise)
    return mdp, 0.7 * rng.normal(size=(S, A)), 0.1


def recursions(old):
    return [
        *(vs.Reinforce(), vs.Reinforce("mean"), vs.RewardToGo(), vs.GAE("value", 0.5), vs.TD(1)),
        *(vs.ImportanceWeighted(old), vs.ImportanceWeighted(old, "per-decision", estimand="J")),
        *(vs.VTrace(old), vs.DoublyRobust(old, 1.0, "marginal")),
    ]


def rules(old):
    return [
        *(vs.RLOO(4), vs.MovingAverage(3), vs.GRPO(4), vs.PPO(old), vs.FittedBaseline(2)),
        *(vs.ImportanceWeighted(old, cap=100), vs.Normalised("whiten", size=2)),
    ]


def dividing_rules(old):
    """A tied batch, or a return of 0, leaves these to divide by eps."""
    return [vs.Normalised("std", size=k) for k in (3, 8, 12)] + [vs.Normalised("return", 0.5)]


def generated_runs(problem, estimators, cases, sizes):
    """For each run: whether it is reliable, and its errors in the total and in a trusted part."""
    for case in range(cases):
        rng = np.random.default_rng(case)
        if estimators is recursions:
            mdp, logits, gap = problem(rng, 4, rng.choice([1, 2, 5, 12]), rng.random() < 0.4)
        else:
            mdp, logits, gap = problem(rng, 2, rng.choice([1, 2]), False)
        estimator = rng.choice(estimators(vs.Softmax(logits + gap * rng.normal(size=logits.shape))))
        if getattr(estimator, "size", 1) > 4:  # so that the draws can be listed
            mdp = mdp.replace(horizon=1, start=np.eye(mdp.shape[0])[0])
        exact = vs.exact(mdp, vs.Softmax(logits), estimator)
        found = run(mdp, vs.Softmax(logits), estimator, n=rng.choice(sizes), rng=case)
        rounding = 1e-13 * np.sum(exact.mean**2) + 1e-26  # of the exact variance
        total = abs(found.total_variance - exact.total_variance)
        means = abs(found.mean - exact.mean) / (found.mean_se + 1e-3 * rounding**0.5)
        yield (
            found.reliable,
            total / (found.total_variance_se + rounding),
            np.max(means * found.trusted),
        )


@pytest.mark.parametrize(
    "families", [[recursions], [rules, dividing_rules]], ids=["recursions", "rules"]
)
def test_at_most_one_reliable_run_in_100_is_5_standard_errors_off(families):
    cases, sizes = 600 // len(families), [300, 3000, 10_000]
    runs = [x for family in families for x in generated_runs(sharp_problem, family, cases, sizes)]
    reliable, *errors = np.transpose(runs)
    assert np.mean(errors[0] > 5) > 0.1, "the problems are too mild to test anything"
    assert reliable.mean() > 0.4
    assert np.sum(reliable * (np.maximum(*errors) > 5)) <= reliable.sum() / 100


@pytest.mark.parametrize("family", [recursions, rules])
def test_ordinary_runs_stay_reliable(family):
    reliable, *_ = np.transpose([*generated_runs(ordinary_problem, family, 200, [1000, 10_000])])
    assert reliable.mean() >= 0.97


@pytest.mark.parametrize(
    ("mdp", "n"),
    [
        (vs.MDP.from_gymnasium("FrozenLake8x8-v1"), 10**5),
        (vs.problems.random_sparse(100, 4, 3).replace(horizon=50, gamma=0.5), 1000),
    ],
    ids=["a goal seldom follows", "early visits are few"],
)
@pytest.mark.parametrize("baseline", [0, "value"])
def test_a_component_that_is_often_visited_but_seldom_informed_is_not_trusted(mdp, n, baseline):
    setting = mdp, vs.Softmax(np.zeros(mdp.shape)), vs.RewardToGo(baseline)
    found = run(*setting, n=n)
    off = abs(found.variance - vs.exact(*setting).variance) > 5 * found.variance_se
    assert found.reliable and off.sum() > 5
    assert np.sum(off & found.trusted) <= found.trusted.sum() / 100


def test_an_action_that_is_uncommon_but_often_met_is_trusted():
    assert run(bandit([0, 1]), vs.Softmax([[4, 0]]), vs.Reinforce()).trusted.all()


NEARLY_GREEDY = bandit([1, 0, 0.5]), vs.Softmax([[0, -4, -9]]), vs.Reinforce()
HEAVY = vs.problems.pure_noise(horizon=20), COIN, vs.ImportanceWeighted(vs.Softmax([[0.6, 0]]))
CORRIDOR = vs.problems.short_corridor(), vs.Softmax(np.zeros((3, 2))), vs.Reinforce()


@pytest.mark.parametrize(
    ("setting", "n"),
    [
        (NEARLY_GREEDY, 10_000),
        ((bandit([0, 1]), COIN, vs.Normalised("std", size=16)), 4000),
        (HEAVY, 10_000),
        (CORRIDOR, 300),
    ],
    ids=["rare action", "tied batch", "importance weights", "long episodes"],
)
def test_runs_that_miss_a_tail_are_not_reliable(setting, n):
    exact, runs = vs.exact(*setting), [run(*setting, n=n, rng=seed) for seed in range(100)]
    off = [abs(x.total_variance - exact.total_variance) > 5 * x.total_variance_se for x in runs]
    assert any(off)
    assert sum(x.reliable for x, wrong in zip(runs, off, strict=True) if wrong) <= 1


def test_a_run_long_enough_to_meet_the_rare_action_is_reliable():
    found = run(*NEARLY_GREEDY, n=10**7)
    assert found.reliable and abs(found.total_variance - 7.316e-5) < 5 * found.total_variance_se


@pytest.mark.parametrize(
    ("mdp", "estimator", "doubt"),
    [
        (bandit([0, 1], 1.0), vs.Normalised("std", size=3), "nearly equal returns"),
        (bandit([5, 6], 1.0), vs.Normalised("return", 1.0), "Returns near 0"),
        (bandit([0, 1], 1.0), vs.Normalised("std", size=16), None),
        (bandit([9, 10], 1.0), vs.Normalised("return", 1.0), None),
        (bandit([0, 1], 1.0), vs.GRPO(2), None),
    ],
)
def test_noise_that_can_bring_a_divisor_near_0_is_named(mdp, estimator, doubt):
    found = run(mdp, COIN, estimator)
    assert found.reliable if doubt is None else doubt in " ".join(found.warnings)


def test_a_users_rule_that_gives_nan_on_a_tie_that_was_not_met_is_not_reliable():
    def standardised(paths):
        R = paths.returns
        return ((R - R.mean(1, keepdims=True)) / R.std(1, keepdims=True))[..., None]

    assert (
        "equal returns"
        in run(bandit([0, 1]), COIN, FromPaths(standardised, 32), n=1000).warnings[0]
    )


@pytest.mark.parametrize("horizon", [4, None])
@pytest.mark.parametrize("size", [1, 3])
def test_probes_stand_for_the_right_probability(horizon, size):
    """The chance that a draw takes a rare branch, and every tilt's total, against a long sample."""
    rows = [(0, 0, 0.95, 0, 0, 0, False), (0, 0, 0.05, 1, 1, 0, False), (0, 1, 1, 0, 1, 0, True)]
    rows += [(1, 0, 1, 0, 0, 0, False), (1, 1, 0.9, 1, 2, 0, True), (1, 1, 0.1, 1, 7, 0, False)]
    mdp = vs.MDP.from_outcomes(*zip(*rows, strict=True), start=[0.95, 0.05], horizon=horizon)
    policy, estimator = (
        vs.Softmax(np.zeros((2, 2))),
        FromPaths(lambda paths: paths.rewards, size, shared_start=True),
    )
    starts = [mdp.replace(start=start) for start in np.eye(2)]
    hits = [
        (vs.sample_paths(x, policy, n=10**5, rng=0).rewards == 7).any(-1).mean() for x in starts
    ]
    wanted, found = mdp.start @ (1 - (1 - np.array(hits)) ** size), {}
    for seed in range(30):
        for kind in Prober(*lowered(mdp, policy, estimator), 1000, 2000, seed).kinds(skewed=True):
            hit = (kind.paths.rewards == 7).any((1, 2))
            found.setdefault(kind.what, []).append(kind.chance @ hit)
    for what in "Rare actions or outcomes", "Rare combinations of steps":
        error = np.hypot(np.std(found[what]) / 30**0.5, 0.05 * wanted)
        assert abs(np.mean(found[what]) - wanted) < 5 * error < wanted


OLD = vs.Softmax([[0.1, 0], [0, 0.1], [0, 0]])
FOREVER = vs.problems.three_states(gamma=0.6).replace(horizon=None), vs.Softmax(np.zeros((3, 2)))


@pytest.mark.parametrize(
    "estimator",
    [
        *(vs.RewardToGo(), vs.GAE("value", 0.5), vs.TD(1), vs.NStep(1, 3), vs.QWeighted()),
        *(vs.ActionBaseline("value", True), vs.CompatibleCritic(), vs.Normalised(2), vs.PPO(OLD)),
        *(vs.VTrace(OLD), vs.ImportanceWeighted(OLD, "per-decision"), vs.DoublyRobust(OLD, 1.0)),
        *(vs.DoublyRobust(OLD, 0, "marginal"), vs.GAE(1, 0.5, cut=3, outer_discount=False)),
    ],
    ids=repr,
)
def test_a_problem_that_never_ends_gives_what_a_long_horizon_does(estimator):
    mdp, policy = FOREVER
    endless = run(mdp, policy, estimator, n=5000)
    assert endless.reliable
    if getattr(estimator, "weights", None) == "marginal":  # its weights differ with a horizon
        assert abs(endless.bias) < 6 * endless.mean_se
        return
    long = run(mdp.replace(horizon=60), policy, estimator, n=5000, rng=1)
    assert np.all(abs(endless.mean - long.mean) < 6 * np.hypot(endless.mean_se, long.mean_se))
    error = np.hypot(endless.total_variance_se, long.total_variance_se)
    assert abs(endless.total_variance - long.total_variance) < 6 * error


@pytest.mark.parametrize(
    "estimator",
    [
        *(vs.Reinforce(), vs.RewardToGo(outer_discount=False), vs.BehaviorCloning(OLD)),
        *(vs.RLOO(2), vs.GRPO(3), vs.DrGRPO(2, average="response"), vs.BatchMean(2)),
        *(vs.MovingAverage(2), vs.FittedBaseline(2), vs.Normalised("length")),
        *(vs.ImportanceWeighted(OLD), vs.ImportanceWeighted(OLD, estimand="J")),
        *(vs.ImportanceWeighted(OLD, "self-normalised", size=2), vs.PPO(OLD, outer_discount=False)),
    ],
    ids=repr,
)
def test_an_estimate_that_never_settles_is_not_reliable(estimator):
    assert "never end" in " ".join(run(*FOREVER, estimator, n=500).warnings)


@pytest.mark.parametrize(("actions", "settles"), [(1, True), (2, False)])
def test_a_trap_that_the_run_never_met_counts_only_if_it_has_a_score(actions, settles):
    rows = [(0, 0, 1, 0, 1, 0, True), (0, 1, 1 - 1e-9, 0, 0, 0, True), (0, 1, 1e-9, 1, 0, 0, False)]
    rows += [(1, a, 1, 1, 1, 0, False) for a in range(actions)]
    mdp = vs.MDP.from_outcomes(*zip(*rows, strict=True), start=[1, 0], horizon=None, gamma=0.5)
    assert run(mdp, vs.Softmax(np.zeros((2, 2))), vs.Reinforce()).reliable == settles


def test_warn_false_is_silent_and_finds_the_same():
    with pytest.warns(vs.Unreliable):
        loud = vs.simulate(*NEARLY_GREEDY, n=10_000, rng=0)
    with warnings.catch_warnings(action="error"):
        assert run(*NEARLY_GREEDY).warnings == loud.warnings


@pytest.mark.parametrize("estimator", [*recursions(OLD), vs.Reinforce("optimal")], ids=repr)
def test_the_probes_evaluate_a_recursion_as_exact_does(estimator):
    mdp, policy = vs.problems.three_states(horizon=3, gamma=0.8), vs.Softmax(np.eye(3, 2))
    form, scores = lowered(mdp, policy, estimator)
    paths = vs.sample_paths(mdp, getattr(estimator, "behavior", policy), n=20_000, rng=0)
    draws, exact = estimates(form, scores, paths), vs.exact(mdp, policy, estimator)
    for x, wanted in (draws, exact.mean), ((draws - exact.mean) ** 2, exact.variance):
        assert np.all(abs(x.mean(0) - wanted) < 6 * x.std(0) / len(x) ** 0.5)


def test_a_few_dozen_visits_with_long_tailed_returns_are_not_trusted():
    """Each step pays 1, so what a baseline of Q leaves is the episode's geometric length."""
    rng, (state, action, _) = np.random.default_rng(0), np.indices((40, 17, 3)).reshape(3, -1)
    chance, following = rng.dirichlet(np.ones(3), 40 * 17).ravel(), rng.integers(40, size=2040)
    mdp = vs.MDP.from_outcomes(
        state, action, chance, following, 1, terminated=rng.random(2040) < 0.3,
        start=np.full(40, 1 / 40), horizon=200,
    )  # fmt: skip
    request = mdp, vs.Softmax(np.zeros(mdp.shape)), vs.ActionBaseline("value")
    exact = vs.exact(*request).variance
    for n in 5000, 200_000:
        found = vs.simulate(*request, n=n, rng=0, warn=False)
        off = abs(found.variance - exact) > 5 * found.variance_se
        assert (off & found.trusted).sum() <= 0.02 * found.trusted.sum() + 1
    assert found.trusted.mean() > 0.5
