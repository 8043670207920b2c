"""The headline tells settings apart, and says truly what becomes of a bias in a large batch."""

from functools import partial

import numpy as np
import pytest
from auditing import losses, specimens
from auditing.helpers import named

import varsim as vs
from varsim.auditing import advantages, battery, growth, large_batches
from varsim.auditing import losses as reference
from varsim.auditing.calling import Subject
from varsim.auditing.kinds import KINDS
from varsim.auditing.libraries import Convention
from varsim.auditing.signatures import Signature
from varsim.auditing.watchdog import Watchdog


def whitened(rewards, mask):
    returns = (rewards * mask).sum(1)
    return ((returns - returns.mean()) / (returns.std(ddof=1) + 1e-6))[:, None] * mask


def lines(report):
    return [(line.verdict, line.large_batch) for line in report.settings]


def test_five_settings_of_one_loss_get_five_headlines():
    def loss(log_probs, rewards, mask, group_ids, old_log_probs, rule, average):
        own = advantages.by_group(rule, rewards.numpy(), mask.numpy(), group_ids)
        return reference.ppo(log_probs, old_log_probs, mask.new_tensor(own), mask, average=average)

    reports = {
        (rule.__name__, average): vs.audit(partial(loss, rule=rule, average=average), kind="loss")
        for rule, average in [
            (advantages.grpo, "response"),
            (advantages.grpo, "batch"),
            (advantages.grpo, "width"),
            (advantages.dr_grpo, "batch"),
            (advantages.dr_grpo, "width"),
        ]
    }
    assert len({report.summary for report in reports.values()}) == 5
    cured = [("rescaled", None), ("rescaled", None), ("biased", "stays"), ("untested", None)]
    assert lines(reports["dr_grpo", "width"]) == cured
    blameless = [key for key, r in reports.items() if "as with equal lengths" in r.summary]
    assert blameless == [("grpo", "width")]


@pytest.mark.parametrize(
    ("kind", "fn", "trend"),
    [
        ("tokens", specimens.by_token_count, "fades"),
        ("tokens", specimens.by_response_length, "stays"),
        ("tokens", whitened, "fades"),
        ("tokens", specimens.by_group(specimens.grpo), "stays"),
        ("tokens", lambda r, m: whitened(r, m) / m.sum(1, keepdims=True) ** 0.1, "stays"),
        ("tokens", lambda r, m: specimens.reward_to_go(r, m) / m.sum(1)[:, None] ** 0.001, "stays"),
        ("loss", losses.token_mean, "fades"),
        ("loss", losses.no_outer_discount, "stays"),
        ("steps", lambda *a: specimens.grpo(specimens.gae(*a)), "fades"),
        ("rollout", specimens.limit_as_termination, "stays"),
    ],
)
def test_a_bias_fades_or_stays(kind, fn, trend):
    line = named(vs.audit(fn, kind=kind).settings, "uneven lengths")
    assert line.large_batch == trend
    assert f"{trend} with 256" in str(line) and "(sampled" in str(line)


def test_only_a_factor_that_follows_the_length_is_put_down_to_it():
    def fresh(fn):
        return str(vs.audit(fn, kind="tokens", size=2).settings[0])

    assert "rescaled by 0.5 at length 1 but 0.0556 at length 9" in fresh(specimens.by_token_count)
    doubled_at_3 = fresh(lambda r, m: specimens.reward_to_go(r, m) * (1 + (m.sum(1) == 3))[:, None])
    assert doubled_at_3.startswith("fresh samples: biased")


def test_training_is_said_to_get_worse_only_if_a_large_batch_goes_downhill_too():
    small, lasting = (
        vs.audit(fn, kind="tokens") for fn in (whitened, specimens.by_group(specimens.grpo))
    )
    assert small.verdict == lasting.verdict == "reversed"
    assert "batch of 8, but uphill" in small.summary and "worse" not in str(small)
    assert "makes the policy worse" in lasting.summary


def test_a_slow_function_is_followed_on_fewer_problems_and_the_report_says_so(monkeypatch):
    monkeypatch.setattr(large_batches, "_SECONDS", 0)
    line = named(vs.audit(specimens.by_token_count, kind="tokens").settings, "uneven lengths")
    assert "fades with 256 prompts (sampled, on 1 of 4 problems)" in str(line)


def test_a_function_that_takes_no_large_batch_leaves_that_open():
    report = vs.audit(lambda r, m: whitened(r.reshape(8, -1), m), kind="tokens")
    assert named(report.settings, "fresh samples").large_batch == "unknown"
    assert "worse" not in report.summary and "fades" not in report.summary


@pytest.mark.parametrize("fn", [specimens.by_response_length, specimens.by_group(specimens.grpo)])
def test_a_large_batch_agrees_with_listing_where_groups_do_not_interact(fn):
    kind = KINDS["tokens"]
    subject = Subject(Signature(fn, kind), Convention(), Watchdog(20))
    tables = [kind.table(p) for p in (battery.lottery("lottery", 10), *battery.several_steps())]
    listed = vs.audit(fn, kind="tokens").problems
    for m in large_batches._measure(subject, tables, 4, 256, 20, np.random.default_rng(0)):
        gap = np.abs(m.mean - named(listed, m.table.problem.name).mean)
        assert (gap <= 5 * m.standard_error + 1e-12).all()
        assert (m.standard_error < 0.1 * np.abs(m.mean).max()).all()


@pytest.mark.parametrize("name", ["k1", "k3"])
def test_a_faulty_kl_term_stays_on_its_own_line(name):
    report = vs.audit(losses.kl_in_loss(name, 0.1), kind="loss", size=2, kl_coef=0.1)
    assert [v for v, _ in lines(report)] == ["unbiased", "unbiased", "untested", "biased"]
    assert str(report).splitlines()[1:6].count("  fresh samples: unbiased") == 1


def test_a_correct_kl_term_is_not_blamed_for_the_advantages():
    def loss(log_probs, rewards, mask, ref_log_probs):
        penalty = 0.1 * (log_probs - ref_log_probs).detach()
        return -(((2 * rewards - penalty) * mask).sum(1) * (log_probs * mask).sum(1)).mean()

    report = vs.audit(loss, kind="loss", size=2, kl_coef=0.1)
    assert report.verdict == "biased"
    assert [v for v, _ in lines(report)] == ["rescaled", "rescaled", "untested", "unbiased"]


def test_a_bias_that_fades_is_said_to_even_beside_one_that_stays():
    summary = vs.audit(reference.ppo, kind="loss", size=2).summary
    assert "fades as the batch grows, but see the line for stale samples." in summary


def test_the_figures_for_larger_batches_are_those_of_plain_simulation(monkeypatch):
    monkeypatch.setattr(growth, "_SECONDS", np.inf)
    report = vs.audit(whitened, kind="tokens")
    rng = np.random.default_rng(1)
    sizes = [g for g in report.growth if g.problem == "lottery"]
    assert [g.prompts for g in sizes] == [2, 16, 256] and "AS THE BATCH GROWS" in str(report)
    for g in sizes:
        shape = (400_000 // g.prompts, 2 * g.prompts)  # the other half of the rows is the filler
        gamble = rng.random(shape) < 0.5
        returns = np.hstack([np.where(gamble, 10 * (rng.random(shape) < 0.2), 1), np.zeros(shape)])
        white = (returns - returns.mean(1)[:, None]) / (returns.std(1, ddof=1)[:, None] + 1e-6)
        factors = (white[:, : shape[1]] * (gamble - 0.5)).mean(1) / 0.25
        error = np.hypot(factors.std() / np.sqrt(len(factors)), g.factor_error or 0)
        assert abs(g.factor - factors.mean()) < 4 * error < 0.1


@pytest.mark.parametrize(
    ("fn", "fades"), [(specimens.by_token_count, True), (specimens.by_response_length, False)]
)
def test_the_turn_of_a_token_mean_fades_and_that_of_a_mean_by_response_does_not(fn, fades):
    small, _, large = (g for g in vs.audit(fn, kind="tokens").growth if "uneven" in g.setting)
    assert abs(large.turn - (0 if fades else small.turn)) < 4 * large.turn_error < small.turn
