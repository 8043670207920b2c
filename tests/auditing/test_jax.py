import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from auditing import losses
from auditing.helpers import names

import varsim as vs
from varsim.testing import assert_same, assert_unbiased


def rloo(log_probs, rewards, mask, group_ids):
    returns = (rewards * mask).sum(1)
    others = (group_ids[:, None] == group_ids) - jnp.eye(len(returns))
    advantages = returns - others @ returns / jnp.maximum(others.sum(1), 1)
    return -(advantages * (log_probs * mask).sum(1)).mean(), {"note": "metrics"}


def test_a_loss():
    assert "JAX" in assert_unbiased(rloo, "loss", size=2).called_with
    assert_same(rloo, losses.rloo, kind="loss", size=2)


def test_a_compiled_loss_with_a_fault_on_padding():
    @jax.jit
    def ppo(log_probs, old_log_probs, advantages, mask):
        ratio = jnp.exp(log_probs - old_log_probs)
        gains = jnp.minimum(ratio * advantages, jnp.clip(ratio, 0.8, 1.2) * advantages)
        return -(gains * mask).sum(1).mean()

    report = vs.audit(ppo, kind="loss", size=2)
    assert [line.verdict for line in report.settings[:3]] == ["unbiased", "unbiased", "biased"]
    assert names(report) == ["extreme padding"]
    assert_same(ppo, "ppo(average=sum)", kind="loss", size=2)


def test_a_scan_over_a_rollout():
    def gae(rewards, values, next_values, terminated, truncated, gamma, lam):
        def step(trace, inputs):
            trace = inputs[0] + gamma * lam * inputs[1] * trace
            return trace, trace

        deltas = rewards + gamma * next_values * (1 - terminated) - values
        onward = (1 - terminated) * (1 - truncated)
        return jax.lax.scan(step, 0 * deltas[0], (deltas, onward), reverse=True)[1]

    assert "JAX" in assert_unbiased(gae, "rollout", size=2).called_with


def test_a_function_that_cannot_be_compiled():
    def baseline(rewards):
        return jnp.asarray(rewards) - (0.5 if rewards.max() < np.inf else 0)

    assert_unbiased(baseline, "group", size=2)


def test_an_index_past_the_end_is_not_excused_by_jax():
    assert vs.audit(lambda r: r - r[9], kind="group").verdict == "failed"
    assert vs.audit(eval("lambda lp: lp[9].sum()", {}), kind="loss").verdict == "failed"


def test_compiling_does_not_freeze_what_a_function_remembers():
    signs = itertools.cycle([1.0, -1.0])
    report = vs.audit(lambda r: jnp.asarray(r) * next(signs), kind="group", against=np.positive)
    assert "same output twice" in report.summary


@pytest.mark.parametrize(
    ("loss", "words"),
    [(lambda lp: jnp.exp(lp), "one number"), (lambda lp: jnp.sum(lp @ lp), "test_jax.py")],
)
def test_a_failure_is_the_functions_own(loss, words):
    report = vs.audit(loss, kind="loss")
    assert report.verdict == "failed" and words in report.summary
