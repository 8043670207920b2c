"""Which of the audit's arguments goes to which parameter of a user's function."""

import functools
import inspect
import re
from collections.abc import Callable, Mapping
from inspect import Parameter
from typing import Any

from varsim.auditing.kinds import Kind

_LOG_PROB = "(action_|token_|per_token_)?log_?(p|pi|prob|probabilitie)s?"
_NEW = f"(new|current|policy)_?{_LOG_PROB}|{_LOG_PROB}_new"
_OLD = "(old|behaviou?r|rollout|sampling|mu)"
_RATIO = "(rho|ratio|(is|importance)_(ratio|weight)|prob_ratio)s?(_t|_tm1)?"
_SPELLINGS = {
    "rewards": "(token_|token_level_)?(reward|rew)s?|r_t",
    "mask": "((response|completion|loss|action|attention|eos|token)_)?masks?",
    "group_ids": "((group|prompt)_)?(u?ids?|index|indices)|groups",
    "values": "(state_)?values?|value_preds|v_s",
    "next_values": "next_(state_)?values?|values?_next|v_s_",
    "terminated": "term(s|inateds?|inations?|inals?)?",
    "truncated": "trunc(s|ateds?|ations?)?|time_?outs?",
    "dones": "dones?",
    "episode_starts": "episode_starts?|is_first",
    "last_values": "(last|final|bootstrap)_val(ue)?s?",
    "last_dones": "(last|next)_dones?",
    "gamma": "gamma|discount(_factor)?",
    "lam": "(gae_|td_)?(lam|lambda_?|lambd|lamda|lmbda)",
    "log_probs": f"{_NEW}|(target_)?{_LOG_PROB}",
    "old_log_probs": f"{_OLD}_?{_LOG_PROB}|{_LOG_PROB}_{_OLD}",
    "ref_log_probs": f"(ref|reference|base)_{_LOG_PROB}|{_LOG_PROB}_ref",
    "ratios": _RATIO,
    "log_ratios": f"log_{_RATIO}",
    "advantages": "(advantage|adv)s?(_t)?",
}
NUMBERS = ("gamma", "lam")  # the arguments that are not arrays


class Signature:
    """A function whose parameters are bound: by name where that is known, or else in order."""

    def __init__(self, fn: Callable[..., Any], kind: Kind, name: str | None = None) -> None:
        if not callable(fn):
            raise TypeError(f"fn must be a function, not {fn!r:.60}")
        self.fn, self.kind = fn, kind
        inner = fn.func if isinstance(fn, functools.partial) else fn
        self.name: str = name or getattr(inner, "__name__", type(inner).__name__)
        try:
            parameters = list(inspect.signature(getattr(fn, "forward", fn)).parameters.values())
        except ValueError:  # compiled code may have no signature
            parameters = [Parameter("args", Parameter.VAR_POSITIONAL)]
        self.annotations = " ".join(str(p.annotation) for p in parameters)
        self.globals = getattr(inspect.unwrap(getattr(inner, "forward", inner)), "__globals__", {})

        # The function's own gamma and lam; a lam that the user bound stays as it is.
        self.defaults: dict[str, float] = {
            source: p.default
            for p in parameters
            if (source := _meaning(p.name)) in NUMBERS and type(p.default) in (int, float)
        }
        bound = [word for word in getattr(fn, "keywords", ()) if _meaning(word) == "lam"]
        meanings = _meanings([p.name for p in parameters])
        self.sources, rest = self._bind([p for p in parameters if p.name not in bound], meanings)
        self.misnamed = [  # parameters whose name suggests other contents
            (parameter, source)
            for parameter, source in self.sources.items()
            if meanings[parameter] not in (None, source, "dones") and len(kind.arguments) > 1
        ]
        self.untested = tuple(
            p.name for p in parameters if p.default is not p.empty and p.name not in self.sources
        )

        self._positional: list[str] = []
        self._keywords: dict[str, str] = {}
        skipped = False
        for p in parameters:
            if p.kind == p.VAR_POSITIONAL:
                self._positional += rest
            elif p.name not in self.sources:
                skipped = True
            elif p.kind == p.KEYWORD_ONLY or skipped:
                self._keywords[p.name] = self.sources[p.name]
            else:
                self._positional.append(self.sources[p.name])
        self.takes = [*self._positional, *self._keywords.values()]
        if kind.arguments[0] not in self.takes:
            raise TypeError(f"{self.name} has no required parameter to take {kind.arguments[0]}")

    @property
    def bootstraps_in_reward(self) -> bool:
        """Whether it is written for a buffer that holds no value of the state at a time limit."""
        return "last_values" in self.takes and not {"next_values", "truncated"} & {*self.takes}

    def call(self, arguments: Mapping[str, Any]) -> Any:
        return self.fn(
            *(arguments[source] for source in self._positional),
            **{parameter: arguments[source] for parameter, source in self._keywords.items()},
        )

    def _bind(
        self, parameters: list[Parameter], meanings: Mapping[str, str | None]
    ) -> tuple[dict[str, str], list[str]]:
        """Each parameter's argument, and the arguments left for ``*args``."""
        kind, sources = self.kind, dict[str, str]()
        named = [p for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
        required = [p for p in named if p.default is p.empty]
        if kind.name == "group" and len(required) == 1:  # whatever it calls the rewards
            meanings = {**meanings, required[0].name: "rewards"}

        def by_name(some: list[Parameter]) -> None:
            for p in some:
                source = meanings[p.name]
                if source in (*kind.arguments, *kind.extras) and source not in sources.values():
                    sources.setdefault(p.name, source)

        optional = [p for p in named if p not in required and _open(p, meanings[p.name])]
        by_name(required + [p for p in optional if p.name in ("values", *NUMBERS)])
        spare = ("rewards", "group_ids") if "advantages" in sources.values() else ()
        rest = [name for name in kind.arguments if name not in (*sources.values(), *spare)]
        for p in required:
            if p.name not in sources and not rest:
                raise TypeError(
                    f"{self.name} needs {p.name!r}, but kind {kind.name!r} gives only "
                    f"({', '.join(kind.arguments)}) and, by name, {', '.join(kind.extras)}. "
                    "Choose another kind, or bind that parameter with functools.partial"
                )
            if p.name not in sources:
                sources[p.name] = rest.pop(0)
        by_name(optional)
        return sources, [name for name in rest if name not in sources.values()]


def _meaning(parameter: str) -> str | None:
    word = re.sub("^m?b_", "", parameter.lower())  # of a batch or minibatch
    return next((name for name, forms in _SPELLINGS.items() if re.fullmatch(forms, word)), None)


def _meanings(parameters: list[str]) -> dict[str, str | None]:
    """What each name means beside the others, since libraries use some for different things."""
    alone = {parameter: _meaning(parameter) for parameter in parameters}
    order = list(alone.values())
    if "next_value" in alone and "dones" in order[: parameters.index("next_value")]:
        alone["next_value"] = "last_values"  # as in CleanRL
    present = set(alone.values())
    if "episode_starts" in present:  # as in Stable-Baselines3
        dones = "dones" if "last_dones" in present else "last_dones"
    elif "last_dones" in present:  # CleanRL stores each flag with the step after it
        dones = "episode_starts"
    else:
        dones = "dones" if present & {"terminated", "last_values"} else "terminated"
    meanings = {name: dones if meaning == "dones" else meaning for name, meaning in alone.items()}
    current = [name for name in parameters if alone[name] == "log_probs"]
    plain = [name for name in current if not re.search(_NEW, name.lower())]
    if len(current) == 2 and len(plain) == 1:  # beside `newlogprob`, `logprobs` are the stored ones
        meanings[plain[0]] = "old_log_probs"
    return meanings


def _open(p: Parameter, source: str | None) -> bool:
    """Whether a default leaves room for the argument: ``rho=1.0`` is a cap, not the ratios."""
    if p.default is None or (p.name == source and source != "ratios"):
        return True
    return source in NUMBERS and type(p.default) in (int, float)
