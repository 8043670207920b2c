"""Stored episodes, and the sampler of a ``PathRule``."""

import numpy as np

from varsim.common.arrays import Bools, Ints, plain_array
from varsim.dynamics import Chain
from varsim.estimators.forms import PathRule, Paths
from varsim.kernels import walk
from varsim.kernels.ledger import Block, book
from varsim.kernels.random import Generators, seeded
from varsim.policies import Scores
from varsim.sampling.accounts import (
    components,
    groups_on_page,
    lay_out,
    numbers,
    open_ledger,
    read,
    rows,
)
from varsim.sampling.plan import Sampler
from varsim.sampling.walker import PILOT, Walker
from varsim.statistics.summary import Groups

_BLOCK_STEPS = 2**16  # large enough to hide Python, small enough to stay in the cache


def draw_paths(chain: Chain, starts: Ints, seed: int, *key: int) -> Paths:
    """An episode from each of the states ``starts[draw, member]``, on the stream ``key``."""
    return _draw(Walker(chain), starts, seeded(seed, *key))


def _draw(walker: Walker, starts: Ints, generators: Generators) -> Paths:
    chain, (tape, longest) = walker.chain, walker.record(starts.ravel(), generators)
    shape, lengths = (starts.size, longest), np.empty(starts.size, np.intp)
    branches, rewards = np.full(shape, -1), np.zeros(shape)
    tables = plain_array(chain.reward), plain_array(chain.reward_std)
    walk.unpack(tape, *tables, branches, rewards, lengths)
    paths = Paths(chain, branches.reshape(*starts.shape, -1), rewards.reshape(*starts.shape, -1))
    vars(paths)["lengths"] = lengths.reshape(starts.shape)  # spares a count
    return paths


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
        padded = min(rule.size * self.walker.horizon, 8 * steps)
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

    def _paths(self, rng: np.random.Generator, generators: Generators, draws: int) -> Paths:
        rule = self.rule
        distinct = rule.groups if rule.shared_start else rule.size
        starts = self.walker.starts(rng, (draws, distinct)).repeat(rule.size // distinct, axis=1)
        return _draw(self.walker, starts, generators)

    def _weigh(self, paths: Paths) -> Block:
        weights, lengths = self.rule.weights(paths), paths.lengths.flatten()
        if weights.ndim == 1:
            return numbers(weights - self.shift)
        if weights.ndim == 3:
            return rows(paths.branches, weights, lengths, self._places)
        A = paths.chain.shape[1]
        pairs = A * paths.states[..., None] + np.arange(A)
        return rows(pairs, weights, A * lengths, self.layout.places)
