"""The sampler of a ``Recursion`` on any chain."""

import numpy as np
from numpy.typing import DTypeLike

from varsim.common.arrays import Bools, Floats, aligned, plain_array
from varsim.kernels import any_chain
from varsim.kernels.accumulator import WeightedSteps
from varsim.kernels.episodes import RolloutBuffer
from varsim.kernels.random import BLOCK, SPARE, Generators, seeded
from varsim.kernels.recursion import VALUE, Tables, Workspace
from varsim.kernels.vectors import WIDTH
from varsim.sampling.accumulation import Accumulation, Sums
from varsim.sampling.plan import Sampler
from varsim.sampling.precision import choose_precision
from varsim.sampling.request import SamplingRequest, by_time_and_pair
from varsim.statistics.summary import Groups

_FIXED_STEPS = 2**10  # in a block; with all that goes with them, they fit the first cache
_VARYING_STEPS = 2**14  # the last few episodes of a block walk alone, so a larger one pays
_MOST_EPISODES, _OPEN_BINS = 512, 2**16
_OVERLAP = 2 * WIDTH  # episodes that keep the CPU busy while look-ups are under way


class AnyChainSampler(Sampler):
    """Walks a block of episodes, weighs their steps from the last, and adds them up."""

    def __init__(self, request: SamplingRequest) -> None:
        walker, steps = request.walker, request.members * request.length
        self._walker, self._table, self._grouping = walker, walker.table, request.grouping
        self._constants, self.shift = request.constants, request.shift
        scores = None if request.kind == VALUE else request.scores
        self._accumulation = Accumulation(scores, request.members, steps, request.baselines[1])
        self._places = self._accumulation.places.take(walker.chain.pair, mode="clip")  # J has one
        self._real, self._tables = choose_precision(request), _tables(request)
        self._fixed_length, tiles = not walker.can_end, self._tiles(request)
        self._block, batch = tiles * request.grouping.size * WIDTH, request.batch
        self._sets = -(-tiles // batch) + bool(tiles % batch and batch % tiles)  # open at once

        self.width, self.lanes = self._accumulation.width, self._accumulation.lanes
        step_cost = 1.5 if walker.can_end else 1
        self.cost = step_cost * (steps + 3 * request.members) + self._accumulation.cost

    def sample(
        self, seed: int, key: int, draws: int, groups: int, stop: Bools
    ) -> tuple[Groups, int]:
        real, block = self._real if groups < draws else np.float64, self._block
        exact = self._tables
        tables = exact._replace(
            td_errors=exact.td_errors.astype(real, copy=False),
            std=exact.std.astype(real, copy=False),
        )
        given = self._table, self._constants, tables, self._grouping, self._fixed_length
        sums: Sums

        def attempt(buffer: RolloutBuffer, generators: Generators) -> int:
            nonlocal sums
            sums = self._accumulation.open(draws, groups, self._sets, real)
            spaces = self._spaces(buffer, real), np.zeros(block, np.uint32)
            return any_chain.sample(
                *given, buffer, *spaces[0], spaces[1], sums.accumulator, generators, stop
            )

        _, steps = self._walker.with_buffer(attempt, block, seeded(seed, key))
        return sums.groups(), steps

    def _tiles(self, request: SamplingRequest) -> int:
        """The tiles in a block."""
        steps = _VARYING_STEPS if request.walker.can_end else _FIXED_STEPS
        tile = WIDTH * request.grouping.size
        tiles = min(steps / request.length, _MOST_EPISODES) / tile
        if not self._accumulation.sparse:
            tiles = min(tiles, _OPEN_BINS / self._accumulation.set_size * request.batch)
        overlap = _OVERLAP / tile if request.length < 2**16 else 1
        return int(max(tiles, overlap, 1))

    def _spaces(self, buffer: RolloutBuffer, real: DTypeLike) -> tuple[Workspace, WeightedSteps]:
        size, block, T = len(buffer.branches), self._block, self._constants.horizon
        work = Workspace(
            weights=aligned(size, real),
            noise=aligned(BLOCK + SPARE, np.float32),
            discounts=self._discounts(len(buffer.bounds)),
            D=aligned(block, real),
            scales=np.ones(block),
            W=np.ones(block),
        )
        if self._fixed_length:
            buffer.episodes[: T * block].reshape(T, block)[:] = np.arange(block)
            buffer.bounds[:], buffer.lengths[:] = block * np.arange(T + 1), T
            steps = block, buffer.branches, work.weights
        else:
            size *= self._accumulation.sparse
            steps = 1, np.empty(size, np.uint32), np.empty(size, real)
        order = np.arange(block).reshape(-1, self._grouping.size, WIDTH).swapaxes(1, 2).ravel()
        lined = WeightedSteps(
            order, np.arange(block), buffer.lengths, *steps, work.scales, self._places
        )
        return work, lined

    def _discounts(self, steps: int) -> Floats:
        carry = self._constants.carry
        if carry == 1 or self._tables.reweighted:
            return np.ones(1)
        powers = carry ** np.arange(steps)
        return np.where(np.abs(powers) < 1e-300, 0, powers)  # subnormal numbers are slow


def _tables(request: SamplingRequest) -> Tables:
    """Whatever is the same at every step goes into the mean TD errors."""
    form, on, chain = request.form, request.branches, request.form.chain
    pairs, std = request.scores.pi.size, chain.reward_std

    def by_pair(table: Floats) -> Floats:
        return plain_array(np.broadcast_to(table, (len(table), pairs)))

    td_errors, critic = chain.reward, np.vstack([on.critic, on.bootstrap])
    if len(on.critic) == 1:
        V = on.critic[0]
        td_errors = td_errors + (chain.gamma * V[chain.successor] - V[chain.state])
        critic = np.array([0 * V, on.bootstrap - V])  # to correct the last step
        if chain.horizon is None or not critic.any():
            critic = critic[:1]
    shift = by_time_and_pair(0 if form.reward_shift is None else form.reward_shift)
    if len(shift) == 1:
        td_errors, shift = td_errors + shift[0].take(chain.pair, mode="clip"), shift[:0]

    given = request.coefficients
    wanted = slice(0 if request.constants.plain else None)
    reweighted = given["carry"].size > 1 or bool((given["ratio"] != 1).any())
    factors = [given[name][wanted] for name in ("gain", "trace", "carry", "ratio")]
    return Tables(
        td_errors=td_errors,
        std=(std if np.ptp(std) else std[: int(request.walker.noisy)]).copy(),
        first_values=on.critic[0, chain.state],
        places=np.column_stack([chain.state, chain.pair, chain.successor]).astype(np.uint32),
        critic=critic,
        shift=by_pair(shift),
        td=by_pair(given["td"][wanted]),
        offset=by_pair(given["offset"][wanted]),
        factors=np.vstack([by_pair(x) for x in factors]).T.copy(),
        reweighted=reweighted,
    )
