"""Each kind of fault gets its verdict, and on its smallest case the number known from paper."""

from functools import partial

import numpy as np
import pytest
from auditing import losses, specimens
from auditing.helpers import close, named, on

import varsim as vs
from varsim.auditing import battery
from varsim.auditing.episodes import Episode, Logit, Problem, Step

ACT = Logit("act")
EVERY_PROBLEM = battery.one_step() + battery.several_steps() + battery.responses()
PROBLEMS = {problem.name: problem for problem in EVERY_PROBLEM + battery.time_limits(0.9)}


@pytest.mark.parametrize(("size", "mean"), [(2, -0.10607), (4, -0.16206), (8, -0.10432)])
def test_dividing_by_the_standard_deviation_reverses_a_lottery(size, mean):
    report = vs.audit(specimens.grpo, kind="group", size=size)
    lottery = named(report.problems, "lottery")
    assert report.verdict == "reversed"
    assert (lottery.gradient[0], lottery.mean[0]) == close((0.25, mean))


def test_dividing_by_the_standard_deviation_reweights_prompts_but_not_in_pairs():
    report = vs.audit(specimens.grpo, kind="group", size=8)
    weights = dict(zip(report.pass_rates, report.prompt_weights, strict=True))
    assert [weights[p] for p in (0.5, 0.1, 0.01)] == close([1.7358, 2.1774, 2.4404])
    assert report.reweights_prompts
    assert not vs.audit(specimens.grpo, kind="group", size=2).reweights_prompts


@pytest.mark.parametrize(
    ("fn", "push"), [(specimens.by_response_length, 0.011719), (specimens.by_token_count, 0.009375)]
)
def test_dividing_by_length_favours_long_wrong_answers(fn, push):
    right, long = Logit("right"), Logit("long")
    episodes = [
        Episode("right", [right.yes(), Step(1)]),
        Episode("short", [right.no(), long.no()]),
        Episode("long", [right.no(), long.yes(), *[Step()] * 6]),
    ]
    found = on(Problem("", "", [episodes]), fn, "tokens", 2)
    assert (found.table.gradient[1], found.mean[1]) == close((0, push))
    assert vs.audit(fn, kind="tokens", size=2).verdict == "biased"


def test_a_mean_over_a_random_number_of_steps():
    found = on(PROBLEMS["stop or go on"], specimens.mean_over_steps, "tokens", 1)
    assert (found.table.gradient[0], found.mean[0]) == close((0.5, 0.020833))
    assert vs.audit(specimens.mean_over_steps, kind="tokens").verdict == "biased"


def test_standardising_within_an_episode_erases_a_late_reward():
    report = vs.audit(specimens.standardised_within_episode, kind="tokens", size=2)
    late = named(report.problems, "late reward")
    assert report.verdict == "biased"
    assert late.mean[0] == 0 < late.gradient[0]


def test_a_loss_without_the_outer_discount_goes_downhill():
    steps = [
        [first, second] for first in (ACT.yes(1), ACT.no()) for second in (ACT.yes(-1.5), ACT.no())
    ]
    problem = Problem("", "", [[Episode("", each) for each in steps]], gamma=0.5)
    found = on(problem, losses.no_outer_discount, "loss", 1)
    assert (found.table.gradient[0], found.mean[0]) == close((0.0625, -0.125))
    assert vs.audit(losses.no_outer_discount, kind="loss").verdict == "reversed"


@pytest.mark.parametrize(("name", "slope"), [("k1", 0), ("k2", 0.19775), ("k3", 0.4)])
def test_a_kl_estimate_as_a_loss(name, slope):
    loss = losses.kl_in_loss(name, 1.0)
    found = on(battery.divergence()[0], loss, "loss", 2, kl_coef=1.0)
    assert (-found.table.gradient[0], -found.mean[0]) == close((0.19775, slope))
    # k2 is right for one token, but misses the KL that a choice brings about later.
    report = vs.audit(losses.kl_in_loss(name, 0.001), kind="loss", size=2, kl_coef=0.001)
    assert report.verdict == "biased"


def test_k3_has_the_gradient_of_the_opposite_kl_only_token_by_token():
    found = on(battery.divergence()[1], losses.kl_in_loss("k3", 1.0), "loss", 2, kl_coef=1.0)
    # The second token is weighed by how often the policy reaches it, 0.9; in the opposite KL
    # between whole responses it is weighed by how often the reference does, 0.5.
    assert -found.mean[:2] == close([0.9 - 0.5, 0.9 * (0.2 - 0.6)])


def test_k3_times_the_ratio_is_k2():
    times_ratio, k2 = (
        on(battery.divergence()[1], losses.kl_in_loss(name, 1.0), "loss", 2).mean
        for name in ("k3 ratio", "k2")
    )
    assert times_ratio == close(k2)


def test_advantages_that_cancel_are_not_called_reversed_for_their_rounding():
    report = vs.audit(
        lambda r: np.full(3, specimens.centred(r.astype(np.float32)).sum()), kind="group", size=3
    )
    assert report.verdict == "biased"


def test_a_column_against_a_row():
    assert on(PROBLEMS["pass rate 0.5"], losses.column_against_row, "loss", 4).mean[0] == close(
        0.0625
    )
    report = vs.audit(losses.column_against_row, kind="loss")
    assert (report.verdict, report.scale) == ("rescaled", close(1 / 8))
    assert vs.audit(lambda r, v, *_: r[:, None] - v, kind="steps").verdict == "failed"


@pytest.mark.parametrize(
    ("fn", "verdict", "mean"),
    [
        (specimens.limit_as_termination, "reversed", -0.25),
        (specimens.wrong_bootstrap, "biased", (0.9 * 5 - 1) / 4),
        (specimens.double_bootstrap, "biased", (2 * 9 - 1) / 4),
    ],
)
def test_a_wrong_bootstrap_at_a_time_limit(fn, verdict, mean):
    report = vs.audit(fn, kind="steps")
    limit = named(report.problems, "time limit")
    assert report.verdict == verdict
    assert (limit.gradient[0], limit.mean[0]) == close((2, mean))


@pytest.mark.parametrize("size", [2, 4, 16])
def test_the_next_episodes_value_leaks(size):
    report = vs.audit(specimens.next_episode_leaks, kind="steps", size=size)
    assert (report.verdict, report.exact) == ("biased", True)
    assert named(report.findings, "packing")


def test_the_leak_on_its_smallest_case():
    cut, rich = Episode("", [Step()], tail=1), Episode("", [ACT.yes()], tail=100)
    found = on(Problem("", "", [[cut], [rich]]), specimens.next_episode_leaks, "steps", 1)
    assert found.weights[0, 0, 0] == 99


def test_the_critic_is_not_0_after_termination():
    assert vs.audit(specimens.bootstraps_past_the_end, kind="steps").verdict == "reversed"


def test_a_masked_token_resets_the_return():
    tool = battery.TOOL_OUTPUT
    episodes = [Episode("", [ACT.yes(), tool, Step(1)]), Episode("", [ACT.no(), tool, Step()])]
    found = on(Problem("", "", [episodes]), specimens.mask_resets_return, "tokens", 1)
    assert (found.table.gradient[0], found.mean[0]) == (0.25, 0)
    report = vs.audit(specimens.mask_resets_return, kind="tokens")
    assert report.verdict == "biased"
    assert named(report.findings, "masked tokens")


def test_padding_leaks_through_values_or_log_probs():
    report = vs.audit(specimens.padding_values_leak, kind="tokens")
    assert report.verdict == "reversed"
    assert named(report.findings, "padding")
    assert vs.audit(losses.unmasked, kind="loss").verdict == "biased"


def test_pooling_across_prompts_keeps_the_mean_and_costs_variance():
    own = on(PROBLEMS["pass rate 0.5"], specimens.pooled_rloo, "tokens", 2)
    prompts = [battery.bandit(ACT), battery.bandit(ACT, 101, 100)]
    pooled = on(Problem("", "", prompts), specimens.pooled_rloo, "tokens", 1)
    assert (own.mean[0], own.variance) == close((0.25, 0.0625))
    assert (pooled.mean[0], pooled.variance) == close((0.25, 1250.0625))

    report = vs.audit(specimens.pooled_rloo, kind="tokens")
    beside = named(report.problems, "rich neighbour")
    assert report.verdict == "unbiased"
    assert beside.variance > 1000 * beside.reference_variance
    assert named(report.findings, "other prompts")


def test_float32_rounding_on_equal_rewards():
    (call,) = named(vs.audit(specimens.grpo, kind="group").findings, "float32 residue").calls
    assert call.inputs["rewards"].tolist() == [np.float32(0.35)] * 7
    assert call.advantages == pytest.approx(0.0289, abs=5e-5)


def test_nan_from_equal_rewards_or_a_group_of_one():
    report = vs.audit(specimens.grpo_without_eps, kind="group")
    assert report.verdict == "non-finite"
    assert np.ptp(report.failure.inputs["rewards"]) == 0
    assert np.isnan(report.failure.advantages).all()
    assert vs.audit(specimens.rloo, kind="group", size=1).verdict == "non-finite"
    assert named(vs.audit(specimens.rloo, kind="group").findings, "group of one")


def test_a_clip_is_biased_only_on_stale_samples():
    report = vs.audit(losses.clipped, kind="loss")
    assert report.verdict == "biased"
    assert {o.stale for o in report.problems if o.verdict != "unbiased"} == {True}
    assert "On fresh samples it is unbiased" in report.summary


@pytest.mark.parametrize(
    ("fn", "verdict"),
    [
        (lambda r: r - np.median(r), "biased"),
        (lambda r: 1.0 * (r > 0), "reversed"),
        (lambda r: specimens.rloo(r).clip(-50, 50), "biased"),
        (lambda r: specimens.rloo(r) + 1e-4 * r**2, "biased"),
        (lambda r: specimens.rloo(r) * (r.std() > 0.05), "biased"),
        (lambda r: r.argsort().argsort() - 1.5, "reversed"),
        (np.zeros_like, "biased"),
        (np.negative, "reversed"),
        (partial(specimens.grpo, eps=1e4), "biased"),
    ],
)
def test_other_faults(fn, verdict):
    assert vs.audit(fn, kind="group").verdict == verdict
