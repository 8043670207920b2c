"""Functions are called as they are written, and their accidents are reported with the input."""

import json
import sys
from functools import partial

import numpy as np
import pytest
import torch
from auditing import losses, specimens
from auditing.helpers import names

import varsim as vs
from varsim.auditing.kinds import KINDS
from varsim.auditing.signatures import Signature
from varsim.testing.assertions import assert_unbiased


def keyed_by_group(scores: torch.Tensor, response_mask, index, epsilon=1e-6, config=None, **kwargs):
    """Tensors as keys would put every row in a group of its own."""
    returns, rows = scores.sum(dim=-1), {}
    for row, key in enumerate(index):
        rows.setdefault(key, []).append(row)
    for group in rows.values():
        returns[group] = returns[group] - returns[group].mean()
    return returns[:, None] * response_mask, returns


def wants_tensor_ids(rewards, mask, group_ids):
    same = (group_ids[:, None] == group_ids).float()
    returns = rewards.masked_fill(~mask, 0).sum(dim=1)
    return (returns - same @ returns / same.sum(1))[:, None] * mask


def wants_integer_mask(rewards, mask, group_ids):
    padding = (1 - mask).sum(dim=1)  # not for booleans
    return keyed_by_group(rewards[:, : mask.shape[1] - padding.min() + 2], mask, group_ids)


@pytest.mark.parametrize("fn", [keyed_by_group, wants_tensor_ids, wants_integer_mask])
def test_tensors_and_their_types_are_found_by_trying(fn):
    report = vs.audit(fn, kind="tokens", size=2)
    assert (report.verdict, report.scale) == ("rescaled", pytest.approx(0.5))
    assert "tensors" in report.called_with


def test_a_function_that_needs_tensors_only_on_some_batches():
    def guarded(r):
        return torch.zeros_like(r) if r.max() > 50 and r.min() == r.max() else r - r.mean()

    assert vs.audit(guarded, kind="group").verdict == "rescaled"


def test_code_that_runs_on_both_gets_what_its_file_imports():
    namespace = {"torch": torch}
    exec("def standardised(r): return (r - r.mean()) / (r.std() + 1e-6)", namespace)
    lottery = vs.audit(namespace["standardised"], kind="group").problems[3]
    assert lottery.mean[0] == pytest.approx(-0.16206, abs=1e-5)  # with ddof 1


@pytest.mark.parametrize(
    ("kind", "fn"),
    [
        ("group", lambda values: values - 1),
        ("group", lambda r, scale=1.0, *, flip=False: scale * r),
        ("group", np.positive),
        ("group", torch.nn.Identity()),
        ("tokens", lambda r, mask=None: specimens.reward_to_go(r, mask)),
        ("steps", lambda *args: specimens.gae(*args)),
        (
            "steps",
            lambda gamma, lam, r, nv, d, t, values: specimens.gae(r, values, nv, d, t, gamma, lam),
        ),
        ("steps", lambda r, values, *rest: specimens.gae(r, values, *rest)),
        ("steps", lambda r, v, nv, d, t, eps=0, *, gamma=0.1: specimens.gae(r, v, nv, d, t, gamma)),
        ("steps", lambda r, v, nv, d, t, g: specimens.gae(r, v, nv * ~d, 0, d | t, g)),
        ("steps", lambda r, v, nv, d, t: specimens.gae(r, v, nv, d, t, 1.0)),
        ("loss", lambda *args: (losses.rloo(*args), {"metric": 1})),
        ("loss", lambda lp, r, m, ids: losses.rloo(lp.mul_(1), r, m, ids) if r.any() else 0.0),
    ],
)
def test_signatures(kind, fn):
    assert_unbiased(fn, kind, size=2)


def test_a_lam_that_the_user_bound_is_kept():
    report = vs.audit(partial(specimens.gae, lam=1.0), kind="steps")
    assert {outcome.verdict for outcome in report.wrong_critic} == {"unbiased"}


def test_a_loss_is_differentiated_even_under_no_grad():
    with torch.no_grad():
        assert_unbiased(losses.rloo, "loss", size=2)


def test_a_built_in_group_size_is_not_mistaken_for_pooling():
    def four(rewards, mask):
        returns = (rewards * mask).sum(1).reshape(-1, 4)
        return (returns - (returns.sum(1, keepdims=True) - returns) / 3).reshape(-1, 1) * mask

    report = vs.audit(four, kind="tokens")
    assert (report.verdict, names(report)) == ("unbiased", ["row order"])


def test_a_function_that_raises_is_shown_the_input():
    def fussy(rewards):
        if rewards.max() > 50:
            raise ValueError("too large\x1b[31m")
        return rewards

    report = vs.audit(fussy, kind="group")
    assert report.verdict == "failed"
    assert report.failure.inputs["rewards"].max() == 100
    assert "too large" in report.summary and "test_calling.py:" in report.summary
    assert "100" in str(report) and "\x1b" not in str(report)


def test_the_error_shown_is_the_functions_own_not_a_wrong_guess_at_its_types():
    report = vs.audit(lambda r, mask: r.sum(dim=1) * mask, kind="tokens")
    assert "must match the size" in report.summary


@pytest.mark.parametrize(
    ("kind", "fn", "words"),
    [
        ("group", lambda r: r[:, None] - r, "shape (4, 4)"),
        ("group", lambda r: None, "returned None"),
        ("group", lambda r: sys.exit(0), "SystemExit"),
        ("tokens", lambda r: r.sum(1), "shape (8,)"),
        ("loss", lambda lp, r: -(lp * r), "one number"),
        ("loss", lambda lp, r: lp.sum().item(), "must be a tensor"),
    ],
)
def test_wrong_outputs(kind, fn, words):
    report = vs.audit(fn, kind=kind)
    assert (report.verdict, report.passed(up_to_scale=True)) == ("failed", False)
    assert words in report.summary
    assert json.loads(json.dumps(report.to_dict()))["failure"]["inputs"]["rewards"]


@pytest.mark.parametrize("change", [np.ndarray.__isub__, torch.Tensor.sub_])
def test_a_changed_input_is_reported_and_spoils_nothing(change):
    report = vs.audit(lambda rewards: change(rewards, 0.5), kind="group")
    (finding,) = report.findings
    assert (report.verdict, finding.name) == ("unbiased", "changed input")
    assert set(finding.calls[0].inputs["rewards"]) <= {0, 1}


def test_nan_on_padding_is_a_finding():
    report = vs.audit(lambda r, mask: specimens.reward_to_go(r, mask) / mask, kind="tokens")
    assert (report.verdict, [f.name for f in report.findings]) == ("unbiased", ["NaN on padding"])


@pytest.mark.parametrize(
    ("fn", "options", "error", "words"),
    [
        (specimens.rloo, {"timeout": 0}, ValueError, "timeout is 0"),
        (3, {}, TypeError, "fn must be a function"),
        (specimens.rloo, {"kind": "groups"}, ValueError, "Did you mean 'group'"),
        (specimens.rloo, {"size": 0}, ValueError, "size is 0"),
        (specimens.rloo, {"size": 65}, ValueError, "at most 64"),
        (specimens.rloo, {"kl_coef": np.nan}, ValueError, "kl_coef is nan"),
        (specimens.reward_to_go, {}, TypeError, "needs 'mask'"),
        (lambda: 0, {}, TypeError, "no required parameter"),
    ],
)
def test_bad_arguments(fn, options, error, words):
    with pytest.raises(error, match=words):
        vs.audit(fn, **{"kind": "group"} | options)


def test_without_pytorch(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    monkeypatch.setitem(sys.modules, "jax", None)
    assert_unbiased(specimens.rloo, "group", ignore="group of one")
    assert vs.audit(lambda r: r.missing, kind="group").verdict == "failed"
    with pytest.raises(ImportError, match="needs PyTorch"):
        vs.audit(lambda log_probs: 0, kind="loss")


def test_a_fault_comes_with_the_parameters_whose_names_do_not_fit():
    report = vs.audit(lambda rewards, advantages: advantages, kind="tokens", size=2)
    assert "`advantages` got mask." in report.summary


@pytest.mark.parametrize(
    ("kind", "parameters", "given"),
    [
        ("tokens", "mask, rewards", "mask rewards"),
        ("tokens", "token_level_rewards, response_mask, index", "rewards mask group_ids"),
        ("tokens", "r, m, tool_mask=None, completion_mask=None", "rewards mask"),
        (
            "steps",
            "r, value, dones, discount=0.9, gae_lambda=0.9",
            "rewards values terminated gamma lam",
        ),
        ("steps", "lmbda, reward, done, terminated", "lam rewards dones terminated"),
        ("steps", "r, v, log_rhos=None, rho=1.0", "rewards values log_ratios"),
        ("loss", "old_log_prob, log_prob, adv, m", "old_log_probs log_probs advantages mask"),
        ("loss", "per_token_logps, r, ref_per_token_logps", "log_probs rewards ref_log_probs"),
        ("loss", "x, r, *, behaviour_logp=None", "log_probs rewards old_log_probs"),
    ],
)
def test_the_usual_spellings(kind, parameters, given):
    assert Signature(eval(f"lambda {parameters}: 0"), KINDS[kind]).takes == given.split()


def test_a_setting_beside_the_advantages_is_not_given_the_rewards():
    with pytest.raises(TypeError, match="needs 'config'"):
        vs.audit(lambda log_prob, advantages, mask, config: 0, kind="loss")


def test_every_parameter_that_was_never_varied_is_named():
    def gae(r, v, nv, d, t, gamma, gae_lambda, whiten=False, weights=None, **rest):
        return specimens.gae(r, v, nv, d, t, gamma, gae_lambda)

    report = vs.audit(partial(gae, gae_lambda=0.9), kind="steps", size=2)
    assert report.untested == ("gae_lambda", "whiten", "weights")
    assert "never varied: gae_lambda, whiten, weights." in str(report)
    assert vs.audit(lambda r, gamma: r, kind="group").untested == ("gamma",)
    assert vs.audit(specimens.gae, kind="steps", size=2).untested == ()


@pytest.mark.parametrize(
    ("loss", "one_a_response"),
    [
        (lambda lp, advantages, mask: -(advantages * lp * mask).sum(1).mean(), False),
        (lambda lp, advantages, mask: -(advantages * (lp * mask).sum(1)).mean(), True),
        (lambda lp, advantages, mask: -(advantages[:, None] * lp * mask).sum() / len(lp), True),
        (lambda lp, advantages: {"loss": -(advantages * lp).sum(1).mean()}, False),
    ],
)
def test_a_loss_is_handed_advantages_in_the_shape_that_it_means(loss, one_a_response):
    report = assert_unbiased(loss, "loss", size=2)
    assert ("one advantage a response" in report.called_with) == one_a_response


def test_parameters_in_order_are_not_questioned():
    report = vs.audit(lambda token_rewards, response_mask: -token_rewards, kind="tokens", size=2)
    assert report.verdict == "reversed" and "signature" not in report.summary


def test_a_bias_from_half_precision_is_put_down_to_it():
    def leave_one_out(r: torch.Tensor):
        return (r - (r.sum() - r) / (len(r) - 1)).bfloat16()

    report = vs.audit(leave_one_out, kind="group")
    assert report.verdict == "biased" and "16-bit" in report.summary
