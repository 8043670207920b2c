"""Stored episodes, and the sampler of a ``PathRule``."""

from functools import cached_property

import numpy as np

from varsim.common.arrays import Bools, Floats, Ints, plain_array
from varsim.dynamics import Chain
from varsim.estimators.forms import PathRule, Paths
from varsim.kernels import tapes
from varsim.kernels.ledger import Block, Places, book
from varsim.kernels.random import Generators, seeded
from varsim.policies import Scores
from varsim.sampling.accounts import components, groups_on_page, lay_out, open_ledger, read
from varsim.sampling.plan import Sampler
from varsim.sampling.walker import PILOT, Walker, require_room
from varsim.statistics.summary import Groups

_BLOCK_STEPS = 2**16  # large enough to hide Python, small enough to stay in the cache


def draw_paths(chain: Chain, starts: Ints, seed: int, *key: int) -> Paths:
    """An episode from each of the states ``starts[draw, member]``, on the stream ``key``."""
    drawn = _Drawn(Walker(chain), starts, seeded(seed, *key))
    return Paths(chain, drawn.branches, drawn.rewards)


class _Drawn(Paths):
    """Paths that stay on their tape, unpadded, for as long as only their returns are asked for."""

    def __init__(self, walker: Walker, starts: Ints, generators: Generators) -> None:
        chain, (self._tape, longest) = walker.chain, walker.record(starts.ravel(), generators)
        self._shape = *starts.shape, longest
        self._pay = plain_array(chain.reward), plain_array(chain.reward_std)
        vars(self).update(chain=chain, lengths=np.empty(starts.shape, np.intp))
        tapes.measure(self._tape, longest, self.lengths.ravel())

    @property
    def shape(self) -> tuple[int, ...]:
        return self._shape

    @cached_property
    def returns(self) -> Floats:
        sums = np.zeros(self.lengths.shape)
        tapes.sum_along(self._tape, self.shape[-1], *self._pay, self.chain.gamma, sums.ravel())
        return sums

    @property
    def branches(self) -> Ints:
        return self._padded[0]

    @property
    def rewards(self) -> Floats:
        return self._padded[1]

    @cached_property
    def _padded(self) -> tuple[Ints, Floats]:
        shape = self.lengths.size, self.shape[-1]
        require_room(*shape)
        branches, rewards = np.full(shape, -1), np.zeros(shape)
        tapes.unpack(self._tape, *self._pay, branches, rewards)
        return branches.reshape(self.shape), rewards.reshape(self.shape)

    def scaled(self, scales: Floats, places: Places) -> Block:
        """A block in which all the steps of an episode have its weight."""
        lengths, steps = self.lengths.ravel(), self.lengths.sum()
        ones, entries = np.ones(steps), np.empty(steps, np.uint32)
        line = Block(np.empty_like(lengths), lengths, 1, entries, ones, places, scales.flatten())
        tapes.line_up(self._tape, self.shape[-1], ones, line)
        return line


class PathSampler(Sampler):
    def __init__(self, rule: PathRule, scores: Scores, batch: int, seed: int) -> None:
        self.rule, self.batch, self.walker = rule, batch, Walker(rule.chain)
        steps = rule.size * self.walker.mean_length(seed)
        if rule.estimand == "J":
            self.layout = lay_out(None, batch, batch)
        else:
            self.layout = lay_out(scores, batch * rule.size, batch * steps)
        self.width, self.lanes = components(self.layout), groups_on_page(self.layout)
        self._places = self.layout.places.take(rule.chain.pair, mode="clip")  # J has one place
        self.cost = 8 * batch * steps
        padded = min(rule.size * self.walker.horizon, 4 * steps)
        self.block = max(int(_BLOCK_STEPS / padded), 1)
        if rule.estimand == "J":
            trial = self._paths(np.random.default_rng(seed), seeded(seed, PILOT), 1)
            self.shift = float(rule.weights(trial)[0])

    def sample(
        self, seed: int, key: int, draws: int, groups: int, stop: Bools
    ) -> tuple[Groups, int]:
        layout, ledger, steps = self.layout, open_ledger(self.layout, draws, groups), 0
        rng, generators = np.random.default_rng([seed, key, 1]), seeded(seed, key)
        for left in range(draws * self.batch, 0, -self.block):
            if stop[0]:
                break
            paths = self._paths(rng, generators, min(left, self.block))
            book(layout, ledger, self._weigh(paths))
            steps += int(paths.lengths.sum())
        return read(layout, ledger), steps

    def _paths(self, rng: np.random.Generator, generators: Generators, draws: int) -> _Drawn:
        rule = self.rule
        distinct = rule.groups if rule.shared_start else rule.size
        starts = self.walker.starts(rng, (draws, distinct)).repeat(rule.size // distinct, axis=1)
        return _Drawn(self.walker, starts, generators)

    def _weigh(self, paths: _Drawn) -> Block:
        weights, lengths = self.rule.weights(paths), paths.lengths.ravel()
        if weights.ndim == 1:
            ones = np.ones(len(weights), np.intp)
            return _rows(ones - 1, weights - self.shift, ones, self.layout.places)
        if weights.ndim == 4:
            A = paths.chain.shape[1]
            pairs = np.arange(len(self.layout.pi), dtype=np.uint32).reshape(-1, A)
            return _rows(pairs.take(paths.states, 0), weights, A * lengths, self.layout.places)
        if weights.shape[2] == 1:
            return paths.scaled(weights, self._places)
        return _rows(paths.branches, weights, lengths, self._places)


def _rows(entries: Ints, weights: Floats, lengths: Ints, places: Places) -> Block:
    """A block from arrays ``[episode, ...]`` of one shape."""
    starts = np.arange(len(lengths)) * (entries.size // len(lengths))
    flat = entries.astype(np.uint32, copy=False).ravel(), plain_array(weights).ravel()
    return Block(starts, lengths, 1, *flat, places, np.ones(len(lengths)))
