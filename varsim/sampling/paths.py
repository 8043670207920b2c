"""Stored episodes, and the sampler of a ``PathRule``."""

import copy
from functools import cached_property

import numpy as np

from varsim.common.arrays import Bools, Floats, Ints, plain_array
from varsim.dynamics import Chain
from varsim.estimators.forms import PathRule, Paths
from varsim.kernels import tapes
from varsim.kernels.ledger import Block, Ledger, Places, book
from varsim.kernels.random import Generators, seeded
from varsim.policies import Scores
from varsim.sampling.accounts import components, groups_on_page, lay_out, open_ledger, read
from varsim.sampling.plan import Sampler
from varsim.sampling.walker import PILOT, Walker, require_room
from varsim.statistics.summary import Groups

_BLOCK_STEPS = 2**16  # large enough to hide Python, small enough to stay in the cache


def draw_starts(
    chain: Chain, rng: np.random.Generator, shape: tuple[int, int], sharing: int = 1
) -> Ints:
    """``[draw, member]`` first states, the same for each run of ``sharing`` members."""
    edges = chain.start.cumsum()
    uniforms = rng.random((shape[0], shape[1] // sharing)) * edges[-1]
    return edges.searchsorted(uniforms, "right").repeat(sharing, axis=1)


def draw_paths(chain: Chain, starts: Ints, seed: int, *key: int) -> Paths:
    """An episode from each of the states ``starts[draw, member]``, on the stream ``key``."""
    drawn = _Drawn(Walker(chain), starts, seeded(seed, *key))
    return Paths(chain, drawn.branches, drawn.rewards)


class _Drawn(Paths):
    """Paths that stay on their tape, unpadded, for as long as only their returns are asked for."""

    def __init__(self, walker: Walker, starts: Ints, generators: Generators) -> None:
        chain, (self.tape, longest) = walker.chain, walker.record(starts.ravel(), generators)
        self._shape = *starts.shape, longest
        self._pay = plain_array(chain.reward), plain_array(chain.reward_std)
        vars(self).update(chain=chain, lengths=self.tape.lengths.reshape(starts.shape).copy())

    def copy(self) -> Paths:
        twin = copy.copy(self)
        vars(twin).update(lengths=self.lengths.copy())
        return twin

    @property
    def shape(self) -> tuple[int, ...]:
        return self._shape

    @cached_property
    def returns(self) -> Floats:
        sums = np.zeros(self.lengths.shape)
        tapes.add_returns(self.tape, self.shape[-1], *self._pay, self.chain.gamma, sums.ravel())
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
        tapes.unpack(self.tape, *self._pay, branches, rewards)
        return branches.reshape(self.shape), rewards.reshape(self.shape)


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
        by_returns = rule.contrast or (rule.tally and len(rule.tally.tokens) == 1)  # never padded
        padded = min(rule.size * self.walker.horizon, (2 if by_returns else 8) * steps)
        self.block = max(int(_BLOCK_STEPS / padded), 1)
        if rule.estimand == "J":
            trial = self._paths(np.random.default_rng(seed), seeded(seed, PILOT), 1)
            self.shift = float(rule.weights(trial)[0])

    def sample(
        self, seed: int, key: int, draws: int, groups: int, stop: Bools
    ) -> tuple[Groups, int]:
        ledger, steps = open_ledger(self.layout, draws, groups), 0
        rng, generators = np.random.default_rng([seed, key, 1]), seeded(seed, key)
        for left in range(draws * self.batch, 0, -self.block):
            if stop[0]:
                break
            paths = self._paths(rng, generators, min(left, self.block))
            self._book(ledger, paths)
            steps += int(paths.lengths.sum())
        return read(self.layout, ledger), steps

    def _paths(self, rng: np.random.Generator, generators: Generators, draws: int) -> _Drawn:
        rule = self.rule
        starts = draw_starts(rule.chain, rng, (draws, rule.size), rule.sharing)
        return _Drawn(self.walker, starts, generators)

    def _book(self, ledger: Ledger, paths: _Drawn) -> None:
        layout, weights, lengths = self.layout, self.rule.weights(paths), paths.tape.lengths
        if weights.ndim == 1:
            ones = np.ones(len(weights), np.intp)
            book(layout, ledger, _rows(ones - 1, weights - self.shift, ones, layout.places))
        elif weights.ndim == 4:
            pairs = np.arange(len(layout.pi), dtype=np.uint32).reshape(-1, layout.actions)
            each = pairs.take(paths.states, 0)
            book(layout, ledger, _rows(each, weights, layout.actions * lengths, layout.places))
        elif weights.shape == paths.shape:
            book(layout, ledger, _rows(paths.branches, weights, lengths, self._places))
        else:
            steps = np.empty(lengths.sum(), np.uint32), np.ones(lengths.sum())
            line = Block(
                np.empty_like(lengths), lengths, 1, *steps, self._places, weights.flatten()
            )
            tapes.book_whole(layout, ledger, paths.tape, paths.shape[-1], line)


def _rows(entries: Ints, weights: Floats, lengths: Ints, places: Places) -> Block:
    """A block from arrays ``[episode, ...]`` of one shape."""
    starts = np.arange(len(lengths)) * (entries.size // len(lengths))
    flat = entries.astype(np.uint32, copy=False).ravel(), plain_array(weights).ravel()
    return Block(starts, lengths, 1, *flat, places, np.ones(len(lengths)))
