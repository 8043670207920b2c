"""The sampler of a ``Recursion`` on a chain of one state, whose steps are independent."""

import numpy as np
from numpy.typing import DTypeLike

from varsim.common.arrays import Bools, Floats, aligned
from varsim.kernels import one_state
from varsim.kernels.dense import DenseAccumulator
from varsim.kernels.one_state import TABLES, BranchTables, Stock
from varsim.kernels.random import BLOCK, SPARE, seeded
from varsim.kernels.recursion import VALUE
from varsim.kernels.small_tables import has_avx512
from varsim.kernels.vectors import WIDTH
from varsim.sampling.accumulation import Accumulation
from varsim.sampling.plan import Sampler
from varsim.sampling.precision import choose_precision
from varsim.sampling.request import SamplingRequest
from varsim.statistics.summary import Groups

_FEW = 4 if has_avx512() else 12  # branches, up to which a pass for each is the quicker way
_MAX_GROUP = 4096  # episodes; sixteen such groups keep their weights at once


class OneStateSampler(Sampler):
    """Draws sixteen episodes at a time, from their last steps to their first."""

    @staticmethod
    def suits(request: SamplingRequest) -> bool:
        """Whether the steps are independent, and sixteen draws are small."""
        small = request.scores.pi.size <= WIDTH and request.grouping.size <= _MAX_GROUP
        return small and request.walker.has_independent_steps

    def __init__(self, request: SamplingRequest) -> None:
        self._constants, self._grouping = request.constants, request.grouping
        self._steps, self.shift = request.members * request.walker.horizon, request.shift
        scores = None if request.kind == VALUE else request.scores
        self._accumulation = Accumulation(
            scores, request.members, self._steps, request.baselines[1]
        )
        self._real, self._tables = choose_precision(request), _tables(request)
        order, edges = request.walker.edges
        edges = np.append(edges, np.full(1 + len(order) % 2, 2**31 - 1, np.int32))
        first_value = float(request.branches.critic[0, 0])
        self._branches = (
            edges,
            request.form.chain.pair[order],
            request.walker.noisy,
            len(order) > _FEW,
            first_value,
        )

        self.width, self.lanes = self._accumulation.width, self._accumulation.lanes
        self.cost = (self._steps + 3 * request.members) / 4 + self._accumulation.cost

    def sample(
        self, seed: int, key: int, draws: int, groups: int, stop: Bools
    ) -> tuple[Groups, int]:
        real = self._real if groups < draws else np.float64
        values = ((x[:0] if x.size == 1 else x).astype(real, order="C") for x in self._tables)
        strides = tuple(int(x.size > 1) for x in self._tables)
        tables = BranchTables(*self._branches, tuple(values), strides)
        sums = self._accumulation.open(draws, groups, real=real)
        given = self._constants, tables, self._grouping, self._stock(len(tables.pairs), real)
        assert isinstance(sums.accumulator, DenseAccumulator)  # as there are few pairs
        one_state.sample(*given, sums.accumulator, seeded(seed, key), stop)
        return sums.groups(), draws * self._steps

    def _stock(self, K: int, real: DTypeLike) -> Stock:
        episodes = WIDTH * self._grouping.size
        values = aligned((len(TABLES) + 1) * BLOCK, real)
        values[:-BLOCK] = np.repeat([x[0, 0] for x in self._tables], BLOCK)
        return Stock(
            words=aligned(BLOCK + SPARE, np.uint32),
            branches=aligned(BLOCK + SPARE, np.int32),
            noise=aligned(BLOCK + SPARE, np.float32),
            values=values,
            G=aligned(episodes * (K + K % 2), real),
            scales=np.empty(episodes, real),
            lengths=np.full(episodes, self._constants.horizon, np.int32),
        )


def _tables(request: SamplingRequest) -> list[Floats]:
    """Those that ``TABLES`` names, by step from the last and by branch; or with one entry."""
    chain, on, shift = request.form.chain, request.branches, request.form.reward_shift
    timed = len(on.critic) > 1 or (shift is not None and len(shift) > 1)
    tables = {k: x.take(chain.pair, axis=1, mode="clip") for k, x in request.coefficients.items()}
    tables["td_errors"] = on.td_errors(slice(0 if timed else max(chain.rows - 2, 0), chain.rows))
    tables["std"], order = chain.reward_std[None], request.walker.edges[0]
    columns = np.resize(order, max(len(order), 2) if len(order) <= _FEW else WIDTH)
    ordered = (tables[name][::-1, columns] for name in TABLES)
    return [x if np.ptp(x) else x[:1, :1] for x in ordered]
