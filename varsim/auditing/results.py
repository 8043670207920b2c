"""What an audit found, as data."""

import html
from dataclasses import dataclass
from typing import Any, Literal

from varsim.common.arrays import Bools, Floats
from varsim.common.results import Result

Verdict = Literal[
    "unbiased", "rescaled", "biased", "reversed", "non-finite", "inconclusive", "failed"
]


@dataclass(frozen=True, eq=False)
class Call:
    inputs: dict[str, Any]
    advantages: Floats | None  # None if it failed; for a loss, -B times its gradient in log_probs


@dataclass(frozen=True, eq=False)
class Finding:
    """Something apart from the expected estimate, with the calls that show it."""

    name: str
    message: str
    calls: tuple[Call, ...]


@dataclass(frozen=True, eq=False)
class Outcome:
    """The function on one problem. Vectors have an entry for each of ``logits``."""

    name: str
    verdict: Verdict
    logits: tuple[str, ...]
    gradient: Floats
    mean: Floats
    standard_error: Floats | None  # None when exact
    scale: float | None
    cosine: float | None
    variance: float
    reference_variance: float
    resolution: float | None  # the smallest bias sure to show, as a share of the gradient
    stale: bool


@dataclass(frozen=True, eq=False)
class EpisodeLine:
    name: str
    probability: float
    rewards: Floats
    mask: Bools
    steps: tuple[int, ...]  # those that have a score
    scores: Floats  # [steps, logit], times gamma^t unless the function must apply that


@dataclass(frozen=True, eq=False)
class BatchLine:
    probability: float
    episodes: tuple[str, ...]
    advantages: tuple[Floats, ...]  # for each episode, at the steps that have a score
    estimate: Floats


@dataclass(frozen=True, eq=False)
class Example:
    """One problem written out: the sum of probability times estimate is the mean."""

    story: str
    gamma: float
    rows: int  # B
    outcome: Outcome
    episodes: tuple[EpisodeLine, ...]
    batches: tuple[BatchLine, ...]  # empty if they were sampled


@dataclass(frozen=True, eq=False, repr=False)
class Audit(Result):
    """The result of ``vs.audit``. Print it for the whole report."""

    shown = ("function", "kind", "size", "verdict", "scale")

    function: str
    kind: str
    size: int
    kl_coef: float
    verdict: Verdict
    summary: str  # the verdict in a sentence
    objective: str
    called_with: str
    calls: int
    scale: float | None = None  # given if the verdict is "unbiased" or "rescaled"
    exact: bool = True
    resolution: float | None = None  # the coarsest of the problems'
    reference: str = "RLOO"  # whose variance stands beside the function's
    problems: tuple[Outcome, ...] = ()
    counterexample: tuple[Example, ...] = ()  # two problems where it takes two
    wrong_critic: tuple[Outcome, ...] = ()
    pass_rates: tuple[float, ...] = ()
    prompt_weights: tuple[float, ...] = ()  # the factor on the gradient at each pass rate
    reweights_prompts: bool = False  # whether those differ, by more than rounding or sampling
    findings: tuple[Finding, ...] = ()
    failure: Call | None = None  # the input behind "failed" or "non-finite"

    def passed(self, *, up_to_scale: bool = False) -> bool:
        return self.verdict == "unbiased" or (up_to_scale and self.verdict == "rescaled")

    def __str__(self) -> str:
        from varsim.auditing.display import report

        return report(self)

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(str(self))}</pre>"
