"""What experiments on bias vary: the problem, the critic and the policy that acts."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from varsim.common import checks
from varsim.common.arrays import Floats
from varsim.dynamics import values
from varsim.notes.framework.setting import standard_setting
from varsim.policies import Softmax
from varsim.problems import MDP


def chosen_setting(mdp: MDP | None, policy: Softmax | None, **standard: Any) -> tuple[MDP, Softmax]:
    """The caller's problem, by default under the uniform policy, or else the standard setting."""
    if mdp is None:
        mdp, default = standard_setting(**standard)
    else:
        default = Softmax(np.zeros(checks.instance("mdp", mdp, MDP).shape))
    return mdp, policy or default


def blurred_critic(mdp: MDP, policy: Softmax, error: float, *, of: str = "V") -> Floats:
    """The exact critic, moved the share ``error`` of the way to its mean at each step."""
    exact = getattr(values(mdp, policy), of)
    mean = exact.mean((-2, -1) if of == "Q" else -1, keepdims=True)
    return exact + checks.number("critic_error", error) * (mean - exact)


def shifted(policy: Softmax, lag: float) -> Softmax:
    """A tabular policy that favours action 0 by ``lag`` more than ``policy`` does, in logits."""
    logits = policy.logits
    return Softmax(logits + checks.number("lag", lag, -20, 20) * (np.arange(logits.shape[1]) == 0))


def ascending(name: str, given: Sequence[Any], check: Any, *limits: float) -> tuple[Any, ...]:
    """The distinct entries of a parameter that holds several numbers, in rising order."""
    entries = np.atleast_1d(np.asarray(given, object))
    checks.count(f"the length of {name}", len(entries), 1, 100)
    return tuple(sorted({check(f"{name}[{i}]", x, *limits) for i, x in enumerate(entries)}))
