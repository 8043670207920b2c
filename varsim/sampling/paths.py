"""Stored episodes, and the sampler of a ``PathRule``."""

from functools import cached_property

import numpy as np

from varsim.common.arrays import Bools, Floats, Ints, plain_array
from varsim.dynamics import Chain
from varsim.estimators.forms import PathRule, Paths
from varsim.kernels import walk
from varsim.kernels.ledger import book
from varsim.kernels.random import Generators, seeded
from varsim.kernels.vectors import WIDTH
from varsim.policies import Scores
from varsim.sampling.accounts import components, lay_out, open_ledger, read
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
        identity = np.arange(len(layout.pi), dtype=np.uint32)
        for left in range(draws * layout.batch, 0, -self.block):
            if stop[0]:
                break
            paths = self._paths(rng, generators, min(left, self.block))
            book(layout, ledger, identity, *self._entries(paths))
            steps += int(np.count_nonzero(paths.alive))
        return read(layout, ledger), steps

    def _paths(self, rng: np.random.Generator, generators: Generators, draws: int) -> Paths:
        rule = self.rule
        distinct = rule.groups if rule.shared_start else rule.size
        starts = self.walker.starts(rng, (draws, distinct)).repeat(rule.size // distinct, axis=1)
        return _draw(self.walker, starts, generators)

    def _entries(self, paths: Paths) -> tuple[walk.Words, Floats]:
        """``[draw, entry]``: pairs, and the weights on their scores."""
        weights, alive, A = self.rule.weights(paths), paths.alive, paths.chain.shape[1]
        if weights.ndim == 1:
            return np.zeros((len(weights), 1), np.uint32), weights[:, None] - self.shift
        if weights.ndim == 4:
            pairs = (paths.states[..., None] * A + np.arange(A)).astype(np.uint32)
            alive = alive[..., None]
        else:
            pairs = self._pair.take(paths.branches)
        weights = (
            np.where(alive, weights, 0.0)
            if self.walker.can_end or weights.shape != pairs.shape
            else weights
        )
        return pairs.reshape(len(pairs), -1), plain_array(weights).reshape(len(pairs), -1)

    @cached_property
    def _pair(self) -> walk.Words:
        return self.rule.chain.pair.astype(np.uint32)
