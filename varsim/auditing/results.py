"""What an audit found, as data."""

from dataclasses import dataclass
from typing import Any, Literal

from varsim.common.arrays import Bools, Floats

Verdict = Literal[
    "unbiased", "rescaled", "biased", "reversed", "non-finite", "inconclusive", "failed",
    "same", "differs",
]  # fmt: skip
Trend = Literal["fades", "stays", "unknown"]


@dataclass(frozen=True, eq=False)
class Call:
    """The arguments of one call, and what came back."""

    inputs: dict[str, Any]
    advantages: Floats | None  # None if it failed; for a loss, -B times its gradient in log_probs
    targets: Floats | None = None  # the second output of a function that takes values


@dataclass(frozen=True, eq=False)
class SettingResult:
    """One line of the headline."""

    name: str
    verdict: Verdict | Literal["untested"]
    detail: str = ""
    large_batch: Trend | None = None  # what becomes of its bias, if it has one

    def __str__(self) -> str:
        return f"{self.name}: {self.verdict}{self.detail}"


@dataclass(frozen=True, eq=False)
class BiasAtSize:
    """The expected estimate on one problem, in batches of one size."""

    setting: str
    problem: str
    prompts: int  # or episodes, where there are no prompts
    factor: float
    turn: float  # in degrees, from the line of the gradient
    factor_error: float | None = None  # standard errors; None for the audit's own batch
    turn_error: float | None = None


@dataclass(frozen=True, eq=False)
class Finding:
    """Something apart from the expected estimate, with the calls that show it."""

    name: str
    message: str
    calls: tuple[Call, ...]


@dataclass(frozen=True, eq=False)
class ProblemResult:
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
    setting: str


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
    outcome: ProblemResult
    episodes: tuple[EpisodeLine, ...]
    batches: tuple[BatchLine, ...]  # empty if they were sampled
