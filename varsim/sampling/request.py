"""What the samplers of a ``Recursion`` are asked for, in the terms of the kernels."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from varsim.common.arrays import Floats
from varsim.estimators.along_paths import RETURN_ROUNDING
from varsim.estimators.branches import Branches
from varsim.estimators.forms import PathRule, Recursion
from varsim.kernels import centring
from varsim.kernels.centring import Grouping
from varsim.kernels.recursion import CAUSAL, VALUE, WHOLE, Constants
from varsim.policies import Scores
from varsim.sampling.episodes import Walker

_DIVISORS = {None: centring.NOTHING, "response": centring.OWN_LENGTH, "batch": centring.DRAW_LENGTH}
ALONE = Grouping(1, 1, np.zeros(0), np.zeros(0), 0, 0.0, 0.0, centring.NOTHING)


@dataclass(frozen=True, eq=False)
class SamplingRequest:
    """``n`` draws of a recursion, each the sum of ``batch`` times ``grouping.size`` episodes."""

    form: Recursion
    scores: Scores
    walker: Walker
    n: int
    batch: int
    length: float  # of an episode, roughly
    grouping: Grouping = ALONE
    shift: float = 0.0  # taken off each estimate of J

    @property
    def members(self) -> int:
        """The episodes in a draw."""
        return self.batch * self.grouping.size

    @property
    def kind(self) -> int:
        form = self.form
        return VALUE if form.estimand == "J" else CAUSAL if form.whole is None else WHOLE

    @cached_property
    def branches(self) -> Branches:
        return Branches(self.form)

    @cached_property
    def baselines(self) -> tuple[float, Floats]:
        """The number taken off B_0, and what each component takes off beyond it."""
        if self.kind != WHOLE:
            return float(self.shift), np.zeros(0)
        each = np.asarray(self.form.whole, float)
        level = float(each.flat[np.abs(each).argmax()])  # never the 0 of an unvisited component
        return level, each.ravel() - level if each.ndim else np.zeros(0)

    @cached_property
    def coefficients(self) -> dict[str, Floats]:
        """Each as ``[time or 1, pairs or 1]``. If only B_0 is needed, G_0 is the sum of psi_t."""
        form = self.form
        found = {"trace": form.trace, "td": form.td, "ratio": form.ratio}
        if self.kind == CAUSAL:
            offset = 0.0 if form.offset is None else form.offset
            found |= {"gain": form.gain, "offset": offset, "carry": form.carry}
        else:
            found |= {"gain": 0.0, "offset": 1.0, "carry": 1.0}
        return {name: by_time_and_pair(x) for name, x in found.items()}

    @cached_property
    def constants(self) -> Constants:
        first = {name: float(x[0, 0]) for name, x in self.coefficients.items()}
        given = self.coefficients
        reweighted = first.pop("ratio") != 1 or given["ratio"].size + given["carry"].size > 2
        plain = not reweighted and all(x.size == 1 for x in given.values())
        gamma, baseline = float(self.form.chain.gamma), self.baselines[0]
        return Constants(
            self.kind, self.walker.horizon, gamma, baseline, reweighted, plain, **first
        )


def by_time_and_pair(x: float | Floats) -> Floats:
    """A number, ``[S, A]`` or ``[time, S, A]`` as a table of two axes; one entry if all agree."""
    x = np.asarray(x, float)
    table = x.reshape(len(x) if x.ndim == 3 else 1, -1)
    return table[:1, :1] if (table == table[0, 0]).all() else table


def grouping_of(rule: PathRule) -> Grouping:
    assert rule.centring is not None
    gains, shares, spread, per = rule.centring
    eps, dof = (0, 0) if spread is None else (spread[0], len(gains) - spread[1])
    sharing = len(gains) if rule.shared_start else 1
    gains, shares = np.array([gains, shares], float)
    return Grouping(
        rule.size, sharing, gains, shares, dof, float(eps), RETURN_ROUNDING, _DIVISORS[per]
    )
