"""The critic, group and off-policy claims: known values, and other parameters."""

import numpy as np
import pytest

import varsim as vs
from varsim import closed_forms
from varsim.claims import all_claims
from varsim.experiments import Estimate, Lab
from varsim.notes.framework.tradeoff import lengths
from varsim.notes.importance.experiments import policies_apart


def check(id, **overrides):
    return all_claims()[id].check(Lab(quick=True, overrides=overrides))


def test_particles_find_the_second_moments_that_plain_sampling_misses():
    result = vs.experiments.weights(rng=0, quick=True)
    assert np.exp(result.particles.value) == pytest.approx([2.5937, 13_780.6, 2.4699e41], rel=0.05)
    assert result.plain.value[-1] < result.particles.value[-1] / 2
    assert not result.plain.reliable[-1]


@pytest.mark.parametrize("v", [1e-4, 0.1, 0.5, 1, 100])
def test_the_policies_have_ratios_of_the_variance_asked_for(v):
    target, behavior = (policy.probabilities()[0] for policy in policies_apart(v))
    assert behavior @ (target / behavior - 1) ** 2 == pytest.approx(v)
    assert target.min() > 0


def test_grpo_weights_are_the_published_ones():
    weights = [closed_forms.grpo_weight(G, 0.5) for G in (2, 4, 8, 16)]
    assert weights == pytest.approx([0.707107, 1.399519, 1.735807, 1.872706], abs=1e-6)


def test_the_largest_grpo_group_divides_by_the_true_standard_deviation():
    assert closed_forms.grpo_weight(1024, 0.2) == pytest.approx(1 / 0.4, rel=0.002)


@pytest.mark.parametrize("correlation", [0, 1])
@pytest.mark.parametrize("truth", [0.0, 3.0])
def test_the_interval_of_a_length_covers_it(correlation, truth):
    noise = np.random.default_rng(0).normal(size=(4000, 4))
    noise = noise[:, :1].repeat(4, 1) if correlation else noise
    low, high = lengths(Estimate(truth + noise, 1.0)).interval()
    covered = np.mean((low <= 2 * truth) & (2 * truth <= high))
    assert covered > 0.95 - 6 * np.sqrt(0.95 * 0.05 / len(noise))


@pytest.mark.parametrize(
    ("id", "overrides"),
    [
        ("importance-variance", {"v": 0.5, "horizons": (3, 40)}),
        ("importance-variance", {"v": 2.0, "horizons": (2, 1000)}),  # past the range of float64
        ("ess-collapse", {"v": 0.3, "horizons": (200,)}),
        ("batch-coupling", {"batches": (3,)}),
        ("group-estimators", {"sizes": (32,), "pass_rates": (0.02, 0.5), "size": 32}),
        ("surrogate-error", {"horizon": 10, "gamma": 1.0}),
    ],
)
def test_a_claim_holds_at_other_parameters(id, overrides):
    outcome = check(id, **overrides)
    assert {each.verdict for each in outcome.evidence} == {"confirmed"}


@pytest.mark.parametrize(
    ("id", "overrides"),
    [
        ("critic-bias", {"critic_error": 0.0}),  # an exact critic has no bias to trade
        ("clipping-bias", {"lag": 0.0}),  # on-policy, no cap acts
        ("group-estimators", {"size": 2}),  # a pair weighs all pass rates alike
    ],
)
def test_a_claim_breaks_with_its_assumptions(id, overrides):
    assert check(id, **overrides).verdict == "refuted"


def test_a_long_step_on_a_long_horizon_is_marked_as_unreliable():
    reliable = vs.experiments.surrogate(horizon=100, rng=0, quick=True).error.reliable
    assert reliable[0] and not reliable[-1]


def test_a_larger_batch_wants_a_larger_lambda():
    best = [
        vs.experiments.gae(batch=B, lams=(1,), rng=0, quick=True).best_lam for B in (1, 16, 999)
    ]
    assert best[0] < best[1] < best[2]


def test_each_entry_of_the_ledger_adds_bias():
    bias = vs.experiments.bias_ledger(rng=0, quick=True).bias.exact
    assert bias[0] == pytest.approx(0, abs=1e-9)
    assert (np.diff(bias) > 0.05).all()


@pytest.mark.parametrize(
    ("experiment", "arguments", "message"),
    [
        ("weights", {"v": -1}, "v is -1"),
        ("weights", {"horizons": (10, 0)}, r"horizons\[1\] is 0"),
        ("weights", {"horizons": ()}, "the length of horizons is 0"),
        ("effective_samples", {"mdp": vs.problems.detour()}, "target must be"),
        ("groups", {"pass_rates": (0.5, 1)}, r"pass_rates\[1\] is 1"),
        ("batch_coupling", {"batches": (1,)}, r"batches\[0\] is 1"),
        ("surrogate", {"mdp": vs.MDP.bandit([1, 0])}, "no error to measure"),
        ("gae", {"mdp": vs.problems.pure_noise()}, "the true gradient is 0"),
    ],
)
def test_bad_parameters_are_named(experiment, arguments, message):
    with pytest.raises((ValueError, TypeError), match=message):
        getattr(vs.experiments, experiment)(**arguments, quick=True)
