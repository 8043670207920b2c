"""Set up the kernels' accumulator, and read the groups' sums out of it."""

import numpy as np
from numpy.typing import DTypeLike

from varsim.common.arrays import Floats, Ints, aligned, plain_array
from varsim.kernels.accumulator import CELL, Accumulator, WeightedSteps, add_episodes
from varsim.kernels.random import Words
from varsim.kernels.vectors import FOLD, WIDTH
from varsim.policies import Scores
from varsim.statistics.summary import Groups

_NOTHING = np.zeros(0)
_CACHED_PAIRS = 4096  # beyond these, sixteen draws' bins outgrow the cache
_BINS_PER_STEP = 8  # that the dense layout closes for the price of tracking a touched one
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
            self._actions, self._pi, self._psi = 1, np.ones((1, 2)), np.ones((1, 1))
        else:
            self._actions = scores.pi.shape[1]
            self._pi = np.column_stack([scores.pi.ravel(), scores.complement.ravel()])
            self._psi = np.zeros((0, 0)) if scores.features is None else plain_array(scores.table)
        self.members, self.excess, pairs = members, excess, len(self._pi)
        self.sparse = not len(excess) and pairs > min(_CACHED_PAIRS, _BINS_PER_STEP * (steps + 6))
        self.set_size = pairs * WIDTH * (2 if len(excess) else 1)  # the bins of sixteen draws
        if not self.sparse and self.set_size > _MAX_BINS:
            raise ValueError(
                f"a baseline for each component can be sampled on at most "
                f"{_MAX_BINS // (2 * WIDTH):,} pairs of a state and an action, not {pairs:,}"
            )
        pair = np.arange(pairs, dtype=np.uint64)
        self.places = pair // self._actions << 32 | pair if self.sparse else pair * WIDTH
        self.width, self.lanes = self._psi.shape[1] or pairs, 1 if self.sparse else FOLD
        # The work of closing a draw, in steps.
        self.cost = (steps * self._psi.shape[1] if self.sparse else self.width) / 16

    def open(self, draws: int, groups: int, sets: int = 1, real: DTypeLike = float) -> "Sums":
        """Empty sums of ``draws`` in about ``groups`` groups, with ``sets`` of dense bins."""
        pairs, D, apart = len(self._pi), self.width, groups >= draws
        per_page = 1 if apart else -(-draws * self.lanes // groups)
        if self.sparse:
            bins, sums = pairs, 2 * D * -(-draws // per_page)
        else:
            per_page += 0 if apart else -per_page % WIDTH
            bins = self.set_size * sets
            sums = D * (draws + -draws % WIDTH if apart else 2 * FOLD * -(-draws // per_page))
        accumulator = Accumulator(
            sparse=self.sparse,
            members=self.members,
            draws=draws,
            per_page=per_page,
            actions=self._actions,
            pi=self._pi.astype(real, copy=False),
            psi=self._psi.astype(real, copy=False),
            excess=self.excess,
            counts=np.zeros(2, np.intp),
            bins=aligned(bins, real),
            sums=aligned(sums),
            totals=aligned(self.sparse * (pairs // self._actions + WIDTH), real),
            touched=np.empty(self.sparse * pairs, np.uint64),
            cells=aligned(self.sparse * (self._psi.shape[1] or pairs * int(CELL))),
        )
        return Sums(self, accumulator)


class Sums:
    """One task's accumulator."""

    def __init__(self, accumulation: Accumulation, accumulator: Accumulator) -> None:
        self._accumulation, self.accumulator = accumulation, accumulator

    def add(self, lengths: Ints, pairs: Words, weights: Floats) -> None:
        """Add the next episodes, whose steps lie end to end. Nothing is checked."""
        count, places = len(lengths), self._accumulation.places
        episodes = np.arange(count), lengths.cumsum() - lengths, lengths.astype(np.int32)
        steps = WeightedSteps(*episodes, 1, pairs, weights, np.ones(count), places)
        add_episodes(self.accumulator, steps)

    def groups(self) -> Groups:
        """The sums of the draws, each still the sum over its batch."""
        sums, D = self.accumulator, self._accumulation.width
        on_page = np.minimum(np.arange(sums.draws, 0, -sums.per_page), sums.per_page)
        if sums.sparse:
            return Groups(on_page, *sums.sums.reshape(-1, 2, D).swapaxes(0, 1))
        if sums.per_page == 1:
            draws = sums.sums.reshape(-1, D, WIDTH).swapaxes(1, 2).reshape(-1, D)[: sums.draws]
            return Groups(on_page, draws, draws**2)
        sizes = (-((np.arange(FOLD) - on_page[:, None]) // FOLD)).ravel()
        used = np.count_nonzero(sizes)  # only the last groups of the last page can be empty
        both = sums.sums.reshape(-1, D, 2, FOLD).transpose(2, 0, 3, 1).reshape(2, -1, D)
        return Groups(sizes[:used], *both[:, :used])
