"""PyTorch losses to audit."""

import torch


def leave_one_out(returns, group_ids):
    others = (group_ids[:, None] == group_ids).to(returns.dtype) - torch.eye(len(returns))
    return returns - others @ returns / others.sum(1).clamp(min=1)


def rloo(log_probs, token_rewards, mask, group_ids):
    advantages = leave_one_out((token_rewards * mask).sum(1), group_ids)
    return -(advantages * (log_probs * mask).sum(1)).mean()


def token_mean(log_probs, token_rewards, mask, group_ids):
    return rloo(log_probs, token_rewards, mask, group_ids) * len(mask) / mask.sum()


def unmasked(log_probs, token_rewards, mask):
    return -((token_rewards * mask).sum(1) * log_probs.sum(1)).mean()


def column_against_row(log_probs, token_rewards, mask):
    return -(token_rewards.sum(1, keepdim=True) * (log_probs * mask).sum(1)).mean()


def discounted(log_probs, token_rewards, mask, gamma, outer=True):
    discount = gamma ** (mask.cumsum(1) - mask)
    to_go = (discount * token_rewards * mask).flip(1).cumsum(1).flip(1)
    return -(to_go / (1 if outer else discount) * log_probs * mask).sum(1).mean()


def no_outer_discount(log_probs, token_rewards, mask, gamma):
    return discounted(log_probs, token_rewards, mask, gamma, outer=False)


def summed_log_ratios(log_probs, token_rewards, mask, group_ids, old_log_probs):
    ratio = ((log_probs - old_log_probs) * mask).sum(1).exp()
    return -(ratio * leave_one_out((token_rewards * mask).sum(1), group_ids)).mean()


def clipped(log_probs, token_rewards, mask, group_ids, old_log_probs):
    ratio = (log_probs - old_log_probs).exp()
    advantages = leave_one_out((token_rewards * mask).sum(1), group_ids)[:, None]
    surrogate = torch.minimum(ratio * advantages, ratio.clamp(0.8, 1.2) * advantages)
    return -(surrogate * mask).sum(1).mean()


def kl_in_reward(beta):
    def loss(log_probs, token_rewards, mask, group_ids, ref_log_probs):
        shaped = token_rewards - beta * (log_probs - ref_log_probs).detach()
        return rloo(log_probs, shaped, mask, group_ids)

    return loss


def kl_in_loss(name, beta):
    def loss(log_probs, token_rewards, mask, group_ids, ref_log_probs):
        x = log_probs - ref_log_probs
        k3, ratio = torch.expm1(-x) + x, (x - x.detach()).exp()
        kl = {"k1": x, "k2": x**2 / 2, "k3": k3, "k3 ratio": k3 * ratio}[name]
        return rloo(log_probs, token_rewards, mask, group_ids) + beta * (kl * mask).sum(1).mean()

    return loss
