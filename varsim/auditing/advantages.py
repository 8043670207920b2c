"""Reference advantage functions, in NumPy. Time is the first axis of a rollout."""

from collections.abc import Callable

import numpy as np

from varsim.common.arrays import Floats, Ints


def dr_grpo(rewards: Floats) -> Floats:
    """Liu et al. 2025: r_i - mean(r)."""
    shifted = rewards - rewards[0]  # so that equal rewards give exactly 0
    return shifted - shifted.mean()


def grpo(rewards: Floats, eps: float = 1e-6, ddof: int = 1) -> Floats:
    """Shao et al. 2024: (r_i - mean(r)) / (std(r) + eps), and 0 if the rewards are equal."""
    centred = dr_grpo(rewards)
    return centred / (centred.std(ddof=ddof) + eps) if centred.any() else centred


def rloo(rewards: Floats) -> Floats:
    """Kool et al. 2019: r_i minus the mean of the others. A group of one has no baseline."""
    size = len(rewards)
    return dr_grpo(rewards) * size / (size - 1) if size > 1 else 1.0 * rewards


def by_group(
    rule: Callable[[Floats], Floats], rewards: Floats, mask: Floats, group_ids: Ints
) -> Floats:
    """``[B, L]``: ``rule`` on each group's returns, repeated on every unmasked token."""
    returns, advantages = (rewards * mask).sum(1), np.empty(len(rewards))
    for group in np.unique(group_ids):
        advantages[group_ids == group] = rule(returns[group_ids == group])
    return advantages[:, None] * mask


def gae(
    rewards: Floats,
    values: Floats,
    next_values: Floats,
    terminated: Floats,
    truncated: Floats,
    gamma: float = 1.0,
    lam: float = 0.95,
) -> tuple[Floats, Floats]:
    """Schulman et al. 2016: A_t = delta_t + gamma lam A_{t+1}, and the value targets A + V."""
    deltas = rewards + gamma * (1 - terminated) * next_values - values
    advantages = accumulate(deltas, gamma * lam * (1 - terminated) * (1 - truncated))
    return advantages, advantages + values


def token_gae(
    rewards: Floats, values: Floats, mask: Floats, gamma: float = 1.0, lam: float = 0.95
) -> tuple[Floats, Floats]:
    """``gae`` on rows of tokens. A masked token is no step, and the last one terminates."""
    following = accumulate((values * mask).T, 1 - mask.T).T  # at the next unmasked token
    deltas = mask * (rewards + gamma * np.pad(following[:, 1:], [(0, 0), (0, 1)]) - values)
    advantages = mask * accumulate(deltas.T, np.where(mask, gamma * lam, 1.0).T).T
    return advantages, advantages + values


def vtrace(
    rewards: Floats,
    values: Floats,
    next_values: Floats,
    terminated: Floats,
    truncated: Floats,
    ratios: Floats,
    gamma: float = 1.0,
    lam: float = 1.0,
    rho_cap: float = 1.0,
    trace_cap: float = 1.0,
) -> tuple[Floats, Floats]:
    """Espeholt et al. 2018: rho_t (r_t + gamma v_{t+1} - V_t), and the value targets v.

    v_t - V_t = rho_t delta_t + gamma c_t (v_{t+1} - V_{t+1}), with rho_t = min(rho_cap, ratio)
    and c_t = lam min(trace_cap, ratio).
    """
    rho, c = np.minimum(ratios, rho_cap), lam * np.minimum(ratios, trace_cap)
    deltas = rewards + gamma * (1 - terminated) * next_values - values
    onward = gamma * (1 - terminated) * (1 - truncated)
    corrections = accumulate(rho * deltas, onward * c)
    following = np.concatenate([corrections[1:], 0 * corrections[:1]])
    return rho * (deltas + onward * following), values + corrections


def accumulate(terms: Floats, decay: Floats) -> Floats:
    """x_t = terms_t + decay_t x_{t+1}, backwards along the first axis."""
    total = np.array(terms, float)
    for t in reversed(range(len(total) - 1)):
        total[t] += decay[t] * total[t + 1]
    return total
