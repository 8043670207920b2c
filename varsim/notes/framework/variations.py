"""What experiments on bias vary: the critic, and the policy that acts."""

import math

import numpy as np

from varsim.common.arrays import Floats
from varsim.dynamics import values
from varsim.notes.framework.setting import standard_setting
from varsim.policies import Softmax
from varsim.problems import MDP


def blurred_critic(mdp: MDP, policy: Softmax, error: float, *, of: str = "V") -> Floats:
    """The exact critic, moved the share ``error`` of the way to its mean at each step."""
    exact = getattr(values(mdp, policy), of)
    mean = exact.mean((-2, -1) if of == "Q" else -1, keepdims=True)
    return exact + error * (mean - exact)


def shifted(policy: Softmax, lag: float) -> Softmax:
    """A tabular policy that favours action 0 by ``lag`` more than ``policy`` does, in logits."""
    logits = policy.logits
    return Softmax(logits + lag * (np.arange(logits.shape[1]) == 0))


def policies_apart(v: float) -> tuple[Softmax, Softmax]:
    """A target and a behaviour on two actions, whose ratio has variance ``v``.

    Up to v = 1/2 the behaviour is uniform, and the ratios are 1 ± sqrt(v). Beyond that the larger
    ratio grows rarer, which keeps the smaller above 0.
    """
    rare = min(0.5, 1 / (1 + 2 * v))
    p = rare + math.sqrt(v * rare * (1 - rare))
    return Softmax.from_probabilities([[p, 1 - p]]), Softmax.from_probabilities([[rare, 1 - rare]])


def standard_behavior(lag: float) -> Floats:
    """The probabilities of the standard setting's policy, ``shifted`` by ``lag``."""
    return shifted(standard_setting()[1], lag).probabilities()
