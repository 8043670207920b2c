"""When standard errors mean little: a sample cannot tell of what it has not met.

So the estimator is also evaluated on probes, which are rare draws made on purpose. A run is doubted
if draws too large for it to have met in proportion would move its variance by several standard
errors. Nothing here computes the variance itself, so a reliable run can still refute an exact one.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from varsim.common.arrays import Bools, Floats, divide_or_zero, others
from varsim.common.errors import Intractable
from varsim.dynamics.products import unmet_tail
from varsim.estimators.branches import Branches
from varsim.estimators.evaluation import estimates
from varsim.estimators.forms import Form, Recursion
from varsim.estimators.paths import Paths
from varsim.policies import Scores
from varsim.sampling.paths import draw_paths
from varsim.sampling.trust_probes import Prober, Probes
from varsim.statistics.summary import Summary

WIDE = 0.25  # a standard error over its variance
_SKEWED = 0.03  # the same, above which episodes that are merely long may matter
_VISITS = 10  # that a component needs to its own action, and to its state's others
_REWARDED_VISITS = 100  # more, since one large reward follows all of an episode's earlier visits
# The squares of what each draw adds to the variance sum to the standard error's square. So a run
# holds at most four draws that add half of it or more, and they add at most 2 standard errors.
_LARGE, _UNMET = 0.5, 2.0
_MAX_TABLE = 10**8  # steps times states, of which two tables fit in memory
_ENTRIES = 2**20  # of the estimates evaluated at once


@dataclass(frozen=True, eq=False)
class Trust:
    """Doubts about a run. They never change a number."""

    form: Form
    scores: Scores
    summary: Summary  # of the sums over a batch
    batch: int
    steps: int
    seed: int

    @property
    def warnings(self) -> tuple[str, ...]:
        return self._findings[0]

    @cached_property
    def components(self) -> Bools:
        """Which components' standard errors to trust."""
        trusted = self._findings[1]
        if self.form.estimand == "J":
            return trusted.reshape(())
        if self.scores.features is None and trusted.any():
            with np.errstate(all="ignore"):
                trusted = trusted & self._often_informed().ravel()
        return trusted.reshape(self.scores.shape)

    @cached_property
    def _findings(self) -> tuple[tuple[str, ...], Bools]:
        trusted = self.summary.relative_errors[:-1] <= WIDE
        doubts = [self._few_draws()]
        prober = Prober(self.form, self.scores, self._episodes, self.steps, self.seed)
        try:
            with np.errstate(all="ignore"):
                doubts += [self._cut_matters(prober), self._heavy_weights()]
                if not any(doubts[1:]):
                    doubts.append(self._rare_draws(prober, trusted))
        except Intractable as reason:
            doubts.append(f"What the run may have missed is unknown: {reason}.")
        found = tuple(filter(None, doubts))
        return found, trusted & (not found)

    @property
    def _episodes(self) -> int:
        return self.summary.n * self.batch * self.form.size

    def _few_draws(self) -> str | None:
        if self.summary.relative_errors[-1] <= WIDE:
            return None
        return "The variance rests on a few draws, so the standard errors mean little; raise n."

    def _heavy_weights(self) -> str | None:
        form = self.form
        if not isinstance(form, Recursion) or not np.ndim(form.ratio * form.carry * form.trace):
            return None
        on = Branches(form)
        own = np.maximum(on.carry * (form.estimand != "J"), on.trace * form.chain.gamma)
        return unmet_tail(form.chain, on.ratio if np.ndim(form.ratio) else own, self._episodes)

    def _cut_matters(self, prober: Prober) -> str | None:
        """An episode that never ends is cut. Does the estimate change if it is cut later?"""
        chain = self.form.chain
        if not chain.endless:
            return None
        if prober.longest != chain.max_steps:
            raise Intractable("its draws are too long to probe")
        paths, _ = prober.through((~chain.can_end[chain.state]).astype(float), prober.discount)
        if paths.shape[-1] < prober.longest:
            return None
        last = paths.successors[..., -1]
        going = (last < chain.shape[0])[..., None]
        more = draw_paths(replace(chain, horizon=max(prober.longest, 8)), last * going[..., 0], 0)
        longer = Paths(
            chain,
            np.concatenate([paths.branches, np.where(going, more.branches, -1)], -1),
            np.concatenate([paths.rewards, going * more.rewards], -1),
        )
        for rows in self._chunks(len(last)):
            cut, uncut = (self._estimates(x, rows) for x in (paths, longer))
            scale = abs(cut).max(1) + np.sqrt(self.summary.variance.max() / self.batch)
            if not (abs(uncut - cut).max(1) <= 1e-6 * scale).all():
                return (
                    f"Episodes never end and are cut after {prober.longest:,} steps, but the "
                    "estimate has not settled by then, so its variance may be infinite and no n "
                    "is enough; give a horizon."
                )
        return None

    def _rare_draws(self, prober: Prober, trusted: Bools) -> str | None:
        """Also clears the components of ``trusted`` that rare draws spoil."""
        if not prober.affordable:
            if prober.has_rare_branches:
                raise Intractable("some outcomes are rare, and its draws are too long to probe")
            return None
        # The wider a variance's error, the more it leans low, and the less may be missing besides.
        allowed = _UNMET * (1 - np.minimum(self.summary.relative_errors, WIDE))
        for probes in prober.kinds(self.summary.relative_errors[-1] > _SKEWED):
            errors, times = self._unmet(probes)
            trusted &= errors[:-1] <= allowed[:-1]
            if errors[-1] > allowed[-1]:
                return (
                    f"{probes.what} make estimates that this run expects about {times:.2g} times, "
                    "and which would move the variance by more than its standard error allows. "
                    "So the standard errors mean little; raise n, or use exact."
                )
        return None

    def _unmet(self, probes: Probes) -> tuple[Floats, float]:
        """What large probes add to each variance and the total, in standard errors.

        Also how often the run expects the probes that are large for the total.
        """
        summary = self.summary
        expected = np.nan_to_num(summary.n * self.batch * probes.chance)
        errors, times = np.zeros(len(summary.variance_se)), 0.0
        for rows in self._chunks(len(expected)):
            deviations = self._estimates(probes.paths, rows) - summary.mean / self.batch
            excess = deviations**2 - summary.variance / self.batch
            excess = abs(np.column_stack([excess, excess.sum(1)]))
            size = excess / (summary.n * summary.variance_se + 1e-300)
            size = np.nan_to_num(size, nan=1e300, posinf=1e300)
            counted = np.minimum(expected[rows], 1)  # so that one probe's luck does not decide
            errors += counted @ (size * (size >= _LARGE))
            times += float(expected[rows] @ (size[:, -1] >= _LARGE))
        return errors, times

    def _often_informed(self) -> Bools:
        """``[S, A]``: a table has more components than probes can cover, so each is counted.

        A component's variance comes from the visits to its own action, and of those mostly from
        the early ones, and from the ones that a large reward follows. Visits of weight w count as
        (sum of w)² / (sum of w²) equal ones.
        """
        form, chain = self.form, self.form.chain
        if chain.rows * chain.shape[0] > _MAX_TABLE:
            return np.zeros(chain.shape, bool)
        if isinstance(form, Recursion):
            discounted = form.whole is None and np.max(form.carry) != 1
        else:
            discounted = not (form.centring or form.tally)
        fade = max(chain.gamma**2, 1e-3) if discounted or chain.endless else 1.0

        def sums(power: int) -> Floats:
            """``[2, S, A]``: of w^power, for w the discount, and that times the squares to come."""
            visits, own = chain.forward(fade**power)[: chain.rows, :-1], moments[power - 1]
            to_come = chain.backward(chain.gamma ** (2 * power), own)[: chain.rows, :-1]
            total, p = visits.sum(0), chain.probability
            later = np.einsum("ts,ts->s", visits, to_come) - total * chain.by_state(p * own)
            each = total[chain.state] * p
            return chain.by_pair(
                np.array([each, each * own + np.maximum(later, 0)[chain.state] * p])
            )

        def enough(first: Floats, second: Floats) -> Bools:
            counts = self._episodes * first * divide_or_zero(first, second)
            # Where all rewards are alike, a return still varies with its episode's length.
            uneven = chain.horizon != 1 and (chain.successor == chain.shape[0]).any()
            alike = (first[1] == 0) & (counts[0] >= _REWARDED_VISITS * uneven)
            return (counts[0] >= _VISITS) & ((counts[1] >= _REWARDED_VISITS) | alike)

        steps = chain.forward(fade)[: chain.rows, :-1].sum(0)[chain.state] * chain.probability
        gap, noise = chain.reward - steps @ chain.reward / steps.sum(), chain.reward_std**2
        moments = gap**2 + noise, gap**4 + 6 * gap**2 * noise + 3 * noise**2
        first, second = sums(1), sums(2)
        fixed = (first[0] == 0) | (self.scores.complement == 0)
        varies = self.summary.variance.reshape(chain.shape) > 0
        met = varies | ~varies.any()  # one that stood still while others moved was never informed
        return fixed | (met & enough(first, second) & enough(others(first), others(second)))

    def _chunks(self, draws: int) -> list[slice]:
        step = _ENTRIES // (self.scores.pi.size + self.scores.size) + 1
        return [slice(first, first + step) for first in range(0, draws, step)]

    def _estimates(self, paths: Paths, rows: slice) -> Floats:
        some = Paths(paths.chain, paths.branches[rows], paths.rewards[rows])
        return estimates(self.form, self.scores, some).reshape(some.shape[0], -1)
