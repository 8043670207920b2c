"""Claims and experiments away from their defaults."""

import pytest

import varsim as vs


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
    outcome = vs.check(id, quick=True, **overrides)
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
    assert vs.check(id, quick=True, **overrides).verdict == "refuted"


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
