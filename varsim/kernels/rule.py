"""A ``Recursion`` as arrays, and the arithmetic that its three samplers share."""

from typing import Any, NamedTuple

import numpy as np

from varsim.common.arrays import Floats
from varsim.kernels.jit import inlined
from varsim.kernels.vectors import Vector, convert, gather, splat
from varsim.kernels.walk import Words

# The rows of `Rule.table`. For each plain int, numba would compile a helper anew.
GAIN, TRACE, TD, CARRY, RATIO, REWARD, STD, LAST_VALUE = np.arange(8)
CAUSAL, WHOLE, VALUE = range(3)  # what a draw is: W * G_0, W * (B_0 - b) * sum psi, or W * B_0 - b


class Rule(NamedTuple):
    """For WHOLE, gain is 0 and carry is 1, and 1 is added to each weight."""

    kind: int
    horizon: int
    gamma: float
    baseline: float  # b
    plain: bool  # whether all branches have the same factors, with no td, ratio or offset
    noisy: bool
    reweighted: bool  # whether the carry varies, or the ratio is not 1
    varying: int  # a bit for each row of the table that differs between branches
    has_critic: bool
    has_offset: bool
    table: Floats  # [8, K or at least WIDTH]; LAST_VALUE is B_T, if an episode stops on the branch
    states: Words  # [K], as is the next
    pairs: Words
    critic: Floats  # [steps or 1, S + 1]
    offset: Floats  # [steps or 1, pairs or at least WIDTH]


@inlined
def row(table: Floats, t: int) -> int:
    """Where step t begins, in a flattened table that may have one row for all steps."""
    return t * (table.shape[1] * (len(table) > 1))


@inlined
def varies(rule: Rule, which: np.intp) -> bool:
    return rule.varying >> which & 1 == 1


@inlined
def coefficient(rule: Rule, which: np.intp, k: Vector) -> Vector:
    """A row of the table at the branches ``k``. Look-ups are what a step costs, so most skip it."""
    if varies(rule, which):
        return gather(rule.table, which * rule.table.shape[1], k)
    return splat(rule.table[which, 0], np.float64)


@inlined
def step_back(reward: Any, V: Any, later_B: Any, gamma: float, trace: Any) -> tuple[Any, Any]:
    """q_t - V_t, and B_t but for its td term; for numbers or for vectors."""
    surplus = reward - V
    return surplus + gamma * later_B, V + trace * surplus + (trace * gamma) * later_B


@inlined
def weigh_step(
    rule: Rule, k: Vector, t: int, noise: Vector, later_B: Vector, later_V: Vector
) -> tuple[Vector, Vector, Vector]:
    """weight_t, B_t and V_t, on the branches ``k``."""
    reward = coefficient(rule, REWARD, k) + coefficient(rule, STD, k) * convert(noise, np.float64)
    V = splat(0, np.float64)
    if rule.has_critic:
        V = gather(rule.critic, row(rule.critic, t), gather(rule.states, 0, k))
    constant = np.float64(rule.kind == WHOLE)
    if rule.plain:
        advantage, B = step_back(reward, V, later_B, rule.gamma, rule.table[TRACE, 0])
        return rule.table[GAIN, 0] * advantage + constant, B, V
    advantage, B = step_back(reward, V, later_B, rule.gamma, coefficient(rule, TRACE, k))
    weight = coefficient(rule, GAIN, k) * advantage + constant
    if rule.has_offset:
        weight += gather(rule.offset, row(rule.offset, t), gather(rule.pairs, 0, k))
    return weight, B + coefficient(rule, TD, k) * (reward + rule.gamma * later_V - V), V


@inlined
def scale(rule: Rule, B: Any, W: Any) -> Any:
    """What an episode's weights are multiplied by."""
    if rule.kind == CAUSAL:
        return W
    return W * (B - rule.baseline) if rule.kind == WHOLE else W * B - rule.baseline
