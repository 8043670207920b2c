"""Reference policy losses. Each runs on PyTorch tensors and on JAX arrays, all ``[B, L]``.

``average`` says what the sum over tokens is divided by: "batch", the batch's unmasked tokens;
"response", B times each response's own length; "width", B times L; or "sum", B alone.
"""

from typing import Any

from varsim.auditing.libraries import namespace, stop_gradient

AVERAGES = ("batch", "response", "width", "sum")


def ppo(
    log_probs: Any,
    old_log_probs: Any,
    advantages: Any,
    mask: Any,
    clip_low: float = 0.2,
    clip_high: float = 0.2,
    average: str = "batch",
) -> Any:
    """Schulman et al. 2017: min(ratio A, clip(ratio, 1 - clip_low, 1 + clip_high) A)."""
    ratio = _ratio(log_probs, old_log_probs, mask)
    return _mean_loss(_clipped(ratio, advantages, clip_low, clip_high), mask, average)


def dual_clip(
    log_probs: Any,
    old_log_probs: Any,
    advantages: Any,
    mask: Any,
    clip_low: float = 0.2,
    clip_high: float = 0.2,
    cap: float = 3.0,
    average: str = "batch",
) -> Any:
    """Ye et al. 2020: PPO's term, but no less than cap × A where A is negative."""
    xp = namespace(log_probs)
    term = _clipped(_ratio(log_probs, old_log_probs, mask), advantages, clip_low, clip_high)
    term = xp.where(advantages < 0, xp.maximum(term, cap * advantages), term)
    return _mean_loss(term, mask, average)


def gspo(
    log_probs: Any,
    old_log_probs: Any,
    advantages: Any,
    mask: Any,
    clip_low: float = 3e-4,
    clip_high: float = 4e-4,
    average: str = "response",
) -> Any:
    """Zheng et al. 2025: PPO's term, with the geometric mean of a response's ratios."""
    mean = ((log_probs - old_log_probs) * mask).sum(1) / mask.sum(1).clip(min=1)
    ratio = namespace(log_probs).exp(mean)[:, None]
    return _mean_loss(_clipped(ratio, advantages, clip_low, clip_high), mask, average)


def cispo(
    log_probs: Any,
    old_log_probs: Any,
    advantages: Any,
    mask: Any,
    clip_low: float = 1.0,
    clip_high: float = 0.2,
    average: str = "batch",
) -> Any:
    """MiniMax 2025: A log pi, weighted by the clipped ratio, which is held constant."""
    weight = _ratio(log_probs, old_log_probs, mask).clip(1 - clip_low, 1 + clip_high)
    return _mean_loss(stop_gradient(weight) * advantages * log_probs, mask, average)


def grpo(
    log_probs: Any,
    old_log_probs: Any,
    advantages: Any,
    mask: Any,
    ref_log_probs: Any,
    clip_low: float = 0.2,
    clip_high: float = 0.2,
    kl_coef: float = 0.0,
    average: str = "response",
) -> Any:
    """Shao et al. 2024: PPO's term minus kl_coef (x - log x - 1), with x = reference / policy."""
    k3 = _ratio(ref_log_probs, log_probs, mask) - (ref_log_probs - log_probs) - 1
    policy = ppo(log_probs, old_log_probs, advantages, mask, clip_low, clip_high, average)
    return policy + _mean_loss(-kl_coef * k3, mask, average)


def reinforce(log_probs: Any, advantages: Any, mask: Any, average: str = "sum") -> Any:
    """A log pi, with no ratio."""
    return _mean_loss(advantages * log_probs, mask, average)


def _ratio(log_top: Any, log_bottom: Any, mask: Any) -> Any:
    return namespace(log_top).exp((log_top - log_bottom) * mask)  # padding could overflow


def _clipped(ratio: Any, advantages: Any, low: float, high: float) -> Any:
    clipped = ratio.clip(1 - low, 1 + high)
    return namespace(ratio).minimum(ratio * advantages, clipped * advantages)


def _mean_loss(gains: Any, mask: Any, average: str) -> Any:
    lengths = {
        "batch": mask.sum().clip(min=1) / len(mask),
        "response": mask.sum(1).clip(min=1),
        "width": mask.shape[1],
        "sum": 1,
    }
    return -((gains * mask).sum(1) / lengths[average]).mean()
