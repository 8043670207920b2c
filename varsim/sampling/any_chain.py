"""The sampler of a ``Recursion`` on any chain."""

import numpy as np

from varsim.common.arrays import Bools, Floats, aligned, plain_array
from varsim.kernels import any_chain
from varsim.kernels.any_chain import Routing
from varsim.kernels.dense import DenseAccumulator
from varsim.kernels.episodes import RolloutBuffer
from varsim.kernels.random import BLOCK, SPARE, Generators, seeded
from varsim.kernels.recursion import VALUE, Factors, Tables, Workspace
from varsim.kernels.sparse import SparseAccumulator
from varsim.kernels.vectors import WIDTH
from varsim.sampling.accumulation import Accumulation, Sums
from varsim.sampling.plan import Sampler
from varsim.sampling.precision import choose_precision
from varsim.sampling.request import SamplingRequest, by_time_and_pair
from varsim.statistics.summary import Groups

# The size of a block. It should stay in the cache; but its episodes overlap their look-ups, and
# where they differ in length, the last few walk alone.
_FIXED_STEPS, _VARYING_STEPS, _MOST_STEPS = 2**14, 2**15, 2**17
_FEWEST_EPISODES, _MOST_EPISODES = 4 * WIDTH, 1024
_OPEN_BINS = 2**16


class AnyChainSampler(Sampler):
    """Walks a block of episodes, weighs their steps from the last, and adds them up."""

    def __init__(self, request: SamplingRequest) -> None:
        walker, steps = request.walker, request.members * request.length
        self._walker, self._grouping = walker, request.grouping
        self._constants, self._batch, self.shift = request.constants, request.batch, request.shift
        scores = None if request.kind == VALUE else request.scores
        self._accumulation = Accumulation(scores, request.members, steps, request.baselines[1])
        self._places = self._accumulation.places_of(walker.chain)
        self._real, (td_errors, self._tables) = choose_precision(request), _tables(request)
        self._table = walker.table_with(td_errors)
        self._factors = Factors(**{k: plain_array(x) for k, x in request.coefficients.items()})
        self._tiles = self._tiles_in_block(request)

        self.width, self.lanes = self._accumulation.width, self._accumulation.lanes
        step_cost = 1.5 if walker.can_end else 1
        self.cost = step_cost * (steps + 3 * request.members) + self._accumulation.cost

    def sample(
        self, seed: int, key: int, draws: int, groups: int, stop: Bools
    ) -> tuple[Groups, int]:
        real, batch = self._real if groups < draws else np.float64, self._batch
        tiles = min(self._tiles, -(-draws // WIDTH) * batch)
        sets = -(-tiles // batch) + bool(tiles % batch and batch % tiles)  # that a block reaches
        factors = self._factors if real is np.float64 else None  # float32 is for plain ones
        sums: Sums

        def attempt(buffer: RolloutBuffer, generators: Generators) -> tuple[int, int]:
            nonlocal sums
            sums = self._accumulation.open(draws, groups, sets, real)
            return any_chain.sample(
                self._table,
                self._constants,
                self._tables_for(buffer, real),
                factors,
                self._grouping,
                buffer,
                _workspace(buffer, real),
                self._routing(buffer, real),
                draws,
                batch,
                sums.accumulator if isinstance(sums.accumulator, DenseAccumulator) else None,
                sums.accumulator if isinstance(sums.accumulator, SparseAccumulator) else None,
                generators,
                stop,
            )

        episodes = tiles * self._grouping.size * WIDTH
        steps = self._walker.with_buffer(attempt, episodes, seeded(seed, key))[2]
        return sums.groups(), steps

    def _tiles_in_block(self, request: SamplingRequest) -> int:
        steps = _VARYING_STEPS if request.walker.can_end else _FIXED_STEPS
        episodes = min(steps / request.length, _MOST_EPISODES)
        if not self._accumulation.sparse:
            draws = _OPEN_BINS / self._accumulation.set_size * WIDTH
            episodes = min(episodes, draws * request.members)
        episodes = min(max(episodes, _FEWEST_EPISODES), _MOST_STEPS / request.length)
        return max(int(episodes / (WIDTH * request.grouping.size)), 1)

    def _tables_for(self, buffer: RolloutBuffer, real: type[np.floating]) -> Tables:
        tables, carry = self._tables, self._constants.carry
        if carry != 1 and self._factors.carry.size == 1:
            powers = carry ** np.arange(min(self._constants.horizon, len(buffer.branches) // WIDTH))
            powers[np.abs(powers) < 1e-300] = 0  # subnormal numbers are slow
            tables = tables._replace(discounts=powers)
        std, discounts = (x.astype(real, copy=False) for x in (tables.std, tables.discounts))
        return tables._replace(std=std, discounts=discounts)

    def _routing(self, buffer: RolloutBuffer, real: type[np.floating]) -> Routing:
        count, line = len(buffer.starts), self._accumulation.sparse * (len(buffer.branches) + 1)
        tiles = np.arange(count, dtype=np.uint32).reshape(-1, self._grouping.size, WIDTH)
        return Routing(
            places=self._places,
            lengths=np.zeros(count + WIDTH, np.int32),
            offsets=np.arange(count + WIDTH, dtype=np.uint32) % WIDTH,
            order=tiles.swapaxes(1, 2).ravel(),
            branches=np.empty(line, np.uint32),
            weights=np.empty(line, real),
        )


def _workspace(buffer: RolloutBuffer, real: type[np.floating]) -> Workspace:
    by_episode = np.ones((3, len(buffer.starts) + WIDTH), real)
    noise = aligned(BLOCK + SPARE, np.float32)
    return Workspace(aligned(len(buffer.branches), real), noise, *by_episode)


def _tables(request: SamplingRequest) -> tuple[Floats, Tables]:
    """The mean TD errors, with whatever is the same at every step, and the other tables."""
    form, on, chain = request.form, request.branches, request.form.chain
    td_errors, values, origins = chain.reward, np.vstack([on.critic, on.bootstrap]), chain.state
    shift = by_time_and_pair(0 if form.reward_shift is None else form.reward_shift)
    if len(shift) == 1:
        td_errors = td_errors + shift[0].take(chain.pair, mode="clip")
    if len(on.critic) == 1:
        V = on.critic[0]
        td_errors = td_errors + (chain.gamma * V[chain.successor] - V[chain.state])
        corrected = chain.horizon is not None and (on.bootstrap != V).any()  # at the last step
        values = np.zeros((1 + (len(shift) if len(shift) > 1 else corrected), len(V)))
        values[-1] = on.bootstrap - V
    before = values[:-1]
    if len(shift) > 1:
        before, origins = before[:, :-1].repeat(chain.shape[1], axis=1) - shift, chain.pair

    std = request.walker.noise
    indices = np.pad([chain.pair, origins, chain.successor], [(0, 0), (0, 1)]).astype(np.uint32)
    return td_errors, Tables(
        std=np.append(chain.reward_std, 0) if np.ptp(std) else std[: int(std.any())].copy(),
        pairs=indices[0],
        origins=indices[1],
        successors=indices[2],
        first_values=np.append(0, on.critic[0, :-1]),
        before=plain_array(before),
        after=values[1:],
        discounts=np.ones(1),
    )
