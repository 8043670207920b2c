"""Code in the habits of public libraries: the correct stays clean, and the faulty is told."""

from functools import partial

import numpy as np
import pytest
import torch
from auditing import specimens
from auditing.helpers import names

import varsim as vs
from varsim.auditing import advantages
from varsim.auditing import losses as reference
from varsim.testing import assert_same, assert_unbiased


def buffer_gae(rewards, values, episode_starts, last_values, dones, gamma, gae_lambda):
    result, trace = np.zeros(rewards.shape), 0
    for t in reversed(range(len(rewards))):
        last = t == len(rewards) - 1
        alive = 1 - (dones if last else episode_starts[t + 1])
        delta = rewards[t] + gamma * alive * (last_values if last else values[t + 1]) - values[t]
        result[t] = trace = delta + gamma * gae_lambda * alive * trace
    return result, result + values


def flags_stored_late(rewards, values, dones, next_value, next_done, gamma, lam):
    return buffer_gae(rewards, values, dones, next_value, next_done, gamma, lam)


def flags_stored_at_once(rewards, values, dones, last_val, gamma, lam):
    return buffer_gae(rewards, values, np.roll(dones, 1, 0), last_val, dones[-1], gamma, lam)


@pytest.mark.parametrize("kind", ["steps", "rollout"])
@pytest.mark.parametrize("fn", [buffer_gae, flags_stored_late, flags_stored_at_once])
def test_a_buffer_with_one_last_value_is_taken_as_written(fn, kind):
    assert "added to the last reward" in assert_unbiased(fn, kind, size=2).summary
    assert_same(fn, "gae", kind, size=2)


@pytest.mark.parametrize("kind", ["steps", "rollout"])
def test_faults_in_such_a_buffer_are_told(kind):
    def off_by_one(rewards, values, dones, next_value, next_done, gamma, lam):
        return flags_stored_at_once(rewards, values, dones, next_value, gamma, lam)

    def unused(rewards, values, dones, last_val, gamma, lam):
        return flags_stored_at_once(rewards, values, dones, 0 * last_val, gamma, lam)

    assert vs.audit(off_by_one, kind=kind, size=2).verdict in ("biased", "reversed")
    assert names(vs.audit(unused, kind=kind, size=2)) == ["last values"]


def test_a_loss_with_no_mask_and_stored_log_probs_is_ppo():
    def loss(newlogprob, b_logprobs, mb_advantages, high=1.2):
        ratio = (newlogprob - b_logprobs).exp()
        return torch.max(-mb_advantages * ratio, -mb_advantages * ratio.clamp(0.8, high)).mean()

    assert "untested (it takes no mask)" in assert_same(loss, "ppo", "loss").summary
    assert vs.audit(partial(loss, high=1.3), kind="loss", against="ppo").verdict == "differs"


@pytest.mark.parametrize("rows", [16, 128])
def test_a_micro_batch_larger_than_the_usual_batch_is_filled(rows):
    def loop(log_probs, advantages, mask, weigh):
        parts = torch.arange(len(mask)).split(rows)
        for part in parts:
            share = len(part) / len(mask) if weigh else 1 / len(parts)
            (share * reference.reinforce(log_probs[part], advantages[part], mask[part])).backward()

    right, wrong = partial(loop, weigh=True), partial(loop, weigh=False)
    assert_unbiased(right, "loss", size=2)
    assert_same(right, "rloo", "loss")
    assert names(vs.audit(wrong, kind="loss", size=2)) == ["row order"]
    assert vs.audit(wrong, kind="loss", against="rloo").verdict == "differs"


def test_long_rows_and_large_rewards_are_compared():
    def chunked(rewards, values, mask, gamma, lam):
        chunks = (np.split(x, [64], axis=1) for x in (rewards, values, mask))
        parts = [part for part in zip(*chunks, strict=True) if part[0].size]
        return np.hstack([advantages.token_gae(*part, gamma, lam)[0] for part in parts])

    assert vs.audit(chunked, kind="tokens", against="gae").verdict == "differs"
    clipped = vs.audit(lambda r: specimens.rloo(r.clip(-100, 100)), kind="group", against="rloo")
    assert clipped.verdict == "differs"


@pytest.mark.parametrize(
    ("ratio", "bounds", "entropy", "found"),
    [
        (lambda new, old: new - old, (0.8, 1.2), 0.1, []),
        (lambda new, old: new - old, (1.2, 0.8), 0, ["no gradient"]),
        (lambda new, old: new.detach() - old, (0.8, 1.2), 0.1, ["no gradient"]),
        (lambda new, old: new + old, (0, 9), 0, ["ratio"]),
        (lambda new, old: new - new.detach(), (0.8, 1.2), 0, ["ratio"]),
    ],
)
def test_a_broken_ratio_is_a_finding_though_a_correct_clip_is_biased_too(
    ratio, bounds, entropy, found
):
    def loss(log_probs, old_log_probs, advantages, mask):
        r = (ratio(log_probs, old_log_probs) * mask).exp()
        gain = torch.min(r * advantages, r.clamp(*bounds) * advantages) - entropy * log_probs**2
        return -(gain * mask).sum(1).mean()

    assert names(vs.audit(loss, kind="loss", size=2)) == found


def test_targets_that_are_wrong_but_agree_with_the_advantages_are_a_finding():
    def vtrace(rewards, values, next_values, terminated, truncated, gamma, ratios):
        onward = gamma * (1 - terminated) * (1 - truncated)
        deltas = rewards + gamma * (1 - terminated) * next_values - values
        gaps = advantages.accumulate(deltas + values, onward)
        return np.minimum(ratios, 1) * (deltas + onward * np.append(gaps[1:], 0)), values + gaps

    assert "value targets" in names(vs.audit(vtrace, kind="steps", size=2))


@pytest.mark.parametrize(
    ("share", "found"), [(1, []), (0, []), (-1, ["baseline"]), (3, ["baseline"])]
)
def test_a_baseline_that_is_worse_than_none_is_a_finding(share, found):
    report = vs.audit(lambda r: r - share * (r.sum() - r) / max(len(r) - 1, 1), kind="group")
    assert (report.verdict, names(report)) == ("unbiased", found)


def test_dividing_by_lam_is_a_finding():
    def gae(rewards, values, next_values, terminated, truncated, gamma, lam):
        return advantages.gae(rewards, values, next_values, terminated, truncated, gamma, 1 / lam)

    assert names(vs.audit(gae, kind="steps", size=2)) == ["lambda"]
