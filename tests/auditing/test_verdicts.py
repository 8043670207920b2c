"""No correct function is accused, and the audit's own arithmetic holds against other routes."""

import numpy as np
import pytest
from auditing import losses, specimens

import varsim as vs
from varsim.auditing import battery
from varsim.auditing.episodes import EpisodeTable
from varsim.auditing.kinds import KINDS
from varsim.testing.assertions import assert_unbiased


def rescaled_centring_in_float32(rewards):
    return specimens.centred(rewards.astype(np.float32)) * len(rewards) / (len(rewards) - 1)


def median_of_the_others(rewards):
    return [reward - np.median(np.delete(rewards, i)) for i, reward in enumerate(rewards)]


def kl_in_advantage(token_rewards, mask, old_log_probs, ref_log_probs):
    return specimens.reward_to_go(token_rewards - 0.1 * (old_log_probs - ref_log_probs), mask)


CORRECT = [
    ("group", specimens.rloo),
    ("group", rescaled_centring_in_float32),
    ("group", median_of_the_others),
    ("group", specimens.neighbour_baseline),
    ("group", lambda rewards: rewards.astype(np.float32) - 1000.3),
    ("group", lambda rewards, values: rewards - values),
    ("tokens", specimens.by_group(specimens.rloo)),
    ("tokens", specimens.by_group(rescaled_centring_in_float32)),
    ("tokens", lambda rewards, mask: rewards.sum(1, keepdims=True) + 1e3 * (1 - mask)),
    ("tokens", specimens.reward_to_go),
    ("tokens", specimens.token_gae),
    ("steps", specimens.gae),
    ("steps", specimens.monte_carlo),
    ("steps", specimens.trace_crosses_the_limit),
    ("steps", lambda r, v, following, done, cut, g: r + g * np.where(done, 0, following)),
    ("loss", losses.rloo),
    ("loss", losses.discounted),
    ("loss", losses.summed_log_ratios),
]


@pytest.mark.parametrize("size", [2, 5])
@pytest.mark.parametrize(("kind", "fn"), CORRECT)
def test_correct_functions_pass_exactly(kind, fn, size):
    report = vs.audit(fn, kind=kind, size=size)
    assert report.verdict == "unbiased"
    assert (report.scale, report.exact, report.counterexample) == (1, True, ())


@pytest.mark.parametrize(
    ("kind", "fn"),
    [
        ("group", lambda rewards: rewards - 0.5),
        ("tokens", specimens.reward_to_go),
        ("tokens", specimens.token_gae),
        ("steps", specimens.gae),
        ("loss", losses.discounted),
    ],
)
def test_sound_functions_have_no_findings(kind, fn):
    assert vs.audit(fn, kind=kind).findings == ()


@pytest.mark.parametrize(
    ("kind", "fn"), [("loss", losses.kl_in_reward(0.1)), ("tokens", kl_in_advantage)]
)
def test_a_kl_term_is_judged_against_the_stated_objective(kind, fn):
    assert_unbiased(fn, kind, size=2, kl_coef=0.1)
    assert not vs.audit(fn, kind=kind, size=2, kl_coef=0.11).passed(up_to_scale=True)
    assert "kl_coef" in vs.audit(fn, kind=kind, size=2).summary


@pytest.mark.parametrize(
    ("kind", "fn", "size", "scale"),
    [
        ("group", specimens.centred, 2, 1 / 2),
        ("group", specimens.centred, 64, 63 / 64),
        ("group", lambda r: r - r[0], 4, 3 / 4),
        ("group", lambda r: 1.001 * r, 4, 1.001),
        ("group", lambda r: r / 8192, 4, 1 / 8192),
        ("group", lambda r: r * 1e200, 4, 1e200),
        ("tokens", specimens.by_group(specimens.centred), 8, 7 / 8),
        ("tokens", lambda r, m: specimens.reward_to_go(r, m) / m.size, 4, 1 / 72),
    ],
)
def test_one_constant_is_a_rescaling(kind, fn, size, scale):
    report = assert_unbiased(fn, kind, size=size, up_to_scale=True, ignore=["row order"])
    assert (report.verdict, report.scale) == ("rescaled", pytest.approx(scale))


def test_the_assertion_fails_with_the_report():
    with pytest.raises(AssertionError, match=r"(?s)RESCALED: centred.*0\.75 times.*no proof"):
        assert_unbiased(specimens.centred, kind="group")
    with pytest.raises(AssertionError, match="REVERSED"):
        assert_unbiased(specimens.grpo, kind="group", up_to_scale=True)


def test_a_finding_fails_the_assertion_unless_it_is_ignored_by_name():
    with pytest.raises(AssertionError, match="ignored by name: group of one"):
        assert_unbiased(specimens.rloo, kind="group", ignore=["padding"])
    for ignore in ("group of one", ["group of one", "padding"]):
        assert assert_unbiased(specimens.rloo, kind="group", ignore=ignore).findings


def test_the_stated_resolution_is_what_the_audit_sees():
    lottery = vs.audit(specimens.rloo, kind="group").problems[3]

    def off_by(share):  # only the lottery pays 10, and its gradient is 0.25 = 0.1 × 0.5 × 5
        return lambda r: specimens.rloo(r) + 5 * share * (r == 10)

    assert vs.audit(off_by(1.1 * lottery.resolution), kind="group").verdict != "unbiased"
    assert vs.audit(off_by(0.9 * lottery.resolution), kind="group").verdict == "unbiased"


def test_a_wrong_critic_is_reported_apart():
    def verdicts(fn):
        return {outcome.verdict for outcome in assert_unbiased(fn, "steps").wrong_critic}

    assert verdicts(specimens.monte_carlo) == {"unbiased"}
    assert "biased" in verdicts(specimens.gae)


@pytest.mark.parametrize(
    ("kind", "fn"),
    [
        ("group", specimens.rloo),
        ("tokens", specimens.by_group(specimens.rloo)),
        ("tokens", specimens.token_gae),
        ("steps", specimens.gae),
        ("rollout", specimens.gae),
        ("loss", losses.summed_log_ratios),
    ],
)
def test_the_reference_has_the_variance_of_its_own_estimator(kind, fn):
    for outcome in vs.audit(fn, kind=kind, size=3).problems:
        assert outcome.reference_variance == pytest.approx(outcome.variance, abs=1e-14)


def test_moments_agree_with_the_exact_engine():
    hard = vs.audit(specimens.grpo, kind="group", size=8).problems[1]
    policy = vs.Softmax.from_probabilities([[0.1, 0.9]])
    exact = vs.exact(vs.MDP.bandit([1, 0]), policy, vs.GRPO(8))
    assert (hard.mean[0], hard.variance) == pytest.approx((exact.mean[0, 0], exact.variance[0, 0]))


@pytest.mark.parametrize(
    "problem", battery.everything() + battery.divergence(), ids=lambda p: p.name
)
def test_the_truth_is_the_slope_of_the_objective(problem):
    kl_coef = 0.3 * (problem.gamma == 1)

    def objective(logit, shift):
        total = 0.0
        for episode in (e for prompt in problem.prompts for e in prompt):
            chance, earned, discount = episode.luck, 0.0, 1.0
            for step in (step for step in episode.steps if not step.masked):
                p = step.p
                if step.logit == logit:
                    p /= p + (1 - p) * np.exp(-np.sign(step.score) * shift)
                chance *= p
                earned += discount * step.reward - kl_coef * np.log(p / step.ref)
                discount *= problem.gamma
            total += chance * (earned + discount * (episode.tail or 0))
        return total / len(problem.prompts)

    table = EpisodeTable(problem, kl_coef)
    slopes = [(objective(name, 1e-5) - objective(name, -1e-5)) / 2e-5 for name in table.logits]
    assert table.gradient == pytest.approx(slopes, abs=1e-8)
    assert table.probability.sum() == pytest.approx(len(problem.prompts))


@pytest.mark.parametrize(
    ("kind", "fn"),
    [
        ("group", specimens.grpo),
        ("tokens", specimens.by_response_length),
        ("steps", specimens.next_episode_leaks),
        ("loss", losses.no_outer_discount),
    ],
)
def test_the_counterexample_adds_up_from_what_it_shows(kind, fn):
    examples = vs.audit(fn, kind=kind).counterexample
    assert examples
    for example in examples:
        scores = {episode.name: episode.scores for episode in example.episodes}
        mean = sum(
            batch.probability * advantages @ scores[name] / example.rows
            for batch in example.batches
            for name, advantages in zip(batch.episodes, batch.advantages, strict=True)
        )
        assert mean == pytest.approx(example.outcome.mean)
        assert len(example.batches) <= 6


def test_an_order_past_listing_is_sampled_without_accusing():
    report = vs.audit(specimens.neighbour_baseline, kind="group", size=13)
    assert (report.verdict, report.exact) == ("unbiased", False)
    assert vs.audit(lambda r: r - r[0], kind="group", size=13).scale == pytest.approx(12 / 13)


@pytest.mark.parametrize(
    ("fn", "noise", "verdict"),
    [
        (specimens.rloo, 1e-4, "unbiased"),
        (specimens.rloo, 1.0, "inconclusive"),
        (specimens.centred, 1e-4, "rescaled"),
        (specimens.grpo, 1.0, "reversed"),
    ],
)
def test_a_random_function_is_sampled(fn, noise, verdict, monkeypatch):
    monkeypatch.setattr(type(KINDS["group"]), "budget", 1000)
    rng = np.random.default_rng(0)
    report = vs.audit(lambda r: fn(r) + noise * rng.normal(size=4), kind="group")
    assert (report.verdict, report.exact) == (verdict, False)
    if fn is specimens.rloo:  # four scores of ±0.5, each with its own noise, over 1000 batches
        error = report.problems[0].standard_error[0]
        assert error == pytest.approx(noise / 4 / np.sqrt(1000), rel=0.15)


def test_a_baseline_from_earlier_calls_is_not_accused(monkeypatch):
    monkeypatch.setattr(type(KINDS["group"]), "budget", 1000)
    seen = [0.0]

    def moving_average(rewards):
        advantages = rewards - seen[0]
        seen[0] += 0.1 * advantages.mean()
        return advantages

    assert vs.audit(moving_average, kind="group").verdict in ("unbiased", "inconclusive")
