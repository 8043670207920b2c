"""Stored episodes, and the sampler of a ``PathRule``."""

import numpy as np

from varsim.common.arrays import Bools, Ints, plain_array
from varsim.dynamics import Chain
from varsim.estimators.forms import PathRule, Paths
from varsim.kernels import walk
from varsim.kernels.ledger import Block, book
from varsim.kernels.random import Generators, seeded
from varsim.kernels.vectors import WIDTH
from varsim.policies import Scores
from varsim.sampling.accounts import components, lay_out, open_ledger, places, read
from varsim.sampling.plan import Sampler
from varsim.sampling.walker import PILOT, Walker
from varsim.statistics.summary import Groups

_BLOCK_STEPS = 2**16  # large enough to hide Python, small enough to stay in the cache


def draw_paths(chain: Chain, starts: Ints, seed: int, *key: int) -> Paths:
    """An episode from each of the states ``starts[draw, member]``, on the stream ``key``."""
    return _draw(Walker(chain), starts, seeded(seed, *key))


def _draw(walker: Walker, starts: Ints, generators: Generators) -> Paths:
    chain, tape = walker.chain, walker.record(starts.ravel(), generators)
    shape = starts.size, tape.lengths.max()
    branches, rewards = np.empty(shape, np.intp), np.empty(shape)
    walk.unpack(tape, plain_array(chain.reward), plain_array(chain.reward_std), branches, rewards)
    return Paths(chain, branches.reshape(*starts.shape, -1), rewards.reshape(*starts.shape, -1))


class PathSampler(Sampler):
    def __init__(self, rule: PathRule, scores: Scores, batch: int, seed: int) -> None:
        self.rule, self.walker = rule, Walker(rule.chain)
        steps = rule.size * self.walker.mean_length(seed)
        self.layout = lay_out(None if rule.estimand == "J" else scores, batch, batch * steps)
        self.width, self.lanes = components(self.layout), 1 if self.layout.sparse else WIDTH
        self._places = places(rule.chain.pair, rule.chain.shape[1])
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
        for left in range(draws * layout.batch, 0, -self.block):
            if stop[0]:
                break
            paths = self._paths(rng, generators, min(left, self.block))
            book(layout, ledger, self._weigh(paths))
            steps += int(np.count_nonzero(paths.alive))
        return read(layout, ledger), steps

    def _paths(self, rng: np.random.Generator, generators: Generators, draws: int) -> Paths:
        rule = self.rule
        distinct = rule.groups if rule.shared_start else rule.size
        starts = self.walker.starts(rng, (draws, distinct)).repeat(rule.size // distinct, axis=1)
        return _draw(self.walker, starts, generators)

    def _weigh(self, paths: Paths) -> Block:
        """Each of the rule's draws as one long episode."""
        weights, alive, A = self.rule.weights(paths), paths.alive, paths.chain.shape[1]
        if weights.ndim == 1:
            where, weights = np.zeros(len(weights), np.uint64), weights - self.shift
        elif weights.ndim == 4:
            where = self.layout.places.reshape(-1, A).take(paths.states, axis=0)
            weights = np.where(alive[..., None], weights, 0.0)
        else:
            where = self._places.take(paths.branches)
            if self.walker.can_end or weights.shape != where.shape:
                weights = np.where(alive, weights, 0.0)
        draws = len(weights)
        where, weights = where.reshape(draws, -1), plain_array(weights).reshape(draws, -1)
        return Block(np.full(draws, where.shape[1]), where, weights, np.ones((1, draws)))
