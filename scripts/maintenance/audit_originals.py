"""Correct functions of every kind, in several algebraic forms, for audit_mutants.py to spoil.

Each stands alone, and its name starts with its kind.
"""

import numpy as np
import torch

# These are biased on purpose. All the others are unbiased.
BIASED = {"group_grpo", "steps_vtrace", "loss_ppo", "loss_dual_clip", "loss_gspo", "loss_cispo"}
KL_COEF = {"loss_kl_in_reward": 0.1}
# The functions that are the same as a shipped reference.
SAME_AS = {
    "group_rloo_by_sum": "rloo",
    "group_rloo_by_centring": "rloo",
    "group_rloo_by_differences": "rloo",
    "group_grpo": "grpo",
    "tokens_rloo_by_loop": "rloo",
    "tokens_rloo_by_matrix": "rloo",
    "tokens_gae": "gae",
    "steps_gae": "gae",
    "steps_gae_by_sums": "gae",
    "steps_lambda_return": "gae",
    "steps_vtrace": "vtrace",
    "rollout_gae": "gae",
    "rollout_gae_by_column": "gae",
    "loss_rloo": "rloo",
    "loss_micro_batches": "rloo",
    "loss_ppo": "ppo(clip_high=0.28)",
    "loss_dual_clip": "dual_clip",
    "loss_gspo": "gspo(clip_low=0.1, clip_high=0.15)",
    "loss_cispo": "cispo(clip_low=0.5, clip_high=1)",
}


def group_rloo_by_sum(rewards):
    return rewards - (rewards.sum() - rewards) / max(len(rewards) - 1, 1)


def group_rloo_by_centring(rewards):
    size = len(rewards)
    if size == 1:
        return rewards
    return (rewards - rewards.mean()) * size / (size - 1)


def group_rloo_by_differences(rewards):
    differences = rewards[:, None] - rewards[None, :]
    return differences.sum(1) / max(len(rewards) - 1, 1)


def group_constant_baseline(rewards):
    return rewards - 0.5


def group_grpo(rewards):
    if rewards.max() == rewards.min():
        return 0.0 * rewards
    return (rewards - rewards.mean()) / (rewards.std(ddof=1) + 1e-6)


def tokens_rloo_by_loop(rewards, mask, group_ids):
    returns = (rewards * mask).sum(1)
    advantages = np.zeros(len(returns))
    for group in np.unique(group_ids):
        own = returns[group_ids == group]
        advantages[group_ids == group] = own - (own.sum() - own) / max(len(own) - 1, 1)
    return advantages[:, None] * mask


def tokens_rloo_by_matrix(rewards, mask, group_ids):
    returns = (rewards * mask).sum(1)
    others = (group_ids[:, None] == group_ids) - np.eye(len(returns))
    return (returns - others @ returns / np.maximum(others.sum(1), 1))[:, None] * mask


def tokens_whole_return(rewards, mask):
    return (rewards * mask).sum(1, keepdims=True) * mask


def tokens_reward_to_go(rewards, mask, gamma):
    returns, running = np.zeros(rewards.shape), 0.0
    for t in reversed(range(rewards.shape[1])):
        running = np.where(mask[:, t] > 0, rewards[:, t] + gamma * running, running)
        returns[:, t] = running
    return returns * mask


def tokens_gae(rewards, values, mask, gamma, lam):
    advantages, following, trace = np.zeros(rewards.shape), 0.0, 0.0
    for t in reversed(range(rewards.shape[1])):
        live = mask[:, t]
        delta = rewards[:, t] + gamma * following - values[:, t]
        trace = live * (delta + gamma * lam * trace) + (1 - live) * trace
        following = live * values[:, t] + (1 - live) * following
        advantages[:, t] = trace * live
    return advantages, advantages + values


def steps_gae(rewards, values, next_values, terminated, truncated, gamma, lam):
    advantages, trace = np.zeros(len(rewards)), 0.0
    for t in reversed(range(len(rewards))):
        delta = rewards[t] + gamma * next_values[t] * (1 - terminated[t]) - values[t]
        trace = delta + gamma * lam * (1 - max(terminated[t], truncated[t])) * trace
        advantages[t] = trace
    return advantages, advantages + values


def steps_gae_by_sums(rewards, values, next_values, terminated, truncated, gamma, lam):
    deltas = rewards + gamma * np.where(terminated > 0, 0, next_values) - values
    advantages = np.zeros(len(rewards))
    for t in range(len(rewards)):
        for u in range(t, len(rewards)):
            advantages[t] = advantages[t] + (gamma * lam) ** (u - t) * deltas[u]
            if terminated[u] or truncated[u]:
                break
    return advantages


def steps_lambda_return(rewards, values, next_values, terminated, truncated, gamma, lam):
    returns = np.zeros(len(rewards))
    for t in reversed(range(len(rewards))):
        if terminated[t]:
            returns[t] = rewards[t]
        elif truncated[t] or t == len(rewards) - 1:
            returns[t] = rewards[t] + gamma * next_values[t]
        else:
            returns[t] = rewards[t] + gamma * ((1 - lam) * next_values[t] + lam * returns[t + 1])
    return returns - values, returns


def steps_weighted_td(rewards, values, next_values, terminated, truncated, gamma, log_ratios):
    advantages, log_weight = np.zeros(len(rewards)), 0.0
    for t in range(len(rewards)):
        log_weight = log_weight + log_ratios[t]
        delta = rewards[t] + gamma * next_values[t] * (1 - terminated[t]) - values[t]
        advantages[t] = np.exp(log_weight) * delta
        if terminated[t] or truncated[t]:
            log_weight = 0.0
    return advantages


def steps_vtrace(rewards, values, next_values, terminated, truncated, gamma, rhos):
    advantages, targets = np.zeros(len(rewards)), np.zeros(len(rewards))
    for t in reversed(range(len(rewards))):
        rho, discount = min(rhos[t], 1.0), gamma * (1 - terminated[t])
        ends = terminated[t] or truncated[t] or t == len(rewards) - 1
        following = next_values[t] if ends else targets[t + 1]
        delta = rho * (rewards[t] + discount * next_values[t] - values[t])
        targets[t] = values[t] + delta + discount * rho * (following - next_values[t])
        advantages[t] = rho * (rewards[t] + discount * following - values[t])
    return advantages, targets


def rollout_gae(rewards, values, next_values, terminated, truncated, gamma, gae_lambda):
    advantages, trace = np.zeros(rewards.shape), 0.0
    deltas = rewards + gamma * next_values * (1 - terminated) - values
    onward = 1 - np.maximum(terminated, truncated)
    for t in reversed(range(len(rewards))):
        trace = deltas[t] + gamma * gae_lambda * onward[t] * trace
        advantages[t] = trace
    return advantages, advantages + values


def rollout_gae_by_column(rewards, values, next_values, terminated, truncated, gamma, lam):
    advantages = np.zeros(rewards.shape)
    for n in range(rewards.shape[1]):
        trace = 0.0
        for t in reversed(range(rewards.shape[0])):
            if terminated[t, n] or truncated[t, n]:
                trace = 0.0
            following = 0.0 if terminated[t, n] else next_values[t, n]
            trace = rewards[t, n] + gamma * following - values[t, n] + gamma * lam * trace
            advantages[t, n] = trace
    return advantages


def loss_rloo(log_probs, rewards, mask, group_ids):
    returns = (rewards * mask).sum(1)
    others = (group_ids[:, None] == group_ids).to(returns.dtype) - torch.eye(len(returns))
    advantages = returns - others @ returns / others.sum(1).clamp(min=1)
    return -(advantages * (log_probs * mask).sum(1)).mean()


def loss_discounted(log_probs, rewards, mask, gamma):
    discount = gamma ** (mask.cumsum(1) - mask)
    to_go = (discount * rewards * mask).flip(1).cumsum(1).flip(1)
    return -(to_go * log_probs * mask).sum(1).mean()


def loss_summed_log_ratios(log_probs, old_log_probs, rewards, mask):
    ratio = ((log_probs - old_log_probs) * mask).sum(1).exp()
    return -(ratio * ((rewards * mask).sum(1) - 0.5)).mean()


def loss_kl_in_reward(log_probs, rewards, mask, ref_log_probs):
    shaped = rewards - 0.1 * (log_probs - ref_log_probs).detach()
    return -((shaped * mask).sum(1) * (log_probs * mask).sum(1)).mean()


def loss_micro_batches(log_probs, advantages, mask):
    total = 0.0
    for start in range(0, len(mask), 3):
        rows = slice(start, start + 3)
        loss = -(advantages[rows] * log_probs[rows] * mask[rows]).sum() / len(mask)
        loss.backward()
        total = total + loss.detach()
    return total


def loss_ppo(old_log_prob, log_prob, advantages, response_mask):
    ratio = ((log_prob - old_log_prob) * response_mask).exp()
    losses = torch.maximum(-advantages * ratio, -advantages * ratio.clamp(1 - 0.2, 1 + 0.28))
    return (losses * response_mask).sum() / response_mask.sum().clamp(min=1)


def loss_dual_clip(log_probs, old_log_probs, advantages, mask):
    ratio = torch.where(mask > 0, log_probs - old_log_probs, 0).exp()
    ratio = torch.where(advantages > 0, ratio.clamp(max=1.2), ratio.clamp(0.8, 3.0))
    return -(ratio * advantages * mask).sum() / mask.sum().clamp(min=1)


def loss_gspo(log_probs, old_log_probs, advantages, mask):
    ratio = (((log_probs - old_log_probs) * mask).sum(1) / mask.sum(1).clamp(min=1)).exp()
    return -torch.minimum(ratio * advantages, ratio.clamp(0.9, 1.15) * advantages).mean()


def loss_cispo(log_probs, old_log_probs, advantages, mask):
    weight = (log_probs - old_log_probs).exp().clamp(0.5, 2.0).detach()
    return -(weight * advantages * log_probs * mask).sum() / mask.sum().clamp(min=1)


ORIGINALS = {
    name: fn
    for name, fn in list(globals().items())
    if name.startswith(("group_", "tokens_", "steps_", "rollout_", "loss_"))
}
