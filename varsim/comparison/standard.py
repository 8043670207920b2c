"""The estimators that are compared by default, and how others are spelt on the command line."""

import ast
import re
from dataclasses import fields
from typing import Any

import numpy as np

from varsim import estimators
from varsim.common import checks
from varsim.estimators import (
    GAE,
    GRPO,
    RLOO,
    TD,
    DoublyRobust,
    DrGRPO,
    Estimator,
    ImportanceWeighted,
    Reinforce,
    RewardToGo,
)
from varsim.lqg import LQG, Gaussian, Pathwise
from varsim.policies import Softmax
from varsim.problems import MDP

STANDARD: dict[str, Estimator] = {
    "reinforce": Reinforce(),
    "reinforce-mean": Reinforce("mean"),
    "reinforce-optimal": Reinforce("optimal"),
    "reward-to-go": RewardToGo(),
    "value-baseline": RewardToGo("value"),
    "optimal-baseline": RewardToGo("optimal"),
    "no-outer-discount": RewardToGo("value", outer_discount=False),
    "gae": GAE("value", 0.9),
    "td": TD("value"),
    "rloo": RLOO(8),
    "dr-grpo": DrGRPO(8),
    "grpo": GRPO(8),
    "pathwise": Pathwise(),
}

_CLASSES = {
    name.lower(): kind
    for name, kind in vars(estimators).items()
    if isinstance(kind, type) and issubclass(kind, Estimator) and kind is not Estimator
} | {"pathwise": Pathwise}


def standard_for(mdp: MDP | LQG, *, large: bool) -> list[Estimator]:
    """The standard estimators of the gradient that suit a problem."""
    unfit = (
        ["optimal-baseline", "rloo", "dr-grpo", "grpo"] if isinstance(mdp, LQG) else ["pathwise"]
    )
    if mdp.gamma == 1:
        unfit.append("no-outer-discount")
    if large:  # an optimal baseline takes exact second moments
        unfit += ["reinforce-optimal", "optimal-baseline"]
    return [estimator for name, estimator in STANDARD.items() if name not in unfit]


def default_policy(mdp: MDP | LQG) -> Softmax | Gaussian:
    """Uniform over the available actions, or a standard normal action whatever the state."""
    if isinstance(mdp, LQG):
        return Gaussian(0)
    return Softmax(np.zeros(checks.instance("mdp", mdp, MDP).shape))


def off_policy(behavior: Softmax) -> dict[str, Estimator]:
    """The standard estimators of J."""
    return {
        "whole trajectory": ImportanceWeighted(behavior, estimand="J"),
        "per-decision": ImportanceWeighted(behavior, "per-decision", estimand="J"),
        "doubly robust": DoublyRobust(behavior),
        "marginal": DoublyRobust(behavior, 0, "marginal"),
    }


def label(estimator: Estimator) -> str:
    """The call that makes ``estimator``, without the keyword of its first argument."""
    first = next((field.name for field in fields(estimator)), "")
    return repr(estimator).replace(f"({first}=", "(", 1)


def parse_estimator(text: str, words: dict[str, Any]) -> Estimator:
    """An estimator as the command line spells it.

    Parameters
    ----------
    text : str
        A name from ``STANDARD``, or a call such as ``GAE(value, lam=0.5)``, which is never run.
        An argument is a literal or a bare word.
    words : dict
        What some bare words stand for. Any other is a string.

    Returns
    -------
    Estimator

    Examples
    --------
    >>> parse_estimator("gae(value, lam=0.5)", {})
    GAE(critic='value', lam=0.5)
    """
    if "(" not in text:
        name = text.strip().lower().replace("_", "-")
        alike = (key for key in STANDARD if key.replace("-", "") == name)
        return STANDARD[checks.choice("estimator", next(alike, name), STANDARD)]

    def value(node: ast.expr) -> Any:
        word = ast.unparse(node).replace(" ", "")
        if re.fullmatch("[a-z][a-z-]*", word):
            return (words | {"true": True, "false": False, "none": None}).get(word, word)
        return ast.literal_eval(node)

    try:
        call = ast.parse(text.strip(), mode="eval").body
        if not (isinstance(call, ast.Call) and isinstance(call.func, ast.Name)):
            raise SyntaxError
        arguments = list(map(value, call.args))
        keywords = {str(keyword.arg): value(keyword.value) for keyword in call.keywords}
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        raise ValueError(
            f"cannot read the estimator {text!r:.60}; write a call such as 'GAE(value, lam=0.5)'"
        ) from None
    name = call.func.id.lower().replace("_", "")
    return _CLASSES[checks.choice("estimator", name, _CLASSES)](*arguments, **keywords)
