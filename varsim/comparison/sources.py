"""What the shares of a variance mean for the choice of an estimator."""

import math
from dataclasses import dataclass

from varsim.common.results import Result
from varsim.solving.split import SOURCES, VarianceSplit

_ROUNDING = 1e-9  # of a variance


def shares_of(split: VarianceSplit) -> dict[str, float] | None:
    """Each source's fraction of the total variance, unless that is 0 or infinite."""
    if split.shares is None:
        return None
    return {name: float(x > _ROUNDING and x) for name, x in zip(SOURCES, split.shares, strict=True)}


def percent(share: float) -> str:
    """A whole percentage, which is 0% or 100% only for nothing or everything."""
    if _ROUNDING < share < 0.005:
        return "<1%"
    return ">99%" if 0.995 <= share < 1 - 4 * _ROUNDING else f"{share:.0%}"


@dataclass(frozen=True, eq=False, repr=False)
class Remedies(Result):
    """What would lower the variance of plain reward-to-go."""

    exported = ("shares", "removable", "advice")

    shares: dict[str, float]
    removable: float  # the most that any baseline b(t, s) removes, as a fraction

    @property
    def advice(self) -> str:
        start, actions, transitions, noise = self.shares.values()
        if self.removable <= _ROUNDING:
            lead = "A state baseline cannot lower RewardToGo()'s variance"
        elif self.removable >= 1 - _ROUNDING:
            return "The best state baseline removes all of RewardToGo()'s variance."
        else:
            most = math.ceil(1000 * (self.removable - _ROUNDING)) / 10
            # Near 100%, what is left says more than what goes.
            lead = (
                f"A state baseline can remove at most {most:g}% of RewardToGo()'s variance"
                if most < 100
                else f"A state baseline can remove all but {100 * (1 - self.removable):.2g}% of "
                "RewardToGo()'s variance"
            )
        first = f"{lead}; it acts only on the actions' share, {percent(actions)}."
        luck = {"the transitions": transitions, "the reward noise": noise}
        rest = []
        if parts := [f"{name} ({percent(share)})" for name, share in luck.items() if share]:
            rest.append(
                f"a critic or more samples can reduce what comes from {' and '.join(parts)}"
            )
        if start:
            rest.append(f"more samples can reduce what comes from the start ({percent(start)})")
        if not rest:
            rest.append("a critic, a baseline for each parameter or more samples can do more")
        return f"{first} Only {', and only '.join(rest)}."
