"""Faults that only a fuller battery, a probe or a comparison shows, beside their correct twins."""

from functools import partial

import numpy as np
import pytest
import torch
from auditing import losses, specimens
from auditing.helpers import close, named, names, on

import varsim as vs
from varsim.auditing import advantages as reference
from varsim.auditing.episodes import TOOL_OUTPUT, Episode, Logit, Problem, Step
from varsim.testing import assert_same, assert_unbiased


@pytest.mark.parametrize("steps", [slice(2, 8), *(slice(t, t + 1) for t in range(9))])
def test_advantages_spoilt_at_any_step(steps):
    def spoilt(rewards, values, mask, gamma, lam):
        advantages, _ = specimens.token_gae(rewards, values, mask, gamma, lam)
        advantages[:, steps] *= -100
        return advantages

    assert vs.audit(spoilt, kind="tokens", size=2).verdict == "reversed"


def test_a_discount_that_counts_masked_tokens():
    def by_position(rewards, mask, gamma):
        return reference.accumulate((rewards * mask).T, np.full(mask.T.shape, gamma)).T

    act, gap = Logit("act"), [TOOL_OUTPUT] * 2
    episodes = [Episode("", [act.yes(), *gap, Step(1)]), Episode("", [act.no(), *gap, Step()])]
    found = on(Problem("", "", [episodes], gamma=0.5), by_position, "tokens", 1)
    assert (found.table.returns[0], found.weights[0, 0, 0]) == (0.5, 0.125)
    assert vs.audit(by_position, kind="tokens", size=2).verdict == "biased"


@pytest.mark.parametrize(
    ("change", "finding"),
    [
        (lambda ends, lam: (ends, 0.95), "lambda"),
        (lambda ends, lam: (ends, 1.0), "lambda"),
        (lambda ends, lam: (ends, 0.0), "lambda"),
        (lambda ends, lam: (ends, -lam), "lambda"),
        (lambda ends, lam: (0 * ends, lam), "packing"),
    ],
)
def test_faults_that_an_exact_critic_hides(change, finding):
    def gae(rewards, values, next_values, terminated, truncated, gamma, lam):
        ends, lam = change(terminated + truncated, lam)
        deltas = rewards + gamma * next_values * (1 - terminated) - values
        return specimens.traced(deltas, ends, gamma * lam)

    report = vs.audit(gae, kind="steps", size=2)
    assert report.verdict == "unbiased" and finding in names(report)
    assert vs.audit(gae, kind="steps", against="gae").verdict == "differs"


def ppo(log_probs, old_log_probs, advantages, mask, low=0.2, high=0.28, pessimistic=True):
    ratio = ((log_probs - old_log_probs) * mask).exp()
    gains = ratio.clamp(1 - low, 1 + high) * advantages
    gains = torch.minimum(gains, ratio * advantages) if pessimistic else gains
    return -(gains * mask).sum() / mask.sum().clamp(min=1)


@pytest.mark.parametrize("fault", [{"pessimistic": False}, {"low": 0.28, "high": 0.2}])
def test_a_broken_clip(fault):
    def stale_means(fn):
        return [o.mean[0] for o in vs.audit(fn, kind="loss", size=2).problems if o.stale]

    assert stale_means(partial(ppo, **fault)) != pytest.approx(stale_means(ppo))
    report = vs.audit(partial(ppo, **fault), kind="loss", against="ppo(clip_high=0.28)")
    assert [line.verdict for line in report.settings] == ["same", "same", "differs", "untested"]
    assert report.failure.inputs["log_probs"].shape == (1, 1)


def test_an_inverted_ratio_behind_a_default():
    def loss(log_prob, rewards, mask, old_log_prob=None, sign=1):
        old_log_prob = log_prob.detach() if old_log_prob is None else old_log_prob
        ratio = (sign * (log_prob - old_log_prob) * mask).sum(1).exp().detach()
        return -(ratio * (rewards * mask).sum(1) * (log_prob * mask).sum(1)).mean()

    assert assert_unbiased(loss, "loss", size=2).untested == ("sign",)
    assert not vs.audit(partial(loss, sign=-1), kind="loss", size=2).passed()


@pytest.mark.parametrize("kind", ["steps", "rollout"])
def test_v_trace_is_given_ratios_that_are_not_1(kind):
    report = vs.audit(reference.vtrace, kind=kind, size=2)
    lines = [line.verdict for line in report.settings]
    assert (lines, names(report)) == (["unbiased", "unbiased", "biased", "untested"], [])


@pytest.mark.parametrize("returned", [torch.Tensor.detach, torch.Tensor.item, lambda x: x, print])
def test_backward_inside_the_function(returned):
    def accumulate(log_probs, advantages, mask, first=0):
        total = 0
        for rows in torch.arange(len(mask)).split(2)[first:]:
            loss = -(advantages * log_probs * mask)[rows].sum() / len(mask)
            loss.backward()
            total = total + loss
        return None if returned is print else returned(total)

    assert_unbiased(accumulate, "loss", size=2)
    assert_same(accumulate, "rloo", "loss", size=2)
    if returned is torch.Tensor.detach:
        assert vs.audit(partial(accumulate, first=1), kind="loss", size=2).verdict == "biased"


@pytest.mark.parametrize(
    ("weight", "found"),
    [
        (lambda new, old, n: (new - old).exp().prod(1) ** (1 / n), True),
        (lambda new, old, n: new.exp().prod(1) / old.exp().prod(1), True),
        (lambda new, old, n: ((new - old).sum(1) / n).exp(), False),
        (lambda new, old, n: (new - old).sum(1).exp(), False),
    ],
)
def test_a_product_of_300_ratios_in_float32(weight, found):
    def loss(log_probs, old_log_probs, rewards, mask):
        ratio = weight(log_probs * mask, old_log_probs * mask, mask.sum(1).clamp(min=1))
        return -(ratio * (rewards * mask).sum(1)).mean()

    assert names(vs.audit(loss, kind="loss", size=2)) == ["length in float32"] * found


def test_a_running_product_that_cannot_recover_from_0():
    def weighted(rewards, mask, ratios):
        return np.where(mask, ratios, 1).cumprod(1)[:, -1:] * specimens.reward_to_go(rewards, mask)

    report = vs.audit(weighted, kind="tokens", size=2)
    assert (report.verdict, names(report)) == ("unbiased", ["length in float32"])


def test_exp_before_masking():
    (call,) = named(vs.audit(losses.clipped, kind="loss", size=2).findings, "extreme padding").calls
    assert call.inputs["old_log_probs"].min() == -200 and np.isnan(call.advantages).any()
    assert names(vs.audit(ppo, kind="loss", size=2)) == []


@pytest.mark.parametrize(
    ("kind", "fn", "found"),
    [
        ("tokens", specimens.mean_over_steps, ["empty row", "empty batch"]),
        ("loss", losses.token_mean, ["empty batch"]),
        ("loss", lambda lp, advantages, mask: -(lp * advantages)[mask > 0].mean(), ["empty batch"]),
    ],
)
def test_nothing_to_average(kind, fn, found):
    assert names(vs.audit(fn, kind=kind, size=2)) == found


def test_integer_rewards():
    def returns(rewards, values, next_values, terminated, truncated, gamma):
        result, following = np.zeros_like(rewards), 0.0
        for t in reversed(range(len(rewards))):
            following = 0 if terminated[t] else next_values[t] if truncated[t] else following
            result[t] = following = rewards[t] + gamma * following
        return result

    report = vs.audit(returns, kind="steps", size=2)
    floats, integers = named(report.findings, "integer rewards").calls
    assert (report.verdict, names(report)) == ("unbiased", ["integer rewards"])
    assert floats.advantages[:3] == close([0.81, 0.9, 1])
    assert integers.advantages[:3].tolist() == [0, 0, 1]


@pytest.mark.parametrize(("least", "found"), [(0, True), (1, False)])
def test_only_one_valid_reward(least, found):
    def rloo(rewards):
        others = max(np.isfinite(rewards).sum() - 1, least if np.isnan(rewards).any() else 1)
        return np.where(np.isnan(rewards), 0, rewards - (np.nansum(rewards) - rewards) / others)

    assert names(vs.audit(rloo, kind="group")) == ["missing rewards"] * found


def whitened(x):
    return (x - x.mean()) / (x.std() + 1e-8)


@pytest.mark.parametrize(
    ("outputs", "found"),
    [
        (lambda a, v, r: (a, a + v), False),
        (lambda a, v, r: (whitened(a), a + v), False),
        (lambda a, v, r: (a, {"mean": a.mean()}), False),
        (lambda a, v, r: (a, a - v), True),
        (lambda a, v, r: (a, a), True),
        (lambda a, v, r: (a, a + r), True),
        (lambda a, v, r: (a, 1.1 * a + v), True),
        (lambda a, v, r: (whitened(a), whitened(a) + v), True),
    ],
)
def test_value_targets(outputs, found):
    def gae(rewards, values, *rest):
        return outputs(specimens.gae(rewards, values, *rest), values, rewards)

    assert ("value targets" in names(vs.audit(gae, kind="steps", size=2))) == found


@pytest.mark.parametrize("wrong", ["next_values", "terminated", "rewards"])
def test_a_rollout_that_reads_another_column(wrong):
    def gae(rewards, values, next_values, terminated, truncated, gamma):
        given = dict(locals())
        given.pop("wrong")
        return specimens.gae(**given | {wrong: np.roll(given[wrong], 1, axis=1)})

    report = vs.audit(gae, kind="rollout", size=3)
    assert report.verdict in ("biased", "reversed") and "other environments" in names(report)


def test_a_rollout_whose_trace_is_cut_by_another_columns_flag():
    def gae(rewards, values, next_values, terminated, truncated, gamma, lam):
        deltas = rewards + gamma * next_values * (1 - terminated) - values
        return specimens.traced(deltas, (terminated + truncated)[:, :1], gamma * lam)

    assert "other environments" in names(vs.audit(gae, kind="rollout"))


def test_a_group_of_one_is_judged_alike_in_a_biased_loss_and_an_unbiased_one():
    for loss in (losses.rloo, losses.token_mean):
        assert "group of one" not in names(vs.audit(loss, kind="loss", size=2))
    raw_if_alone = vs.audit(lambda r: specimens.grpo(r) if len(r) > 1 else r, kind="group")
    assert "raw reward" in named(raw_if_alone.findings, "group of one").message
