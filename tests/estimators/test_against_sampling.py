"""``simulate`` agrees with ``exact`` for every estimator, within its own standard errors."""

import itertools
import pickle
from functools import partial
from operator import attrgetter

import numpy as np
import pytest
from scipy.special import stdtrit

import varsim as vs

FALSE_ALARM = 1e-9  # for each component that is compared
SIMULATE_BRIEFLY = partial(vs.simulate, n=100, rng=0)

_rng = np.random.default_rng(0)
QUIET = vs.MDP(
    _rng.dirichlet(np.full(3, 4), (3, 2)),
    _rng.integers(-2, 4, (3, 2, 3)),
    start=[0.6, 0.4, 0],
    horizon=3,
    gamma=0.75,
    terminal=[False, False, True],
)
NOISY, SHORT = QUIET.replace(reward_std=0.5), QUIET.replace(horizon=2)
ENDLESS = NOISY.replace(horizon=None)
FEATURES = _rng.normal(size=(3, 2, 3))
POLICIES = {
    "table": vs.Softmax(_rng.normal(0, 0.3, (3, 2))),
    "features": vs.Softmax([0.2, -0.1, 0.1], FEATURES),
}
OLD = vs.Softmax.from_probabilities([[0.35, 0.65], [0.7, 0.3], [0.5, 0.5]])
V, Q = _rng.normal(size=(3, 3)), _rng.normal(size=(3, 3, 2))

CASES = [
    *((NOISY, vs.Reinforce(b)) for b in (1.5, "optimal")),
    *((NOISY, vs.RewardToGo(b)) for b in (V, "optimal")),
    (NOISY, vs.RewardToGo("value", outer_discount=False, discount=0.5)),
    (ENDLESS, vs.Reinforce("mean")),
    (ENDLESS, vs.GAE(V[0], 0.5)),
    (ENDLESS, vs.GAE(V[0], 0.5, cut=2)),
    (NOISY, vs.GAE(V, 0.5, cut=2)),
    (NOISY, vs.GAE(V, 1, cut=2, bootstrap=False)),
    (NOISY, vs.TD(V)),
    (NOISY, vs.NStep(V, 2)),
    (NOISY, vs.QWeighted(Q)),
    (NOISY, vs.CompatibleCritic()),
    *((NOISY, vs.ActionBaseline(Q, corrected)) for corrected in (False, True)),
    (ENDLESS, vs.BatchMean(4)),
    (NOISY, vs.MovingAverage(3, 0.5, size=2)),
    *((SHORT, vs.FittedBaseline(3, folds)) for folds in (1, 2)),
    *((NOISY, vs.Normalised(by, V)) for by in (2, "length")),
    (QUIET, vs.Normalised("return", eps=1)),
    *((QUIET, vs.Normalised(by, size=2, eps=0.5)) for by in ("std", "whiten")),
    *(
        (NOISY, vs.ImportanceWeighted(OLD, estimand=estimand, **options))
        for estimand in ("gradient", "J")
        for options in (
            *({"weights": name} for name in ("trajectory", "per-decision", "one-step", "none")),
            {"weights": "self-normalised", "size": 2},
            {"cap": 1.2},
        )
    ),
    *((NOISY, vs.VTrace(OLD, V, rho_cap=1.3, estimand=x)) for x in ("gradient", "J")),
    *(
        (mdp, vs.DoublyRobust(OLD, critic, weights))
        for mdp, critic in [(NOISY, Q), (NOISY, 0), (ENDLESS, Q[0])]
        for weights in ("per-decision", "marginal")
    ),
    (NOISY, vs.estimators.FromPaths(attrgetter("rewards"), 2, shared_start=True)),
    (QUIET, vs.PPO(OLD, lam=0.5)),
    (NOISY, vs.PPO(OLD, critic="advantage")),
    (NOISY, vs.BehaviorCloning(OLD)),
    (ENDLESS, vs.RLOO(4)),
    (NOISY, vs.DrGRPO(3, prompts=2, average=3)),
    (NOISY, vs.RLOO(2, average="response")),
    (QUIET, vs.GRPO(3)),
    (SHORT, vs.GRPO(3, average="batch", prompts=3)),
    (SHORT, vs.GRPO(4, average="response", behavior=OLD, reference=OLD, kl_coef=0.5)),
]


@pytest.mark.parametrize("policy", POLICIES)
@pytest.mark.parametrize(("mdp", "estimator"), CASES, ids=lambda x: repr(x).replace(" ", ""))
def test_sampling_agrees_with_the_exact_moments(mdp, estimator, policy):
    exact = vs.exact(mdp, POLICIES[policy], estimator)
    sampled = vs.simulate(mdp, POLICIES[policy], estimator, n=100_000, rng=0)
    z = -stdtrit(sampled.dof, FALSE_ALARM / 2)
    assert np.all(abs(sampled.mean - exact.mean) <= z * sampled.mean_se + 1e-6)
    assert np.all(abs(sampled.variance - exact.variance) <= z * sampled.variance_se + 1e-6)


@pytest.mark.filterwarnings("ignore::varsim.Unreliable")
@pytest.mark.parametrize(
    ("logits", "gamma"),
    [([700, -700], 0.75), ([-np.inf, 0], 0.75), ([0, np.log(1e-7)], 0.75), ([0, 0], 0)],
)
def test_extreme_policies_and_discounts_give_finite_moments_or_name_the_cause(logits, gamma):
    policy = vs.Softmax([logits, [0, 0], [0, 0]])
    for (mdp, estimator), solve in itertools.product(CASES, [vs.exact, SIMULATE_BRIEFLY]):
        try:
            result = solve(mdp.replace(gamma=gamma), policy, estimator)
        except ValueError as error:
            assert "KL term is infinite at state 0" in str(error)
        else:
            assert np.isfinite([result.mean, result.variance]).all()


def test_every_estimator_is_sampled():
    kinds = [getattr(vs.estimators, name) for name in vs.estimators.__all__]
    kinds = {x for x in kinds if isinstance(x, type) and vs.Estimator in x.__mro__[1:]}
    assert kinds == {type(estimator) for _, estimator in CASES}


def test_every_form_can_reach_another_process():
    for mdp, estimator in CASES:
        form = estimator.lower(mdp, POLICIES["table"])
        assert type(pickle.loads(pickle.dumps(form))) is type(form)
