"""Draws that a run is unlikely to meet, each with the probability that it stands for.

Each kind is importance sampling aimed at one way of being rare. For a function f of a draw, the sum
of ``chance * f`` estimates the part of E[f] that lies among the draws of that kind.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from varsim.common.arrays import Bools, Floats, Ints, divide_or_zero, ranges
from varsim.dynamics import Chain
from varsim.estimators.forms import Form, PathRule
from varsim.estimators.paths import Paths
from varsim.policies import Scores
from varsim.sampling.paths import draw_paths, draw_starts

_RARE = 30  # expected visits in the run, below which a branch is probed
_USUAL_STEPS, _MOST_STEPS = 2**17, 2**22  # in the probes of one kind
_ENTRIES_PER_STEP = 64  # of an estimate, that count as one step of a probe
_FEWEST, _MOST = 16, 128  # probes of one kind
_NEARNESS = 10.0 ** -np.arange(0.5, 8.5, 0.5)  # of returns, over their noise's standard deviation


class Probes(NamedTuple):
    what: str  # makes these draws rare
    paths: Paths
    chance: Floats  # [draw]


class Prober:
    """The probes for a run of ``episodes`` episodes and ``steps`` steps."""

    def __init__(self, form: Form, scores: Scores, episodes: int, steps: int, seed: int) -> None:
        self.form, self.chain, self.scores, self.episodes = form, form.chain, scores, episodes
        self.rng, self.length = np.random.default_rng([seed, 2]), steps / episodes
        work = form.size * self.length + scores.pi.size / _ENTRIES_PER_STEP
        self.count = int(np.clip(_USUAL_STEPS / work, _FEWEST, _MOST))
        limit = self.chain.max_steps or np.inf
        self.longest = int(min(limit, _MOST_STEPS // (self.count * form.size)))
        self.affordable = self.longest >= min(limit, 8 * self.length)
        self.discount = max(self.chain.gamma**2, 1e-3)  # of a step's part in a variance
        self._tables: dict[float, Floats] = {}

    def kinds(self, skewed: bool) -> Iterator[Probes]:
        """Each kind that applies. ``skewed`` says that the sample itself hints at a long tail."""
        for fade in self._fades:
            if (marks := self._marks(fade)).any():
                yield Probes("Rare actions or outcomes", *self.through(marks, fade))
        if (abs(self._ratios - 1) > 1e-9).any():
            for power in 1, 2:
                yield Probes("Large importance weights", *self._tilted(self._ratios**power))
        if self.episodes < 4 * self.count * self.form.size:  # so short a run may miss anything
            yield Probes("Ordinary episodes", *self._tilted(np.ones(len(self.chain.state))))
        ends = self.chain.successor == self.chain.shape[0]
        if skewed and ends.any() and not ends.all():
            yield Probes("Long episodes", *self._tilted(np.where(ends, 0.2, 1)))
        rule = self.form
        if not isinstance(rule, PathRule) or rule.tally or rule.contrast:
            return
        # Of any other rule nothing is known: it may be large only where several things coincide.
        if min(self.chain.probability.min(), self.chain.start[self.chain.start > 0].min()) < 0.1:
            yield Probes("Rare combinations of steps", *self._evened())
        if rule.linear:
            return
        if (spread := np.ptp(self.chain.reward)) > 0:
            level = (self.chain.reward - self.chain.reward.min()) / spread
            for tilt in -3, 3:
                yield Probes("Extreme returns", *self._tilted(np.exp(tilt * level)))
        if self.chain.reward_std.any():
            yield Probes("Returns near 0", *self._pulled(together=False))
        if rule.size > rule.groups:
            yield Probes("Batches of equal returns", *self._tied())
            if self.chain.reward_std.any():
                yield Probes("Batches of nearly equal returns", *self._pulled(together=True))

    def expected(self, fade: float = 1.0) -> Floats:
        """``[K]``: how often the run should take each branch, with step t counting fade^t."""
        visits, fades = self._visits(fade)
        return self.episodes * (fades @ visits)[self.chain.state] * self.chain.probability

    @property
    def has_rare_branches(self) -> bool:
        return any(self._marks(fade).any() for fade in self._fades)

    def through(self, marks: Floats, fade: float) -> tuple[Paths, Floats]:
        """Draws in which one episode takes a branch k at step t, in proportion to
        ``fade^t * marks[k]`` times the chance of that. Before and after, it is ordinary."""
        chain, (visits, fades), count = self.chain, self._visits(fade), self.count
        mass = self.expected(fade) * marks / self.episodes
        branch = _pick(mass, (np.arange(count) + self.rng.random()) / count)  # evenly, to miss none
        by_step = (fades[:, None] * visits[:, chain.state[branch]]).cumsum(0)
        step = (by_step < (1 - self.rng.random(count)) * by_step[-1]).sum(0)
        before, going = self._back_from(branch, step, visits)
        after = self._ordinary(np.minimum(chain.successor[branch], chain.shape[0] - 1)[:, None])
        later = np.where((chain.successor[branch] < chain.shape[0])[:, None], after[:, 0], -1)
        joined = np.concatenate([before, later], 1)
        order = np.argsort(joined < 0, 1, kind="stable")[:, : self.longest]
        paths = self._among_others(np.take_along_axis(joined, order, 1))
        density = paths.look_up(marks) @ fade ** np.arange(paths.shape[-1]) / mass.sum()
        return paths, self._chance(paths, density.mean(1)) * ~going

    def _back_from(self, branch: Ints, step: Ints, visits: Floats) -> tuple[Ints, Bools]:
        """``[probe, step]``: the ways to ``branch``, with -1 among them; and which did not fit.

        Each step back takes a branch into the state, in proportion to how often it is taken then.
        """
        chain, order = self.chain, np.argsort(self.chain.successor, kind="stable")
        bounds = np.searchsorted(chain.successor[order], np.arange(chain.shape[0] + 1))
        sources, chances, ways = chain.state[order], chain.probability[order], np.diff(bounds)
        taken, state, going = [branch], chain.state[branch], np.ones(len(branch), bool)
        for back in range(self.longest):
            t = int(step.max()) - back if chain.horizon else 1  # all probes go back in step
            if chain.horizon is None:  # a visit is the first with probability start / visits
                going &= self.rng.random(len(state)) * visits[0, state] >= chain.start[state]
            going &= (ways[state] > 0) & (t > 0)
            if not going.any():
                break
            moving = going & (step >= t) if chain.horizon else going
            if not moving.any():
                continue
            distinct, which = np.unique(state[moving], return_inverse=True)
            into, ends = ranges(bounds[distinct], ways[distinct]), ways[distinct].cumsum()
            weight, firsts = visits[t - 1, sources[into]] * chances[into], ends - ways[distinct]
            weight += 1e-308  # a state that underflow has left unvisited still has a way in
            weight /= np.add.reduceat(weight, firsts).repeat(ways[distinct])
            found = weight.cumsum().searchsorted(which + self.rng.random(len(which)))
            found = into[np.minimum(np.maximum(found, firsts[which]), ends[which] - 1)]
            taken.append(np.full(len(branch), -1))
            taken[-1][moving], state[moving] = order[found], sources[found]
        return np.transpose(taken[::-1]), going

    def _tilted(self, factor: Floats) -> tuple[Paths, Floats]:
        """Draws in which one episode favours each branch by ``factor[K]``."""
        tilted = _reweighted(self.chain, np.clip(factor, 1e-3, 1e300))
        starts = draw_starts(tilted, self.rng, (self.count, 1))
        paths = self._among_others(self._ordinary(starts, tilted)[:, 0])
        density = np.exp(paths.look_up(np.log(tilted.probability / self.chain.probability)).sum(-1))
        return paths, self._chance(paths, density.mean(1))

    def _evened(self) -> tuple[Paths, Floats]:
        """Draws in which every start and branch is about as likely as the next, for all episodes.

        A large draw is hardly ever rare in all its episodes, and has one such episode instead.
        """
        chain, start = self.chain, self.chain.start**0.1
        if self.form.size > 4:
            return self._tilted(chain.probability**-0.9)
        even = replace(_reweighted(chain, chain.probability**-0.9), start=start / start.sum())
        starts = draw_starts(even, self.rng, (self.count, self.form.size), self.form.sharing)
        paths = self._with_noise(self._ordinary(starts, even))
        drawn = starts[:, :: self.form.sharing]
        density = np.exp(paths.look_up(np.log(even.probability / chain.probability)).sum((1, 2)))
        return paths, self._chance(paths, density * (even.start / chain.start)[drawn].prod(1))

    def _tied(self) -> tuple[Paths, Floats]:
        """Draws whose first group has equal returns, picked from a pool of ordinary episodes."""
        rule, count = self.form, self.count
        assert isinstance(rule, PathRule)
        pools = 8 if rule.shared_start and np.count_nonzero(self.chain.start) > 1 else 1
        size, each = rule.size // rule.groups, count * min(rule.size, 8) // pools
        starts = draw_starts(self.chain, self.rng, (pools, each), each if rule.shared_start else 1)
        pool = self._with_noise(self._ordinary(starts))
        R, own = pool.returns, np.arange(count) % pools
        first = R[own, self.rng.integers(each, size=count), None]
        alike = abs(R[own] - first) <= 1e-12 * abs(first)
        number = alike.sum(1, keepdims=True)
        picks = self.rng.integers(number, size=(count, size))
        members = own[:, None], np.take_along_axis(np.argsort(~alike, 1), picks, 1)
        rest = self._with_noise(self._ordinary(self._starts()))
        paths = _replaced(rest, np.s_[:, :size], pool.branches[members], pool.rewards[members])
        chance = rule.groups * ((number[:, 0] - 1) / (each - 1)) ** (size - 1)
        return paths, self._chance(paths, np.ones(count)) * chance

    def _pulled(self, together: bool) -> tuple[Paths, Floats]:
        """Draws whose noise brings the first return near 0, or its group's others near it."""
        rule = self.form
        assert isinstance(rule, PathRule)
        paths = self._with_noise(self._ordinary(self._starts()))
        moved = slice(1, rule.size // rule.groups) if together else slice(1)
        target = paths.returns[:, :1] if together else 0.0
        noise = paths.look_up(self.chain.reward_std)[:, moved]
        mean = paths.look_up(self.chain.reward)[:, moved] @ paths.discounts
        std = np.sqrt(noise**2 @ paths.discounts**2)
        offset = np.resize(_NEARNESS, self.count)[:, None] * self.rng.normal(size=std.shape)
        change = divide_or_zero(target + std * offset - paths.returns[:, moved], std**2)
        paths.rewards[:, moved] += change[..., None] * noise**2 * paths.discounts
        paths = Paths(self.chain, paths.branches, paths.rewards)
        # Log densities of the moved returns, less what they share: as drawn, and as they should be.
        near = -0.5 * (offset[..., None] / _NEARNESS) ** 2 - np.log(_NEARNESS)
        drawn = np.logaddexp.reduce(near.sum(1), 1) - np.log(len(_NEARNESS))
        true = -0.5 * (divide_or_zero(paths.returns[:, moved] - mean, std) ** 2).sum(1)
        ways = rule.groups if together else rule.size
        return paths, self._chance(paths, np.exp(drawn - true)) * ways * (std > 0).all(1)

    def _marks(self, fade: float) -> Floats:
        """``[K]``: a share for every rare branch, and more for a large reward, score or ratio."""
        chain, expected = self.chain, self.expected(fade)
        rare = (expected > 1e-290) & (expected < _RARE)
        if not rare.any():
            return np.zeros(len(rare))
        surprise = (chain.reward - expected @ chain.reward / expected.sum()) ** 2
        sizes = (
            divide_or_zero(np.ones(()), expected * rare),
            surprise + chain.reward_std**2,
            self.scores.squared_norms.ravel()[chain.pair] * self._ratios**2,
        )
        shares = [divide_or_zero(size * rare, expected @ (size * rare)) for size in sizes]
        return np.nan_to_num(shares, posinf=0).sum(0)

    @property
    def _fades(self) -> list[float]:
        """Under a discount, a branch that is common on the whole may be rare while it counts."""
        if self.chain.endless or self.discount**self.length > 0.02:
            return [self.discount]
        return [self.discount, 1.0]  # late steps, which count in full for some estimators

    def _visits(self, fade: float) -> tuple[Floats, Floats]:
        """``[T or 1, S]``, and each row's factor: with a horizon, one table serves every fade."""
        chain = self.chain
        inside = 1.0 if chain.horizon else fade
        if inside not in self._tables:
            self._tables[inside] = chain.forward(inside)[: chain.rows, :-1]
        return self._tables[inside], fade ** np.arange(chain.rows, dtype=float)

    @cached_property
    def _ratios(self) -> Floats:
        """``[K]``: the policy's probability of the action over that of the policy that acts."""
        acting = self.chain.by_pair(self.chain.probability)
        return divide_or_zero(self.scores.pi, acting).ravel()[self.chain.pair]

    def _starts(self) -> Ints:
        return draw_starts(self.chain, self.rng, (self.count, self.form.size), self.form.sharing)

    def _ordinary(self, starts: Ints, chain: Chain | None = None) -> Ints:
        cut = replace(chain or self.chain, horizon=self.longest)
        return draw_paths(cut, starts, int(self.rng.integers(2**63))).branches

    def _among_others(self, episodes: Ints) -> Paths:
        """Draws that each hold one of ``episodes[probe, step]``, at a random place."""
        episodes = episodes[:, : (episodes >= 0).sum(1).max()]
        if self.form.size == 1:
            return self._with_noise(episodes[:, None])
        starts, sharing = self._starts(), self.form.sharing
        place = self.rng.integers(self.form.size, size=self.count)
        fellows = np.arange(self.form.size) // sharing == place[:, None] // sharing
        starts = np.where(fellows, self.chain.state[episodes[:, :1]], starts)
        own = self._with_noise(episodes)
        others = self._with_noise(self._ordinary(starts))
        return _replaced(others, (np.arange(self.count), place), own.branches, own.rewards)

    def _with_noise(self, branches: Ints) -> Paths:
        mean, std = (np.append(x, 0)[branches] for x in (self.chain.reward, self.chain.reward_std))
        if self.chain.reward_std.any():
            mean += std * self.rng.normal(size=branches.shape)
        return Paths(self.chain, branches, mean)

    def _chance(self, paths: Paths, density: Floats) -> Floats:
        """From each draw's probability as a probe over its own. 0 if an episode was cut short."""
        chance = divide_or_zero(np.ones(()), self.count * density)
        if paths.shape[-1] < self.longest or self.longest == self.chain.max_steps:
            return chance
        return chance * (paths.successors[..., -1] == self.chain.shape[0]).all(1)


def _reweighted(chain: Chain, factor: Floats) -> Chain:
    weight = chain.probability * factor
    return replace(chain, probability=weight / chain.by_state(weight)[chain.state])


def _pick(weights: Floats, uniforms: Floats) -> Ints:
    edges = weights.cumsum()
    return edges.searchsorted(uniforms * edges[-1], "right").clip(max=np.flatnonzero(weights)[-1])


def _replaced(paths: Paths, where: tuple[Any, ...], branches: Ints, rewards: Floats) -> Paths:
    """``paths`` with other episodes at ``where``, padded to the longest."""
    steps = max(paths.shape[-1], branches.shape[-1])
    arrays: list[Any] = []
    for old, new, padding in (paths.branches, branches, -1), (paths.rewards, rewards, 0):
        arrays.append(np.full((*old.shape[:2], steps), padding, old.dtype))
        arrays[-1][..., : old.shape[-1]] = old
        arrays[-1][(*where, slice(None))] = padding
        arrays[-1][(*where, slice(new.shape[-1]))] = new
    return Paths(paths.chain, *arrays)
