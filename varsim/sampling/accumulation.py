"""Set up the kernels' accumulators, and read the groups' sums out of them."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from varsim.common.arrays import Floats, Ints, aligned, plain_array
from varsim.dynamics import Chain
from varsim.kernels import dense, sparse
from varsim.kernels.dense import DenseAccumulator
from varsim.kernels.random import Words
from varsim.kernels.sparse import CELL, SparseAccumulator, WeightedSteps
from varsim.kernels.vectors import FOLD, WIDTH
from varsim.policies import Scores
from varsim.statistics.summary import Groups

Places = NDArray[Any]  # where bins are: uint32 if dense, uint64 if sparse

_NOTHING = np.zeros(0)
_CACHED_PAIRS = 4096  # beyond these, sixteen draws' bins outgrow the cache
_BINS_PER_STEP = 13  # that the dense accumulator closes for the price of tracking a touched one
_MAX_BINS = 2**25


class Accumulation:
    """How draws of ``members`` episodes, and about ``steps`` steps in all, are added up.

    Without ``scores``, a draw is one number: the weight on pair 0. With ``excess``, there is a
    second set of bins, and each component takes that multiple of theirs off its own.
    """

    def __init__(
        self, scores: Scores | None, members: int, steps: float, excess: Floats = _NOTHING
    ) -> None:
        if scores is None:
            self.actions, self.pi, self.psi = 1, np.ones(2), np.ones((1, 1))
        else:
            self.actions = scores.pi.shape[1]
            self.pi = np.column_stack([scores.pi.ravel(), scores.complement.ravel()]).ravel()
            self.psi = np.zeros((0, 0)) if scores.features is None else plain_array(scores.table)
        self.members, self.excess, pairs = members, excess, len(self.pi) // 2
        self.sparse = not len(excess) and pairs > min(_CACHED_PAIRS, _BINS_PER_STEP * (steps + 5))
        self.few_states = bool(pairs // self.actions < WIDTH * steps)
        self.set_size = pairs * WIDTH * (2 if len(excess) else 1)  # the bins of sixteen draws
        if not self.sparse and self.set_size > _MAX_BINS:
            raise ValueError(
                f"a baseline for each component can be sampled on at most "
                f"{_MAX_BINS // (2 * WIDTH):,} pairs of a state and an action, not {pairs:,}"
            )
        pair: Places = np.arange(pairs, dtype=np.uint64 if self.sparse else np.uint32)
        self.places: Places = pair // self.actions << 32 | pair if self.sparse else pair * WIDTH
        self.width, self.lanes = self.psi.shape[1] or pairs, 1 if self.sparse else FOLD
        self.cost = (steps * self.psi.shape[1] if self.sparse else self.width) / 16  # of closing

    def places_of(self, chain: Chain) -> Places:
        """``[K + 1]``: where each branch has its bins. The last entry is for a weight of 0."""
        return self.places.take(np.append(chain.pair, 0), mode="clip")  # J has one place

    def open(self, draws: int, groups: int, sets: int = 1, real: DTypeLike = float) -> "Sums":
        """Empty sums of ``draws`` in about ``groups`` groups; if dense, with ``sets`` of bins."""
        if self.sparse:
            return _SparseSums(self, draws, groups, real)
        return _DenseSums(self, draws, groups, sets, real)


class Sums(ABC):
    """One task's accumulator."""

    accumulator: DenseAccumulator | SparseAccumulator

    @abstractmethod
    def add(
        self, lengths: Ints, pairs: Words, weights: Floats, places: Places | None = None
    ) -> None:
        """Add the next episodes, whose steps lie end to end. Nothing is checked.

        With ``places`` from ``Accumulation.places_of``, ``pairs`` holds branches instead.
        """

    @abstractmethod
    def groups(self) -> Groups:
        """The sums of the draws, each still the sum over its batch."""


class _DenseSums(Sums):
    accumulator: DenseAccumulator

    def __init__(
        self, of: Accumulation, draws: int, groups: int, sets: int, real: DTypeLike
    ) -> None:
        per_page = 0 if groups >= draws else -(-draws * FOLD // (groups * WIDTH))
        self._places, self._added, self._width = of.places, 0, of.width
        self.accumulator = DenseAccumulator(
            draws=draws,
            members=of.members,
            per_page=per_page,
            actions=of.actions,
            pi=of.pi.astype(real, copy=False),
            psi=of.psi.astype(real, copy=False),
            excess=of.excess,
            bins=aligned(sets * of.set_size, real),
            partial=aligned(of.width * WIDTH, real),
            pages=aligned(-(-draws // (max(per_page, 1) * WIDTH)) * of.width * WIDTH),
        )

    def add(
        self, lengths: Ints, pairs: Words, weights: Floats, places: Places | None = None
    ) -> None:
        places = self._places if places is None else places
        dense.add_steps(self.accumulator, self._added, lengths, pairs, weights, places)
        self._added += len(lengths)

    def groups(self) -> Groups:
        sums, D = self.accumulator, self._width
        if not sums.per_page:
            draws = sums.pages.reshape(-1, D, WIDTH).swapaxes(1, 2).reshape(-1, D)[: sums.draws]
            return Groups(np.ones(sums.draws, np.intp), draws, draws**2)
        on_page = _sizes(sums.draws, sums.per_page * WIDTH)
        sizes = (-((np.arange(FOLD) - on_page[:, None]) // FOLD)).ravel()
        used = np.count_nonzero(sizes)  # only the last groups of the last page can be empty
        both = sums.pages.reshape(-1, D, 2, FOLD).transpose(2, 0, 3, 1).reshape(2, -1, D)
        return Groups(sizes[:used], *both[:, :used])


class _SparseSums(Sums):
    accumulator: SparseAccumulator

    def __init__(self, of: Accumulation, draws: int, groups: int, real: DTypeLike) -> None:
        pairs, per_page = len(of.places), -(-draws // groups)
        self.accumulator = SparseAccumulator(
            draws=draws,
            members=of.members,
            per_page=per_page,
            actions=of.actions,
            few_states=of.few_states,
            pi=of.pi,
            psi=of.psi,
            everywhere=of.places,
            counts=np.zeros(2, np.intp),
            bins=aligned(pairs, real),
            totals=aligned(pairs // of.actions + WIDTH, real),
            touched=np.empty(pairs, np.uint64),
            cells=aligned(of.psi.shape[1] or pairs * int(CELL)),
            pages=np.zeros((-(-draws // per_page), 2, of.width)),
        )

    def add(
        self, lengths: Ints, pairs: Words, weights: Floats, places: Places | None = None
    ) -> None:
        count, places = len(lengths), self.accumulator.everywhere if places is None else places
        starts = (lengths.cumsum() - lengths).astype(np.uint32)
        episodes = np.arange(count, dtype=np.uint32), starts, lengths.astype(np.int32)
        steps = WeightedSteps(*episodes, 1, pairs, weights, np.ones(count), places)
        sparse.add_episodes(self.accumulator, steps)

    def groups(self) -> Groups:
        sums = self.accumulator
        return Groups(_sizes(sums.draws, sums.per_page), *sums.pages.swapaxes(0, 1))


def _sizes(draws: int, per_page: int) -> Ints:
    return np.minimum(np.arange(draws, 0, -per_page), per_page)
