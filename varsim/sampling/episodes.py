"""Draw the episodes of a chain."""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from varsim.common.arrays import Floats, Ints, aligned
from varsim.common.checks import MAX_HORIZON
from varsim.common.errors import Diverges, Intractable
from varsim.dynamics import Chain
from varsim.kernels import counting, episodes
from varsim.kernels.alias import AliasTable, draw_from_root, fill_slots
from varsim.kernels.counting import Edges
from varsim.kernels.episodes import FULL, TOO_LONG, RolloutBuffer
from varsim.kernels.random import BLOCK, SPARE, Generators, Words, seeded
from varsim.kernels.vectors import WIDTH

MAX_STORED_STEPS = 5 * 10**7  # at 20 bytes each, and 16 more once they are padded
PILOT = 2**62  # the stream of trial draws; a task's is its number
_PILOT_EPISODES = 32
_SHORT = 32  # steps an episode that a buffer has space for in any case
_SLACK = 3  # and its space over what the pilot's episodes took
_BLOCK_STEPS = 2**16  # large enough to hide Python, small enough to stay in the cache
_WORD = 2.0**-32  # the probability of one random word
_NOTICEABLE = 0.25  # standard deviations of the number of times that a branch is taken

Attempt = Callable[[RolloutBuffer, Generators], tuple[int, int]]  # returns what `walk` does


class Episodes(NamedTuple):
    """Episodes laid end to end, without padding."""

    lengths: Ints  # [episodes]
    branches: Words  # [steps]
    rewards: Floats  # [steps], noise included


class Walker:
    """A chain's tables for drawing episodes, built when they are first needed."""

    def __init__(self, chain: Chain) -> None:
        self.chain, ends = chain, chain.successor == chain.shape[0]
        # An episode that gets past MAX_HORIZON is refused.
        self.horizon = min(chain.max_steps or MAX_HORIZON + 1, MAX_HORIZON + 1)
        self.takes_one_step = self.horizon == 1 or bool(ends.all())
        if self.takes_one_step and chain.horizon is None:
            self.horizon = 1
        self.can_end = self.horizon > 1 and bool(ends.any())  # before the horizon
        self.noisy = bool(chain.reward_std.any())
        self._capacity = min(self.horizon, _SHORT) if self.can_end else self.horizon
        if self.horizon > MAX_HORIZON and not self.can_end:
            raise _too_long()

    @property
    def has_independent_steps(self) -> bool:
        """Whether there is one state, with few branches, and every episode lasts to the horizon."""
        return self.chain.shape[0] == 1 and not self.can_end and len(self.chain.state) <= WIDTH

    @cached_property
    def noise(self) -> Floats:
        """The rewards' standard deviations, on the branches of the states that can be reached."""
        std = self.chain.reward_std
        return std[self.chain.visited[self.chain.state]] if np.ptp(std) else std[:1]

    @cached_property
    def table(self) -> AliasTable:
        """With the entries that ``kernels.episodes`` describes."""
        chain, K, S = self.chain, len(self.chain.state), self.chain.shape[0]
        bounds = np.append(np.searchsorted(chain.state, np.arange(S + 1)), [K + 1, K + 1 + S])
        runs = bounds[:-1] << 32 | np.diff(bounds)  # of each state, of having ended, of the starts
        leads_to = np.concatenate([chain.successor, [S], np.arange(S), [S + 1]])
        probability = np.concatenate([chain.probability, [1], chain.start])
        return alias_table(probability, bounds, runs[leads_to])

    def table_with(self, values: Floats) -> AliasTable:
        """The table, with a number for each branch."""
        rows = aligned(self.table.rows.size, np.uint64).reshape(-1, 2)
        rows[:, 0], rows[: len(values), 1] = self.table.rows[:, 0], values.view(np.uint64)
        return self.table._replace(rows=rows)

    def mean_length(self, seed: int) -> float:
        """Roughly the steps in an episode, to size the work by."""
        if not self.can_end:
            return self.horizon
        starts = self.starts(np.random.default_rng(seed), _PILOT_EPISODES)
        length = self._record(starts, seeded(seed, PILOT))[2] / _PILOT_EPISODES
        self._capacity = min(max(self._capacity, int(_SLACK * length)), self.horizon)
        return length

    def starts(self, rng: np.random.Generator, shape: int | tuple[int, ...]) -> Ints:
        """Start states."""
        entries = rng.integers(2**32, size=shape, dtype=np.uint32)
        draw_from_root(self.table, entries.ravel())
        return entries.astype(np.intp) - (len(self.chain.state) + 1)

    def episodes(self, starts: Ints, generators: Generators) -> Episodes:
        """One episode from each of the states ``starts``."""
        return self._episodes(starts, generators, self._pay, self.noisy)

    def sum_along(self, values: Floats, n: int, generators: Generators) -> Floats:
        """``[n]``: the sum of the finite ``values[K]`` over the branches of each of n episodes."""
        if self.has_independent_steps:
            order, edges = self.edges
            words, sums = aligned(32 * WIDTH, np.uint32), aligned(n + -n % WIDTH)
            counting.sum_along(edges, values[order], self.horizon, generators, words, sums)
            return sums[:n]
        rng, sums = np.random.default_rng(generators[:3].ravel()), np.empty(n)
        pay, done, block = np.column_stack([values, np.zeros(len(values))]), 0, WIDTH
        while done < n:
            starts = self.starts(rng, min(block, n - done))
            lengths, _, terms = self._episodes(starts, generators, pay, noisy=False)
            sums[done : done + len(starts)] = np.add.reduceat(terms, lengths.cumsum() - lengths)
            done, block = done + len(starts), max(int(_BLOCK_STEPS / lengths.mean()), WIDTH)
        return sums

    @cached_property
    def edges(self) -> tuple[Ints, Edges]:
        """For a chain of one state: an order of the branches, and the edges between them."""
        return ordered_edges(self.chain.probability)

    def require_resolution(self, count: int) -> None:
        """Refuse so many episodes that a branch would be seen not to come up at its rate.

        A draw takes one 32-bit word, so a small probability is off by up to 2^-32.
        """
        chain = self.chain
        if count * self.horizon * _WORD < _NOTICEABLE:
            return
        p, length = np.append(chain.probability, chain.start), _SLACK * self.mean_length(0)
        with np.errstate(all="ignore"):  # the draws from its distribution until it would show
            sensitivity = _NOTICEABLE / np.minimum(p, _WORD)
            allowed = np.fmax(sensitivity, p * sensitivity * sensitivity)
        if count * length <= allowed.min():
            return
        try:
            visits = chain.forward(1.0)[: chain.rows].sum(0)[chain.state]
        except (Diverges, Intractable):
            visits = np.full(len(chain.state), min(length, self.horizon))
        with np.errstate(divide="ignore", over="ignore"):
            limits = allowed / np.append(visits, chain.start > 0)
        if count > limits.min():
            raise ValueError(
                f"n is too large: {count:,} trajectories cannot draw an outcome of probability "
                f"{p[limits.argmin()]:.2g} at its rate, since probabilities are rounded to "
                f"{_WORD:.1e}; sample at most {limits.min():.2g} trajectories, or use exact"
            )

    def with_buffer(
        self, attempt: Attempt, count: int, generators: Generators
    ) -> tuple[RolloutBuffer, int, int]:
        """Repeat the same draws in ever larger buffers, until ``count`` episodes fit in one."""
        capacity, most = self._capacity, max(MAX_STORED_STEPS // count, 1)
        if self.can_end:  # the episodes may well be shorter than that
            capacity = min(capacity, most)
        while True:
            buffer, state = self._buffer(count, capacity), generators.copy()
            segments, steps = attempt(buffer, state)
            if segments == TOO_LONG:
                raise _too_long()
            if segments != FULL:
                self._capacity, generators[:] = max(self._capacity, capacity), state
                return buffer, segments, steps
            capacity = min(2 * capacity, self.horizon, max(most, capacity + 1))

    def _buffer(self, count: int, capacity: int) -> RolloutBuffer:
        """For ``count`` episodes of ``capacity`` steps on average, idle ones included."""
        require_storable(count, capacity)
        lanes, K = count + -count % WIDTH, len(self.chain.state)
        return RolloutBuffer(
            ended=K,
            starts=np.full(lanes, K, np.uint32),
            branches=aligned(lanes * capacity, np.uint32),
            episodes=np.empty(lanes * (capacity + 1) + WIDTH, np.uint32),
            bounds=np.zeros((lanes // WIDTH + 2, 3), np.intp),
            words=aligned(lanes + BLOCK + SPARE, np.uint32),
            positions=aligned(lanes + WIDTH, np.uint64),
        )

    def _record(self, starts: Ints, generators: Generators) -> tuple[RolloutBuffer, int, int]:
        def attempt(buffer: RolloutBuffer, generators: Generators) -> tuple[int, int]:
            buffer.starts[: len(starts)] = buffer.ended + 1 + starts
            return episodes.record(self.table, generators, buffer, self.horizon)

        return self.with_buffer(attempt, len(starts), generators)

    def _episodes(self, starts: Ints, generators: Generators, pay: Floats, noisy: bool) -> Episodes:
        buffer, segments, steps = self._record(starts, generators)
        size, noise = len(buffer.starts) + WIDTH, aligned(BLOCK + SPARE, np.float32)
        lengths, offsets = np.empty(size, np.int32), np.empty(size, np.uint32)
        branches, rewards = np.empty(steps + 1, np.uint32), np.empty(steps)
        given = buffer, segments, pay, generators, noise, noisy
        episodes.unpack(*given, lengths, offsets, branches, rewards)
        return Episodes(lengths[: len(starts)].astype(np.intp), branches[:-1], rewards)

    @cached_property
    def _pay(self) -> Floats:
        return np.column_stack([self.chain.reward, self.chain.reward_std])


def require_storable(count: int, steps: int) -> None:
    """Refuse to hold ``count`` episodes of ``steps`` steps at once, if that passes the limit."""
    if count * steps > MAX_STORED_STEPS:
        raise ValueError(
            f"{count:,} episodes of up to {steps:,} steps pass the limit of "
            f"{MAX_STORED_STEPS:,} steps stored at once"
        )


def alias_table(probability: Floats, bounds: Ints, successors: Ints) -> AliasTable:
    """Entries ``bounds[i]`` to ``bounds[i + 1]`` are one distribution."""
    words = (np.zeros(k * len(probability), np.uint32) for k in (1, 2))
    rows = aligned(2 * len(successors), np.uint64).reshape(-1, 2)
    rows[:, 0] = successors
    table = AliasTable(rows, *words)
    fill_slots(table, probability, bounds)
    return table


def ordered_edges(probability: Floats) -> tuple[Ints, Edges]:
    """The outcomes from the likeliest down, and the last word that takes each but the last."""
    order = np.argsort(-probability, kind="stable")  # so that the first has a word to its name
    beyond = np.rint(probability[order[1:]] / _WORD)[::-1].cumsum()[::-1]  # each rounded alone
    return order, (2**31 - 1 - beyond).astype(np.int32)


def _too_long() -> ValueError:
    return ValueError(
        f"horizon is None, and an episode passed the limit of {MAX_HORIZON:,} steps; give a horizon"
    )
