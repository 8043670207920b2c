"""Which of the audit's arguments goes to which parameter of a user's function."""

import functools
import inspect
import re
from collections.abc import Callable, Mapping
from inspect import Parameter
from typing import Any

from varsim.auditing.kinds import Kind

_LOG_PROB = "(action_|token_|per_token_)?log_?(p|pi|prob|probabilitie)s?"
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
    "gamma": "gamma|discount(_factor)?",
    "lam": "(gae_|td_)?(lam|lambda_?|lambd|lamda|lmbda)",
    "log_probs": f"((new|current|policy|target)_)?{_LOG_PROB}|{_LOG_PROB}_new",
    "old_log_probs": f"{_OLD}_{_LOG_PROB}|{_LOG_PROB}_{_OLD}",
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
        self.sources, rest = self._bind([p for p in parameters if p.name not in bound])
        self.misnamed = [  # parameters whose name suggests other contents
            (parameter, source)
            for parameter, source in self.sources.items()
            if _meaning(parameter) not in (None, source, "dones") and len(kind.arguments) > 1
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

    def call(self, arguments: Mapping[str, Any]) -> Any:
        return self.fn(
            *(arguments[source] for source in self._positional),
            **{parameter: arguments[source] for parameter, source in self._keywords.items()},
        )

    def _bind(self, parameters: list[Parameter]) -> tuple[dict[str, str], list[str]]:
        """Each parameter's argument, and the arguments left for ``*args``."""
        kind, sources = self.kind, dict[str, str]()
        named = [p for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
        required = [p for p in named if p.default is p.empty]
        meanings = {p.name: _meaning(p.name) for p in named}
        if "terminated" not in meanings.values():  # then `done` is its word for that
            meanings = {p: "terminated" if m == "dones" else m for p, m in meanings.items()}
        if kind.name == "group" and len(required) == 1:  # whatever it calls the rewards
            meanings[required[0].name] = "rewards"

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
    word = parameter.lower()
    return next((name for name, forms in _SPELLINGS.items() if re.fullmatch(forms, word)), None)


def _open(p: Parameter, source: str | None) -> bool:
    """Whether a default leaves room for the argument: ``rho=1.0`` is a cap, not the ratios."""
    if p.default is None or (p.name == source and source != "ratios"):
        return True
    return source in NUMBERS and type(p.default) in (int, float)
