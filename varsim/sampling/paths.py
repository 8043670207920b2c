"""Stored episodes, and the sampler of a ``PathRule``."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from varsim.common.arrays import Bools, Floats, Ints
from varsim.dynamics import Chain
from varsim.estimators.forms import PathRule
from varsim.estimators.paths import Paths
from varsim.estimators.unpadded import Steps, Unpadded
from varsim.kernels.random import Generators, seeded
from varsim.policies import Scores
from varsim.sampling.accumulation import Accumulation, Sums
from varsim.sampling.episodes import PILOT, Walker, require_storable
from varsim.sampling.plan import Sampler
from varsim.statistics.summary import Groups

MAX_DRAW_STEPS = 2 * 10**7  # held at once, by all threads together
_BLOCK_STEPS = 2**16  # large enough to hide Python, small enough to stay in the cache
_PADDING = 8  # about how many times the longest episode of a block outlasts their mean
_FEW_ACTIONS = 16
_KEPT_BYTES = 2**24  # more than a block's arrays, which would else be paged in afresh each time


def draw_starts(
    chain: Chain, rng: np.random.Generator, shape: tuple[int, int], sharing: int = 1
) -> Ints:
    """``[draw, member]`` first states, the same for each run of ``sharing`` members."""
    return Walker(chain).starts(rng, (shape[0], shape[1] // sharing)).repeat(sharing, axis=1)


def draw_paths(chain: Chain, starts: Ints, seed: int, *key: int) -> Paths:
    """An episode from each of the states ``starts[draw, member]``, on the stream ``key``."""
    return Paths(chain, *_padded(_walk(Walker(chain), starts, seeded(seed, *key))))


def _walk(walker: Walker, starts: Ints, generators: Generators) -> Steps:
    lengths, branches, rewards = walker.episodes(starts.ravel(), generators)
    return Steps(walker.chain, lengths.reshape(starts.shape), branches, rewards)


def _alive(steps: Steps) -> Bools:
    require_storable(steps.lengths.size, steps.lengths.max())
    return np.arange(steps.lengths.max()) < steps.lengths[..., None]


def _padded(steps: Steps) -> tuple[Ints, Floats]:
    """Branches and rewards ``[draw, member, step]``, in arrays of their own."""
    if steps.lengths.min() == steps.lengths.max():
        shape = *steps.lengths.shape, -1
        return steps.branches.astype(np.intp).reshape(shape), steps.rewards.reshape(shape).copy()
    alive = _alive(steps)
    branches, rewards = np.full(alive.shape, -1), np.zeros(alive.shape)
    branches[alive], rewards[alive] = steps.branches, steps.rewards
    return branches, rewards


class _LazyPaths(Paths):
    """Paths that are not padded for as long as only their returns and lengths are asked for.

    Each array that a rule is given is a copy, so nothing that it writes can reach a kernel.
    """

    def __init__(self, steps: Steps) -> None:
        self._steps = steps
        vars(self).update(chain=steps.chain, lengths=steps.lengths.copy())

    def copy(self) -> Paths:
        return _LazyPaths(self._steps)

    @property
    def shape(self) -> tuple[int, ...]:
        return (*self._steps.lengths.shape, int(self._steps.lengths.max()))

    @cached_property
    def returns(self) -> Floats:
        if "_arrays" in vars(self):  # the rule may have changed its rewards
            return Paths(self.chain, *self._arrays).returns
        return self._steps.returns()

    @property
    def branches(self) -> Ints:
        return self._arrays[0]

    @property
    def rewards(self) -> Floats:
        return self._arrays[1]

    @cached_property
    def _arrays(self) -> tuple[Ints, Floats]:
        return _padded(self._steps)


class PathSampler(Sampler):
    """Walks a block of draws, lets the rule weigh it, and adds it up."""

    def __init__(self, rule: PathRule, scores: Scores, batch: int, seed: int) -> None:
        self.rule, self.batch, self.walker = rule, batch, Walker(rule.chain)
        self._actions = rule.chain.shape[1]
        held = steps = rule.size * self.walker.mean_length(seed)
        if steps > MAX_DRAW_STEPS:
            raise ValueError(
                f"a draw of {rule.size:,} episodes takes about {steps:,.0f} steps, which passes "
                f"the limit of {MAX_DRAW_STEPS:,} for sampling; make the group or batch smaller"
            )
        if rule.estimand == "J":
            self.accumulation = Accumulation(None, batch, batch)
        else:
            self.accumulation = Accumulation(scores, batch * rule.size, batch * steps)
            self._places = self.accumulation.places_of(rule.chain)
        self.width, self.lanes = self.accumulation.width, self.accumulation.lanes
        self.cost = 4 * batch * (steps + 3 * rule.size) + self.accumulation.cost
        if not (isinstance(rule.weigh, Unpadded) or rule.centring):
            held = min(rule.size * self.walker.horizon, _PADDING * steps)
        if rule.estimand == "J" or self._actions > _FEW_ACTIONS:
            trial = self._weights(self._steps(np.random.default_rng(seed), seeded(seed, PILOT), 1))
            self.shift = float(trial[0]) if rule.estimand == "J" else 0.0
            held *= self._actions if trial.ndim == 2 else 1
        self.block = max(int(_BLOCK_STEPS / held), 1)
        self.max_threads = max(int(MAX_DRAW_STEPS / max(held, _BLOCK_STEPS)), 1)

    def sample(
        self, seed: int, key: int, draws: int, groups: int, stop: Bools
    ) -> tuple[Groups, int]:
        np.empty(_KEPT_BYTES, np.uint8)  # once that is freed, glibc keeps smaller blocks for reuse
        sums, taken = self.accumulation.open(draws, groups), 0
        rng, generators = np.random.default_rng([seed, key, 1]), seeded(seed, key)
        for left in range(draws * self.batch, 0, -self.block):
            if stop[0]:
                break
            steps = self._steps(rng, generators, min(left, self.block))
            self._add(sums, steps, self._weights(steps))
            taken += len(steps.branches)
        return sums.groups(), taken

    def _steps(self, rng: np.random.Generator, generators: Generators, draws: int) -> Steps:
        starts = self.walker.starts(rng, (draws, self.rule.size // self.rule.sharing))
        return _walk(self.walker, starts.repeat(self.rule.sharing, axis=1), generators)

    def _weights(self, steps: Steps) -> Floats:
        """``[step]`` or ``[step, A]``; for J, ``[draw]``."""
        weigh = self.rule.weigh
        if isinstance(weigh, Unpadded) and weigh.chain is steps.chain:
            return weigh.on_steps(steps)
        weights = self.rule.weights(_LazyPaths(steps))
        if weights.ndim == 1:
            return weights
        if weights.shape[2:] == (1,):
            return steps.spread(weights.reshape(1, -1).copy())
        if len(steps.branches) == steps.lengths.size * weights.shape[2]:  # there is no padding
            return np.array(weights, order="C").reshape(-1, *weights.shape[3:])
        return weights[_alive(steps)]

    def _add(self, sums: Sums, steps: Steps, weights: Floats) -> None:
        if self.rule.estimand == "J":
            ones = np.ones(len(weights), np.intp)
            sums.add(ones, np.zeros(len(ones), np.uint32), weights - self.shift)
        elif weights.ndim == 1:
            sums.add(steps.lengths.ravel(), steps.branches, weights, self._places)
        else:
            each = self._pairs.take(steps.chain.state.take(steps.branches), axis=0)
            sums.add(self._actions * steps.lengths.ravel(), each.ravel(), weights.ravel())

    @cached_property
    def _pairs(self) -> NDArray[np.uint32]:
        """``[S, A]``: each pair's number."""
        S, A = self.rule.chain.shape
        return np.arange(S * A, dtype=np.uint32).reshape(S, A)
