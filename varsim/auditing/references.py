"""The shipped references by name, as in ``"ppo"`` or ``"ppo(clip_high=0.28)"``."""

import ast
import inspect
import re
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from varsim.auditing import advantages, losses
from varsim.auditing.kinds import Kind, LossKind
from varsim.auditing.signatures import Signature
from varsim.common import checks
from varsim.common.arrays import Floats, Ints

_Function = Callable[..., Any]


class _Recipe(NamedTuple):
    loss: _Function | None = None
    rule: _Function | None = None  # the advantages of a group, if the method has its own
    steps: _Function | None = None
    tokens: _Function | None = None


_RECIPES = {
    "ppo": _Recipe(losses.ppo),
    "dual_clip": _Recipe(losses.dual_clip),
    "gspo": _Recipe(losses.gspo, advantages.grpo),
    "cispo": _Recipe(losses.cispo, advantages.grpo),
    "grpo": _Recipe(losses.grpo, advantages.grpo),
    "dr_grpo": _Recipe(partial(losses.ppo, average="width"), advantages.dr_grpo),
    "rloo": _Recipe(losses.reinforce, advantages.rloo),
    "gae": _Recipe(steps=advantages.gae, tokens=advantages.token_gae),
    "vtrace": _Recipe(steps=advantages.vtrace),
}
_GROUP_METHODS = ("grpo", "dr_grpo", "rloo")


class Reference:
    """A shipped reference with its settings, to hold against the function ``mine``."""

    def __init__(self, text: str, mine: Signature, kl_coef: float = 0.0) -> None:
        kind = mine.kind
        word, self.chosen = _parse(text)
        letters = re.sub("[^a-z]", "", word.lower())
        name = next((name for name in _RECIPES if name.replace("_", "") == letters), word)
        self.name, self.kind = checks.choice("reference", name, _RECIPES), kind
        self.function, self.rule = _parts(name, kind)
        if not (self.function or self.rule):
            fitting = ", ".join(other for other in _RECIPES if any(_parts(other, kind)))
            raise ValueError(f"{name} is no reference of kind {kind.name!r}; those are {fitting}")
        if kl_coef:
            self.chosen.setdefault("kl_coef", kl_coef)
        handed = "advantages" in mine.takes  # then the reference is handed the same
        self.settings = _defaults(self.function) | _defaults(None if handed else self.rule)
        for key, value in self.chosen.items():
            if key not in self.settings:
                known = ", ".join(self.settings) or "none"
                raise ValueError(f"{name} has no setting {key!r:.40}; its settings are: {known}")
            if key == "average":
                checks.choice(key, value, losses.AVERAGES)
            else:
                checks.number(key, value, low=0)
        # The other methods give a response one advantage.
        self.per_token = self.rule is None

    def signature(self, **changes: Any) -> Signature:
        """The function, ready to be called. Its name shows its settings."""
        chosen = self.chosen | changes
        shown = {k: v for k, v in (self.settings | chosen).items() if k != "lam" or k in chosen}
        inside = ", ".join(f"{key}={value!r}" for key, value in shown.items())
        name = f"{self.name}({inside})" if inside else self.name

        def bound(function: _Function) -> _Function:
            return partial(
                function, **{k: v for k, v in chosen.items() if k in _defaults(function)}
            )

        rule = bound(self.rule or advantages.rloo)

        def on_tokens(rewards: Floats, mask: Floats, group_ids: Ints) -> Floats:
            return advantages.by_group(rule, rewards, mask, group_ids)

        if self.function is None:
            return Signature(on_tokens if self.kind.padded else rule, self.kind, name)
        return Signature(
            bound(self.function), LossKind(rule) if self.kind.loss else self.kind, name
        )


def _parts(name: str, kind: Kind) -> tuple[_Function | None, _Function | None]:
    """The function of this kind, and the rule for a group's advantages."""
    recipe = _RECIPES[name]
    if kind.loss:
        return recipe.loss, recipe.rule
    if kind.grouped and name in _GROUP_METHODS:
        return None, recipe.rule
    return (recipe.tokens if kind.padded else None) if kind.grouped else recipe.steps, None


def _defaults(function: _Function | None) -> dict[str, Any]:
    parameters = inspect.signature(function).parameters.values() if function else ()
    return {p.name: p.default for p in parameters if p.default is not p.empty and p.name != "gamma"}


def _parse(text: str) -> tuple[str, dict[str, Any]]:
    name, bracket, rest = text.partition("(")
    try:
        call: Any = ast.parse("f(" + (rest if bracket else ")"), mode="eval").body
        if call.args:
            raise ValueError
        return name.strip(), {
            each.arg: getattr(each.value, "id", None) or ast.literal_eval(each.value)
            for each in call.keywords
        }
    except (SyntaxError, ValueError, AttributeError):
        raise ValueError(
            f'cannot read {text!r:.80}; write a reference as in "ppo(clip_high=0.28)"'
        ) from None
