from functools import partial

import numpy as np
import pytest
import torch
from auditing import losses, specimens

import varsim as vs
from varsim.auditing import losses as reference
from varsim.testing import assert_same


def test_the_smallest_input_shows_the_difference_when_called_by_hand():
    report = vs.audit(specimens.trace_crosses_the_limit, kind="steps", against=specimens.gae)
    inputs = report.failure.inputs
    assert (report.verdict, len(inputs["rewards"]), report.passed()) == ("differs", 2, False)
    mine, theirs = specimens.trace_crosses_the_limit(**inputs), specimens.gae(**inputs)
    assert mine.tolist() == report.failure.advantages.tolist()
    assert theirs.tolist() == report.other_call.advantages.tolist()
    assert abs(mine - theirs).max() > 0.1


def test_the_assertion_fails_with_that_input():
    with pytest.raises(AssertionError, match=r"(?s)DIFFERS.*0\.75 times that.*SMALLEST INPUT"):
        assert_same(specimens.centred, "rloo", kind="group")


@pytest.mark.parametrize("size", [2, 3, 7, 64])
def test_float32_is_no_difference_but_another_eps_is(size):
    def grpo(rewards, eps):
        return specimens.grpo(rewards.astype(np.float32), eps)

    assert_same(partial(grpo, eps=1e-6), "grpo", kind="group", size=size)
    assert_same(lambda r: specimens.rloo(r.astype(np.float32)), "rloo", kind="group", size=size)
    assert vs.audit(partial(grpo, eps=1e-4), kind="group", against="grpo").verdict == "differs"


@pytest.mark.parametrize("loss", [reference.ppo, reference.gspo])
def test_a_loss_in_float32_is_the_same_and_a_slightly_wider_clip_is_not(loss):
    def single(log_probs, old_log_probs, advantages, mask):
        return loss(*(x.float() for x in (log_probs, old_log_probs, advantages, mask))) + 7

    assert_same(single, loss.__name__, kind="loss")
    wider = partial(loss, clip_high=1.25 * loss.__defaults__[1])
    assert vs.audit(wider, kind="loss", against=loss.__name__).verdict == "differs"


def test_a_mean_over_each_micro_batch_is_not_the_mean_over_the_batch():
    def accumulate(log_probs, old_log_probs, advantages, mask, weigh):
        for rows in torch.arange(len(mask)).chunk(2):
            share = mask[rows].sum() / mask.sum() if weigh else 0.5
            parts = (x[rows] for x in (log_probs, old_log_probs, advantages, mask))
            (share * reference.ppo(*parts)).backward()

    assert_same(partial(accumulate, weigh=True), reference.ppo, kind="loss")
    report = vs.audit(partial(accumulate, weigh=False), kind="loss", against=reference.ppo)
    assert [line.verdict for line in report.settings[:2]] == ["same", "differs"]
    assert report.failure.inputs["mask"].sum(1).tolist() in ([1, 2], [2, 1])


def test_another_average_is_recognised():
    report = vs.audit(losses.clipped, kind="loss", against="ppo")
    assert report.verdict == "differs" and "It is the same as" in report.summary
    assert_same(losses.clipped, report.summary.split("same as ")[1].split(".\n")[0], kind="loss")


def test_a_kl_term_is_compared_only_where_there_is_one():
    with_kl = partial(reference.grpo, kl_coef=0.04)
    assert_same(with_kl, "grpo", kind="loss", size=2, kl_coef=0.04)
    report = vs.audit(with_kl, kind="loss", size=2, against="grpo")
    assert [line.verdict for line in report.settings] == ["same", "same", "same", "differs"]
    report = assert_same(partial(reference.ppo, average="response"), "grpo", kind="loss", size=2)
    assert report.settings[3].verdict == "untested"


def test_the_reference_takes_the_lam_that_the_user_bound():
    assert "lam" in assert_same(partial(specimens.gae, lam=0.3), "gae", kind="steps").untested
    assert_same(specimens.monte_carlo, "gae(lam=1)", kind="rollout")
    assert vs.audit(specimens.monte_carlo, kind="steps", against="gae").verdict == "differs"


def test_value_targets_are_compared():
    report = vs.audit(lambda *a: (specimens.gae(*a), a[1]), kind="steps", against="gae")
    assert report.verdict == "differs" and "Only the value targets" in report.summary


def test_a_built_in_batch_size_is_compared_at_that_size():
    def rloo(rewards, mask):
        returns = (rewards * mask).sum(1).reshape(2, 4)
        return (returns - (returns.sum(1, keepdims=True) - returns) / 3).reshape(8, 1) * mask

    assert "other shapes" in assert_same(rloo, "rloo", kind="tokens").summary


def test_a_random_function_is_said_to_be_so():
    rng = np.random.default_rng(0)
    report = vs.audit(lambda r: r + rng.normal(), kind="group", against=np.positive)
    assert report.verdict == "differs" and "same output twice" in report.summary


@pytest.mark.parametrize("fn", [np.zeros_like, lambda r: r * np.nan, lambda r: r * np.inf])
def test_a_degenerate_function_differs_on_either_side(fn):
    for mine, other in [(fn, specimens.rloo), (specimens.rloo, fn)]:
        assert vs.audit(mine, kind="group", against=other).verdict == "differs"


def test_a_failure_names_the_function_that_failed():
    report = vs.audit(specimens.rloo, kind="group", against=lambda r: r[9])
    assert report.verdict == "failed" and "the function compared with rloo" in report.summary


def test_bad_requests():
    with pytest.raises(TypeError, match="against must be a function"):
        vs.audit(specimens.rloo, kind="group", against=3)
    with pytest.raises(ValueError, match="not both"):
        vs.audit(specimens.rloo, kind="group", against="rloo", objective="log")
