"""What the shares of a variance mean for the choice of an estimator."""

import math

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


class Remedies(Result):
    """What would lower the variance of plain reward-to-go."""

    exported = ("shares", "removable", "sees_the_step", "advice")

    shares: dict[str, float]
    removable: float  # the most that a state baseline removes, as a fraction
    sees_the_step: bool  # whether that is of b(t, s); without a horizon it is of b(s)

    @property
    def advice(self) -> str:
        if self.removable >= 1 - _ROUNDING:
            return "The best state baseline removes all of RewardToGo()'s variance."
        start, actions, transitions, noise = self.shares.values()
        most = math.ceil(1000 * (self.removable - _ROUNDING)) / 10
        if self.removable <= _ROUNDING:
            verb = "cannot lower"
        elif most < 100:
            verb = f"can remove at most {most:g}% of"
        else:  # near 100%, what is left says more than what goes
            verb = f"can remove all but {100 * (1 - self.removable):.2g}% of"
        if self.sees_the_step:
            text = f"A state baseline {verb} RewardToGo()'s variance; it acts only on"
        else:
            text = f"A baseline b(s) {verb} RewardToGo()'s variance; one that also knows the step "
            text += "may do better, but acts only on"
        text += f" the actions' share, {percent(actions)}."

        luck = {"the transitions": transitions, "the reward noise": noise}
        parts = " and ".join(f"{name} ({percent(x)})" for name, x in luck.items() if x)
        rest = [f"a critic or more samples can reduce what comes from {parts}"] * bool(parts)
        if start:
            rest.append(f"more samples can reduce what comes from the start ({percent(start)})")
        return f"{text} Only {', and only '.join(rest)}." if rest else text
