"""NumPy functions to audit: correct ones, and faults of the kinds that people ship."""

import numpy as np

# Kind "group"


def rloo(rewards):
    return rewards - (rewards.sum() - rewards) / (len(rewards) - 1)


def centred(rewards):
    return rewards - rewards.mean()


def grpo(rewards, eps=1e-6):
    return centred(rewards) / (rewards.std(ddof=1) + eps)


def grpo_without_eps(rewards):
    return grpo(rewards, eps=0)


def neighbour_baseline(rewards):
    return rewards - np.roll(rewards, 1)


def best_of_the_group(rewards):
    """What each response adds to the group's best reward, times the group's size."""
    others = [np.delete(rewards, i).max() for i in range(len(rewards))]
    return len(rewards) * (rewards.max() - np.array(others))


def pass_at_3(p):
    return 1 - (1 - p) ** 3


# Kind "tokens"


def by_group(advantages):
    def tokens(token_rewards, mask, group_ids):
        returns = (token_rewards * mask).sum(1)
        for group in np.unique(group_ids):
            returns[group_ids == group] = advantages(returns[group_ids == group])
        return returns[:, None] * mask

    return tokens


def by_response_length(token_rewards, mask, group_ids):
    return by_group(centred)(token_rewards, mask, group_ids) / mask.sum(1, keepdims=True)


def by_token_count(token_rewards, mask, group_ids):
    return by_group(centred)(token_rewards, mask, group_ids) * len(mask) / mask.sum()


def pooled_rloo(token_rewards, mask):
    return rloo((token_rewards * mask).sum(1))[:, None] * mask


def reward_to_go(token_rewards, mask):
    return (token_rewards * mask)[:, ::-1].cumsum(1)[:, ::-1]


def mean_over_steps(token_rewards, mask):
    return reward_to_go(token_rewards, mask) / mask.sum(1, keepdims=True)


def standardised_within_episode(token_rewards, mask):
    returns = np.ma.array(reward_to_go(token_rewards, mask), mask=mask == 0)
    spread = returns.std(1, keepdims=True) + 1e-8
    return ((returns - returns.mean(1, keepdims=True)) / spread).filled(0)


def mask_resets_return(token_rewards, mask):
    returns = token_rewards * mask
    for t in reversed(range(mask.shape[1] - 1)):
        returns[:, t] += returns[:, t + 1] * mask[:, t]
    return returns


def token_gae(token_level_rewards, values, response_mask, gamma, lam):
    advantages = np.zeros_like(values)
    for row, mask in enumerate(response_mask):
        following = trace = 0.0
        for t in np.flatnonzero(mask)[::-1]:
            delta = token_level_rewards[row, t] + gamma * following - values[row, t]
            advantages[row, t] = trace = delta + gamma * lam * trace
            following = values[row, t]
    return advantages, advantages + values


def padding_values_leak(token_rewards, values, mask, gamma):
    following = np.pad(values[:, 1:], [(0, 0), (0, 1)])
    return (token_rewards * mask + gamma * following - values) * mask


# Kind "steps"


def traced(deltas, ends, decay):
    advantages, trace = np.zeros(deltas.shape), 0.0
    for t in reversed(range(len(deltas))):
        advantages[t] = trace = deltas[t] + decay * trace * np.logical_not(ends[t])
    return advantages


def gae(rewards, values, next_values, terminated, truncated, gamma, lam=0.95):
    deltas = rewards + gamma * next_values * (1 - terminated) - values
    return traced(deltas, terminated + truncated, gamma * lam)


def monte_carlo(rewards, values, next_values, terminated, truncated, gamma):
    return gae(rewards, values, next_values, terminated, truncated, gamma, lam=1)


def limit_as_termination(rewards, values, next_values, terminated, truncated, gamma):
    return gae(rewards, values, next_values, np.maximum(terminated, truncated), truncated, gamma)


def wrong_bootstrap(rewards, values, next_values, terminated, truncated, gamma):
    following = np.where(truncated, values, next_values)
    return gae(rewards, values, following, terminated, truncated, gamma)


def double_bootstrap(rewards, values, next_values, terminated, truncated, gamma):
    rewards = rewards + gamma * next_values * truncated
    return gae(rewards, values, next_values, terminated, truncated, gamma)


def next_episode_leaks(rewards, values, next_values, terminated, truncated, gamma):
    return gae(
        rewards, values, np.append(values[1:], next_values[-1]), terminated, truncated, gamma
    )


def bootstraps_past_the_end(rewards, values, next_values, terminated, truncated, gamma):
    return gae(rewards, values, next_values, 0 * terminated, terminated + truncated, gamma)


def trace_crosses_the_limit(rewards, values, next_values, terminated, truncated, gamma):
    return gae(rewards, values, next_values, terminated, 0 * truncated, gamma)
