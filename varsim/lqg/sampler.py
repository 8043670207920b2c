"""The sampler of an LQG problem, and the doubts about its standard errors."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from varsim.common.arrays import Bools, Floats, divide_or_zero
from varsim.dynamics.rounding import NEGLIGIBLE
from varsim.estimators import Estimator
from varsim.kernels.lqg import LANES, LQGWorkspace
from varsim.kernels.random import Generators, seeded
from varsim.lqg.episodes import LQGEpisodes
from varsim.lqg.forms import LQGForm, PathwiseForm, lowered
from varsim.problems.lqg import LQG
from varsim.statistics.summary import Groups

_SHORT_RUN = 2**22  # work that is over before float32 could pay for its trial
_FLOAT32_RANGE = 1e25  # leaves room for the draws that the trial did not meet
_NEGLIGIBLE = 0.1  # rounding, in standard errors
# To be expected of a sampled variance. Past it, over 1 run in 100 can be 5 standard errors off.
MAX_RELATIVE_ERROR = 0.16
# The kurtosis of a quadratic of normals is at most 15, and that of Hermite's quartic is 639.
_WORST_KURTOSIS = {True: 15.0, False: 700.0}
_PILOT_WORK, _PILOT_STREAM = 2**25, 2**32 - 1


class LQGSampler:
    """Draws of an estimator, each the sum over a batch, for a run of ``n`` of them. It pickles."""

    lanes, shift = 1, 0.0

    @np.errstate(over="ignore", invalid="ignore")
    def __init__(
        self, problem: LQG, policy: object, estimator: Estimator, n: int, batch: int
    ) -> None:
        form = lowered(problem, policy, estimator)
        self.episodes = _quickest(form, n * batch)
        self.n, self.batch, self.horizon = n, batch, form.loop.problem.horizon
        self.width = form.loop.parameters
        self.cost = batch * (self.episodes.cost + self.width)
        self.worst_kurtosis = _WORST_KURTOSIS[isinstance(form, PathwiseForm)]
        self.lost_to_rounding = _lost_to_rounding(form, n * batch)
        self._why_too_large = form.loop.why_too_large()

    def sample(
        self, seed: int, key: int, draws: int, groups: int, stop: Bools
    ) -> tuple[Groups, int]:
        groups, block = min(groups, draws), self.episodes.block
        sizes = (draws + np.arange(groups)) // groups
        starts, sums = np.cumsum(sizes) - sizes, np.zeros((2, groups, self.width))
        generators, work = seeded(seed, key), self.episodes.workspace()
        for first in range(0, draws, block):
            if stop[0]:
                break
            x = self._draws(min(block, draws - first), generators, work, stop)
            low, high = np.searchsorted(starts, [first + 1, first + x.shape[1]]) - [1, 0]
            cuts = np.maximum(starts[low:high] - first, 0)
            sums[0, low:high] += np.add.reduceat(x, cuts, 1).T
            sums[1, low:high] += np.add.reduceat(np.square(x, out=x), cuts, 1).T
        if not np.isfinite(sums[0] if groups == draws else sums[1].sum() ** 2).all():
            raise ValueError(
                "the estimates, or the fourth powers that their errors need, pass the range of "
                f"float64; {self._why_too_large}"
            )
        return Groups(sizes, *sums), draws * self.batch * self.horizon

    def _draws(self, count: int, generators: Generators, work: LQGWorkspace, stop: Bools) -> Floats:
        """``[p, count]``: sums over the batch."""
        if self.batch == 1:
            return self.episodes.estimates(count, generators, work)
        sums, each = np.zeros((self.width, count)), self.episodes.block // count
        for done in range(0, self.batch, each):
            if stop[0]:
                break
            x = self.episodes.estimates(min(each, self.batch - done) * count, generators, work)
            sums += x.reshape(self.width, -1, count).sum(1)
        return sums


@dataclass(frozen=True, eq=False)
class HeavyTails:
    """Doubts about a run. A product of normals has a long tail, which a short run may miss.

    Such a run has a small variance and a small error, so it cannot judge itself. A pilot run on a
    stream of its own tells the error to expect. It never changes a number.
    """

    sampler: LQGSampler

    @cached_property
    def warnings(self) -> tuple[str, ...]:
        if self.sampler.lost_to_rounding:
            return (
                "The baseline cancels the return to its last bits, so rounding hides the rest.",
            )
        needed = self._draws_needed[-1]
        if needed <= self.sampler.n:
            return ()
        return (
            "The variance rests on a few draws from a long tail, so the standard errors mean "
            f"little; raise n to about {float(f'{needed * 1.05:.2g}'):,.0f}, or use exact.",
        )

    @property
    def components(self) -> Bools:
        enough = np.maximum(self._draws_needed[:-1], self._draws_needed[-1]) <= self.sampler.n
        return enough & (not self.sampler.lost_to_rounding)

    @cached_property
    def _draws_needed(self) -> Floats:
        """``[p + 1]``, the total's last."""
        sampler = self.sampler

        def needed(spread: Floats) -> Floats:
            normal = 2 * (spread > 0)  # which a batch's mean tends to
            return (normal + (spread - normal) / sampler.batch) / MAX_RELATIVE_ERROR**2

        at_worst = needed(np.full(sampler.width + 1, sampler.worst_kurtosis))
        return at_worst if at_worst[-1] <= sampler.n else needed(self._spreads())

    @np.errstate(over="ignore", invalid="ignore")
    def _spreads(self) -> Floats:
        """``[p + 1]``: the variance of an episode's squared deviation, over its squared mean."""
        episodes, generators = self.sampler.episodes, seeded(0, _PILOT_STREAM)
        count = np.clip(_PILOT_WORK / (episodes.cost + 8 * self.sampler.width), 2**12, 2**16)
        blocks, work = range(math.ceil(count / episodes.block)), episodes.workspace()
        x = np.hstack([episodes.estimates(episodes.block, generators, work) for _ in blocks])
        squares = (x - x.mean(1, keepdims=True)) ** 2
        squares = np.vstack([squares, squares.sum(0)])
        return divide_or_zero(squares, squares.mean(1, keepdims=True)).var(1)


def _quickest(form: LQGForm, episodes: int) -> LQGEpisodes:
    """In float32, if a trial on the same noise shows that its rounding cannot matter."""
    double = LQGEpisodes(form)
    if episodes * double.cost < _SHORT_RUN:
        return double
    single = LQGEpisodes(form, np.float32)
    x, rounding, error = _trial(double, single, episodes)
    safe = (rounding <= _NEGLIGIBLE * error).all() and np.abs(x).max() < _FLOAT32_RANGE
    return single if safe else double


def _lost_to_rounding(form: LQGForm, episodes: int) -> bool:
    """Whether the last bits of a baseline move the estimates by more than a standard error."""
    if isinstance(form, PathwiseForm) or form.whole is None or not form.whole.any():
        return False
    _, rounding, error = _trial(LQGEpisodes(form), LQGEpisodes(form.shaken(0)), episodes)
    return float(rounding @ rounding) > max(float(error @ error), NEGLIGIBLE)


def _trial(one: LQGEpisodes, other: LQGEpisodes, episodes: int) -> tuple[Floats, Floats, Floats]:
    """A few estimates, how far the other's lie on the same noise, and a run's standard error."""
    x, y = (e.estimates(LANES, seeded(0, _PILOT_STREAM), e.workspace()) for e in (one, other))
    return x, np.sqrt(np.mean((x - y) ** 2, 1)), x.std(1) / math.sqrt(episodes)
