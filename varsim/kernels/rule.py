"""A ``Recursion`` as arrays, and the arithmetic that its three samplers share."""

from typing import Any, NamedTuple

import numpy as np

from varsim.common.arrays import Floats
from varsim.kernels.jit import inlined
from varsim.kernels.ledger import Places

GAIN, TRACE, TD, CARRY, RATIO, REWARD, STD, LAST_VALUE = range(8)  # the rows of `Rule.table`
CAUSAL, WHOLE, VALUE = range(3)  # what a draw is: W * G_0, W * (B_0 - b) * sum psi, or W * B_0 - b


class Rule(NamedTuple):
    """For WHOLE, gain is 0 and carry is 1, and 1 is added to each weight."""

    kind: int
    horizon: int
    gamma: float
    baseline: float  # b
    plain: bool  # whether all branches have the same factors, with no td, ratio or offset
    noisy: bool
    even_noise: bool  # whether all branches have the same std
    has_critic: bool
    table: Floats  # [8, K or at least WIDTH]; LAST_VALUE is B_T, if an episode stops on the branch
    places: Places  # [K]
    critic: Floats  # [steps or 1, S + 1]
    offset: Floats  # [steps or 1, pairs or at least WIDTH]


@inlined
def row(table: Floats, t: int | np.uintp) -> Any:
    """Where step t begins, in a flattened table that may have one row for all steps."""
    return np.uintp(t) * np.uintp(table.shape[1] * (len(table) > 1))


@inlined
def step_back(reward: Any, V: Any, later_B: Any, gamma: float, trace: Any) -> tuple[Any, Any]:
    """q_t - V_t, and B_t but for its td term; for numbers or for vectors."""
    surplus = reward - V
    return surplus + gamma * later_B, V + trace * surplus + (trace * gamma) * later_B


@inlined
def scale(rule: Rule, B: Any, W: Any) -> Any:
    """What an episode's weights are multiplied by."""
    if rule.kind == CAUSAL:
        return W
    return W * (B - rule.baseline) if rule.kind == WHOLE else W * B - rule.baseline
