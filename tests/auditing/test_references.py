"""The shipped references have the moments of varsim's own estimators, and are clean themselves."""

import numpy as np
import pytest
import torch
from auditing.helpers import names, on

import varsim as vs
from varsim.auditing import advantages, losses
from varsim.auditing.episodes import Episode, Logit, Problem
from varsim.auditing.kinds import KINDS
from varsim.auditing.references import Reference
from varsim.auditing.signatures import Signature

# Quit for 0.5, or take 1 and go on to a second choice between 0 and 3.
TARGET, BEHAVIOR, PRIOR = (
    vs.Softmax.from_probabilities([[p, 1 - p], [q, 1 - q]])
    for p, q in [(0.7, 0.2), (0.5, 0.3), (0.4, 0.6)]
)


def twins(gamma=1.0, stale=False, kl=False):
    """One problem, as the audit writes it and as an MDP."""
    first = Logit("first", 0.7, old=0.5 if stale else None, ref=0.4 if kl else None)
    second = Logit("second", 0.2, old=0.3 if stale else None, ref=0.6 if kl else None)
    episodes = [
        Episode("quit", [first.no(0.5)]),
        Episode("wrong", [first.yes(1), second.no()]),
        Episode("right", [first.yes(1), second.yes(3)]),
    ]
    mdp = vs.MDP.from_outcomes(
        [0, 0, 1, 1],
        [0, 1, 0, 1],
        [1, 1, 1, 1],
        [1, 0, 0, 0],
        [1, 0.5, 3, 0],
        terminated=[False, True, True, True],
        horizon=2,
        gamma=gamma,
    )
    return Problem("", "", [episodes], gamma), mdp


def shipped(name, kind):
    return Reference(name, Signature(lambda *args: 0, KINDS[kind])).signature()


def assert_same_moments(found, mdp, estimator):
    exact = vs.exact(mdp, TARGET, estimator)
    assert found.mean[:2] == pytest.approx(exact.mean[:, 0], abs=1e-12)
    assert found.variance == pytest.approx(exact.variance[:, 0].sum())


@pytest.mark.parametrize(
    ("name", "kind", "estimator"),
    [
        ("grpo", "tokens", vs.GRPO(3, average=1)),
        ("grpo(eps=0.1, ddof=0)", "tokens", vs.GRPO(3, average=1, eps=0.1, ddof=0)),
        ("Dr. GRPO", "tokens", vs.DrGRPO(3, average=1)),
        ("rloo", "tokens", vs.RLOO(3, average=1)),
        ("rloo", "loss", vs.RLOO(3, average=1)),
        ("gspo", "loss", vs.GRPO(3, average="response")),
        ("ppo", "loss", vs.RLOO(3, average="batch", behavior=BEHAVIOR, clip=0.2)),
        ("dual-clip", "loss", vs.RLOO(3, average="batch", behavior=BEHAVIOR, clip=0.2)),
        ("cispo(clip_high=9)", "loss", vs.GRPO(3, average="batch", behavior=BEHAVIOR, clip=None)),
        ("dr_grpo", "loss", vs.DrGRPO(3, average=9, behavior=BEHAVIOR, clip=0.2)),
        ("grpo", "loss", vs.GRPO(3, average="response", behavior=BEHAVIOR, clip=0.2)),
        ("grpo(kl_coef=0.3)", "loss", vs.GRPO(3, average="response", reference=PRIOR, kl_coef=0.3)),
    ],
)
def test_group_methods(name, kind, estimator):
    problem, mdp = twins(stale=estimator.behavior is not None, kl=estimator.kl_coef > 0)
    assert_same_moments(on(problem, shipped(name, kind), kind, 3), mdp, estimator)


@pytest.mark.parametrize(
    ("name", "kind"),
    [("gae", "steps"), ("gae", "rollout"), ("gae", "tokens"), ("V-trace", "steps")],
)
def test_methods_with_a_wrong_critic(name, kind):
    problem, mdp = twins(gamma=0.9, stale=name != "gae")
    critic = vs.values(mdp, TARGET).V[:2].diagonal() / 2 + 1
    estimator = vs.GAE(critic, lam=0.75) if name == "gae" else vs.VTrace(BEHAVIOR, critic)
    signature = shipped(name if name == "gae" else f"{name}(lam=1)", kind)
    assert_same_moments(on(problem, signature, kind, 1, wrong_critic=True), mdp, estimator)


@pytest.mark.parametrize(
    ("loss", "ratios", "advantage", "weights"),
    [
        (losses.ppo, [0.5, 1.1, 4], 1, [0.5, 1.1, 0]),
        (losses.ppo, [0.5, 1.1, 4], -1, [0, -1.1, -4]),
        (losses.dual_clip, [0.5, 2, 4], -1, [0, -2, 0]),
        (losses.cispo, [0.5, 1.1, 4], -1, [-0.5, -1.1, -1.2]),
        (losses.gspo, [0.25, 0.5, 1], 1, [0.5, 0.5, 0.5]),
        (losses.gspo, [0.25, 0.5, 1], -1, [0, 0, 0]),
    ],
)
def test_clips_by_hand(loss, ratios, advantage, weights):
    log_probs = torch.tensor([ratios]).log().requires_grad_()
    ones = torch.ones(1, 3)
    loss(log_probs, 0 * ones, advantage * ones, ones).backward()
    assert -3 * log_probs.grad[0].numpy() == pytest.approx(weights)


@pytest.mark.parametrize(
    ("kind", "fn"),
    [
        *(("group", rule) for rule in (advantages.grpo, advantages.dr_grpo, advantages.rloo)),
        ("tokens", advantages.token_gae),
        ("rollout", advantages.gae),
        *(("loss", loss) for loss in (losses.dual_clip, losses.gspo, losses.cispo, losses.grpo)),
    ],
)
def test_they_have_no_findings(kind, fn):
    assert names(vs.audit(fn, kind=kind, size=3)) == []


@pytest.mark.parametrize(
    ("against", "words"),
    [
        ("gae", "no reference of kind 'group'; those are grpo, dr_grpo, rloo"),
        ("grpo(clip=1)", "its settings are: eps, ddof"),
        ("grpo(eps=-1)", "eps is -1"),
        ("grpo(eps=np.e)", "cannot read"),
        ("grpo(1)", "cannot read"),
        ("grpo(", "cannot read"),
        ("", "unknown reference"),
    ],
)
def test_bad_names(against, words):
    with pytest.raises(ValueError, match=words):
        vs.audit(np.positive, kind="group", against=against)
