# The figures' signatures, for editors that do not run the code. A test holds them to the real ones.

from collections.abc import Sequence
from typing import Any

from varsim.common.text import Language
from varsim.notes.cartpole.experiments import CartPole
from varsim.notes.continuous.experiments import PathwiseSweep
from varsim.notes.critics.experiments import LambdaSweep
from varsim.notes.framework.tradeoff import Tradeoffs
from varsim.notes.groups.experiments import PromptWeights
from varsim.notes.horizon.experiments import BatchSweep, HorizonSweep
from varsim.notes.importance.experiments import EffectiveSamples
from varsim.notes.introduction.experiments import Credit, PosedProblem, SingleEstimates
from varsim.notes.learning.experiments import Ascent, GradientBandit
from varsim.notes.likelihood.experiments import WeightedLikelihood
from varsim.notes.off_policy.experiments import OffPolicyVariances
from varsim.notes.optimal_baseline.experiments import OptimalBaseline
from varsim.notes.trust_regions.experiments import SurrogateError
from varsim.notes.variance_split.experiments import SplitRemedies
from varsim.plotting.definition import Figure
from varsim.plotting.definition import save as save
from varsim.plotting.style import Style
from varsim.plotting.style import theme as theme

FIGURES: dict[str, Figure]

# fmt: off
def bias_ledger(result: Tradeoffs, /, *,
    ax: Any = None, lang: Language = "en", style: Style = "paper", title: str | None = None,
    foot: str | None = None, panel: int | None = None, colors: Sequence[Any] | None = None,
) -> Any: ...
def cartpole(result: CartPole, /, *,
    ax: Any = None, lang: Language = "en", style: Style = "paper", title: str | None = None,
    foot: str | None = None, panel: int | None = None, colors: Sequence[Any] | None = None,
) -> Any: ...
def credit(result: Credit, /, *,
    ax: Any = None, lang: Language = "en", style: Style = "paper", title: str | None = None,
    foot: str | None = None, panel: int | None = None, colors: Sequence[Any] | None = None,
) -> Any: ...
def estimates(result: SingleEstimates, /, *,
    ax: Any = None, lang: Language = "en", style: Style = "paper", title: str | None = None,
    foot: str | None = None, panel: int | None = None, colors: Sequence[Any] | None = None,
) -> Any: ...
def gae(sweep: LambdaSweep, /, *,
    ax: Any = None, lang: Language = "en", style: Style = "paper", title: str | None = None,
    foot: str | None = None, panel: int | None = None, colors: Sequence[Any] | None = None,
) -> Any: ...
def groups(result: PromptWeights, /, *,
    ax: Any = None, lang: Language = "en", style: Style = "paper", title: str | None = None,
    foot: str | None = None, panel: int | None = None, colors: Sequence[Any] | None = None,
) -> Any: ...
def horizon(growth: HorizonSweep, batch: BatchSweep, /, *,
    ax: Any = None, lang: Language = "en", style: Style = "paper", title: str | None = None,
    foot: str | None = None, panel: int | None = None, colors: Sequence[Any] | None = None,
) -> Any: ...
def learning(bandit: GradientBandit, corridor: Ascent, biased: Ascent, /, *,
    ax: Any = None, lang: Language = "en", style: Style = "paper", title: str | None = None,
    foot: str | None = None, panel: int | None = None, colors: Sequence[Any] | None = None,
) -> Any: ...
def off_policy(result: OffPolicyVariances, /, *,
    ax: Any = None, lang: Language = "en", style: Style = "paper", title: str | None = None,
    foot: str | None = None, panel: int | None = None, colors: Sequence[Any] | None = None,
) -> Any: ...
def optimal_baseline(sweep: OptimalBaseline, /, *,
    ax: Any = None, lang: Language = "en", style: Style = "paper", title: str | None = None,
    foot: str | None = None, panel: int | None = None, colors: Sequence[Any] | None = None,
) -> Any: ...
def pathwise(result: PathwiseSweep, /, *,
    ax: Any = None, lang: Language = "en", style: Style = "paper", title: str | None = None,
    foot: str | None = None, panel: int | None = None, colors: Sequence[Any] | None = None,
) -> Any: ...
def problem(result: PosedProblem, /, *,
    ax: Any = None, lang: Language = "en", style: Style = "paper", title: str | None = None,
    foot: str | None = None, panel: int | None = None, colors: Sequence[Any] | None = None,
) -> Any: ...
def surrogate(result: SurrogateError, /, *,
    ax: Any = None, lang: Language = "en", style: Style = "paper", title: str | None = None,
    foot: str | None = None, panel: int | None = None, colors: Sequence[Any] | None = None,
) -> Any: ...
def variance_ladder(ladder: Tradeoffs, /, *,
    ax: Any = None, lang: Language = "en", style: Style = "paper", title: str | None = None,
    foot: str | None = None, panel: int | None = None, colors: Sequence[Any] | None = None,
) -> Any: ...
def variance_split(result: SplitRemedies, /, *,
    ax: Any = None, lang: Language = "en", style: Style = "paper", title: str | None = None,
    foot: str | None = None, panel: int | None = None, colors: Sequence[Any] | None = None,
) -> Any: ...
def weighted_likelihood(update: WeightedLikelihood, /, *,
    ax: Any = None, lang: Language = "en", style: Style = "paper", title: str | None = None,
    foot: str | None = None, panel: int | None = None, colors: Sequence[Any] | None = None,
) -> Any: ...
def weights(result: EffectiveSamples, /, *,
    ax: Any = None, lang: Language = "en", style: Style = "paper", title: str | None = None,
    foot: str | None = None, panel: int | None = None, colors: Sequence[Any] | None = None,
) -> Any: ...
